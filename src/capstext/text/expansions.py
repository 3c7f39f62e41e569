"""Tokens that hold several words, such as Spanish `del`, which is `de el`.

`Expansions` runs the rules that models of release 0.2 saved. Newer ones have an `Expander`.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from capstext.text.memo import memoised
from capstext.text.words import LONGEST_WORD, normalise

CONTEXT_LETTERS = 3


class ExpansionRule(NamedTuple):
    """The token is `head`, a stem and `tail`. Its words are `before`, the stem and `after`."""

    head: str
    tail: str
    before: str  # with a tab between words, as in `after`
    after: str
    is_multiword: bool  # or else the token is only cut, as some treebanks cut `can|not`

    def stem_word(self, key: str) -> str:
        """Return the word that the stem becomes part of."""
        stem = key[len(self.head) : len(key) - len(self.tail)]
        return self.before.rpartition("\t")[2] + stem + self.after.partition("\t")[0]

    def words(self, token: str) -> list[str]:
        """Apply the rule. The words take over the token's capitals."""
        stem = token[len(self.head) : len(token) - len(self.tail)]
        joined = self.before + stem + self.after
        if token.isupper() and len(token) > 1:
            joined = joined.upper()
        elif token[0].isupper():
            joined = joined[0].upper() + joined[1:]
        return joined.split("\t")


class Expansion(NamedTuple):
    words: list[str]
    is_multiword: bool  # or else the words are parts of the token, each with its own offsets


def key_of(token: str) -> str:
    """Lower a token's case without changing its length, which İ would."""
    return normalise(token).replace("İ", "i").lower()


class Expansions:
    """Expands a training token as it mostly was, and another by the likeliest rule, if any."""

    def __init__(
        self,
        rules: Sequence[ExpansionRule],
        seen: Mapping[str, int],
        chances: Mapping[str, float],
        known: Container[str],
    ) -> None:
        """`seen` gives a token's rule, and `chances` how often a rule is right in a context."""
        self.rules = rules
        self.seen = seen
        self.chances = chances
        self._known = known
        # The numbers of the general rules, by their head and then by their tail.
        self._by_ends: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        general = {int(context.partition(" ")[0]) for context in chances}
        for number in sorted(general):
            self._by_ends[rules[number].head][rules[number].tail].append(number)
        self._head_sizes = sorted(set(map(len, self._by_ends)))
        self._tail_sizes = sorted({len(tail) for tails in self._by_ends.values() for tail in tails})
        self._of = memoised(self._expand, 100_000)

    def expand(self, tokens: Sequence[str], is_first: Sequence[bool]) -> list[Expansion | None]:
        """Expand each token, whatever its neighbours are."""
        return list(map(self._of, tokens))

    def _expand(self, token: str) -> Expansion | None:
        """Return a token's words, or None if it is one plain word."""
        if len(token) > LONGEST_WORD or len(token.split()) > 1:
            return None
        key = key_of(token)
        number = self.seen.get(key)
        if number is None and key not in self._known:
            number = self._likeliest_rule(key)
        if number is None:
            return None
        rule = self.rules[number]
        spelling = unicodedata.normalize("NFC", token) if rule.is_multiword else token
        words = rule.words(key)
        if "".join(words) == key and len(spelling) == len(key):
            # The rule only cuts, so the token's own capitals and quotes can stay.
            bounds = pairwise(accumulate(map(len, words), initial=0))
            return Expansion([spelling[start:end] for start, end in bounds], rule.is_multiword)
        if rule.is_multiword:
            return Expansion(rule.words(spelling), is_multiword=True)
        return None

    def _likeliest_rule(self, key: str) -> int | None:
        """Choose among the general rules, if one is more often right than wrong."""
        chances = [(self._chance(number, key), number) for number in self.fitting(key)]
        if not chances:
            return None
        chance, number = max(chances)
        return number if chance > 0.5 else None

    def fitting(self, key: str) -> Iterator[int]:
        """List the general rules that leave this token a stem."""
        for head_size in self._head_sizes:
            by_tail = self._by_ends.get(key[:head_size])
            if not by_tail:
                continue
            for tail_size in self._tail_sizes:
                if head_size + tail_size < len(key):
                    yield from by_tail.get(key[len(key) - tail_size :], ())

    def _chance(self, number: int, key: str) -> float:
        """Return a rule's chance in the narrowest context that has one."""
        rule = self.rules[number]
        names = contexts(number, rule, key, is_known=rule.stem_word(key) in self._known)
        return next((self.chances[name] for name in reversed(names) if name in self.chances), 0)


def contexts(number: int, rule: ExpansionRule, key: str, *, is_known: bool) -> list[str]:
    """Name ever narrower contexts: whether the stem is a known word, and its nearest letters."""
    stem = key[len(rule.head) : len(key) - len(rule.tail)]
    # The nearest letters are those at the end that the rule changes more.
    letters = stem if len(rule.before) > len(rule.after) else stem[::-1]
    sizes = range(min(CONTEXT_LETTERS, len(letters)) + 1)
    return [f"{number} {is_known:d} {letters[:size]}" for size in sizes]
