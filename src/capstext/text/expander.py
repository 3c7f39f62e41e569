"""Choose among a token's readings, by a linear model of its words and its neighbours.

Saved models hold the weights by the features' names, which are so part of the model format.
"""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, pairwise, repeat
from typing import NamedTuple

from capstext.text.expansions import Expansion, key_of
from capstext.text.memo import memoised
from capstext.text.readings import EDGE_LETTERS, Inventory, Reading, Support
from capstext.text.words import LONGEST_WORD

_TRUST = 5.0  # in the log odds of a reading that a token always had
_MARGIN = 4.0  # a guess that is so far behind is not worth a look at the neighbours
_REMEMBERED_TOKENS = 50_000


class Candidate(NamedTuple):
    """A reading, as the model sees it."""

    reading: Reading
    words: list[str]
    prior: float  # its score where the weights say nothing
    features: list[str]
    leftward: tuple[str, ...]  # what is paired with each trait of the token before
    rightward: tuple[str, ...]


class Traits(NamedTuple):
    """What a token shows to its neighbours."""

    as_previous: tuple[str, ...]
    as_next: tuple[str, ...]


NO_NEIGHBOUR = Traits(("<",), (">",))


def may_divide(token: str) -> bool:
    return len(token) <= LONGEST_WORD and len(token.split()) == 1


def candidates(inventory: Inventory, key: str) -> list[Candidate]:
    """Describe a token's readings. If it has only one, that needs no features."""
    support = {} if inventory.is_settled(key) else inventory.support(key)
    readings = inventory.readings(key, support)
    if len(readings) == 1:
        return [Candidate(*readings[0], 0.0, [], (), ())]
    return [_describe(inventory, key, *each, support) for each in readings]


def _describe(
    inventory: Inventory, key: str, reading: Reading, words: list[str], support: Support
) -> Candidate:
    tags = [inventory.tags.get(word, 0) for word in words]
    seen = dict(inventory.seen.get(key, ()))
    count, total = seen.get(reading, 0), sum(seen.values())
    features = [
        f"seen {_size(count)} {_size(total - count)} {bool(reading)}",
        f"tags {tags}",
        f"words {len(words)} {min(len(key), 12)}",
        *_joint_features(inventory, key, reading, support),
        *_word_features(inventory, words, tags),
    ]
    # A word that many tokens hold is a clitic, and is named. Another is known only by its tag.
    joined = inventory.counts.joined
    names = [word if joined[word] > 2 else tag for word, tag in zip(words, tags, strict=True)]
    features.append(f"pattern {names}")
    for (left, right), (left_name, right_name) in zip(
        pairwise(words), pairwise(names), strict=True
    ):
        features += [
            f"pair {left_name} {right_name}",
            f"pair {left_name} +{right[-2:]}",
            f"pair {left[-2:]}+ {right_name}",
        ]
    own = ("|".join(words),) if total else ()
    is_divided = "d" if reading else "w"
    return Candidate(
        reading,
        words,
        prior=_TRUST * count / total if count else -float(bool(reading)),
        features=features,
        leftward=(f"{is_divided} {names[0]}", f"{names}", *own),
        rightward=(f"{is_divided} {names[-1]}", f"{names}", *own),
    )


def _joint_features(
    inventory: Inventory, key: str, reading: Reading, support: Support
) -> Iterable[str]:
    for start, number in reading:
        end = start + len(inventory.joints[number].written)
        before, after = f"^{key[:start]}", f"{key[end:]}$"
        by_before, by_after = (
            round(5 * share**0.5) for share in support.get((start, number), (0, 0))
        )
        yield from (
            f"{number}",
            f"anchors {by_before} {by_after}",
            f"{number} anchor< {by_before}",
            f"{number} anchor> {by_after}",
            f"{number} {before[-1:]}|",
            f"{number} {before[-2:]}|",
            f"{number} {before[-4:]}|",
            f"{number} |{after[:1]}",
            f"{number} |{after[:2]}",
            f"{number} |{after[:4]}",
            f"{number} {before[-1:]}|{after[:1]}",
            f"{number} {before[-2:]}|{after[:2]}",
        )


def _word_features(inventory: Inventory, words: list[str], tags: list[int]) -> Iterable[str]:
    alone, joined, starts, ends = inventory.counts
    for place, (word, tag) in enumerate(zip(words, tags, strict=True)):
        role = f"{place > 0:d}{place < len(words) - 1:d}"  # whether words precede and follow
        length = min(len(word), 7)
        yield f"known {bool(tag)} {length}"
        yield f"{role} counts {_size(alone[word])} {_size(joined[word])}"
        yield f"{role} length {length} {bool(tag)}"
        yield f"{role} tag {tag}"
        if tag:
            yield f"{role} word {word}"
        else:  # Does it look like a word?
            yield f"starts {_size(starts[word[:EDGE_LETTERS]])}"
            yield f"ends {_size(ends[word[-EDGE_LETTERS:]])}"
            for size in 1, 2, 3:
                yield f"new ^{word[:size]}"
                yield f"new {word[-size:]}$"


