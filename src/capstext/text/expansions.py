"""Tokens that hold several words, such as Spanish `del`, which is `de el`."""

import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from capstext.text.memo import memoised
from capstext.text.words import LONGEST_WORD, normalise

CONTEXT_LETTERS = 3


class Rule(NamedTuple):
    """The token is `head`, a stem and `tail`. Its words are `before`, the stem and `after`."""

    head: str
    tail: str
    before: str  # with a tab between words, as in `after`
    after: str
    is_multiword: bool  # or else the token is only cut, as some treebanks cut `can|not`

    def stem_word(self, key: str) -> str:
        stem = key[len(self.head) : len(key) - len(self.tail)]
        return self.before.rpartition("\t")[2] + stem + self.after.partition("\t")[0]

    def words(self, token: str) -> list[str]:
        stem = token[len(self.head) : len(token) - len(self.tail)]
        joined = self.before + stem + self.after
        if token.isupper() and len(token) > 1:
            joined = joined.upper()
        elif token[0].isupper():
            joined = joined[0].upper() + joined[1:]
        return joined.split("\t")


def key_of(token: str) -> str:
    """Lower a token's case without changing its length, which İ would."""
    return normalise(token).replace("İ", "i").lower()


class Expansions:
    """Expands a training token as it mostly was, and another by the likeliest rule, if any."""

    def __init__(
        self,
        rules: Sequence[Rule],
        seen: Mapping[str, int],
        chances: Mapping[str, float],
        known: Container[str],
    ) -> None:
        """`seen` gives a token's rule, and `chances` how often a rule is right in a context."""
        self.rules, self.seen, self.chances, self._known = rules, seen, chances, known
        self._by_ends: dict[str, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for number in sorted({int(context.partition(" ")[0]) for context in chances}):
            self._by_ends[rules[number].head][rules[number].tail].append(number)
        self._head_sizes = sorted(set(map(len, self._by_ends)))
        self._tail_sizes = sorted({len(tail) for own in self._by_ends.values() for tail in own})
        self.of = memoised(self._expand, 100_000)

    def _expand(self, token: str) -> tuple[list[str], bool] | None:
        """Return a token's words and whether it is a multiword token, or None for a plain one."""
        if len(token) > LONGEST_WORD or len(token.split()) > 1:
            return None
        key = key_of(token)
        number = self.seen.get(key)
        if number is None and key not in self._known:
            chance, best = max(
                ((self._chance(n, key), n) for n in self.fitting(key)), default=(0, 0)
            )
            number = best if chance > 0.5 else None
        if number is None:
            return None
        rule = self.rules[number]
        written = unicodedata.normalize("NFC", token) if rule.is_multiword else token
        words = rule.words(key)
        if "".join(words) == key and len(written) == len(key):  # capitals and quotes then stay
            cuts = pairwise(accumulate(map(len, words), initial=0))
            return [written[a:b] for a, b in cuts], rule.is_multiword
        return (rule.words(written), True) if rule.is_multiword else None

    def fitting(self, key: str) -> Iterator[int]:
        """List the general rules that leave this token a stem."""
        for size in self._head_sizes:
            if tails := self._by_ends.get(key[:size]):
                for other in self._tail_sizes:
                    if size + other < len(key):
                        yield from tails.get(key[len(key) - other :], ())

    def _chance(self, number: int, key: str) -> float:
        rule = self.rules[number]
        names = contexts(number, rule, key, is_known=rule.stem_word(key) in self._known)
        return next((self.chances[name] for name in reversed(names) if name in self.chances), 0)


def contexts(number: int, rule: Rule, key: str, *, is_known: bool) -> list[str]:
    """Name ever narrower contexts: whether the stem is a known word, and its nearest letters."""
    stem = key[len(rule.head) : len(key) - len(rule.tail)]
    letters = stem if len(rule.before) > len(rule.after) else stem[::-1]
    sizes = range(min(CONTEXT_LETTERS, len(letters)) + 1)
    return [f"{number} {is_known:d} {letters[:size]}" for size in sizes]
