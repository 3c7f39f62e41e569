"""Mend the files of a folder or an archive."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path, PurePosixPath

from capstext.data.corpus import Corpus
from capstext.formats.detection import detect_file
from capstext.formats.folders.parts import data_files
from capstext.formats.readers import find_format
from capstext.formats.readers.format import Format
from capstext.formats.sources import containers
from capstext.formats.sources.source import Source
from capstext.formats.tables.conllu import Treebank
from capstext.formats.tables.table import part_holding
from capstext.labelling.mending import brat
from capstext.labelling.mending.changes import CannotMend, Change, Edits, Original, TagChange
from capstext.labelling.mending.files import edits_for, open_original, rewritten
from capstext.labelling.mending.packing import compressed
from capstext.labelling.mending.text import TextFile

# The new bytes of each file that changes, by its path in the folder. None takes a file away.
Files = dict[str, bytes | None]


def members_of(source: Source) -> list[PurePosixPath]:
    """List the files that each hold many examples."""
    named = find_format(source.guidance.options.input_format)
    is_named = isinstance(named, Format) and not named.reads_folders
    return data_files(source, detect_file, is_named=is_named)


def changed_files(
    path: Path, source: Source, corpus: Corpus, changes: Mapping[int, Change]
) -> Files:
    """`changes` are by the number of their example in `corpus`, which was read from `path`."""
    if corpus.format == "folder":
        return _moved_texts(source, corpus, changes)
    if corpus.format == "brat":
        documents = _grouped(source, changes, [name for name, _ in corpus.files])
        return dict(_mended_notes(source, name, own) for name, own in documents.items())
    files: Files = {}
    for name, original, edits in _edited_parts(path, source, corpus, changes):
        compression = containers.compression_of(_bytes(source, name))
        files[name] = compressed(rewritten(original, edits), compression)
    return files


def in_joined_rows(corpus: Corpus, changes: Mapping[int, Change]) -> list[Change]:
    """Number the rows on through the files, as they are in the one table that those make."""
    renumbered: list[Change] = []
    for example, change in changes.items():
        before = corpus.files[example][1] if corpus.files else 0
        if isinstance(change, TagChange):
            renumbered.append(replace(change, rows=[before + row for row in change.rows]))
        else:
            renumbered.append(replace(change, row=before + change.row))
    return renumbered


def _edited_parts(
    path: Path, source: Source, corpus: Corpus, changes: Mapping[int, Change]
) -> Iterator[tuple[str, Original, Edits]]:
    options = source.guidance.options
    if not corpus.files:
        for name, own in _grouped(source, changes, _owners(source, corpus)).items():
            part = open_original(path / name, options)
            yield name, part, edits_for(part, corpus.read_options, own)
        return
    # Several people's answers to one text may be in several files, so they are edited together.
    whole = open_original(path, options)
    by_part: dict[tuple[int, str], Edits] = {}
    for row, cells in edits_for(
        whole, corpus.read_options, in_joined_rows(corpus, changes)
    ).items():
        before, name = part_holding(whole.table.parts, row)
        by_part.setdefault((before, name), {})[row - before] = cells
    for (_, name), edits in by_part.items():
        name = name.removeprefix(f"{source.name}/")
        part = open_original(path / name, options)
        yield name, part, {row: _in_columns(cells, whole, part) for row, cells in edits.items()}


def _in_columns(cells: dict[int, object], whole: Original, part: Original) -> dict[int, object]:
    names, own = whole.table.columns, part.table.columns
    if names[: len(own)] == own and max(cells) < len(own):
        return cells
    if any(names[place] not in own for place in cells):
        raise CannotMend("its labels are in the names of its folders")
    return {own.index(names[place]): value for place, value in cells.items()}


def _grouped(
    source: Source, changes: Mapping[int, Change], owners: list[str]
) -> dict[str, list[Change]]:
    by_file: dict[str, list[Change]] = {}
    for example, change in changes.items():
        by_file.setdefault(owners[example].removeprefix(f"{source.name}/"), []).append(change)
    return by_file


def _owners(source: Source, corpus: Corpus) -> list[str]:
    """Name each example's file, in a folder of one file or of treebanks."""
    members = members_of(source)
    if len(members) == 1:
        return [str(members[0])] * len(corpus)
    owners: list[str] = []
    for member in members:
        with source.member(member, again=True) as part:
            treebank = detect_file(part).read(part)
            assert isinstance(treebank, Treebank)
            owners += [str(member) for _ in treebank.sentences]
    return [owners[number - 1] for number in corpus.source_rows]


def _moved_texts(source: Source, corpus: Corpus, changes: Mapping[int, Change]) -> Files:
    """Move each text to the folder of its new label."""
    if source.is_archive:
        raise CannotMend("texts cannot be moved between the folders of an archive; unpack it")
    files: Files = {}
    for example, change in changes.items():
        old = PurePosixPath(corpus.files[example][0])
        label = change.new
        if not isinstance(label, str) or label.startswith(".") or set(label) & set("/\\:"):
            raise CannotMend(f"{old} must move to a folder that is named after its one label")
        new = PurePosixPath(label, *old.parts[1:])
        if new in (source.tree or ()) or str(new) in files:
            raise CannotMend(f"{old} must move to {new}, which is another text's name")
        files |= {str(old): None, str(new): _bytes(source, str(old))}
    return files


def _mended_notes(source: Source, name: str, changes: list[Change]) -> tuple[str, bytes]:
    stem = PurePosixPath(name).with_suffix("")
    encoding = source.guidance.options.encoding
    pair = (path for path in source.tree or () if path.with_suffix("") == stem)
    notes = next(str(path) for path in pair if path.suffix.lower() == ".ann")
    document = TextFile(_bytes(source, name), name, encoding)
    annotations = TextFile(_bytes(source, notes), notes, encoding)
    sentences = [change for change in changes if isinstance(change, TagChange)]
    return notes, brat.rewrite(document, annotations, sentences)


def _bytes(source: Source, name: str) -> bytes:
    assert source.tree is not None
    with source.tree[PurePosixPath(name)]() as stream:
        return bytes(stream.read())
