"""Read a sheet that corrects arcs. They are mended as two more columns of each word's tag."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from capstext.data.columns import BLANK, cells_of, closed_columns, with_open_columns_apart
from capstext.data.corpus import Corpus
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError, nearest_names
from capstext.formats.labelled import read_corpus
from capstext.formats.tables.table import cell_text
from capstext.labelling.arc_labels import ARC, ARC_COLUMNS, KIND, arc_label, for_audit, read_arc
from capstext.labelling.doubts import WAS
from capstext.labelling.mending.check import quietly
from capstext.labelling.mending.corrections import (
    Correction,
    Finder,
    Line,
    Mending,
    changed_twice,
    corrections_in,
    is_untouched,
    no_change,
    sheet_lines,
)
from capstext.labelling.mending.targets import check_targets
from capstext.text.printable import some_of
from capstext.text.trees import ROOT, find_cycle

logger = logging.getLogger(__name__)

_Cells = dict[tuple[int, int], dict[str, str]]  # by example and token: new cells by their column


def read_mending(data: Sequence[Path], options: ReadOptions, sheet: Path) -> Mending:
    """Read the data, and a sheet of its labels, its arcs or both."""
    options = for_audit(options)
    corpus = with_open_columns_apart(read_corpus(list(data), options=options))
    lines = sheet_lines(sheet, corpus)
    if not corpus.word_rows:
        check_targets(sheet, lines, [corpus.read_options.label_column or "label"])
    corrections = corrections_in(sheet, [each for each in lines if not _is_arc(each)], corpus)
    arcs = _changed_arcs(sheet, [each for each in lines if _is_arc(each)], corpus)
    if not arcs and not corrections:
        raise no_change(sheet)
    if not arcs:
        return Mending(options, corpus, corrections)

    names = closed_columns(corpus.read_options.tag_columns) if corrections else []
    cells: _Cells = defaultdict(dict)
    for example, token, _, tag in corrections:
        assert token is not None
        values = cells_of(tag, names)
        if len(values) != len(names):
            raise CapstextError(f"{sheet}: the tag {tag!r} must join {', '.join(names)}.")
        cells[example, token].update(zip(names, values, strict=True))
    for place, arc in arcs.items():
        cells[place].update(arc)
    options = options.with_tag_columns(list(dict.fromkeys([*names, *ARC_COLUMNS])))
    with quietly():
        wide = read_corpus(list(data), options=options)
    return Mending(options, wide, _as_corrections(cells, corpus, wide))


def _is_arc(line: Line) -> bool:
    return cell_text(line[1].get(KIND)).casefold() == ARC


def _changed_arcs(sheet: Path, lines: Sequence[Line], corpus: Corpus) -> _Cells:
    if not lines:
        return {}
    if not corpus.has_trees:
        raise CapstextError(
            f"{sheet} lists arcs. Apply it to the treebank with the --tag-column of its audit."
        )
    finder = Finder(corpus)
    wanted: dict[int, dict[int, tuple[int, str | None]]] = defaultdict(dict)
    first_lines: dict[int, str] = {}  # of each sentence that changes
    changed: _Cells = {}
    for where, line in lines:
        example, token = finder.find(where, line)
        assert token is not None
        if is_untouched(line):
            continue
        tree, typed = corpus.trees[example], cell_text(line.get("label"))
        arc = read_arc(typed)
        if arc is None or arc[0] > len(tree.heads):
            raise CapstextError(
                f"{where}: {typed[:60]!r} is no arc. Type the head's number, from 1 to "
                f"{len(tree.heads)} or 0 for the root, and then the relation, as in '2 nsubj'."
            )
        if wanted[example].setdefault(token, arc) != arc:
            raise CapstextError(f"{where} and a line above give row {line['row']} two arcs.")
        now = tree.heads[token], tree.relations[token]
        if arc != now:
            if (was := cell_text(line.get(WAS))) and read_arc(was) != now:
                raise changed_twice(where, line)
            changed[example, token] = dict(zip(ARC_COLUMNS, arc_label(*arc).split(), strict=True))
            first_lines.setdefault(example, where)
    for example, where in first_lines.items():
        old = corpus.trees[example].heads
        new = [wanted[example].get(token, (head,))[0] for token, head in enumerate(old)]
        _check_tree(where, old, new)

    known = {relation for tree in corpus.trees for relation in tree.relations if relation}
    if unknown := sorted({cells["deprel"] for cells in changed.values()} - known - {BLANK}):
        advice = nearest_names(unknown, known)
        logger.warning("%s has relations that are new: %s.%s", sheet, some_of(unknown), advice)
    return changed


def _check_tree(where: str, old: list[int], new: list[int]) -> None:
    if cycle := find_cycle(new):
        fault = f"a cycle ({' -> '.join(map(str, [*cycle, cycle[0]]))})"
    elif new.count(ROOT) > max(old.count(ROOT), 1):
        fault = f"{new.count(ROOT)} roots"
    else:
        return
    raise CapstextError(
        f"{where}: the corrections give its sentence {fault}. Change the arcs that depend on each "
        "other together."
    )


def _as_corrections(cells: _Cells, corpus: Corpus, wide: Corpus) -> list[Correction]:
    """`wide` has the arcs in its tags, and lacks any sentence that is blank in those columns."""
    names = wide.read_options.tag_columns
    examples = {wide.where(number, 0): number for number in range(len(wide))}
    corrections = []
    for (example, token), changed in cells.items():
        file, row = corpus.where(example, 0)
        number = examples.get((file, row))
        if number is None:
            raise CapstextError(f"The sentence at row {row} is blank, so mend it in an editor.")
        old = wide.tag_lists[number][token]
        values = dict(zip(names, cells_of(old, names), strict=True)) | changed
        new = None if set(values.values()) == {BLANK} else " ".join(values.values())
        corrections.append(Correction(number, token, old, new))
    return corrections
