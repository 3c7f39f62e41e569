"""Tags that hold several columns.

An open column has too many values for them to be labels, so a component other than the network
fills it. The lemma's is the only one.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from os.path import commonprefix

from capstext.data.corpus import Corpus
from capstext.data.labels import Label
from capstext.errors import CapstextError
from capstext.text.lemmas import case_of, folded

BLANK = "_"
_MAX_EDITS, _OTHER_EDIT = 200, "other"


def open_place(names: Sequence[str]) -> int | None:
    """Find the open column among a tag's columns."""
    return next((place for place, name in enumerate(names) if name.casefold() == "lemma"), None)


def closed_columns(names: Sequence[str]) -> list[str]:
    """Name the columns that are not open, whose values make up a network's labels."""
    return [name for name in names if name.casefold() != "lemma"]


def split_tag(tag: str, names: Sequence[str]) -> list[str]:
    """Return a tag's value for each column. Only a lemma, or a lone column, may hold spaces."""
    if len(values := tag.split(" ")) > len(names):
        place = open_place(names) or 0
        lemma = slice(place, place + 1 + len(values) - len(names))
        values[lemma] = [" ".join(values[lemma])]
    return values


def with_open_columns_apart(
    corpus: Corpus, names: Sequence[str] = (), edits: Collection[Label] = ()
) -> Corpus:
    """Move the lemmas from the tags to `Corpus.open_columns`.

    Where there is no other column, a word's tag becomes the edit that makes its lemma. For a model
    that exists, pass the `names` of its columns, and its labels as `edits`.
    """
    names = names or corpus.layout.tag_columns
    place = open_place(names)
    if corpus.open_columns or place is None:
        return corpus
    has_only_features = {name.casefold() for name in names} == {"feats", "lemma"}  # `_` is a value
    tags, lemmas = list[Label | None](), list[str | None]()
    for word, tag in zip(corpus.unit.tokens(corpus.inputs), corpus.row_answers(), strict=True):
        values = [BLANK] * len(names) if tag is None else split_tag(str(tag), names)
        if len(values) != len(names):
            raise CapstextError(f"The tag {tag!r} must join {', '.join(names)}, with spaces.")
        lemma = values.pop(place)
        lemmas.append(lemma if lemma != BLANK else None)
        if len(names) == 1 and lemmas[-1]:
            values = [_edit(word, lemma)]
        is_known = set(values) - {BLANK} or (tag is not None and has_only_features)
        tags.append(" ".join(values) if is_known else None)
    if len(names) == 1:
        kept = {None, *(edits or (tag for tag, _ in Counter(tags).most_common(_MAX_EDITS)))}
        tags = [tag if tag in kept else _OTHER_EDIT for tag in tags]
    answers, apart = (corpus.unit.grouped(rows, corpus.row_counts()) for rows in (tags, lemmas))
    return replace(corpus, answers=answers, open_columns={names[place]: apart})


def _edit(word: str, lemma: str) -> str:
    """Name an edit as in `lower-3+y`: the lemma's case, the letters to cut, and those to add."""
    dotless = "ı" in lemma
    lower = folded(lemma, dotless)
    kept = len(commonprefix([folded(word, dotless), lower]))  # noqa: RUF071
    return f"{case_of(lemma)}-{len(word) - kept}+{lower[kept:].replace(' ', BLANK)}"
