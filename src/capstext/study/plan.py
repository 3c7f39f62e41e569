"""From a spec to its trials. Every mistake that can be found without training is found here."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from operator import contains
from pathlib import Path
from typing import Any, NamedTuple

from capstext.config import Config
from capstext.data.summary import Summary, count_words, summarise
from capstext.errors import CapstextError
from capstext.families import family_of
from capstext.families.loading import load_sources
from capstext.families.settings import create_config, unused_settings, warn_of_unused
from capstext.families.sources import Sources
from capstext.hub import HUB_PREFIX
from capstext.paths import as_path
from capstext.study.catalogue import DataSet, partition, read_named
from capstext.study.label_vectors import check_label_vectors
from capstext.study.parts import Parts, cut_parts, fold_splits, is_named, read_own, warn_of_losses
from capstext.study.records import TrialRecord
from capstext.study.spec import LEAKS, NO_LEAK, DataEntry, Leak, Settings, Spec
from capstext.study.trial import Trial, TrialJob
from capstext.vectors.published import published_vectors

MAX_TRIALS = 20_000

System = tuple[tuple[str, str], ...]  # the variant and each key of the grid, with its value
GroupKey = tuple[str, float, System]  # a data set, a fraction and a system


def system_name(system: System) -> str:
    return ", ".join(value for _, value in system)


@dataclass(frozen=True)
class PlannedRun:
    """A job, and its place in the study's tables."""

    data: str
    fraction: float
    system: System
    fold: int | None
    seed: int
    job: TrialJob
    tuned: System = ()  # its value of each key of [tune]

    @property
    def group(self) -> GroupKey:
        """Return what it shares with the runs that differ only in fold and seed."""
        return self.data, self.fraction, self.system

    def __str__(self) -> str:
        fold = [] if self.fold is None else [f"fold {self.fold}"]
        system = (f"{key}={value}" for key, value in self.system + self.tuned)
        return ", ".join([f"{self.data} {self.fraction:g}%", *system, *fold, f"seed {self.seed}"])


@dataclass(frozen=True, kw_only=True)
class StudyOptions:
    """What the command line adds to a spec."""

    only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)
    data_folder: Path | None = None
    device: str = "cpu"


def plan(spec: Spec, folder: Path, options: StudyOptions) -> list[PlannedRun]:
    """List the runs, a seed at a time. Paths in the spec start from `folder`."""
    axes = _axes(spec, options)
    _check_published(spec)
    entries, fractions, folds, seeds = (axes.pop(k) for k in ("data", "fraction", "fold", "seed"))
    # Folds are left out, since a set with its own test data has none.
    count = math.prod(map(len, (entries, fractions, seeds, *axes.values(), *spec.tune.values())))
    runs: list[PlannedRun] = []
    _check_count(count)
    runs_per_fold = count // len(entries) // len(fractions)
    for entry in entries.values():
        planner = _DataSetPlanner(spec, entry, folder, options)
        for fraction in fractions.values():
            for fold, parts in planner.parts(fraction, list(folds.values())):
                _check_count(len(runs) + runs_per_fold)
                runs += planner.runs(parts, fraction, fold, axes, list(seeds.values()))
    return sorted(runs, key=lambda run: spec.seeds.index(run.seed))


