"""Score `themes` on HWU64, whose labels begin with their scenario, as in `alarm_set`."""

from collections import Counter
from statistics import fmean

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import normalized_mutual_info_score

import capstext
from benchmarks.no_labels.workbench import Workbench
from capstext.labelling.themes.finding import sentence_vectors

_SUGGESTED = 20


def scenario_of(label: str) -> str:
    return label.partition("_")[0]


def against_k_means(bench: Workbench, name: str, _: str) -> dict[str, float]:
    """k-means gets the same vectors, and the true number of groups. It is a mean of three seeds."""
    scored = bench.task(name).scored
    themes = capstext.themes(scored.inputs)
    groups = np.zeros(len(scored), int)
    for number, theme in enumerate(themes):
        groups[theme.indices] = number
    vectors = sentence_vectors(scored.inputs, None)
    figures = {"themes": len(themes)}
    truths = {"scenarios": list(map(scenario_of, scored.labels)), "labels": scored.labels}
    for title, truth in truths.items():
        runs = (KMeans(len(set(truth)), n_init=10, random_state=seed) for seed in range(3))
        told = [normalized_mutual_info_score(truth, run.fit_predict(vectors)) for run in runs]
        figures[f"NMI with {title}, x100"] = 100 * normalized_mutual_info_score(truth, groups)
        figures[f"k-means told the {title}"] = 100 * fmean(told)
    return figures


def left_out(bench: Workbench, name: str, variant: str) -> dict[str, float]:
    """A variant is a preset or `descriptions`, and the scenarios that the model lacks.

    A scenario is found if it is more than half of a theme that is listed.
    """
    system, _, names = variant.partition(", ")
    missing = names.split()
    task = bench.task(name)
    pool, scenarios = task.scored.inputs, list(map(scenario_of, task.scored.labels))
    kept = [label for label in task.descriptions if scenario_of(label) not in missing]
    if system == "descriptions":
        model = bench.train(pool, descriptions=kept)
    else:
        rows = task.rows.take([n for n, label in enumerate(task.rows.labels) if label in kept])
        # Neither novelty nor the vectors depend on held-out scores.
        model = bench.train(rows.inputs, rows.labels, preset=system, set={"holdout": 0})

    majorities = []
    for theme in capstext.themes(pool, model):
        ((scenario, count),) = Counter(scenarios[n] for n in theme.indices).most_common(1)
        majorities.append(scenario if 2 * count > theme.count else None)
    suggested = [scenarios[each.index] for each in model.suggest(pool, _SUGGESTED)]
    return {
        "scenarios found": len(set(majorities) & set(missing)),
        "themes of them": sum(scenario in missing for scenario in majorities),
        "other themes": sum(scenario not in missing for scenario in majorities),
        "their share of the pool": 100 * fmean(scenario in missing for scenario in scenarios),
        f"of {_SUGGESTED} suggested": sum(scenario in missing for scenario in suggested),
    }
