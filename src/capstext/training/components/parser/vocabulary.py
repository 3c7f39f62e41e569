"""The features and relations that a parser has weights for."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from capstext.components.parser.files import ParserTables
from capstext.data.corpus import Corpus
from capstext.text.identifiers import masked_words
from capstext.text.parsing import parser_features
from capstext.text.trees import ROOT

_MOST_FEATURES = 40_000  # each step updates the whole table
# UD's names, for a treebank that gives heads but no relations.
_ROOT_RELATION, _UNSPECIFIED_RELATION = "root", "dep"


class Vocabulary(NamedTuple):
    """An earlier parser's features and relations come first, so that they keep their weights."""

    features: list[str]
    relations: list[str]
    root_relations: list[str]
    inner_relations: list[str]


def words_of(corpus: Corpus, *, masks_identifiers: bool) -> list[str]:
    sentences = map(masked_words, corpus.sentences) if masks_identifiers else corpus.sentences
    return list(chain.from_iterable(sentences))


def learn_vocabulary(
    corpus: Corpus, words: Sequence[str], earlier: ParserTables | None
) -> Vocabulary:
    at_root, inner = set[str](), set[str]()
    for tree in corpus.trees:
        for head, relation in zip(*tree, strict=True):
            if relation is not None:
                (at_root if head == ROOT else inner).add(relation)
    features, relations = [], []
    if earlier:
        features, relations = earlier.features, earlier.relations
        at_root.update(earlier.root_relations)
        inner.update(earlier.inner_relations)
    root_relations = sorted(at_root) or [_ROOT_RELATION]
    inner_relations = sorted(inner) or [_UNSPECIFIED_RELATION]
    return Vocabulary(
        features=list(dict.fromkeys([*features, *_useful_features(words)])),
        relations=list(dict.fromkeys([*relations, *root_relations, *inner_relations])),
        root_relations=root_relations,
        inner_relations=inner_relations,
    )


def _useful_features(words: Sequence[str]) -> list[str]:
    """List the forms, and the features that several of them share."""
    counts = Counter[str]()
    first_forms: dict[str, str] = {}
    useful = set[str]()
    for word, count in Counter(words).items():
        features = parser_features(word)
        form = features[0]
        useful.add(form)
        for feature in features:
            counts[feature] += count
            if first_forms.setdefault(feature, form) != form:
                useful.add(feature)
    return [feature for feature, _ in counts.most_common() if feature in useful][:_MOST_FEATURES]
