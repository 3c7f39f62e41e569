"""Decide what a run will do. This needs no torch and no download, so mistakes stop here."""

import logging
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from capstext.config import Config
from capstext.data.copy_groups import Grouping, copy_groups, exact_groups
from capstext.data.corpus import Corpus
from capstext.data.known_texts import are_near_copies, known_texts, warn_of_overlap
from capstext.data.labels import Label, label_number
from capstext.data.splits import make_folds
from capstext.data.summary import Summary, check_label_count, report_data, summarise
from capstext.data.unfilled import as_learned
from capstext.errors import CapstextError
from capstext.families import family_of
from capstext.families.family import Family
from capstext.families.sources import Sources
from capstext.metrics import label_order
from capstext.outputs import output_of, with_output
from capstext.scoring.scorer import warn_of_cuts
from capstext.storage.bundle import Bundle
from capstext.storage.columns import Columns
from capstext.storage.manifest import Manifest
from capstext.text.limits import MAX_LABELS
from capstext.training.checkpoints import Defaults
from capstext.training.distillation.teacher import Teacher
from capstext.training.identifiers import forgetting_identifiers
from capstext.training.stages import Stage, fold_stages, hold_out_stages
from capstext.training.warm_start import FIXED_BY_INIT, in_terms_of, inherited

if TYPE_CHECKING:
    from capstext.training.state_cache import StateCache

logger = logging.getLogger(__name__)

_HARMLESS_OVERLAP = 0.05


@dataclass(frozen=True)
class Plan:
    corpus: Corpus
    data: Summary
    family: Family
    manifest: Manifest  # its config has every default that follows the data
    stages: list[Stage]
    method: str  # of scoring, in words
    teacher: Teacher | None
    init_model: Bundle | None
    is_fresh: bool  # whether the scored texts are new to `init_model`
    folds: int | None
    dev: Corpus | None
    resumed: Defaults | None

    def with_config(self, config: Config) -> "Plan":
        """Plan another new model for the same data, which is not checked or reported again."""
        family = family_of(config.preset, self.corpus.task)
        config = _as_resumed(family.resolve(config, self.data), self.resumed)
        manifest = _manifest(self.corpus, self.data, config, family, None)
        stages, method = _stages(self.corpus, config, self.dev, self.folds, None)
        return replace(self, family=family, manifest=manifest, stages=stages, method=method)

    def with_exact_splits(self) -> "Plan":
        """Split as earlier releases did, whose checkpoints can only go on with the same split."""
        config = self.manifest.config
        stages, method = _stages(
            self.corpus, config, self.dev, self.folds, self.teacher, exact_groups
        )
        return replace(self, stages=stages, method=method)


@dataclass(frozen=True, kw_only=True)
class Run:
    """Where a plan runs, and how it may be interrupted."""

    device: str = "cpu"
    sources: Sources | None = None  # saves loading what the config names
    states: "StateCache | None" = None  # of those sources' frozen encoder, kept from other runs
    is_trial: bool = False  # its fits are made for their scores, and no model will be saved
    out: Path | None = None  # checkpoints go beside it
    given: tuple[str, ...] = ()  # the settings that the user chose, for checkpoints to record
    resume: bool = False
    deadline: float | None = None  # a `time.time()`
    title: str = ""  # it tells apart the progress and checkpoints of plans that share a run


def plan(
    corpus: Corpus,
    config: Config,
    *,
    dev: Corpus | None = None,
    folds: int | None = None,
    teacher: Teacher | None = None,
    init_model: Bundle | None = None,
    resumed: Defaults | None = None,
) -> Plan:
    """Settle the settings, the labels, the kind of answer and the fits."""
    family = family_of(config.preset, corpus.task)
    earlier = init_model.manifest if init_model else None
    if teacher and family.student_defaults is None:
        raise CapstextError(f"--teacher trains a model of the fast preset, not {family.preset}.")
    if config.teacher_copies is not None and not teacher:
        raise CapstextError("teacher_copies needs --teacher.")
    if 0 in corpus.weights:
        corpus = corpus.select(np.flatnonzero(corpus.weights).tolist())
    corpus = in_terms_of(corpus, earlier, config) if earlier else as_learned(corpus)
    unlabelled = len(teacher.unlabelled) if teacher else 0
    data = summarise(corpus, earlier.labels if earlier else (), unlabelled)
    report_data(corpus, data)
    kept = FIXED_BY_INIT if earlier else ()
    config = family.resolve(config, data, student=teacher is not None, kept=kept)
    config = _as_resumed(config, resumed)
    if init_model and config.mask_identifiers and not init_model.manifest.config.mask_identifiers:
        init_model = forgetting_identifiers(init_model)
    if config.max_length:
        warn_of_cuts(data.lengths, config.max_length)
    manifest = _manifest(corpus, data, config, family, earlier)
    if dev:
        dev = output_of(manifest).to_score(dev)
        warn_of_overlap(dev, known_texts(corpus), "dev")
    stages, method = _stages(corpus, config, dev, folds, teacher)
    if teacher:
        teacher.columns_for(manifest)
        _is_fresh(stages, teacher.bundle, "teacher")
    is_fresh = not init_model or _is_fresh(stages, init_model, "--init")
    earlier_models = teacher, init_model, is_fresh
    return Plan(
        corpus, data, family, manifest, stages, method, *earlier_models, folds, dev, resumed
    )


