"""Stream a tagger's raw documents as sentences that know where they stood."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat

import regex

from capstext.data.checks import blocks
from capstext.data.inputs import Input, Place
from capstext.formats.sources.decoding import Unended
from capstext.text.limits import check_size
from capstext.text.segmenter import Segmenter
from capstext.text.sentences import LOWER_AT, SENTENCE_END
from capstext.text.wrapping import is_meant_break, wrap_width

logger = logging.getLogger(__name__)

Document = tuple[str | None, Iterable[str]]  # its name if it is one of several, and its lines

_PIECE = 100_000  # characters; a longer paragraph is split in parts, to bound memory
_LOOK_BACK = 40
_SAMPLED_LINES = 200
_NEW_PARAGRAPH = regex.compile(r"\n[^\n]*\n|\u2029")


def raw_inputs(
    documents: Iterable[Document], where: str, segmenter: Segmenter, *, wrapped: bool | None
) -> Iterator[Input]:
    """Split documents into sentences.

    If they are `wrapped`, only a blank line must end one, and if not, every line does. With None,
    each document's first lines decide.
    """
    is_announced = False
    for name, lines in documents:
        lines = iter(lines)
        head = list(islice(lines, _SAMPLED_LINES))
        has_blank_lines = bool(_NEW_PARAGRAPH.search("\n".join(head).strip()))
        width = None
        if wrapped is None:
            head += _next_lines(lines, _PIECE - sum(map(len, head)))
            width = wrap_width(head)
        if width and not is_announced:
            logger.info(
                "%s is hard-wrapped, so its lines are joined. --keep-lines keeps them apart.",
                name or where,
            )
            is_announced = True
        is_joined = bool(wrapped or width)
        has_paragraphs = is_joined or bool(name) or has_blank_lines
        ended = _ended(chain(head, lines), name or where)
        pieces = chain.from_iterable(map(_parts, _paragraphs(ended, width) if is_joined else ended))
        for record in _sentences(pieces, segmenter, wrapped=is_joined):
            if place := record.place:
                place.document = name
                if place.starts_document and has_paragraphs:
                    place.starts_paragraph = True
            if place or not (is_joined or name):  # a blank line of a plain file keeps its place
                yield record


def _next_lines(lines: Iterator[str], characters: int) -> Iterator[str]:
    """Read on for about so many characters, since a title page may come before the prose."""
    while characters > 0:
        line = next(lines, None)
        if line is None:
            return
        characters -= len(line) + 1
        yield line


def _ended(lines: Iterable[str], name: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) > _PIECE:
            check_size(line, f"{name}, line {number}")
        yield line if type(line) is Unended else line + "\n"


def _paragraphs(lines: Iterable[str], width: int | None) -> Iterator[str]:
    """Join lines up to a blank one, or to one that stops far short of their `width`.

    A very long paragraph is handed on where a sentence ends.
    """
    held: list[str] = []
    size = 0  # of the lines held
    previous = ""
    for line in lines:
        if width and held and not line.isspace() and is_meant_break(previous, line, width):
            yield "".join(held)
            held, size = [], 0
        previous = line
        held.append(line)
        size += len(line)
        if line.isspace() or size > 2 * _PIECE:
            *done, rest = _parts("".join(held))
            yield from done
            held, size = [rest], len(rest)
            if line.isspace() or size > 2 * _PIECE:
                yield rest
                held, size = [], 0
    if held:
        yield "".join(held)


def _parts(text: str) -> Iterator[str]:
    """Cut a long text after stops that plainly end sentences."""
    start = 0
    last = len(text.rstrip())
    for end in SENTENCE_END.finditer(text, _PIECE) if len(text) > _PIECE else []:
        if start + _PIECE <= end.start() and end.end() < last and not end[0].isspace():
            word = text[end.start() - _LOOK_BACK : end.start()].split()[-1:]
            is_spaced = end["space"] and len("".join(word)) > 4 and not LOWER_AT(text, end.end())
            if is_spaced or end["space"] is None:
                yield text[start : end.end()]
                start = end.end()
    yield text[start:]


def _sentences(pieces: Iterable[str], segmenter: Segmenter, *, wrapped: bool) -> Iterator[Input]:
    """Yield each sentence once the space after it is known, and an empty one for a blank piece."""
    last: Input | None = None
    gap: list[str] = []  # the white space since the last sentence
    blanks = 0  # the pieces without a sentence since then
    position = 0  # of the piece in its document
    line = 1

    def finished() -> Iterator[Input]:
        if last and last.place:
            last.place.spaces_after = "".join(gap)
            yield last
        yield from (Input("", []) for _ in repeat(None, blanks))

    for block in blocks(pieces, lambda piece: 4 * len(piece)):
        for piece, segments in zip(block, segmenter.sentences(block, wrapped=wrapped), strict=True):
            end = 0
            for words, offsets, start in segments:
                space = "".join(gap) + piece[end:start]
                gap = [space]
                yield from finished()
                place = Place(position + start, "" if last else space, starts_document=not last)
                place.starts_paragraph = bool(last and _NEW_PARAGRAPH.search(space))
                line += space.count("\n") + (last.text.count("\n") if last else 0)
                end = start + offsets[-1][1]
                last = Input(
                    piece[start:end],
                    list(zip(words)),
                    words,
                    row=line,
                    offsets=offsets,
                    place=place,
                )
                gap, blanks = [], 0
            gap.append(piece[end:])
            position += len(piece)
            if not segments:
                blanks += 1
    yield from finished()
