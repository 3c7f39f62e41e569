"""What a killed run leaves beside `--out`, for `--resume` to go on from."""

import hashlib
import json
import logging
import os
import shutil
import time
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy

from capstext.config import Config
from capstext.errors import CapstextError
from capstext.storage.arrays import Arrays

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1

# A kill loses at most a quarter of a fit's time so far, or five minutes, unless saving is slow.
_SHORTEST_GAP, _LONGEST_GAP, _GAP_PER_SECOND_TRAINED, _GAP_PER_SECOND_SAVING = 3, 300, 1 / 3, 25

_AFRESH = "use --restart in place of --resume to start afresh."


def checkpoint_folder(out: Path) -> Path:
    out = out.resolve()
    return out.with_name(f".{out.name[:100]}.checkpoint")


def check_no_checkpoint(out: Path) -> None:
    """Stop a run that would replace the work of an unfinished one, whatever its preset."""
    if any(checkpoint_folder(out).rglob("*.safetensors")):
        raise CapstextError(
            f"An unfinished run left a checkpoint in {checkpoint_folder(out)}. Add --resume to go "
            "on from it, or --restart to discard it."
        )


@dataclass(frozen=True, kw_only=True)
class UnfinishedRun:
    """What the checkpoints beside a model's folder say of the run that left them, if any did."""

    has_one_model: bool
    has_several_models: bool  # each then has a folder of its own
    data_hashes: frozenset[str]
    # By preset and architecture, the values of the settings that neither that run nor this one was
    # given. A resumed run keeps them, as a newer release may have other defaults.
    defaults: Mapping[tuple[str, str], Mapping[str, object]]


def read_unfinished_run(out: Path, given: Collection[str]) -> UnfinishedRun:
    folder = checkpoint_folder(out)
    files = sorted(folder.rglob("*.safetensors"), key=os.path.getmtime)
    data_hashes = set()
    defaults = {}
    for file in files:
        with _opened(file) as (_, header):
            data_hashes.add(header.get("data_hash", ""))
            if header["format_version"] <= FORMAT_VERSION:
                config = Config.model_validate(header["config"])
                # The vectors and the encoder are stored by the names that loading gave them.
                settled = {*given, *header.get("given", ()), "vectors", "encoder"}
                defaults[config.preset, config.arch] = config.model_dump(exclude=settled)
    return UnfinishedRun(
        has_one_model=any(file.parent == folder for file in files),
        has_several_models=any(file.parent != folder for file in files),
        data_hashes=frozenset(data_hashes),
        defaults=defaults,
    )


def discard_checkpoints(out: Path) -> None:
    shutil.rmtree(checkpoint_folder(out), ignore_errors=True)


def digest(*parts: object) -> str:
    """Hash arrays, and anything that JSON can hold."""
    summary = hashlib.sha256()
    for part in parts:
        is_array = isinstance(part, np.ndarray)
        summary.update(np.ascontiguousarray(part).data if is_array else json.dumps(part).encode())
    return summary.hexdigest()


@dataclass(frozen=True)
class Checkpoints:
    """One file for each fit of a run. Each says which data and settings it belongs to."""

    folder: Path
    data_hash: str
    config: Config
    given: tuple[str, ...]  # the settings that the user chose
    resume: bool

    @classmethod
    def beside(
        cls,
        out: Path,
        data_hash: str,
        config: Config,
        *,
        given: tuple[str, ...],
        resume: bool,
        title: str,
    ) -> Self:
        checkpoints = cls(checkpoint_folder(out) / title, data_hash, config, given, resume)
        files = list(checkpoints.folder.glob("*.safetensors"))
        if resume and not files:
            logger.info("There is no checkpoint beside %s, so training starts afresh.", out)
        elif resume:
            causes = list(map(checkpoints.mismatch, files))
            if all(causes):
                raise CapstextError(
                    f"The checkpoint in {checkpoints.folder} is from a run with {causes[0]}. "
                    f"Repeat that run's command, or {_AFRESH}"
                )
        return checkpoints

    def mismatch(self, file: Path) -> str | None:
        """Say how the run that wrote this file differs from this one, if it does."""
        with _opened(file) as (_, header):
            if header["format_version"] > FORMAT_VERSION:
                return "a newer capstext"
            # Validating fills in any setting that was added after it was written.
            stored = dict(Config.model_validate(header["config"]))
            data = ["other data or another split"] * (header["data_hash"] != self.data_hash)
        changed = [f"{key}={stored[key]}" for key, value in self.config if stored[key] != value]
        return ", ".join(changed + data) or None


@contextmanager
def _opened(file: Path) -> Iterator[tuple[Any, Any]]:
    try:
        with safetensors.safe_open(file, "numpy") as stored:
            yield stored, json.loads(stored.metadata()["capstext"])
    except (OSError, LookupError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise CapstextError(f"The checkpoint {file} is damaged; {_AFRESH}") from error


class Checkpoint:
    """One fit's file, and when it is next worth writing."""

    def __init__(self, checkpoints: Checkpoints, name: str) -> None:
        self._run = checkpoints
        self._file = checkpoints.folder / f"{name.lower().replace(' ', '-')}.safetensors"
        self._started = time.monotonic()
        self._due = self._started + _SHORTEST_GAP

    def is_due(self) -> bool:
        return time.monotonic() >= self._due

    def read(self) -> tuple[Arrays, Any] | None:
        if not (self._run.resume and self._file.exists()) or self._run.mismatch(self._file):
            return None
        with _opened(self._file) as (stored, header):
            return {key: stored.get_tensor(key) for key in stored.keys()}, header["facts"]  # noqa: SIM118

    def write(self, arrays: Arrays, facts: object) -> None:
        began, partial = time.monotonic(), self._file.with_suffix(".partial")
        header = {
            "format_version": FORMAT_VERSION,
            "data_hash": self._run.data_hash,
            "config": self._run.config.model_dump(),
            "given": self._run.given,
            "facts": facts,
        }
        try:
            self._run.folder.mkdir(parents=True, exist_ok=True)
            safetensors.numpy.save_file(arrays, partial, {"capstext": json.dumps(header)})
            with partial.open("rb+") as written:
                os.fsync(written.fileno())
            partial.replace(self._file)
        except (OSError, safetensors.SafetensorError) as error:
            partial.unlink(missing_ok=True)
            logger.warning("Training goes on, but a checkpoint could not be saved: %s", error)
        now = time.monotonic()
        gap = min((now - self._started) * _GAP_PER_SECOND_TRAINED, _LONGEST_GAP)
        self._due = now + max(gap, _SHORTEST_GAP, (now - began) * _GAP_PER_SECOND_SAVING)