def _as_resumed(config: Config, resumed: Defaults | None) -> Config:
    return config.model_copy(update=(resumed or {}).get((config.preset, config.arch)))


def _stages(
    corpus: Corpus,
    config: Config,
    dev: Corpus | None,
    folds: int | None,
    teacher: Teacher | None,
    grouping: Grouping = copy_groups,
) -> tuple[list[Stage], str]:
    """List the fits, and say how they score the model."""
    chose = ", which also chose the epoch" if config.patience else ""
    if dev:
        return [Stage("Training", corpus, dev, dev)], f"the dev data{chose}"
    if folds is not None:
        splits = make_folds(corpus, folds, config.seed, grouping)
        return fold_stages(corpus, splits, config, grouping), f"{folds}-fold cross-validation"
    stages = hold_out_stages(corpus, config, teacher.bundle if teacher else None, grouping)
    return stages, f"held out in {len(stages) - 1} folds" if len(
        stages
    ) > 2 else f"held-out data{chose}"


def _manifest(
    corpus: Corpus, data: Summary, config: Config, family: Family, earlier: Manifest | None
) -> Manifest:
    """Describe the model before it is trained. New labels are numbered after any earlier ones."""
    counts = Counter(
        dict(zip(earlier.labels, earlier.label_counts, strict=True)) if earlier else {}
    )
    counts.update({label: data.labels[label] for label in sorted(data.labels, key=label_order)})
    columns = Columns.model_validate(corpus.layout, from_attributes=True)
    shares_parts = family.shares_parts and len(columns.joint_names) - bool(corpus.lemmas) > 1
    shares_parts = earlier.runtime.shares_parts if earlier else shares_parts
    capsules = {str(tag).partition(" ")[0] for tag in counts} if shares_parts else counts
    check_label_count(corpus, len(capsules), MAX_LABELS)
    draft = Manifest(
        task=corpus.task,
        config=config,
        runtime=family.runtime(config).model_copy(update={"shares_parts": shares_parts}),
        labels=tuple(counts),
        label_counts=tuple(counts.values()),
        label_weights=_class_weights(config, counts),
        columns=columns,
        has_lemmas=bool(corpus.lemmas),
    )
    return with_output(inherited(draft, earlier) if earlier else draft, corpus, earlier)


def _class_weights(config: Config, counts: Counter[Label]) -> tuple[float, ...]:
    """Return how much an error on each label costs, if the user said."""
    if config.class_weights is None:
        return ()
    if config.class_weights == "balanced":
        return tuple(counts.total() / len(counts) / count for count in counts.values())
    try:
        given = {label_number(x, list(counts)): w for x, w in config.class_weights.items()}
    except CapstextError as error:
        raise CapstextError(f"class_weights: {error}") from None
    return tuple(given.get(number, 1.0) for number in range(len(counts)))


def _is_fresh(stages: list[Stage], earlier: Bundle, role: str) -> bool:
    """Say whether an earlier model never learned from the scored texts, and warn if it did."""
    scored = [stage.scored for stage in stages if stage.scored]
    if not scored:
        return True
    is_known = np.concatenate([are_near_copies(corpus, earlier.arrays) for corpus in scored])
    if known := int(is_known.sum()):
        logger.warning(
            "The %s model learned from %d of the %d scored texts, so the scores may be too high. "
            "A --dev file that is new to both models avoids that.",
            role,
            known,
            len(is_known),
        )
    return known <= _HARMLESS_OVERLAP * len(is_known)
