"""Read the sheet that `audit` wrote, once a person has changed labels in it."""

import logging
import math
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, Label, label_key, sorted_set, whole_number
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError, nearest_names
from capstext.formats.cells.formulas import unguarded
from capstext.formats.cells.labels import as_set, find_separator, read_answer, separator_to_write
from capstext.formats.detection import detect
from capstext.formats.guidance import Guidance
from capstext.formats.layout import read
from capstext.formats.sources.source import open_source
from capstext.formats.tables.table import Table, cell_text, is_blank
from capstext.labelling.doubts import WAS
from capstext.text.cell_numbers import has_decimal_commas, is_missing, number_in
from capstext.text.printable import some_of
from capstext.text.spans import OUTSIDE, Scheme, find_scheme, is_span_tag, may_follow

logger = logging.getLogger(__name__)

_KEPT_PRECISION = 1e-9

Place = tuple[int, int | None]  # an example's number, and that of its word
Line = tuple[str, dict[str, object]]  # where it stands in the sheet, and its cells by their column


class Correction(NamedTuple):
    example: int
    token: int | None
    old: Answer | None
    new: Answer | None  # None takes the label away


class Mending(NamedTuple):
    """Corrections, with the corpus that they count in and the options that read it."""

    options: ReadOptions
    corpus: Corpus
    corrections: list[Correction]


def corrections_in(path: Path, sheet: Sequence[Line], corpus: Corpus) -> list[Correction]:
    """List the lines of a sheet whose label was changed, and is not the corpus's."""
    is_joint = bool(corpus.read_options.more_tag_columns)
    scheme = find_scheme(corpus.tag_lists) if corpus.word_rows and not is_joint else None
    finder = Finder(corpus)
    speller = _Speller(corpus, sheet)
    audited = _Speller(corpus, sheet)  # apart, since an old label is not to be reported as new
    wanted: dict[Place, Answer | None] = {}
    lines: dict[Place, str] = {}
    for where, line in sheet:
        example, token = finder.find(where, line)
        if is_untouched(line):
            continue
        cells_in = partial(_cells, where, line, corpus, (example, token), scheme)
        for offset, cell in enumerate(cells_in("label")):
            place = example, None if token is None else token + offset
            answer = speller.answer(where, cell)
            was = audited.answer(where, cells_in(WAS)[offset]) if WAS in line else None
            now = _answer_at(corpus, place)
            if was is not None and not (_are_same(now, was) or _are_same(now, answer)):
                raise changed_twice(where, line)
            lines[place] = where
            if wanted.setdefault(place, answer) != answer:
                raise CapstextError(f"{where} and a line above give row {line['row']} two labels.")
    if speller.new:
        logger.warning(
            "%s has labels that are new to the data: %s.%s",
            path,
            some_of(speller.new),
            nearest_names(speller.new, corpus.label_counts()),
        )
    corrections = []
    for (example, token), answer in wanted.items():
        old = _answer_at(corpus, (example, token))
        if not _are_same(answer, old):
            corrections.append(Correction(example, token, old, answer))
    if scheme:
        _check_sequences(corpus, corrections, lines, scheme)
    return corrections


def is_untouched(line: dict[str, object]) -> bool:
    """Tell whether a line has the label that was audited. It must not undo a newer one."""
    return WAS in line and cell_text(line["label"]) == cell_text(line[WAS])


def changed_twice(where: str, line: dict[str, object]) -> CapstextError:
    return CapstextError(
        f"{where}: the data's label in row {cell_text(line['row'])[:20]} is no longer "
        f"{cell_text(line[WAS])[:60]!r}, as it was when audited. Delete this line to keep the "
        f"data's label, or copy that label into the column {WAS} to replace it."
    )


def _answer_at(corpus: Corpus, place: Place) -> Answer | None:
    example, token = place
    return corpus.text_answers[example] if token is None else corpus.tag_lists[example][token]


def _are_same(typed: Answer | None, old: Answer | None) -> bool:
    if isinstance(typed, float) and isinstance(old, float):  # a spreadsheet drops the last digits
        return math.isclose(typed, old, rel_tol=_KEPT_PRECISION)
    return typed == old


def no_change(path: Path) -> CapstextError:
    return CapstextError(
        f"{path} changes no label. Put the right ones in its column named label, save it, and "
        "run this again."
    )


