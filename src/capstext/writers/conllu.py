"""Write predictions as CoNLL-U: into a treebank's own lines, or as new sentences."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache, partial

from capstext.data.columns import BLANK
from capstext.data.inputs import Input, Place
from capstext.errors import CapstextError
from capstext.formats.tables.conllu import COLUMNS, SPACED_COLUMNS, Sentence, one_line
from capstext.formats.tables.trees import word_ids
from capstext.outputs.output import Fields
from capstext.text.printable import printable
from capstext.writers.rendering import Chunk, Renderer
from capstext.writers.sentence_ids import ids_from, set_id

_ESCAPES = {" ": r"\s", "\t": r"\t", "\r": r"\r", "\n": r"\n", "|": r"\p", "\\": r"\\"}
# The attributes of MISC that --confidence writes, by the keys of a prediction.
_CONFIDENCES = {"confidences": "Confidence=", "arc_confidences": "ArcConfidence="}
_NO_SPACE = "SpaceAfter=No"
_NEW_PART = re.compile(r"#\s*new(doc|par)\b")


@dataclass
class ConlluText(Renderer):
    columns: list[int]  # those that the model's go into
    keep_existing: bool = False
    with_confidence: bool = False
    first_id: str | None = None  # Without one, a treebank's sentences keep theirs.
    _ids: Iterator[str] = field(init=False)
    # A sentence that ends in SpaceAfter=No waits, since UD forbids that before a new document.
    _waiting: Sentence | None = None

    def __post_init__(self) -> None:
        self._ids = ids_from(self.first_id or "")

    def __call__(self, chunk: Chunk) -> str:
        blocks = []
        for record, prediction in chunk:
            if not record.tokens:  # The format has no way to write an empty sentence.
                continue
            sentence = self._sentence_of(record)
            self._fill(sentence, prediction)
            if self._waiting and _starts_next_file(sentence, self._waiting):
                _respell_last_space(self._waiting)
            blocks.append(self.end())
            may_end_file = record.sentence or (record.place and record.place.document)
            if may_end_file and _lines_without_space(sentence):
                self._waiting = sentence
            else:
                blocks.append(_text(sentence))
        return "".join(blocks)

    def end(self) -> str:
        """Return what has been held back."""
        text = _text(self._waiting) if self._waiting else ""
        self._waiting = None
        return text

    def _sentence_of(self, record: Input) -> Sentence:
        """Return the input's own sentence, if it was read from CoNLL-U, or else a new one."""
        if not isinstance(record.sentence, Sentence):
            return _new_sentence(next(self._ids), record)
        if self.first_id:
            set_id(record.sentence, next(self._ids))
        return record.sentence

    def _fill(self, sentence: Sentence, prediction: Fields) -> None:
        given = prediction["columns"].values() if "columns" in prediction else [prediction["tags"]]
        for column, values in zip(self.columns, given, strict=True):
            cell = _cells_of(sentence.columns[column])
            for word, value in zip(sentence.words, values, strict=True):
                if not self.keep_existing or word[column].strip() in (BLANK, ""):
                    word[column] = cell(value)
        if "heads" in prediction:
            _fill_tree(sentence, prediction)
        if self.with_confidence:
            if "misc" not in sentence.columns:
                raise CapstextError("--confidence is written in MISC, which this file lacks.")
            misc = sentence.columns.index("misc")
            for key in filter(prediction.__contains__, _CONFIDENCES):
                name = _CONFIDENCES[key]
                for word, confidence in zip(sentence.words, prediction[key], strict=True):
                    kept = [x for x in word[misc].split("|") if not x.startswith(name)]
                    word[misc] = _misc([*kept, f"{name}{confidence:.3f}"])


def _fill_tree(sentence: Sentence, prediction: Fields) -> None:
    """Write every arc, since the parser's tree holds any that are to be kept."""
    ids = word_ids(sentence)
    columns = {
        "head": map(ids.__getitem__, prediction["heads"]),
        "deprel": map(_cells_of("deprel"), prediction["relations"]),
    }
    for name, cells in columns.items():
        if name in sentence.columns:
            column = sentence.columns.index(name)
            for word, cell in zip(sentence.words, cells, strict=True):
                word[column] = cell


def _text(sentence: Sentence) -> str:
    return "\n".join(map("\t".join, sentence.lines)) + "\n\n"


def _starts_next_file(sentence: Sentence, before: Sentence) -> bool:
    """Tell whether a file starts here, with a mark. Within a treebank's file nothing is changed."""
    if sentence.line_numbers and sentence.line_numbers[0] > before.line_numbers[-1]:
        return False
    return any(_NEW_PART.match(line[0]) for line in sentence.lines)


