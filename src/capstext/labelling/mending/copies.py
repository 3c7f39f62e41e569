"""Write the mended copy of a file, an archive, a folder or several files."""

import os
import shutil
import stat
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path, PurePath
from tempfile import TemporaryDirectory

from capstext.data.columns import with_open_columns_apart
from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError, first_line
from capstext.formats.examples.further_files import read_beside
from capstext.formats.guidance import Guidance
from capstext.formats.labelled import read_corpus
from capstext.formats.readers import FORMATS, find_format
from capstext.formats.sources import containers
from capstext.formats.sources.source import Source, open_source
from capstext.formats.tools.tool import Tool
from capstext.labelling.mending import conversion
from capstext.labelling.mending.changes import (
    CannotMend,
    Change,
    LabelChange,
    Original,
    TagChange,
)
from capstext.labelling.mending.check import check_copy, quietly
from capstext.labelling.mending.corrections import Mending, corrected
from capstext.labelling.mending.files import edits_for, open_original, rewritten
from capstext.labelling.mending.folders import changed_files, in_joined_rows, members_of
from capstext.labelling.mending.packing import (
    COMPRESSIONS,
    archive_with,
    compressed,
    hadoop_checksums,
)
from capstext.labelling.mending.text import BOM, TextFile
from capstext.storage.atomic_write import atomic_write
from capstext.storage.permissions import keep_private

_ARCHIVE_SUFFIXES = (".zip", ".tar", ".tgz")
_FORMAT_NAMES = {suffix: each.name for each in FORMATS for suffix in each.suffixes}


def write_mended(
    paths: Sequence[Path], mendings: Sequence[Mending], out: Path, bom: bool = False
) -> None:
    """Write `out` only once the copy has been read back, and has just the corrections.

    There is a mending for each target. Each is made in the copy that the one before it left.
    """
    options = mendings[0].options

    def of_target(mending: Mending) -> ReadOptions:
        """A conversion changes how a copy is read, but not where its labels are."""
        label, others = mending.options.label_column, mending.options.other_label_columns
        return replace(options, label_column=label, other_label_columns=others)

    try:
        with TemporaryDirectory() as scratch, quietly():
            for step, mending in enumerate(each for each in mendings if each.corrections):
                draft = Path(scratch, str(step), out.name)
                draft.parent.mkdir()
                corpus, options = mending.corpus, of_target(mending)
                if step:  # its rows may have other numbers now
                    corpus = read_corpus(list(paths), options=options, hints=corpus.read_options)
                wanted = corrected(corpus, mending.corrections)
                if len(paths) > 1:
                    paths = _copy_several(paths, options, corpus, wanted, draft)
                else:
                    options = _copy(paths[0], options, corpus, _changes(corpus, wanted), draft, bom)
                    paths = [draft]
            for mending in mendings:
                wanted = corrected(mending.corpus, mending.corrections)
                check_copy(paths, wanted, of_target(mending))
            _publish(draft, out)
    except CannotMend as cause:
        raise _refusal(out, str(cause)) from None
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        # The readers pass over records of odd shapes, which may hold no place for a correction.
        raise _refusal(
            out, f"a record is not laid out as expected ({first_line(error)})"
        ) from error
    except OSError as error:
        raise CapstextError(
            f"Cannot write {out}: {error.strerror or error}. Check the path and the free space."
        ) from None


def _refusal(out: Path, cause: str) -> CapstextError:
    return CapstextError(
        f"Cannot write {out} with only the labels changed: {cause}. For a table of the changes to "
        "make, add --changes-only and end --out in .csv, .xlsx or .jsonl."
    )


def _changes(corpus: Corpus, wanted: Corpus) -> dict[int, Change]:
    changes: dict[int, Change] = {}
    for example, (old, new) in enumerate(zip(corpus.answers, wanted.answers, strict=True)):
        if old != new and corpus.word_rows:
            words = corpus.sentences[example]
            tags = corpus.tag_lists[example], wanted.tag_lists[example]
            changes[example] = TagChange(corpus.word_rows[example], words, *tags)
        elif old != new:
            answers = corpus.text_answers[example], wanted.text_answers[example]
            changes[example] = LabelChange(corpus.where(example)[1], *answers)
    return changes


def _copy(
    path: Path,
    options: ReadOptions,
    corpus: Corpus,
    changes: Mapping[int, Change],
    out: Path,
    bom: bool = False,
) -> ReadOptions:
    """Write one input's copy in the format that `out` names. Return the options that read it."""
    options = _write_copy(path, options, corpus, changes, out, bom)
    if out.is_file():  # of a file, of one in an archive, or of all those in a folder
        held = next(each for each in (path, *path.parents) if each.exists())
        keep_private(out, filter(Path.exists, [held, *held.rglob("*")]))
    return options


