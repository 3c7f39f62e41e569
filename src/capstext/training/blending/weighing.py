"""From the parts' held-out scores to the choice of parts, and the rule by which they answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from capstext.data.units import UNITS
from capstext.outputs import output_of
from capstext.outputs.scores import HeldOut, Scores
from capstext.scoring.stages import doubts_of, part_output
from capstext.storage.manifest import Blend, Manifest, Stage
from capstext.text.bags import Floats, Integers
from capstext.text.stages import Marks, stage_logits
from capstext.training.blending.passing import cheapest_passing, stages_of
from capstext.training.blending.weights import QUICK_STAGE, fit_stage
from capstext.training.objectives import objective_of

# With fewer mistakes than this, held-out data could not show what another part would mend.
_MIN_TELLING_MISTAKES = 15
# A part adds nothing if the log-likelihood gains less than either of these, as it may by chance.
_NEGLIGIBLE_NATS = 0.5
_NEGLIGIBLE_SHARE = 0.002
_WORTH_A_PART = 0.9  # of the cost without it, which a part that only saves time must get below


class ScoredPart(NamedTuple):
    manifest: Manifest  # with its own calibration
    held_out: HeldOut  # of the same examples for all the parts
    cost: float  # of reading a text, in any unit that does not depend on the machine


@dataclass(frozen=True)
class Weighed:
    """Some of the parts, with what they make of the held-out examples."""

    kept: list[int]  # the parts' places. The first is the quick part's.
    manifest: Manifest  # the quick part's, with a `blend` unless that is the only one
    best: HeldOut  # its scores are for the manifest at that effort
    balanced: HeldOut
    stages: Integers  # [inputs], at which `balanced` answers each
    cost: float  # of an average input at `balanced`


def weigh(parts: Sequence[ScoredPart], *, fits_prior: bool) -> Weighed:
    """Leave out the parts that add nothing, and of the rest any that does not pay its way."""
    everything = weigh_all(parts, fits_prior=fits_prior)
    judged = _judged_inputs(everything.best)
    lowest_loss = _loss(everything, judged)
    max_loss = lowest_loss + max(_NEGLIGIBLE_NATS, _NEGLIGIBLE_SHARE * lowest_loss)
    enough = [everything]
    for count in range(len(parts) - 1):
        for later in combinations(range(1, len(parts)), count):
            fewer = _weighed(parts, [0, *later], fits_prior)
            has_last = len(parts) - 1 in later
            is_telling = has_last or _mistakes(fewer, judged) >= _MIN_TELLING_MISTAKES
            if is_telling and _loss(fewer, judged) <= max_loss:
                enough.append(fewer)
    enough.sort(key=lambda each: len(each.kept))
    return min(enough, key=lambda each: each.cost / _WORTH_A_PART ** len(each.kept))


def weigh_all(parts: Sequence[ScoredPart], *, fits_prior: bool) -> Weighed:
    return _weighed(parts, list(range(len(parts))), fits_prior)


def weighed_as_before(parts: Sequence[ScoredPart], blend: Blend) -> Weighed:
    """Score all the parts under the rule of a model that training continues from."""
    manifest = parts[0].manifest.changed(blend=blend)
    held_out = parts[0].held_out
    logits = _logits_by_stage(blend.stages, _own_logits(parts), held_out, manifest)
    doubts = _doubts_by_stage(logits, held_out, manifest)
    stages = stages_of(doubts, [stage.max_doubt for stage in blend.stages])
    return _scored(list(range(len(parts))), manifest, held_out, logits, stages, cost=0.0)


def _weighed(all_parts: Sequence[ScoredPart], kept: list[int], fits_prior: bool) -> Weighed:
    parts = [all_parts[place] for place in kept]
    manifest, held_out, _ = parts[0]
    if len(parts) == 1:
        at_once = np.zeros(len(held_out.scores.sizes), np.intp)
        return Weighed(kept, manifest, held_out, held_out, at_once, parts[0].cost)

    own_logits = _own_logits(parts)
    stages = [QUICK_STAGE]
    for count in range(2, len(parts) + 1):
        stages.append(fit_stage(own_logits[:count], held_out, manifest, fits_prior=fits_prior))
    logits = _logits_by_stage(stages, own_logits, held_out, manifest)
    blend = _with_decision_rule(stages, manifest, _with_logits(held_out, logits[-1]))
    manifest = manifest.changed(blend=blend)

    output = output_of(manifest.at("best"))
    sizes = held_out.scores.sizes
    *earlier, best = (
        output.decode(output.probabilities(Scores(each, None, sizes)), sizes, None)
        for each in logits
    )
    # In units of the costliest mistake, of which what is usual about regrets holds.
    unit = float(output.worths().max())
    passing = cheapest_passing(
        _doubts_by_stage(logits, held_out, manifest),
        [output.regrets(best, decisions) / unit for decisions in earlier],
        costs=np.array([part.cost for part in parts]),
        items=output.tallies(_with_logits(held_out, logits[-1]))[:, 1].sum() / 2 / unit,
    )
    for number, max_doubt in enumerate(passing.max_doubts):
        stages[number] = stages[number].model_copy(update={"max_doubt": max_doubt})
    manifest = manifest.changed(blend=blend.model_copy(update={"stages": tuple(stages)}))
    return _scored(kept, manifest, held_out, logits, passing.stages, passing.cost)


def _scored(
    kept: list[int],
    manifest: Manifest,
    held_out: HeldOut,
    logits: list[Floats],
    stages: Integers,
    cost: float,
) -> Weighed:
    of_rows = stages.repeat(UNITS[manifest.task].row_counts(held_out.scores.sizes))
    balanced = np.choose(of_rows[:, None], logits)
    best = _with_logits(held_out, logits[-1])
    return Weighed(kept, manifest, best, _with_logits(held_out, balanced), stages, cost)


def untuned_blend(stages: Sequence[Stage], quick: Manifest) -> Blend:
    """Join the parts with the quick part's own thresholds, if it has any."""
    thresholds = quick.multi_label.thresholds if quick.multi_label else ()
    return Blend(stages=tuple(stages), thresholds=thresholds)