def _size(count: int) -> int:
    return min(count.bit_length(), 5)


def traits(inventory: Inventory, key: str) -> Traits:
    """Describe a token by the words at its edges, as it is usually read, and by its letters."""
    seen = inventory.seen.get(key)
    words = inventory.words(key, seen[0][0] if seen else ())
    first, last = words[0], words[-1]
    tags = inventory.tags
    return Traits(
        (
            f"<t {tags.get(last, 0)}",
            f"<w {last if seen else ''}",
            f"<e {key[-2:]}",
            f"<s {key[:1]}",
        ),
        (
            f">t {tags.get(first, 0)}",
            f">w {first if seen else ''}",
            f">e {key[-2:]}",
            f">s {key[:1]}",
        ),
    )


def context_features(candidate: Candidate, previous: Traits, following: Traits) -> list[str]:
    """Pair what a candidate has with its neighbours' traits. Only these features hold a tab."""
    return [
        *(f"{own}\t{trait}" for own in candidate.leftward for trait in previous.as_previous),
        *(f"{own}\t{trait}" for own in candidate.rightward for trait in following.as_next),
    ]


class _Choice(NamedTuple):
    score: float  # without the neighbours
    leftward: list[dict[str, float]]  # weights, by the trait of the token before
    rightward: list[dict[str, float]]
    expansion: Expansion | None


_WHOLE = (_Choice(0.0, [], [], None),)


class Expander:
    """Gives each token its words."""

    def __init__(self, inventory: Inventory, weights: Mapping[str, float]) -> None:
        self.inventory = inventory
        self.weights = weights
        self._by_trait: dict[str, dict[str, float]] = {}
        for name, weight in weights.items():
            own, is_context, trait = name.partition("\t")
            if is_context:
                self._by_trait.setdefault(own, {})[trait] = weight
        self._choices = memoised(self._list_choices, _REMEMBERED_TOKENS)
        self._traits = memoised(self._list_traits, _REMEMBERED_TOKENS)

    def expand(self, tokens: Sequence[str], is_first: Sequence[bool]) -> list[Expansion | None]:
        """Return None for a token that is one word. `is_first` marks where sentences start."""
        expansions = []
        for place, choices in enumerate(map(self._choices, tokens)):
            best = choices[0]
            if len(choices) > 1:
                is_last = place + 1 == len(tokens) or is_first[place + 1]
                previous = NO_NEIGHBOUR if is_first[place] else self._traits(tokens[place - 1])
                following = NO_NEIGHBOUR if is_last else self._traits(tokens[place + 1])
                best = _best_between(choices, previous, following)
            expansions.append(best.expansion)
        return expansions

    def _list_traits(self, token: str) -> Traits:
        return traits(self.inventory, key_of(token))

    def _list_choices(self, token: str) -> Sequence[_Choice]:
        """List the readings that stand a chance."""
        key = key_of(token)
        if not key or not may_divide(token):
            return _WHOLE
        found = candidates(self.inventory, key)
        if len(found) == 1 and not found[0].reading:
            return _WHOLE
        scores = [each.prior + _total(self.weights, each.features) for each in found]
        lowest = max(scores) - _MARGIN
        return [
            _Choice(
                score,
                leftward=[self._by_trait[own] for own in each.leftward if own in self._by_trait],
                rightward=[self._by_trait[own] for own in each.rightward if own in self._by_trait],
                expansion=self._spell(token, key, each.reading),
            )
            for score, each in zip(scores, found, strict=True)
            if each.prior > 0 or score > lowest
        ]

    def _spell(self, token: str, key: str, reading: Reading) -> Expansion | None:
        """Give the words the token's own capitals and quotes."""
        if not reading:
            return None
        is_multiword = any(self.inventory.joints[number].is_multiword for _, number in reading)
        spelling = unicodedata.normalize("NFC", token) if is_multiword else token
        words = self.inventory.words(key, reading)
        if "".join(words) == key and len(spelling) == len(key):
            bounds = pairwise(accumulate(map(len, words), initial=0))
            return Expansion([spelling[start:end] for start, end in bounds], is_multiword)
        if not is_multiword:
            return None
        if len(spelling) == len(key):
            words = self.inventory.words(spelling, reading)
        if token.isupper() and len(token) > 1:
            words = [word.upper() for word in words]
        elif token[0].isupper():
            words[0] = words[0][0].upper() + words[0][1:]
        return Expansion(words, is_multiword=True)


def _best_between(choices: Sequence[_Choice], previous: Traits, following: Traits) -> _Choice:
    """Add the weights of the `context_features`, without the cost of spelling their names."""

    def score(choice: _Choice) -> float:
        total = choice.score
        for weights in choice.leftward:
            total += _total(weights, previous.as_previous)
        for weights in choice.rightward:
            total += _total(weights, following.as_next)
        return total

    return max(choices, key=score)


def _total(weights: Mapping[str, float], features: Iterable[str]) -> float:
    return sum(map(weights.get, features, repeat(0.0)))