def _lines_without_space(sentence: Sentence) -> list[list[str]]:
    """List the lines that say that no space follows the sentence's last token."""
    if not {"id", "misc"} <= set(sentence.columns):
        return []
    number, misc = sentence.columns.index("id"), sentence.columns.index("misc")
    last = sentence.words[-1][number]
    rows = (line for line in sentence.lines if len(line) == len(sentence.columns))
    ending = (line for line in rows if line[number].rpartition("-")[2] == last)
    return [line for line in ending if _NO_SPACE in line[misc].split("|")]


def _respell_last_space(sentence: Sentence) -> None:
    """Say the same with an empty SpacesAfter, so that the text can still be rebuilt."""
    misc = sentence.columns.index("misc")
    for line in _lines_without_space(sentence):
        attributes = line[misc].split("|")
        line[misc] = _misc(["SpacesAfter=" if each == _NO_SPACE else each for each in attributes])


@lru_cache(len(COLUMNS))
def _cells_of(column: str) -> Callable[[object], str]:
    return lru_cache(50_000, typed=True)(partial(_cell, column))


def _cell(column: str, value: object) -> str:
    text = "" if value is None else _plain(str(value))
    if " " in text and column not in SPACED_COLUMNS:
        raise CapstextError(
            f"The tag {text!r} holds a space, which CoNLL-U does not allow in "
            f"{column.upper()}. Write csv or jsonl with --format."
        )
    return text or BLANK


def _plain(text: str) -> str:
    return unicodedata.normalize("NFC", one_line(text))  # As the format requires.


def _new_sentence(name: str, record: Input) -> Sentence:
    """Make a sentence that has its words and their spacing, and `_` in every other column."""
    place = record.place or Place(0, spaces_after=" ")
    text, offsets = record.located()
    forms = enumerate(map(_cells_of("form"), record.tokens), 1)
    words = [[str(n), form, "_", "_", "_", "_", "_", "_", "_", "_"] for n, form in forms]
    lines: list[list[str]] = []
    spelled: list[str] = []  # the pieces of `# text`
    first = 0  # the place of the token's first word
    for after, (bounds, following) in enumerate(zip(offsets, [*offsets[1:], None], strict=True), 1):
        start, end = bounds
        if bounds == following and start < end:
            continue  # The words of one token, such as "du" for "de le", share its offsets.
        token = text[start:end]
        line = words[first]
        if after > first + 1:
            line = [f"{first + 1}-{after}", "".join(_plain(token).split())]
            line += [BLANK] * (len(COLUMNS) - len(line))
            lines.append(line)
        form = line[1]
        space_after = text[end : following[0]] if following else place.spaces_after
        space_before = "" if first else place.spaces_before
        if space_after != " " or space_before or token != form:
            line[-1] = _spacing(space_before, token if token != form else "", space_after)
        lines += words[first:after]
        spelled.append(form + " " if space_after and following else form)
        first = after
    comments = *_marks(place), f"sent_id = {name}", f"text = {''.join(spelled)}"
    return Sentence([[f"# {comment}"] for comment in comments] + lines, words)


def _marks(place: Place) -> Iterator[str]:
    if place.starts_document and place.document:
        yield f"newdoc id = {_plain(printable(place.document))}"
    if place.starts_paragraph:
        yield "newpar"


@lru_cache(1000)
def _spacing(before: str, token: str, after: str) -> str:
    """Record what it takes to rebuild the text, with the attributes that UDPipe uses."""
    attributes = []
    if not after:
        attributes.append(_NO_SPACE)
    elif after != " ":
        attributes.append(f"SpacesAfter={_escaped(after)}")
    if before:
        attributes.append(f"SpacesBefore={_escaped(before)}")
    if token:
        attributes.append(f"SpacesInToken={_escaped(token)}")
    return _misc(attributes)


def _escaped(text: str) -> str:
    """Escape what MISC cannot hold: white space, and anything that NFC would change."""
    is_composed = unicodedata.is_normalized("NFC", f"={text}")

    def escape(character: str) -> str:
        if character.isprintable() and (is_composed or character.isascii()):
            return _ESCAPES.get(character, character)
        code = ord(character)
        return _ESCAPES.get(character) or (f"\\u{code:04X}" if code < 2**16 else f"\\U{code:08X}")

    return "".join(map(escape, text))


def _misc(attributes: Sequence[str]) -> str:
    return "|".join(each for each in attributes if each != BLANK) or BLANK