def _write_copy(
    path: Path,
    options: ReadOptions,
    corpus: Corpus,
    changes: Mapping[int, Change],
    out: Path,
    bom: bool,
) -> ReadOptions:
    suffix = _format_suffix(out)
    if not path.is_dir() and not any(each.is_file() for each in (path, *path.parents)):
        raise CannotMend("data from a pipe cannot be read again; save it as a file")
    members: list[Path] = []
    with ExitStack() as files:
        source = open_source(path, Guidance(options=options, hints=ReadOptions()), files)
        if source.tree is not None:
            is_packed = suffix in _ARCHIVE_SUFFIXES
            is_folder = suffix not in _FORMAT_NAMES or suffix == path.suffix.lower()
            if is_packed or (is_folder and not source.is_archive):
                _copy_tree(path, source, corpus, changes, out)
                return options
            members = [path / member for member in members_of(source)]
            path = members[0] if len(members) == 1 else path
    original = open_original(path, options)
    edits = edits_for(original, corpus.read_options, in_joined_rows(corpus, changes))
    if original.source.tree is None and _keeps_format(original, suffix):
        data = rewritten(original, edits)
        if bom:
            text = TextFile(data, str(path), options.encoding).text
            data = (BOM + text.removeprefix(BOM)).encode()
            options = replace(options, encoding=None)
        out.write_bytes(compressed(data, COMPRESSIONS.get(out.suffix.lower())))
        return options
    if out.suffix.lower() not in conversion.SUFFIXES:
        raise CapstextError(
            f"Cannot write this data to {out.name}. End the name in the data's own suffix, or in "
            f"one of {', '.join(conversion.SUFFIXES)}."
        )
    parts = (open_original(member, options) for member in members) if members else [original]
    conversion.convert(original, parts, edits, out, bom)
    tool = options.input_format if isinstance(find_format(options.input_format), Tool) else None
    return replace(options, encoding=None, sheet=None, input_format=tool)


def _format_suffix(path: PurePath) -> str:
    is_compressed = path.suffix.lower() in COMPRESSIONS
    return (path.with_suffix("") if is_compressed else path).suffix.lower()


def _keeps_format(original: Original, suffix: str) -> bool:
    """Tell whether a suffix allows the original's format. One such as .txt allows any."""
    table = original.table
    if suffix == original.source.suffix:
        return True
    if suffix not in _FORMAT_NAMES:
        return suffix not in _ARCHIVE_SUFFIXES
    is_document = table.format == "json" and table.unit != "line"
    if table.format == "excel" or (is_document and suffix != ".json"):
        return False
    return _FORMAT_NAMES[suffix] == table.format


def _copy_tree(
    path: Path, source: Source, corpus: Corpus, changes: Mapping[int, Change], out: Path
) -> None:
    if source.is_archive != (_format_suffix(out) in _ARCHIVE_SUFFIXES) or not path.exists():
        raise CapstextError(f"Give --out a name that ends as {path.name} does.")
    files = changed_files(path, source, corpus, changes)
    if source.is_archive:
        packed = path.read_bytes()
        changed = {name: data for name, data in files.items() if data is not None}
        compression = containers.compression_of(packed)
        out.write_bytes(compressed(archive_with(packed, changed), compression))
        return
    _copy_folder(path, out)
    moved = [path / name for name, data in files.items() if data is None]
    for name, data in files.items():
        file = out / name
        checksums = file.with_name(f".{file.name}.crc")
        if data is None:
            file.unlink()
            continue
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(data)
        if not (path / name).exists():  # a text that has moved to its new label's folder
            keep_private(file, [*moved, *(each.parent for each in moved)])
        if checksums.is_file():
            checksums.write_bytes(hadoop_checksums(checksums.read_bytes(), data))


def _copy_folder(folder: Path, out: Path) -> None:
    """Copy the contents, hidden files too, but not a read-only original's permissions."""
    shutil.copytree(folder, out, copy_function=_copy_file, ignore_dangling_symlinks=True)
    for inner, _, _ in os.walk(out):
        Path(inner).chmod(Path(inner).stat().st_mode | stat.S_IRWXU)


def _copy_file(path: str | Path, copy: str | Path) -> None:
    shutil.copyfile(path, copy)
    keep_private(Path(copy), [Path(path)])


def _copy_several(
    paths: Sequence[Path], options: ReadOptions, corpus: Corpus, wanted: Corpus, out: Path
) -> list[Path]:
    """Copy each input into the folder `out`, under its own name."""
    if out.suffix.lower() in _FORMAT_NAMES:
        raise CannotMend("several files stay several, so --out must name a new folder for them")
    whole = [Path(os.path.normpath(path.absolute())) for path in paths]
    root = os.path.commonpath([path.parent for path in whole])
    copies = [out / path.relative_to(root) for path in whole]
    changes = _changes(corpus, wanted)
    first = 0  # The number of the file's first example.
    used = options  # Those that the last file was read with: a sheet of `suggest` has its own.

    def read(path: Path, guidance: Guidance) -> Corpus:
        nonlocal used
        used = guidance.options
        return read_corpus(path, options=guidance.options, hints=guidance.hints)

    for path, copy in zip(paths, copies, strict=True):
        hints = corpus.read_options if first else ReadOptions()
        guidance = Guidance(options=options, hints=hints)
        part = read_beside(corpus, path, guidance, read) if first else read(path, guidance)
        part = with_open_columns_apart(part)
        own = {n - first: each for n, each in changes.items() if first <= n < first + len(part)}
        first += len(part)
        copy.parent.mkdir(parents=True, exist_ok=True)
        if not own and path.is_file():
            _copy_file(path, copy)
        else:
            _copy(path, used, part, own, copy)
    return copies


def _publish(draft: Path, out: Path) -> None:
    if draft.is_file():
        with atomic_write(out, None, as_private_as=[draft]) as file, draft.open("rb") as finished:
            shutil.copyfileobj(finished, file)
        return
    if out.exists():
        raise CapstextError(f"{out} exists, and the copy is a folder. Give --out a new name.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=out.parent, prefix=".") as beside:
        Path(shutil.move(draft, beside)).rename(out)
