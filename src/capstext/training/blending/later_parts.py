"""Load the encoders that follow the quick part, and start a run for each on the rows it affords."""

import logging
from dataclasses import replace
from typing import NamedTuple

from capstext.config import Config
from capstext.families import family_of
from capstext.families.auto import encoders_for
from capstext.families.loading import load_sources
from capstext.storage.bundle import Bundle
from capstext.text.stages import Marks
from capstext.training import steps
from capstext.training.blending.budget import MOST_PIECES, piece_budget, piece_counter
from capstext.training.blending.sample import Sample, sample_within
from capstext.training.fitting.pretrained import FrozenEncoder, PretrainedParts
from capstext.training.job import RunOptions
from capstext.training.planning.plan import Plan, plan_later_part
from capstext.training.recipes import FEW_SHOT, continued_part
from capstext.training.resuming import has_begun
from capstext.training.run import TrainingRun

logger = logging.getLogger(__name__)

_SMALL = "small encoder"


class LaterPart(NamedTuple):
    title: str  # of its progress, and of its checkpoints' folder
    config: Config
    pretrained: PretrainedParts
    earlier: Bundle | None  # the part that it continues


class LaterRuns(NamedTuple):
    runs: list[TrainingRun]  # the cheapest first
    scored: Marks  # which of the quick part's held-out examples they score too


def load_later_parts(quick: Plan, few_shot: Config) -> list[LaterPart]:
    """Download or read each part's encoder. The cheapest is the first."""
    parts: list[LaterPart] = []
    # The largest needs most memory to load.
    for config, earlier in reversed(_choices(quick, few_shot)):
        title = _SMALL if parts else FEW_SHOT
        parts.insert(0, LaterPart(title, config, _load(quick, config, earlier), earlier))
    return parts


def load_last_encoder(quick: Plan, few_shot: Config) -> PretrainedParts:
    return _load(quick, *_choices(quick, few_shot)[-1])


def _choices(quick: Plan, few_shot: Config) -> list[tuple[Config, Bundle | None]]:
    """List each part's settings, and the part that it continues."""
    job = quick.job
    if job.init_model:
        return [(continued_part(job, part), part) for part in job.init_model.parts[1:]]
    if few_shot.encoder:
        return [(few_shot, None)]
    names = list(encoders_for(quick.data.corpus))
    if job.resumed:  # it finishes as it began, though a newer release may choose otherwise
        names[-1] = job.resumed.encoders.get(FEW_SHOT) or names[-1]
    return [(few_shot.model_copy(update={"encoder": name}), None) for name in names]


def _load(quick: Plan, config: Config, earlier: Bundle | None) -> PretrainedParts:
    family = family_of(FEW_SHOT, quick.job.corpus.task)
    network = earlier.network if earlier else None
    return FrozenEncoder.of(load_sources(family, config, quick.data.summary, init_model=network))


def start_later_parts(quick: Plan, parts: list[LaterPart], options: RunOptions) -> LaterRuns | None:
    """Give every part the same rows. Return None if they cannot afford a text of each label."""
    sample = _sample(quick, parts, _budget(quick, parts, options.deadline))
    if sample is None:
        return None
    if options.deadline is not None and not sample.is_whole:
        options = replace(options, out=None)  # no later run would draw the same rows
    elif quick.job.resumed:
        sample = _sample_as_before(quick, parts) or sample
    if not sample.is_whole:
        _say_what_is_read(sample, quick)
    runs = [
        steps.start(
            plan_later_part(quick, part.config, sample.fits, part.earlier),
            part.pretrained,
            options,
            part.title,
        )
        for part in parts
    ]
    return LaterRuns(runs, sample.scored)


def _budget(quick: Plan, parts: list[LaterPart], deadline: float | None) -> float:
    return piece_budget([part.pretrained for part in parts], quick.data.corpus, deadline)


def _sample(quick: Plan, parts: list[LaterPart], budget: float) -> Sample | None:
    pieces_in = piece_counter(parts[-1].pretrained.sources)
    as_read = quick.manifest.rows.reading().joined if quick.manifest.rows else str
    seed = quick.manifest.config.seed
    return sample_within(budget, quick.fits, lambda text: pieces_in(as_read(text)), seed)


def _sample_as_before(quick: Plan, parts: list[LaterPart]) -> Sample | None:
    """Find the rows of any checkpoints, which a run with another time limit may have left.

    Only runs that read the usual sample, or else every row, keep checkpoints of these parts.
    """
    for budget in _budget(quick, parts, None), MOST_PIECES:
        sample = _sample(quick, parts, budget)
        if sample and any(_has_begun(quick, part, sample) for part in parts):
            return sample
    return None


def _has_begun(quick: Plan, part: LaterPart, sample: Sample) -> bool:
    plan = plan_later_part(quick, part.config, sample.fits, part.earlier)
    return has_begun(plan, part.pretrained.sources)


def _say_what_is_read(sample: Sample, quick: Plan) -> None:
    if not quick.is_trial:
        logger.info(
            "The quick part learns from %s %ss, and the encoders from %s. A longer "
            "--time-limit lets them read more.",
            f"{len(quick.fits[-1].train):,}",
            quick.data.corpus.unit.example_name,
            f"{len(sample.fits[-1].train):,}",
        )
