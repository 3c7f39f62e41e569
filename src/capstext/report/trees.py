"""A parser's scores, and the sentences whose trees the page draws."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from capstext.components.parser.scores import TreeScores, right_arcs, tree_scores
from capstext.data.corpus import Corpus
from capstext.report import excerpts
from capstext.report.scored_model import ScoredModel
from capstext.text.bags import starts_of
from capstext.text.parsing import Parses
from capstext.text.printable import printable
from capstext.text.trees import NO_HEAD, Tree

_MAX_DRAWN = 100
_LONGEST_DRAWN = 60  # words


class DrawnTree(NamedTuple):
    text: str
    place: str
    wrong: int
    drawing: dict[str, object]  # what `drawTree` takes


class Trees(NamedTuple):
    scores: TreeScores | None  # None if the data has no trees
    wrong_sentences: int
    drawn: list[DrawnTree]


def trees_of(model: ScoredModel) -> Trees | None:
    """Draw the sentences with the surest wrong arcs, or if there are none, the first ones."""
    corpus, parser = model.corpus, model.pipeline.parser
    if not parser:
        return None
    parses = Parses.join(parser.parse(corpus.inputs))
    gold = corpus.trees or [Tree.blank(len(words)) for words in corpus.sentences]
    is_scored, is_right = right_arcs(gold, parses)
    is_wrong = is_scored & ~is_right
    sizes = corpus.row_counts()
    words = [
        slice(start, start + size) for start, size in zip(starts_of(sizes), sizes, strict=True)
    ]
    surest_errors = {
        number: parses.confidences[own][is_wrong[own]].max()
        for number, own in enumerate(words)
        if is_wrong[own].any()
    }
    chosen = sorted(surest_errors, key=lambda number: -surest_errors[number]) or range(len(corpus))
    short = [number for number in chosen if sizes[number] <= _LONGEST_DRAWN][:_MAX_DRAWN]
    drawn = [
        _drawn(
            corpus,
            number,
            given=Tree(parses.heads[words[number]].tolist(), [*parses.relations[words[number]]]),
            gold=gold[number],
            is_wrong=is_wrong[words[number]].tolist(),
        )
        for number in short
    ]
    return Trees(tree_scores(gold, parses) if corpus.has_trees else None, len(surest_errors), drawn)


def _drawn(
    corpus: Corpus, number: int, *, given: Tree, gold: Tree, is_wrong: Sequence[bool]
) -> DrawnTree:
    words = list(map(_shown, corpus.sentences[number]))
    tags = (str(tag or "").partition(" ")[0] for tag in corpus.tag_lists[number])
    drawing: dict[str, object] = {
        "words": [
            {"text": word, "tag": _shown(tag)} for word, tag in zip(words, tags, strict=True)
        ],
        "above": list(_arcs(given, ["wrong" if each else "" for each in is_wrong])),
        "below": list(_arcs(gold, ["right" if each else None for each in is_wrong])),
    }
    return DrawnTree(" ".join(words), excerpts.place(corpus, number, 0), sum(is_wrong), drawing)


def _arcs(tree: Tree, kinds: Sequence[str | None]) -> Iterator[dict[str, object]]:
    """List the arcs whose kind is not None."""
    for word, (head, relation, kind) in enumerate(zip(*tree, kinds, strict=True), 1):
        if kind is not None and head != NO_HEAD:
            yield {"word": word, "head": head, "relation": _shown(relation or "_"), "kind": kind}


def _shown(text: str) -> str:
    return printable(excerpts.shortened(text))