def corrected(corpus: Corpus, corrections: list[Correction]) -> Corpus:
    answers = [list(each) if isinstance(each, list) else each for each in corpus.answers]
    for example, token, _, new in corrections:
        if token is None:
            answers[example] = new
        else:
            tags = answers[example]
            assert isinstance(tags, list) and not isinstance(new, tuple | float)
            tags[token] = new
    return replace(corpus, answers=answers)


def change_entries(corpus: Corpus, corrections: list[Correction]) -> list[dict[str, object]]:
    """Describe each correction, for someone who will make it in another program."""
    entries = []
    for example, token, old, new in sorted(corrections, key=lambda x: (x.example, x.token)):
        file, row = corpus.where(example, token)
        (text,) = corpus.unit.texts([corpus.inputs[example]])
        entry: dict[str, object] = {"file": file} if file else {}
        entry |= {"row": row, "text": text}
        if token is not None:
            entry |= {"token": token, "word": corpus.inputs[example][token]}
        answers = (list(each) if isinstance(each, tuple) else each for each in (old, new))
        entries.append(entry | dict(zip((WAS, "label"), answers, strict=True)))
    return entries


def _cells(
    where: str,
    line: dict[str, object],
    corpus: Corpus,
    place: Place,
    scheme: Scheme | None,
    column: str,
) -> Sequence[object]:
    """List a line's answer in one column, or for an entity each word's tag. One O is for all."""
    example, token = place
    if not scheme or token is None:
        return [line.get(column)]
    words = corpus.inputs[example][token:]
    typed = cell_text(line.get(column))
    shown = _key(cell_text(line.get("word")))
    counts = (n for n in range(1, len(words) + 1) if _key(" ".join(words[:n])) == shown)
    count = next(counts, 1) if " " in shown else 1
    if count == 1:
        return [typed]
    tags = re.split(r"\s+(?=[O_](?:\s|$)|[BIESLUMW](?:[-_]|\s|$))", typed, flags=re.IGNORECASE)
    if typed.upper() in ("", OUTSIDE):
        return [typed] * count
    if len(tags) != count:
        raise CapstextError(
            f"{where}: {cell_text(line['word'])[:60]!r} is {count} words, but has {len(tags)} of "
            f"its {scheme.upper()} tags. Type one for each word, with spaces between."
        )
    return tags


def _check_sequences(
    corpus: Corpus, corrections: list[Correction], lines: dict[Place, str], scheme: Scheme
) -> None:
    """Refuse corrections that leave half an entity, such as B-LOC before I-PER."""
    answers = corrected(corpus, corrections).tag_lists
    faults: dict[str, str] = {}
    for example, token, _, new in corrections:
        assert token is not None
        before, _, after = [OUTSIDE, *answers[example], OUTSIDE][token : token + 3]
        if new is not None and not is_span_tag(str(new)):
            faults.setdefault(lines[example, token], f"{new} marks no entity")
        for first, second in (before, new), (new, after):
            if None not in (first, second) and not may_follow(str(first), str(second), scheme):
                row = corpus.where(example, token)[1]
                faults.setdefault(lines[example, token], f"row {row} would have {first} {second}")
    if faults:
        listed = some_of([f"{where} ({fault})" for where, fault in faults.items()], 10)
        raise CapstextError(
            f"The corrections leave tags that {scheme.upper()} does not allow: {listed}. "
            "Change all the tags of an entity together."
        )


def sheet_lines(path: Path, corpus: Corpus) -> list[Line]:
    also = "token" if corpus.word_rows else "text"
    options = ReadOptions(task="classify", text_columns=("text",), label_column="label")
    guidance = Guidance(options=options, hints=options, needs_labels=False)  # which refuses no file
    with ExitStack() as files:
        source = open_source(path, guidance, files)
        table = read(source, detect(source, choose_columns=False))
        names = [name.strip().casefold() for name in table.columns]
        missing = [name for name in ("row", "text", "label", also) if name not in names]
        if missing or not isinstance(table, Table):
            raise CapstextError(
                f"{path} has no column named {missing[0] if missing else 'row'}. Name the sheet "
                "that audit wrote for this data, with its columns kept."
            )
        if "suggested" in names and WAS not in names:
            logger.warning(
                "%s has no column named %s, so each of its labels replaces the data's, even one "
                "that was changed since the audit. --changes-only lists the changes.",
                path,
                WAS,
            )
        rows = ((number, cells) for number, cells in table.rows if not is_blank(cells))
        return [(table.where(n), dict(zip(names, cells, strict=False))) for n, cells in rows]