def _check_count(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise CapstextError(f"The study has over {MAX_TRIALS:,} trials. Run parts with --only.")


def _check_published(spec: Spec) -> None:
    axes = [list(spec.variants)] if spec.variants else []
    axes += [list(map(_as_text, values)) for values in spec.grid.values()]
    for entry in spec.data:
        for name in entry.published:
            values = name.split(", ") if name else []
            if len(values) != len(axes) or not all(map(contains, axes, values)):
                example = ", ".join(axis[0] for axis in axes)
                raise CapstextError(
                    f"{entry.name} has a published figure for {name!r}, which is no system of "
                    f"the study. One is {example!r}."
                )


def _axes(spec: Spec, options: StudyOptions) -> dict[str, dict[str, Any]]:
    """Return each axis's values that --only leaves, by the text that names them."""
    axes: dict[str, dict[str, Any]] = {
        "data": {entry.name: entry for entry in spec.data},
        "fraction": {f"{fraction:g}": fraction for fraction in spec.fractions},
        "fold": {str(fold): fold for fold in range(min(spec.folds, MAX_TRIALS + 1))},
        "seed": {str(seed): seed for seed in spec.seeds},
    }
    if spec.variants:
        axes["variant"] = dict(spec.variants)
    for key, values in spec.grid.items():
        if key not in Config.model_fields:
            create_config("classify", {key: values[0]})  # it explains the mistake
        axes[key] = {_as_text(value): {key: value} for value in values}
    for key in options.settings.keys() & spec.tune.keys():
        raise CapstextError(f"The study tunes {key}. Change its values in the spec.")
    for key in options.settings.keys() & axes.keys():
        raise CapstextError(f"The study varies {key}. Choose among its values with --only.")
    for key, asked in options.only.items():
        if key not in axes:
            raise CapstextError(f"--only takes {', '.join(axes)}, but not {key!r}.")
        wanted: set[str] = set()
        for text in asked:  # a value may itself hold commas, as a list of dilations does
            wanted.update([text] if text in axes[key] else text.split(","))
        unknown = wanted - axes[key].keys()
        if unknown:
            known = "; ".join(axes[key])
            raise CapstextError(f"The study has no {key} {min(unknown)!r}. It has {known}.")
        axes[key] = {name: value for name, value in axes[key].items() if name in wanted}
    return axes


def _as_text(value: object) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


class _Protocol(NamedTuple):
    """How a variant departs from ordinary training and scoring."""

    leak: Leak
    label_vector: str | None


def _take_protocol(settings: Settings, variant: Settings | None) -> _Protocol:
    """Remove from `settings` the keys that only a variant may have, which are no settings."""
    own_keys = variant or {}
    return _Protocol(
        leak=LEAKS[settings.pop("leak")] if "leak" in own_keys else NO_LEAK,
        label_vector=settings.pop("label_vector") if "label_vector" in own_keys else None,
    )


class _DataSetPlanner:
    """Plans the runs on one data set. It reads the data and its vectors only once."""

    def __init__(self, spec: Spec, entry: DataEntry, folder: Path, options: StudyOptions) -> None:
        self._spec, self._entry, self._folder, self._options = spec, entry, folder, options
        self._named = is_named(entry)
        self._data: dict[int, DataSet] = {}
        self._sources: dict[tuple[object, ...], tuple[Sources, str]] = {}

    def parts(self, fraction: float, folds: list[int]) -> Iterator[tuple[int | None, Parts]]:
        """Return the parts of each fold, or only once if the set has its own test data."""
        data, first = self._read(fraction), self._spec.subsets == "first"
        if data.test:
            yield None, cut_parts(data, None, fraction, first=first, named=self._named)
            return
        splits = fold_splits(data.train, self._spec.folds, named=self._named)
        for fold in folds:
            yield fold, cut_parts(data, splits[fold], fraction, first=first, named=self._named)

    def runs(
        self,
        parts: Parts,
        fraction: float,
        fold: int | None,
        axes: dict[str, dict[str, Settings]],
        seeds: list[int],
    ) -> Iterator[PlannedRun]:
        """Yield a run on these parts for each system, tuned value and seed."""
        spec, name, task = self._spec, self._entry.name, parts.train.task
        summary = summarise(parts.train)
        max_lengths: set[int | None] = set()
        unused: dict[str, str] = {}  # settings that some system ignores, with the cause
        used: set[str] = set()  # settings that some system reads
        for names, values in product(product(*axes.values()), product(*spec.tune.values())):
            system = tuple(zip(axes, names, strict=True))
            tuned = tuple(zip(spec.tune, map(_as_text, values), strict=True))
            settings = self._settings(system, axes, dict(zip(spec.tune, values, strict=True)))
            protocol = _take_protocol(settings, spec.variants.get(dict(system).get("variant", "")))
            settings = self._with_full_paths(settings) | self._options.settings
            for seed in seeds:
                try:
                    config = self._config(settings | {"seed": seed}, protocol, parts, summary)
                except CapstextError as error:
                    where = ", ".join([name, *(f"{key}={value}" for key, value in system)])
                    raise CapstextError(f"For {where}: {error}") from None
                max_lengths.add(config.max_length)
                causes = unused_settings(task, config, parts.dev, None)
                unused |= {key: causes[key] for key in settings if key in causes}
                used |= settings.keys() - causes.keys()
                job = self._job(config, protocol, parts, fraction, fold)
                yield PlannedRun(name, fraction, system, fold, seed, job, tuned)
        warn_of_unused(sorted(unused.keys() - used), unused)
        place = f"{name} {fraction:g}%" + ("" if fold is None else f", fold {fold}")
        scored = parts.test if spec.score_test else parts.dev
        shortest = min(filter(None, max_lengths), default=None)
        warn_of_losses(place, scored, list(summary.labels), shortest)

    def _settings(
        self, system: System, axes: dict[str, dict[str, Settings]], tuned: Settings
    ) -> Settings:
        settings = self._spec.settings | self._entry.settings | tuned
        for axis, value in reversed(system):  # a variant, the first axis, has the last word
            settings |= axes[axis][value]
        return settings

    def _config(
        self, settings: Settings, protocol: _Protocol, parts: Parts, summary: Summary
    ) -> Config:
        """Fill in the defaults, and check that the study can be run with the result."""
        task = parts.train.task
        config = create_config(task, settings)
        family = family_of(config.preset, task)
        family.check_size(summary)
        config = family.resolve(config, summary)
        if protocol.leak.copies and config.augment == "none":
            raise CapstextError("Without augment there are no copies to leak.")
        if self._spec.rank_words and task != "classify":
            raise CapstextError("rank_words measures classifiers only.")
        if protocol.label_vector:
            check_label_vectors(parts, config)
        return config

    def _job(
        self, config: Config, protocol: _Protocol, parts: Parts, fraction: float, fold: int | None
    ) -> TrialJob:
        sources, words_hash = self._word_sources(config, fraction)
        # Stored records are found by this text, so it must not change.
        data_hash = parts.hash
        if protocol.leak.copies:
            data_hash += " with leaking copies"
        if protocol.label_vector:
            data_hash += f" with {protocol.label_vector} label vectors"
        record = TrialRecord(
            data=self._entry.name,
            fold=fold,
            fraction=fraction,
            data_hash=data_hash,
            leaks_copies=protocol.leak.copies,
            label_vector=protocol.label_vector,
            words_hash=words_hash,
            config=sources.named_in(config),
        )
        trial = Trial(
            empty_record=record,
            config=config,
            score_test=self._spec.score_test,
            shuffle_words=self._spec.shuffle_words,
            mistype_words=self._spec.mistype_words,
            rank_words=self._spec.rank_words,
            leaks_epoch=protocol.leak.epoch,
            device=self._options.device,
        )
        return TrialJob(trial, parts, sources)

    def _partition(self, fraction: float) -> int:
        is_beginning = self._named and self._spec.subsets == "first"
        return partition(self._entry.name, fraction) if is_beginning else 100

    def _read(self, fraction: float) -> DataSet:
        percent = self._partition(fraction)
        if percent not in self._data:
            if self._named:
                data = read_named(self._entry.name, percent, self._options.data_folder)
            else:
                data = read_own(self._entry, self._folder)
            self._data[percent] = data
        return self._data[percent]

    def _with_full_paths(self, settings: Settings) -> Settings:
        """Make the paths in the spec start from its folder. Names of downloads stay as they are."""
        resolved = dict(settings)
        for key in "vectors", "wordnet", "encoder":
            value = settings.get(key)
            if not isinstance(value, str) or value == "none" or value.startswith(HUB_PREFIX):
                continue
            path = self._folder / as_path(value)
            # Neither an encoder's name nor that of published vectors has a prefix.
            may_be_name = key == "encoder" or (key == "vectors" and published_vectors(value))
            if path.exists() or not may_be_name:
                resolved[key] = str(path)
        return resolved

    def _word_sources(self, config: Config, fraction: float) -> tuple[Sources, str]:
        """Return the pretrained parts that these settings name, and their hash."""
        vectors = config.preset, config.vectors, config.extra_words, config.encoder
        key = self._partition(fraction), *vectors, config.augment == "wordnet", config.wordnet
        if key not in self._sources:
            # Dev and test words keep their vectors too, as they would in the whole table.
            data = self._read(fraction)
            words: Counter[str] = Counter()
            for corpus in filter(None, (data.train, data.dev, data.test)):
                words += count_words(corpus)[0]
            family = family_of(config.preset, data.train.task)
            sources = load_sources(family, config, summarise(data.train), words)
            self._sources[key] = sources, sources.content_hash()
        return self._sources[key]
