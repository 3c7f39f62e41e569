"""Read the dependency trees of CoNLL-U, which may be partly annotated."""

import logging
from collections.abc import Sequence

from capstext.data.columns import BLANK
from capstext.errors import CapstextError
from capstext.formats.tables.conllu import Sentence
from capstext.text.trees import NO_HEAD, ROOT, Tree, find_cycle

logger = logging.getLogger(__name__)

_ROOT_RELATION = "root"
_LISTED_WORDS = 8
# A flat tree of this many words is hardly an annotator's, least of all in this share of a file.
_SURELY_FLAT_WORDS = 4
_PLACEHOLDER_SHARE = 0.02


def word_ids(sentence: Sentence) -> list[str]:
    """List what HEAD calls the root, and then each word."""
    if "id" not in sentence.columns:
        return list(map(str, range(len(sentence.words) + 1)))
    return ["0", *_cells(sentence, "id")]


def read_tree(sentence: Sentence, name: str) -> Tree:
    """Refuse a head that is not in the sentence, and a cycle. `name` is that of the file."""
    ids = word_ids(sentence)
    numbers = {int(each): number for number, each in enumerate(ids)}
    relations = [None if cell == BLANK else cell for cell in _cells(sentence, "deprel")]
    heads = []
    for cell, relation, line in zip(
        _cells(sentence, "head"), relations, sentence.line_numbers, strict=True
    ):
        if cell == BLANK:
            heads.append(ROOT if relation == _ROOT_RELATION else NO_HEAD)
        elif cell.isdecimal() and len(cell) < 10 and int(cell) in numbers:
            heads.append(numbers[int(cell)])
        else:
            raise CapstextError(
                f"{name}, line {line}: the HEAD {cell[:20]!r} is no word of its sentence. Write a "
                "word's ID, 0 for the root, or _ if it is not known."
            )
        if relation and len(relation.split()) > 1:
            raise CapstextError(
                f"{name}, line {line}: the DEPREL {relation[:60]!r} holds a space, which CoNLL-U "
                "does not allow. Replace the space."
            )
    if cycle := find_cycle(heads):
        path = [ids[word] for word in cycle[:_LISTED_WORDS]]
        path.append(ids[cycle[0]] if len(cycle) <= _LISTED_WORDS else "...")
        raise CapstextError(
            f"{name}, line {sentence.line_numbers[cycle[0] - 1]}: the heads form a cycle "
            f"({' -> '.join(path)}). Give one of these words another HEAD, or _."
        )
    return Tree(heads, relations)


def tree_to_complete(sentence: Sentence, name: str) -> Tree:
    """Read the arcs that are to be kept, of which only one may be the root's."""
    tree = read_tree(sentence, name)
    lines = [n for n, head in zip(sentence.line_numbers, tree.heads, strict=True) if head == ROOT]
    if len(lines) > 1:
        raise CapstextError(
            f"{name}, line {lines[1]}: the sentence has its root on line {lines[0]} already, and a "
            "tree has one. Give one of these words another HEAD, or _ in HEAD and DEPREL."
        )
    return tree


def read_trees(sentences: Sequence[Sentence], name: str) -> list[Tree]:
    """Read labelled data. The placeholders that tools without a parser write count as blank."""
    trees = [read_tree(sentence, name) for sentence in sentences]
    are_flat = list(map(_is_flat, trees))
    long_flat = sum(_is_flat(tree) and len(tree.heads) >= _SURELY_FLAT_WORDS for tree in trees)
    if long_flat <= _PLACEHOLDER_SHARE * len(trees):
        return trees
    logger.info(
        "%s: left out %d placeholder trees, in which each word is a `dep` of the first.",
        name,
        sum(are_flat),
    )
    return [
        Tree.blank(len(tree.heads)) if is_flat else tree
        for tree, is_flat in zip(trees, are_flat, strict=True)
    ]


def _is_flat(tree: Tree) -> bool:
    return tree.heads[0] == ROOT and set(tree.heads[1:]) <= {1} and {*tree.relations[1:]} <= {"dep"}


def _cells(sentence: Sentence, column: str) -> list[str]:
    if column not in sentence.columns:
        return [BLANK] * len(sentence.words)
    place = sentence.columns.index(column)
    return [word[place].strip() or BLANK for word in sentence.words]
