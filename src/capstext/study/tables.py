"""A study's tables. Accuracies and their differences are in percent."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from capstext.data.corpus import Corpus
from capstext.data.summary import count_words
from capstext.study.faithfulness import LEAVING_OUT
from capstext.study.plan import GroupKey, PlannedRun, system_name
from capstext.study.records import PartScores, TrialRecord
from capstext.study.result_table import Cell, ResultTable
from capstext.study.statistics import Spread, interval_over_examples, interval_over_runs, spread
from capstext.text.bags import Integers


class FinishedRun(NamedTuple):
    run: PlannedRun
    record: TrialRecord
    scores: PartScores  # those that the study is judged on

    @property
    def part(self) -> str:
        """Name the part of the data that the study is judged on."""
        return "test" if self.run.job.trial.score_test else "dev"

    @property
    def measures(self) -> dict[str, float]:
        """Return what systems are compared by, in percent."""
        scores, trial = self.scores, self.run.job.trial
        named = {
            "accuracy": scores.accuracy,
            "micro F1": scores.micro_f1,
            "shuffled": scores.shuffled_accuracy if trial.shuffle_words else None,
            "mistyped": scores.mistyped_accuracy if trial.mistype_words else None,
        }
        return {name: 100 * score for name, score in named.items() if score is not None}


Groups = dict[GroupKey, list[FinishedRun]]  # each list's runs differ only in fold and seed


def grouped(runs: Sequence[PlannedRun], records: dict[str, TrialRecord]) -> Groups:
    groups: Groups = {}
    for run in runs:
        record = records.get(run.job.trial.empty_record.identity)
        results = groups.setdefault(run.group, [])
        scores = run.job.trial.scores_in(record) if record else None
        if record and scores:
            results.append(FinishedRun(run, record, scores))
    return {key: results for key, results in groups.items() if results}


def accuracy(results: Sequence[FinishedRun]) -> Spread:
    return spread([100 * result.scores.accuracy for result in results])


def accuracy_table(groups: Groups, published: Mapping[str, Mapping[str, float]]) -> ResultTable:
    """Lay out a row per system and a column per data set, as papers print it.

    `published` has, for each data set, any figures of others by the system's name.
    """
    sets = dict.fromkeys((name, fraction) for name, fraction, _ in groups)
    systems = list(dict.fromkeys(system for _, _, system in groups))
    are_whole = all(fraction == 100 for _, fraction in sets)
    columns: dict[str, list[Cell]] = {}
    for name, fraction in sets:
        found = (groups.get((name, fraction, system)) for system in systems)
        title = name if are_whole else f"{name} {fraction:g}%"
        columns[title] = [accuracy(results) if results else None for results in found]
        if published[name] and fraction == 100:
            figures = published[name]
            columns[f"{title}, published"] = [figures.get(system_name(each)) for each in systems]
    rows: list[list[Cell]] = [
        [*dict(system).values(), *cells]
        for system, *cells in zip(systems, *columns.values(), strict=True)
    ]
    return ResultTable([*dict(systems[0]), *columns], rows)


def score_table(groups: Groups) -> ResultTable:
    rows = []
    for (name, fraction, system), results in groups.items():
        row: dict[str, Cell] = {"data": name, "fraction": f"{fraction:g}%", **dict(system)}
        measures = list(map(_measures, results))
        row |= {**dict(results[0].run.tuned), "runs": len(results)}
        shared = (key for key in measures[0] if all(key in each for each in measures))
        rows.append(row | {key: spread([each[key] for each in measures]) for key in shared})
    columns = list(dict.fromkeys(key for row in rows for key in row))
    return ResultTable(columns, [list(map(row.get, columns)) for row in rows])


def _measures(result: FinishedRun) -> dict[str, float]:
    record, scores, compared = result.record, result.scores, result.measures
    assert record.dev and record.training_seconds is not None
    named = {"dev accuracy": 100 * record.dev.accuracy}
    named |= {f"{result.part} accuracy": compared.pop("accuracy")} | compared
    if "shuffled" in named:
        named["shuffling costs"] = 100 * scores.accuracy - named["shuffled"]
    named |= {
        "macro precision": 100 * scores.precision,
        "macro recall": 100 * scores.recall,
        "macro F1": 100 * scores.f1,
        "epochs run": len(record.history),
        "training seconds": record.training_seconds,
        "prediction seconds": scores.prediction_seconds,
    }
    if record.cpu_seconds:
        named["training CPU seconds"] = record.cpu_seconds
    return named


def difference_table(groups: Groups) -> ResultTable:
    """Compare each value of each axis with the first, with all else equal."""
    systems = [dict(system) for _, _, system in groups]
    rows: list[list[Cell]] = []
    for axis, first in systems[0].items():
        for (name, fraction, system), results in groups.items():
            baseline_system = tuple((dict(system) | {axis: first}).items())
            pairs = list(_pairs(results, groups.get((name, fraction, baseline_system), [])))
            if pairs and baseline_system != system:
                place = name, f"{fraction:g}%", *dict(system).values(), f"{axis}={first}"
                rows += ([*place, *row] for row in _compared(pairs))
    figures = "measure", "pairs", "difference", "95% over runs", "95% over examples"
    return ResultTable(["data", "fraction", *systems[0], "against", *figures], rows)


def _compared(pairs: list[tuple[FinishedRun, FinishedRun]]) -> Iterator[list[Cell]]:
    gains, sizes = _gains_per_example(pairs)
    over_examples = {"accuracy": interval_over_examples(100 * gains, sizes)}
    measured = [(result.measures, partner.measures) for result, partner in pairs]
    for name in measured[0][0]:
        gaps = [own[name] - other[name] for own, other in measured if name in own and name in other]
        if gaps:
            yield [name, len(gaps), fmean(gaps), interval_over_runs(gaps), over_examples.get(name)]


def _pairs(
    results: list[FinishedRun], base: list[FinishedRun]
) -> Iterator[tuple[FinishedRun, FinishedRun]]:
    partners = {(result.run.fold, result.run.seed): result for result in base}
    for result in results:
        partner = partners.get((result.run.fold, result.run.seed))
        if partner:
            yield result, partner


def _gains_per_example(
    pairs: list[tuple[FinishedRun, FinishedRun]],
) -> tuple[NDArray[np.float64], Integers]:
    """Return for each example how many more labels were right, and how many labels it has.

    Gains are means over the seeds. Test folds are laid end to end. Dev parts overlap, so only the
    first is used.
    """
    by_fold, sizes = defaultdict(list), {}
    for result, partner in pairs:
        fold = result.run.fold
        if result.part == "test" or fold == pairs[0][0].run.fold:
            by_fold[fold].append(result.scores.unpacked().astype(int) - partner.scores.unpacked())
            sizes[fold] = _labels_per_example(getattr(result.run.job.parts, result.part))
    gains = np.concatenate([np.mean(seeds, 0) for seeds in by_fold.values()])
    counts = np.concatenate(list(sizes.values()))
    return np.add.reduceat(gains, counts.cumsum() - counts), counts


def _labels_per_example(corpus: Corpus) -> list[int]:
    rows = (corpus.unit.flat([answer]) for answer in corpus.answers)
    counts = (len(own) - own.count(None) for own in rows)
    return [count for count in counts if count]


def ranking_table(groups: Groups) -> ResultTable:
    """Tabulate each ranking's fall in probability, in points, against that of leaving words out."""
    rows: list[list[Cell]] = []
    for (name, fraction, system), results in groups.items():
        runs = [result.scores.rankings for result in results if result.scores.rankings]
        for ranking in runs[0] if runs else ():
            gaps = [100 * (own[ranking].fall - own[LEAVING_OUT].fall) for own in runs]
            compared = fmean(gaps), interval_over_runs(gaps)
            rows.append(
                [
                    *(name, f"{fraction:g}%", *dict(system).values(), ranking),
                    spread([100 * own[ranking].fall for own in runs]),
                    *(compared if ranking != LEAVING_OUT else (None, None)),
                    round(1e6 * fmean(own[ranking].cpu_seconds for own in runs)),
                ]
            )
    figures = "ranking", "fall", f"less {LEAVING_OUT}", "95% over runs", "CPU microseconds a text"
    _, _, first_system = next(iter(groups))
    return ResultTable(["data", "fraction", *dict(first_system), *figures], rows)


def data_table(runs: Sequence[PlannedRun]) -> ResultTable:
    """Tabulate the size of each part; for a set with folds, in the first that was run."""
    parts: dict[str, dict[str, Corpus]] = defaultdict(dict)
    for run in runs:
        parts[run.data].setdefault(f"train {run.fraction:g}%", run.job.parts.train)
    for run in runs:
        parts[run.data].setdefault("dev", run.job.parts.dev)
        parts[run.data].setdefault("test", run.job.parts.test)
    rows: list[list[Cell]] = []
    for name, corpora in parts.items():
        for part, corpus in corpora.items():
            words, lengths = count_words(corpus)
            labels = corpus.label_counts()
            sizes = len(corpus), words.total(), float(lengths.mean()), int(lengths.max())
            rows.append([name, part, *sizes, len(words), len(labels)])
    figures = "examples", "words", "mean length", "longest", "distinct words", "labels"
    return ResultTable(["data", "part", *figures], rows)
