"""Label a folder of files on a Dask cluster. This process reads and writes; workers predict."""

import json
import logging
import os
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from capstext.components.component import PredictionOptions
from capstext.data.inputs import Input, input_blocks
from capstext.errors import CapstextError
from capstext.formats.inputs import Inputs
from capstext.inference.pipeline import Pipeline
from capstext.outputs.output import Fields
from capstext.runtime.cluster import Call, connect, lost, send
from capstext.storage.atomic_write import atomic_write
from capstext.writers.predictions import OutputFormat, default_format, open_writer

if TYPE_CHECKING:
    from distributed import Client, Future

logger = logging.getLogger(__name__)

# So many blocks are under way at once, which bounds the memory that this process needs.
_BLOCKS_PER_THREAD = 2
_MAX_BLOCKS = 64
_HIDDEN_PREFIXES = ".", "~$"  # the second marks the lock files of Microsoft Office


@dataclass(frozen=True)
class Labelling:
    """What is done to each file."""

    pipeline: Pipeline
    open_inputs: Callable[[Path], Inputs]
    format: OutputFormat | None
    options: PredictionOptions
    reading: str  # the options for reading, as text

    def format_for(self, path: Path) -> OutputFormat:
        return self.format or default_format(path, self.pipeline.unit.task)


def label_folder(job: Labelling, source: Path, out: Path, address: str) -> None:
    """Label each file, skipping outputs that are up to date. Each appears whole or not at all."""
    job_hash = _job_hash(job)
    if job.pipeline.effort == "quick":  # so that no encoder is read, or sent to the workers
        job = replace(job, pipeline=Pipeline(job.pipeline.bundle.quick_part, job.pipeline.threads))
    targets = _targets(source, out, job)
    ledger = _Ledger(out, job_hash)
    waiting = {
        path: target for path, target in targets.items() if not ledger.is_up_to_date(path, target)
    }
    logger.info("%d files, of which %d are done.", len(targets), len(targets) - len(waiting))
    if not waiting:
        return
    failures = 0
    with connect(address) as client:
        model = send(client, job.pipeline)
        for path, target in waiting.items():
            try:
                entry = ledger.entry(path)
                count = _label_file(job, path, target, client, model)
            except CapstextError as error:
                logger.warning("%s is left out: %s", path, error)
                failures += 1
                continue
            except CancelledError as error:
                raise lost(address) from error
            except Exception as error:  # workers kept dying, or they lack capstext
                raise CapstextError(
                    f"The cluster failed on {path}: {type(error).__name__}: {error}. Workers need "
                    "this version of capstext. The same command goes on from this file."
                ) from error
            ledger.add(target, entry)
            logger.info("%s: %s labelled.", target, f"{count:,}")
    if failures:
        raise CapstextError(f"{failures} of the files failed. The same command tries them again.")


def _targets(source: Path, out: Path, job: Labelling) -> dict[Path, Path]:
    """Return the path of each file's output."""
    if not source.exists():
        raise CapstextError(f"There is no folder {source}.")
    if out.exists() and not out.is_dir():
        raise CapstextError(f"With --scheduler, --out is a folder, but {out} is a file.")
    root = source if source.is_dir() else source.parent
    here, there = root.resolve(), out.resolve()
    if source.is_dir() and (there.is_relative_to(here) or here.is_relative_to(there)):
        raise CapstextError(f"Of {source} and {out}, one holds the other. Choose another --out.")
    sources: dict[Path, Path] = {}  # by target
    paths = sorted(source.rglob("*")) if source.is_dir() else [source]
    for path in paths:
        name = path.relative_to(root)
        if not path.is_file() or any(part.startswith(_HIDDEN_PREFIXES) for part in name.parts):
            continue
        suffix = f".{job.format_for(path)}"
        target = out / f"{str(name).removesuffix(suffix)}{suffix}"
        if target in sources:
            raise CapstextError(
                f"{sources[target]} and {path} would both be written to {target}. Rename one."
            )
        sources[target] = path
    if not sources:
        raise CapstextError(f"{source} holds no files.")
    return {path: target for target, path in sources.items()}


def _job_hash(job: Labelling) -> int:
    bundle = job.pipeline.bundle
    effort = job.pipeline.effort if bundle.has_efforts else None
    facts = bundle.folder_checksum, effort, job.format, job.options, job.reading
    return zlib.crc32(repr(facts).encode())


def _label_file(
    job: Labelling, path: Path, target: Path, client: "Client", model: "Future[object]"
) -> int:
    """Write a file's predictions, and return how many there are."""
    inputs = job.open_inputs(path)
    format = job.format_for(path)
    count = 0
    task = job.pipeline.unit.task
    added = job.pipeline.added_columns(job.options)
    with (
        inputs,
        open_writer(inputs, task=task, format=format, out=target, added_columns=added) as writer,
    ):
        for records, future in _in_order(job, inputs, client, model):
            writer.write(records, future.result())
            count += len(records)
    return count


def _in_order(
    job: Labelling, inputs: Inputs, client: "Client", model: "Future[object]"
) -> "Iterator[tuple[list[Input], Future[list[Fields]]]]":
    """Send blocks to the workers, and yield each with its future, the oldest first."""
    sent: deque[tuple[list[Input], Future[list[Fields]]]] = deque()
    for records in input_blocks(inputs):
        # A worker needs only the text, not the cells that are to be written back.
        bare = [replace(record, rows=[], sentence=None, place=None) for record in records]
        call = Call(_predict, bare, job.options)
        sent.append((records, client.submit(call, model, pure=False)))
        threads = max(sum(client.nthreads().values()), 1)
        while len(sent) > min(_BLOCKS_PER_THREAD * threads, _MAX_BLOCKS):
            yield sent.popleft()
    yield from sent


def _predict(inputs: list[Input], options: PredictionOptions, model: Pipeline) -> list[Fields]:
    return model.annotate(inputs, options)


class _Ledger:
    """What each finished output was made from. It lies beside the folder, which holds only them."""

    def __init__(self, out: Path, job_hash: int) -> None:
        self._out = out
        self._job_hash = job_hash
        folder = out.resolve()
        home = folder.parent
        if folder.exists() and not os.access(home, os.W_OK):  # as for a container's volume
            home = folder
        self._file = home / f".{folder.name[:100]}.done.json"
        try:
            self._entries = dict(json.loads(self._file.read_bytes()))
        except (OSError, ValueError, TypeError):
            self._entries = {}

    def entry(self, path: Path) -> list[int]:
        status = path.stat()
        return [self._job_hash, status.st_size, status.st_mtime_ns]

    def is_up_to_date(self, path: Path, target: Path) -> bool:
        return target.exists() and self._entries.get(self._key(target)) == self.entry(path)

    def add(self, target: Path, entry: list[int]) -> None:
        self._entries[self._key(target)] = entry
        with atomic_write(self._file, None) as file:
            file.write(json.dumps(self._entries).encode())

    def _key(self, target: Path) -> str:
        return target.relative_to(self._out).as_posix()
