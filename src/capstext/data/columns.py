"""Tags that hold several columns.

An open column has too many values for them to be labels, so a component other than the network
fills it. The lemma's is the only one.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from os.path import commonprefix

from capstext.data.corpus import Corpus
from capstext.data.labels import Answer, Label
from capstext.data.units import by_sentence
from capstext.errors import CapstextError
from capstext.text.lemmas import case_of, folded

BLANK = "_"
_MAX_EDITS = 200
_OTHER_EDIT = "other"  # the label of all the rarer ones


def is_open(name: str) -> bool:
    return name.casefold() == "lemma"


def open_place(names: Sequence[str]) -> int | None:
    """Find the open column among a tag's columns."""
    return next((place for place, name in enumerate(names) if is_open(name)), None)


def closed_columns(names: Sequence[str]) -> list[str]:
    """Name the columns that are not open, whose values make up a network's labels."""
    return [name for name in names if not is_open(name)]


def split_tag(tag: str, names: Sequence[str]) -> list[str]:
    """Return a tag's value for each column. Only a lemma, or a lone column, may hold spaces."""
    values = tag.split(" ")
    inner_spaces = len(values) - len(names)
    if inner_spaces > 0:
        first = open_place(names) or 0
        end = first + 1 + inner_spaces
        values[first:end] = [" ".join(values[first:end])]
    return values


def cells_of(tag: Answer | None, names: Sequence[str]) -> list[str]:
    """Do as `split_tag`, with a blank in each column for a word that has no tag."""
    return [BLANK] * len(names) if tag is None else split_tag(str(tag), names)


def with_open_columns_apart(
    corpus: Corpus, names: Sequence[str] = (), edits: Collection[Label] = ()
) -> Corpus:
    """Move the lemmas from the tags to `Corpus.open_columns`.

    Where there is no other column, a word's tag becomes the edit that makes its lemma. For a model
    that exists, pass the `names` of its columns, and its labels as `edits`.
    """
    names = names or corpus.read_options.tag_columns
    place = open_place(names)
    if corpus.open_columns or place is None:
        return corpus
    is_alone = len(names) == 1
    # A word may have no features, so a tag of features alone may be blank and still be known.
    is_blank_a_tag = {name.casefold() for name in names} == {"feats", "lemma"}
    tags: list[Label | None] = []
    lemmas: list[str | None] = []
    for word, tag in zip(corpus.unit.tokens(corpus.inputs), corpus.row_answers(), strict=True):
        values = cells_of(tag, names)
        if len(values) != len(names):
            raise CapstextError(f"The tag {tag!r} must join {', '.join(names)}, with spaces.")
        lemma = values.pop(place)
        lemmas.append(None if lemma == BLANK else lemma)
        if is_alone and lemma not in (BLANK, ""):
            values = [_edit(word, lemma)]
        is_known = set(values) - {BLANK} or (tag is not None and is_blank_a_tag)
        tags.append(" ".join(values) if is_known else None)
    if is_alone:
        tags = _with_rare_edits_merged(tags, edits)
    sizes = corpus.row_counts()
    return replace(
        corpus,
        answers=by_sentence(tags, sizes),
        open_columns={names[place]: by_sentence(lemmas, sizes)},
    )


def _with_rare_edits_merged(
    edits: list[Label | None], known: Collection[Label]
) -> list[Label | None]:
    """Keep the edits that a model knows, or for a new model the commonest."""
    kept: set[Label | None] = set(known)
    if not kept:
        kept = {edit for edit, _ in Counter(edits).most_common(_MAX_EDITS)}
    return [edit if edit is None or edit in kept else _OTHER_EDIT for edit in edits]


def _edit(word: str, lemma: str) -> str:
    """Name an edit as in `lower-3+y`: the lemma's case, the letters to cut, and those to add."""
    dotless = "ı" in lemma
    lower = folded(lemma, dotless)
    kept = len(commonprefix([folded(word, dotless), lower]))  # noqa: RUF071
    return f"{case_of(lemma)}-{len(word) - kept}+{lower[kept:].replace(' ', BLANK)}"
