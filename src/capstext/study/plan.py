"""From a spec to its trials. Every mistake that can be found without training is found here."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path
from typing import Any

from capstext.config import Config
from capstext.data.summary import count_words, summarise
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
from capstext.study.spec import LEAKS, DataEntry, Settings, Spec
from capstext.study.trial import Job, Trial

MAX_TRIALS = 20_000
_PROTOCOL_KEYS = "leak", "label_vector"  # a variant may have them, though they are no settings

System = tuple[tuple[str, str], ...]  # the variant and each key of the grid, with its value


@dataclass(frozen=True)
class Run:
    """A job, and its place in the study's tables."""

    data: str
    fraction: float
    system: System
    fold: int | None
    seed: int
    job: Job
    tuned: System = ()  # its value of each key of [tune]

    def __str__(self) -> str:
        fold = [] if self.fold is None else [f"fold {self.fold}"]
        system = (f"{key}={value}" for key, value in self.system + self.tuned)
        return ", ".join([f"{self.data} {self.fraction:g}%", *system, *fold, f"seed {self.seed}"])


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the command line adds to a spec."""

    only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    settings: Settings = field(default_factory=dict)
    data_folder: Path | None = None
    device: str = "cpu"


def plan(spec: Spec, folder: Path, choices: Choices) -> list[Run]:
    """List the runs, a seed at a time. Paths in the spec start from `folder`."""
    axes = _axes(spec, choices)
    entries, fractions, folds, seeds = (axes.pop(k) for k in ("data", "fraction", "fold", "seed"))
    count = math.prod(map(len, (entries, fractions, seeds, *axes.values(), *spec.tune.values())))
    runs: list[Run] = []
    for entry in entries.values():
        _check_count(count)
        loader = _Loader(spec, entry, folder, choices)
        for fraction in fractions.values():
            for fold, parts in loader.parts(fraction, list(folds.values())):
                _check_count(len(runs) + count // len(entries) // len(fractions))
                runs += loader.runs(parts, fraction, fold, axes, list(seeds.values()))
    return sorted(runs, key=lambda run: spec.seeds.index(run.seed))


def _check_count(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise CapstextError(f"The study has over {MAX_TRIALS:,} trials. Run parts with --only.")


def _axes(spec: Spec, choices: Choices) -> dict[str, dict[str, Any]]:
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
    for key in choices.settings.keys() & spec.tune.keys():
        raise CapstextError(f"The study tunes {key}. Change its values in the spec.")
    for key in choices.settings.keys() & axes.keys():
        raise CapstextError(f"The study varies {key}. Choose among its values with --only.")
    for key, asked in choices.only.items():
        if key not in axes:
            raise CapstextError(f"--only takes {', '.join(axes)}, but not {key!r}.")
        wanted = {v for text in asked for v in ([text] if text in axes[key] else text.split(","))}
        if unknown := wanted - axes[key].keys():
            known = "; ".join(axes[key])
            raise CapstextError(f"The study has no {key} {min(unknown)!r}. It has {known}.")
        axes[key] = {name: value for name, value in axes[key].items() if name in wanted}
    return axes


def _as_text(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)


class _Loader:
    """Reads one data set and its vectors, each only once."""

    def __init__(self, spec: Spec, entry: DataEntry, folder: Path, choices: Choices) -> None:
        self._spec, self._entry, self._folder, self._choices = spec, entry, folder, choices
        self._named = is_named(entry)
        self._data: dict[int, DataSet] = {}
        self._sources: dict[tuple[object, ...], tuple[Sources, str]] = {}

    def parts(self, fraction: float, folds: list[int]) -> Iterator[tuple[int | None, Parts]]:
        """Return the parts of each fold, or just one lot if the set has its own test data."""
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
    ) -> Iterator[Run]:
        spec, name, summary = self._spec, self._entry.name, summarise(parts.train)
        lengths: set[int | None] = set()
        task, unused, read = parts.train.task, dict[str, str](), set[str]()
        for names, values in product(product(*axes.values()), product(*spec.tune.values())):
            system = tuple(zip(axes, names, strict=True))
            tuned = tuple(zip(spec.tune, map(_as_text, values), strict=True))
            settings = (
                spec.settings | self._entry.settings | dict(zip(spec.tune, values, strict=True))
            )
            for key, value in reversed(system):  # a variant, the first axis, has the last word
                settings |= axes[key][value]
            variant = spec.variants.get(dict(system).get("variant", ""), {})
            leak, pooling = (settings.pop(k) if k in variant else None for k in _PROTOCOL_KEYS)
            leaks_epoch, leaks_copies = LEAKS[leak] if leak else (False, False)
            settings = self._with_full_paths(settings) | self._choices.settings
            for seed in seeds:
                try:
                    config = create_config(task, settings | {"seed": seed})
                    config = family_of(config.preset, task).resolve(config, summary)
                    if leaks_copies and config.augment == "none":
                        raise CapstextError("Without augment there are no copies to leak.")
                    if spec.rank_words and task != "classify":
                        raise CapstextError("rank_words measures classifiers only.")
                    if pooling:
                        check_label_vectors(parts, config)
                except CapstextError as error:
                    where = ", ".join([name, *(f"{key}={value}" for key, value in system)])
                    raise CapstextError(f"For {where}: {error}") from None
                lengths.add(config.max_length)
                causes = unused_settings(task, config, parts.dev, None)
                unused |= {key: causes[key] for key in settings if key in causes}
                read |= settings.keys() - causes.keys()
                sources, words_hash = self._word_sources(config, fraction)
                protocol = f" with {pooling} label vectors" if pooling else ""
                request = TrialRecord(
                    data=name,
                    fold=fold,
                    fraction=fraction,
                    data_hash=parts.hash + " with leaking copies" * leaks_copies + protocol,
                    leaks_copies=leaks_copies,
                    label_vector=pooling,
                    words_hash=words_hash,
                    config=sources.named_in(config),
                )
                probes = spec.shuffle_words, spec.mistype_words, spec.rank_words
                device = self._choices.device
                trial = Trial(request, config, spec.score_test, *probes, leaks_epoch, device)
                yield Run(name, fraction, system, fold, seed, Job(trial, parts, sources), tuned)
        warn_of_unused(sorted(unused.keys() - read), unused)
        place = f"{name} {fraction:g}%" + ("" if fold is None else f", fold {fold}")
        scored = parts.test if spec.score_test else parts.dev
        shortest = min(filter(None, lengths), default=None)
        warn_of_losses(place, scored, list(summary.labels), shortest)

    def _partition(self, fraction: float) -> int:
        is_beginning = self._named and self._spec.subsets == "first"
        return partition(self._entry.name, fraction) if is_beginning else 100

    def _read(self, fraction: float) -> DataSet:
        size, entry = self._partition(fraction), self._entry
        if size not in self._data and self._named:
            self._data[size] = read_named(entry.name, size, self._choices.data_folder)
        elif size not in self._data:
            self._data[size] = read_own(entry, self._folder)
        return self._data[size]

    def _with_full_paths(self, settings: Settings) -> Settings:
        paths = {key: settings.get(key) for key in ("vectors", "wordnet", "encoder")}
        return settings | {
            key: str(self._folder / as_path(path))
            for key, path in paths.items()
            if isinstance(path, str) and path != "none" and not path.startswith(HUB_PREFIX)
            if key != "encoder" or (self._folder / as_path(path)).is_dir()
        }

    def _word_sources(self, config: Config, fraction: float) -> tuple[Sources, str]:
        vectors = config.preset, config.vectors, config.extra_words, config.encoder
        key = self._partition(fraction), *vectors, config.augment == "wordnet", config.wordnet
        if key not in self._sources:
            # Dev and test words keep their vectors too, as they would in the whole table.
            data, words = self._read(fraction), Counter[str]()
            for corpus in filter(None, (data.train, data.dev, data.test)):
                words += count_words(corpus)[0]
            family = family_of(config.preset, data.train.task)
            sources = load_sources(family, config, summarise(data.train), words)
            self._sources[key] = sources, sources.content_hash()
        return self._sources[key]