def _with_decision_rule(stages: Sequence[Stage], quick: Manifest, best: HeldOut) -> Blend:
    blend = untuned_blend(stages, quick)
    ruled = objective_of(quick.changed(blend=blend).at("best")).with_decision_rule(best)
    return untuned_blend(stages, ruled).model_copy(update={"calibration": ruled.calibration})


def _own_logits(parts: Sequence[ScoredPart]) -> list[Floats]:
    return [part_output(part.manifest).logits(part.held_out.scores) for part in parts]


def _logits_by_stage(
    stages: Sequence[Stage], own_logits: list[Floats], held_out: HeldOut, manifest: Manifest
) -> list[Floats]:
    log_frequencies = np.array(manifest.log_frequencies, np.float32)
    return [stage_logits(stage, own_logits, held_out.unseen, log_frequencies) for stage in stages]


def _doubts_by_stage(logits: list[Floats], held_out: HeldOut, manifest: Manifest) -> list[Floats]:
    output = output_of(manifest)
    return [doubts_of(output, each, held_out.scores.sizes, held_out.unseen) for each in logits[:-1]]


def _with_logits(held_out: HeldOut, logits: Floats) -> HeldOut:
    return held_out._replace(scores=Scores(logits, None, held_out.scores.sizes))


def _judged_inputs(held_out: HeldOut) -> Marks:
    """Mark the inputs that parts are judged on. For a tagger, they are those with a new word."""
    sizes = held_out.scores.sizes
    if held_out.unseen is None:
        return np.ones(len(sizes), bool)
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return np.isin(np.arange(len(sizes)), owners[held_out.unseen])


def _loss(weighed: Weighed, judged: Marks) -> float:
    manifest = weighed.manifest.at("best")
    rows = judged.repeat(UNITS[manifest.task].row_counts(weighed.best.scores.sizes))
    scores, truth, *_ = weighed.best.select(judged, rows)
    logits = part_output(manifest).logits(scores).astype(float)
    return objective_of(manifest).loss_of_logits(truth)(logits)[0]


def _mistakes(weighed: Weighed, judged: Marks) -> float:
    output = output_of(weighed.manifest.at("best"))
    right, items = output.tallies(weighed.best)[judged].sum(0)
    return float(items - right) / output.tally_of_a_mistake
