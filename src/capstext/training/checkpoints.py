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
from typing import Self, TypeVar

import numpy as np
import safetensors.numpy
from pydantic import BaseModel

from capstext.config import Config
from capstext.errors import CapstextError
from capstext.storage.arrays import Arrays
from capstext.storage.manifest import Manifest

logger = logging.getLogger(__name__)

FORMAT_VERSION = 1

# A kill loses at most a quarter of a fit's time so far, or five minutes, unless saving is slow.
_SHORTEST_GAP = 3
_LONGEST_GAP = 300
_GAP_PER_SECOND_TRAINED = 1 / 3
_GAP_PER_SECOND_SAVING = 25

_AFRESH = "use --restart in place of --resume to start afresh."

_Facts = TypeVar("_Facts", bound=BaseModel)


class _Header(BaseModel):
    """What a file says of itself. One of a newer format may have only the first of these."""

    format_version: int
    data_hash: str = ""
    config: dict[str, object] = {}
    given: tuple[str, ...] = ()  # the settings that the user chose
    # How the weights read word pieces. The releases that did not record it read each word apart.
    tokenises_whole_text: bool = False
    # Whether the run chose how to read its rows. The releases that did not took them as they stood.
    chooses_rows: bool = False
    facts: dict[str, object] = {}  # how far the work had come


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

    folder: Path
    has_one_model: bool
    has_several_models: bool  # each then has a folder of its own
    encoders: Mapping[str, str | None]  # by the names of those folders
    data_hashes: frozenset[str]
    # By preset, architecture and whether it is a student, the values of the settings that neither
    # that run nor this one was given. A resumed run keeps them, as a newer release may have others.
    defaults: Mapping[tuple[str, str, bool], Mapping[str, object]]
    tokenises_whole_text: Mapping[tuple[str, str], bool]  # by preset and architecture
    chooses_rows: bool


def read_unfinished_run(out: Path, given: Collection[str]) -> UnfinishedRun:
    folder = checkpoint_folder(out)
    files = sorted(folder.rglob("*.safetensors"), key=os.path.getmtime)
    data_hashes = set()
    defaults = {}
    tokenises_whole_text = {}
    encoders = {}
    chooses_rows = True
    for file in files:
        header, config = _read_header(file)
        data_hashes.add(header.data_hash)
        chooses_rows &= header.chooses_rows
        if config is not None:
            # The vectors and the encoder are stored by the names that loading gave them.
            settled = {*given, *header.given, "vectors", "encoder"}
            is_student = config.teacher_copies is not None
            defaults[config.preset, config.arch, is_student] = config.model_dump(exclude=settled)
            tokenises_whole_text[config.preset, config.arch] = header.tokenises_whole_text
            encoders[file.parent.name] = config.encoder
    return UnfinishedRun(
        folder=folder,
        has_one_model=any(file.parent == folder for file in files),
        has_several_models=any(file.parent != folder for file in files),
        encoders=encoders,
        data_hashes=frozenset(data_hashes),
        defaults=defaults,
        tokenises_whole_text=tokenises_whole_text,
        chooses_rows=chooses_rows,
    )


def discard_checkpoints(out: Path) -> None:
    shutil.rmtree(checkpoint_folder(out), ignore_errors=True)


def digest(*parts: object) -> str:
    """Hash arrays, and anything that JSON can hold."""
    summary = hashlib.sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            summary.update(np.ascontiguousarray(part).data)
        else:
            summary.update(json.dumps(part).encode())
    return summary.hexdigest()


@dataclass(frozen=True, kw_only=True)
class Checkpoints:
    """One file for each fit of a run. Each says which data and settings it belongs to."""

    folder: Path
    data_hash: str
    manifest: Manifest
    given: tuple[str, ...]  # the settings that the user chose
    resume: bool
    chooses_rows: bool = True

    @classmethod
    def beside(
        cls,
        out: Path,
        data_hash: str,
        manifest: Manifest,
        *,
        given: tuple[str, ...],
        resume: bool,
        title: str,
        chooses_rows: bool = True,
    ) -> Self:
        """Find a run's checkpoints. To `resume`, at least one of any that exist must suit it."""
        folder = checkpoint_folder(out) / title
        checkpoints = cls(
            folder=folder,
            data_hash=data_hash,
            manifest=manifest,
            given=given,
            resume=resume,
            chooses_rows=chooses_rows,
        )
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
        header, config = _read_header(file)
        if config is None:
            return "a newer capstext"
        stored = dict(config)
        current = self.manifest.config
        causes = [f"{name}={stored[name]}" for name, value in current if stored[name] != value]
        if header.data_hash != self.data_hash:
            causes.append("other data or another split")
        return ", ".join(causes) or None


def _read_header(file: Path) -> tuple[_Header, Config | None]:
    """Return a file's header and, unless it is of a newer format, its settings."""
    with _reporting_damage(file), safetensors.safe_open(file, "numpy") as stored:
        header = _Header.model_validate(json.loads(stored.metadata()["capstext"]))
        if header.format_version > FORMAT_VERSION:
            return header, None
        # Validating fills in any setting that was added after the file was written.
        return header, Config.model_validate(header.config)


@contextmanager
def _reporting_damage(file: Path) -> Iterator[None]:
    try:
        yield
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

    def read(self, kind: type[_Facts]) -> tuple[Arrays, _Facts] | None:
        """Return what was written, if this run is to resume and the file belongs to it."""
        if not self._run.resume or not self._file.exists() or self._run.mismatch(self._file):
            return None
        header, _ = _read_header(self._file)
        with _reporting_damage(self._file):
            return safetensors.numpy.load_file(self._file), kind.model_validate(header.facts)

    def write(self, arrays: Arrays, facts: BaseModel) -> None:
        """Replace the file, whole or not at all. A failure does not stop training."""
        began = time.monotonic()
        header = _Header(
            format_version=FORMAT_VERSION,
            data_hash=self._run.data_hash,
            config=self._run.manifest.config.model_dump(),
            given=self._run.given,
            tokenises_whole_text=self._run.manifest.runtime.tokenises_whole_text,
            chooses_rows=self._run.chooses_rows,
            facts=facts.model_dump(),
        )
        metadata = {"capstext": json.dumps(header.model_dump())}
        partial = self._file.with_suffix(".partial")
        try:
            self._run.folder.mkdir(parents=True, exist_ok=True)
            safetensors.numpy.save_file(arrays, partial, metadata)
            with partial.open("rb+") as stream:
                os.fsync(stream.fileno())
            partial.replace(self._file)
        except (OSError, safetensors.SafetensorError) as error:
            partial.unlink(missing_ok=True)
            logger.warning("Training goes on, but a checkpoint could not be saved: %s", error)
        now = time.monotonic()
        gap = min((now - self._started) * _GAP_PER_SECOND_TRAINED, _LONGEST_GAP)
        self._due = now + max(gap, _SHORTEST_GAP, (now - began) * _GAP_PER_SECOND_SAVING)