class Finder:
    """Finds the example that a line of the sheet is about, and checks that it still is there."""

    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus
        self._by_text: dict[str, list[int]] = defaultdict(list)
        for example, text in enumerate(corpus.unit.texts(corpus.inputs)):
            self._by_text[_key(text)].append(example)

    def find(self, where: str, line: dict[str, object]) -> Place:
        corpus = self._corpus
        token = None
        examples = self._by_text.get(_key(cell_text(line["text"])), [])
        if corpus.word_rows:
            digits = whole_number(cell_text(line["token"]))
            token = int(digits) if digits.isdecimal() and len(digits) < 10 else -1
            examples = [n for n in examples if 0 <= token < len(corpus.inputs[n])]
        if len(examples) > 1:  # a single one may have moved, as when rows were added above it
            given = cell_text(line.get("file")), whole_number(cell_text(line["row"]))
            places = ((n, *corpus.where(n, token)) for n in examples)
            examples = [n for n, file, row in places if (file or "", str(row)) == given]
        if len(examples) != 1:
            raise CapstextError(
                f"{where}: the data does not have this text in row {cell_text(line['row'])[:20]}. "
                "Change only labels in the sheet, and apply it to the data that was audited. If a "
                "spreadsheet has turned the text into a date or number, type it again."
            )
        return examples[0], token


class _Speller:
    """Reads a typed answer, in the data's own spelling of each label."""

    def __init__(self, corpus: Corpus, sheet: Sequence[Line]) -> None:
        self._has_numbers = corpus.has_numbers
        cells = (line.get(column) for _, line in sheet for column in ("label", WAS))
        self._decimal_comma = has_decimal_commas(map(cell_text, cells))
        self._separator = (
            separator_to_write(corpus.read_options) if corpus.read_options.label_set else None
        )
        self._is_tags = bool(corpus.word_rows)
        labels = corpus.label_counts()
        self._exact = {str(label): label for label in labels}
        self._loose = {_key(str(label)): label for label in labels}
        # A sheet shows an empty set as an empty cell.
        self._blank: Answer | None = () if () in corpus.row_answers() else None
        self.new: list[Label] = []

    def answer(self, where: str, cell: object) -> Answer | None:
        if self._has_numbers:
            return self._number(where, unguarded(cell_text(cell)))
        is_set = self._separator is not None
        answer = read_answer(cell, keep_types=False) if is_set else cell_text(cell) or None
        if answer is None or (self._is_tags and answer == "_" and "_" not in self._exact):
            return self._blank
        if not is_set:
            label = self._label(str(answer))
            if self._is_tags and label in self.new:
                self._check_spaces(where, str(label))
            return label
        typed = find_separator("The sheet", [answer], self._exact) or self._separator
        return sorted_set(map(self._label, as_set(answer, typed)))

    def _number(self, where: str, typed: str) -> float | None:
        number = number_in(typed, decimal_comma=self._decimal_comma)
        if number is None and not is_missing(typed):
            raise CapstextError(
                f"{where}: {typed[:60]!r} is not a number. Mend it, or leave the cell blank."
            )
        return number

    def _check_spaces(self, where: str, tag: str) -> None:
        """Refuse a tag that would spill into the next column, or onto the next word."""
        if not set(filter(str.isspace, tag)) <= set("".join(self._exact)):
            raise CapstextError(f"{where}: the tag {tag!r} has a space. Type it as one word.")

    def _label(self, typed: Label) -> Label:
        if isinstance(typed, str) and typed not in self._exact:
            typed = unguarded(typed)
        known = self._exact.get(str(typed), self._loose.get(_key(str(typed))))
        if known is None and typed not in self.new:
            self.new.append(typed)
        return typed if known is None else known


def _key(text: str) -> str:
    """Undo what may happen to a cell in a spreadsheet, such as an apostrophe before a formula."""
    return label_key(label_key(text).lstrip("' "))
