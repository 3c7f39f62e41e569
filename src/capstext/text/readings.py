"""The ways in which a token may divide into words, by what a treebank has shown.

A reading is a token with joints in it. Spanish `dárselo` has two: `ár` for `ar|`, and a plain `|`
before `lo`. A joint is tried in a new token wherever the letters on one side of it are familiar,
so affixes combine in ways that the treebank never showed.
"""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from capstext.runtime.lazy import lazy

ANCHOR_LETTERS = 3
EDGE_LETTERS = 3
_SETTLED = 5  # a token that was seen so often has no readings but those seen
_MAX_SITES = 6
_MAX_GUESSES = 12
_MIN_ODDS = 0.003  # of a guess, as a share of the best one's


class Joint(NamedTuple):
    """Where words meet: what the token has there, and what the words have."""

    written: str
    meant: str  # with a tab between words
    is_multiword: bool  # or else the token is only cut, as some treebanks cut `can|not`


Site = tuple[int, int]  # an offset in a token, and the number of the joint that starts there
Reading = tuple[Site, ...]  # empty, if the token is one word
# For the letters beside a joint: the joint's number, and the share of such tokens that have it.
Anchors = Mapping[str, Sequence[tuple[int, float]]]
Support = dict[Site, list[float]]  # those shares, by the letters before and by those after


@dataclass(frozen=True)
class Inventory:
    """A treebank's tokens and words, in lower case."""

    joints: Sequence[Joint]
    seen: Mapping[str, Sequence[tuple[Reading, int]]]  # a token's readings, the commonest first
    tags: Mapping[str, int]  # each word's commonest, numbered from 1
    before: Anchors
    after: Anchors

    def words(self, token: str, reading: Reading) -> list[str]:
        parts = []
        done = 0
        for start, number in reading:
            joint = self.joints[number]
            parts += [token[done:start], joint.meant]
            done = start + len(joint.written)
        return ("".join(parts) + token[done:]).split("\t")

    def support(self, key: str) -> Support:
        """Find the joints that the letters of this token suggest."""
        support: Support = {}
        for side, _, site, share in self.anchored(key):
            support.setdefault(site, [0.0, 0.0])[side] = share
        return support

    def anchored(self, key: str) -> Iterator[tuple[int, str, Site, float]]:
        """List each fitting anchor's side (0 is before), its letters, its site and its share."""
        for place in range(len(key) + 1):
            letters = letters_before(key, place)
            for number, share in self.before.get(letters, ()):
                if key.startswith(self.joints[number].written, place):
                    yield 0, letters, (place, number), share
            letters = letters_after(key, place)
            for number, share in self.after.get(letters, ()):
                written = self.joints[number].written
                if key.endswith(written, 0, place):
                    yield 1, letters, (place - len(written), number), share

    def is_settled(self, key: str) -> bool:
        return sum(count for _, count in self.seen.get(key, ())) >= _SETTLED

    def readings(self, key: str, support: Support) -> list[tuple[Reading, list[str]]]:
        """List the readings that were seen, with their words. A rare token gets guesses too."""
        seen = [reading for reading, _ in self.seen.get(key, ())]
        if self.is_settled(key):
            return [(reading, self.words(key, reading)) for reading in seen]
        sites = sorted(support, key=lambda site: -sum(support[site]))[:_MAX_SITES]
        guesses: list[tuple[float, Reading]] = [(1.0, ())]  # each with its odds
        for site in sorted(sites):
            chance = sum(support[site]) / 2
            guesses += [
                (odds * chance / (1.01 - chance), (*reading, site))
                for odds, reading in guesses
                if not reading or self._is_clear(reading[-1], site)
            ]
        guesses.sort(reverse=True)
        likely = [each for odds, each in guesses[:_MAX_GUESSES] if odds > _MIN_ODDS * guesses[0][0]]
        # Different joints may give the same words.
        distinct: dict[tuple[str, ...], Reading] = {}
        for reading in *seen, (), *likely:
            distinct.setdefault(tuple(self.words(key, reading)), reading)
        return [(reading, list(words)) for words, reading in distinct.items() if all(words)]

    def _is_clear(self, earlier: Site, later: Site) -> bool:
        return later[0] > earlier[0] + len(self.joints[earlier[1]].written)

    @lazy
    def counts(self) -> "WordCounts":
        counts = WordCounts(Counter(), Counter(), Counter(), Counter())
        for key, readings in self.seen.items():
            for reading, count in readings:
                if reading:
                    counts.joined.update(self.words(key, reading))
                else:
                    counts.alone[key] += count
        counts.starts.update(word[:EDGE_LETTERS] for word in self.tags)
        counts.ends.update(word[-EDGE_LETTERS:] for word in self.tags)
        return counts


class WordCounts(NamedTuple):
    alone: Counter[str]  # how often each word is a token
    joined: Counter[str]  # how many distinct tokens hold it with other words
    starts: Counter[str]  # how many distinct words start with these letters
    ends: Counter[str]


def letters_before(key: str, place: int) -> str:
    """Give the anchor that ends here. A short one shows that the token starts with it."""
    return key[max(place - ANCHOR_LETTERS, 0) : place]


def letters_after(key: str, place: int) -> str:
    return key[place : place + ANCHOR_LETTERS]
