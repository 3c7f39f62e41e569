"""Linear models of the gaps in raw text: does a token end here, and does a sentence?

Text is cut into atoms, which no token divides: runs of letters, runs of digits, and single signs.
Each atom has a few attributes, and a feature hashes several of those around a gap. Saved models
hold the weights by hash, so the atoms, the attributes and the hashing are part of the model format.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count, groupby
from typing import Any
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

from capstext.runtime.lazy import lazy
from capstext.text.bags import Floats, Integers
from capstext.text.sentences import ADDRESS, HAS_BREAK, SIGN, STOP, split_sentences, split_tokens
from capstext.text.words import UNSPACED, clip, normalise, simplify

Hashes = NDArray[np.uint64]
Columns = dict[str, Hashes]  # by the letter that names an attribute, [places]

LONGEST_KNOWN = 6  # atoms in a word of the lexicon
_MARGIN = LONGEST_KNOWN  # empty places around each line, so that no feature reads another line
_TRUST = 2.5
_GAPS_AT_ONCE = 16_384
_MIX = np.uint64(0x9E3779B97F4A7C15)

_SPACED = rf"[\p{{L}}--{UNSPACED}]"
_LETTERS = rf"{_SPACED}[{_SPACED}\p{{M}}\u200c\u200d]*+"
_ADDRESS_SIGNS = "@", "://", "www."
_KINDS = regex.compile(
    rf"(?P<stop>{STOP})|(?P<close>[\p{{Pe}}\p{{Pf}}\"'])|(?P<open>[\p{{Ps}}\p{{Pi}}])"
    r"|(?P<sign>\p{P})|(?P<digit>\d)|(?P<upper>[\p{Lu}\p{Lt}])|(?P<lower>\p{Ll})"
    r"|(?P<han>\p{Han})|(?P<hiragana>\p{Hira})|(?P<katakana>[\p{Kana}ー])|(?P<letter>\p{L})"
    r"|(?P<symbol>.)",
    regex.DOTALL,
)
GLUED, SPACED, LINE_END = 1, 2, 3
# Word, kind, outline, prefix, ending, and the gap after it.
_ATTRIBUTES = "wkopeg"


@cache
def _atom_pattern(*, fine: bool, addresses: bool) -> regex.Pattern[str]:
    """In unspaced text, looking for an address at every letter takes longer than all the rest."""
    atom = rf"\d++|{SIGN}" if fine else rf"{_LETTERS}|\d++|\.{{2,}}+|{SIGN}"
    return regex.compile(rf"(?:{f'{ADDRESS}|' * addresses}{atom})\s*+", regex.VERSION1)


@lru_cache(100_000)
def _describe(bare: str) -> tuple[int, ...]:
    plain = clip(normalise(bare)) or " "
    word, kind = simplify(plain), _kind(plain[0])
    outline = plain
    if plain[0].isalnum():
        runs = (name for name, _ in groupby(map(_kind, plain)) if name != "symbol")
        outline = f"{' '.join(runs)} {min(len(plain), 4)} {plain.isnumeric()}"
    own, *others = (crc32(part.encode()) + 1 for part in (word, outline, word[:3], word[-2:]))
    return own, _KINDS.groupindex[kind], *others


@lru_cache(4096)
def _kind(character: str) -> str:
    match = _KINDS.match(character)
    assert match and match.lastgroup
    return match.lastgroup


def _row(atom: str) -> tuple[int, ...]:
    bare = atom.rstrip()
    space = atom[len(bare) :]
    gap = SPACED if space == " " else GLUED if not space else SPACED + bool(HAS_BREAK(space))
    return *_describe(bare), gap, len(bare), len(atom)


def _run_lengths(is_end: NDArray[np.bool_]) -> Integers:
    """Give each atom the length of its run, which ends at the next marked atom."""
    owners = is_end.cumsum() - is_end
    lengths: Integers = np.bincount(owners)[owners]
    return lengths


class Atoms:
    """A text's atoms. Gap n is the one after atom n."""

    def __init__(self, text: str, *, fine: bool) -> None:
        """With `fine`, every letter is an atom, for treebanks that often cut between letters."""
        body = text.lstrip()
        addresses = any(sign in body for sign in _ADDRESS_SIGNS)
        found = _atom_pattern(fine=fine, addresses=addresses).findall(body + "\n")
        numbers = dict(zip(dict.fromkeys(found), count()))
        table = np.array(list(map(_row, numbers)), np.uint64).reshape(-1, len(_ATTRIBUTES) + 2)
        rows = table.T.take(np.fromiter(map(numbers.__getitem__, found), np.intp, len(found)), 1)
        self.gaps, sizes, steps = rows[-3:].astype(np.intp)
        self.starts: Integers = steps.cumsum() - steps + len(text) - len(body)
        self.ends: Integers = self.starts + sizes
        is_last = self.gaps == LINE_END
        # Each atom's place in the columns.
        self.places: Integers = np.arange(len(found)) + _MARGIN * (1 + is_last.cumsum() - is_last)
        spread = np.zeros((len(_ATTRIBUTES), len(found) + _MARGIN * (1 + is_last.sum())), np.uint64)
        spread[:, self.places] = rows[:-2]
        self.columns: Columns = dict(zip(_ATTRIBUTES, spread, strict=True))
        # Whether the rules end a token and a sentence at each gap, and how long that sentence is.
        sentences = split_sentences(text)
        tokens = [token for sentence in sentences for token in split_tokens(sentence)]
        self.mark("q", self.are_ends(tokens))
        self.mark("s", is_end := self.are_ends(["".join(x.split()) for x in sentences]))
        self.mark("d", np.log2(_run_lengths(is_end)))
        # How long the stretch between stops is: what follows a pause or an initial is often short.
        is_stop = self.columns["k"][self.places] == _KINDS.groupindex["stop"]
        self.mark("n", 1.5 * np.log2(_run_lengths(is_stop | is_last)))

    def mark(self, name: str, values: NDArray[Any]) -> None:
        """Add an attribute, given its value for each atom."""
        self.columns[name] = np.zeros_like(self.columns["w"])
        self.columns[name][self.places] = values

    def are_ends(self, parts: list[str]) -> NDArray[np.bool_]:
        """Mark the atoms that end parts of the text, which hold all of it but its spaces."""
        ends = np.fromiter(map(len, parts), np.intp, len(parts)).cumsum()
        return np.isin((self.ends - self.starts).cumsum(), ends, kind="table")

    def runs(self) -> Iterator[Hashes]:
        """Hash the runs of 1, 2 and more atoms that start at each place."""
        hashes = words = self.columns["w"]
        for size in range(1, LONGEST_KNOWN + 1):
            yield hashes
            hashes = hashes[:-1] * _MIX + words[size:]


@dataclass(frozen=True)
class Lexicon:
    """The training tokens, as hashed runs of atoms."""

    keys: Hashes  # sorted
    tags: Integers  # the commonest of each, numbered from 1

    def columns(self, atoms: Atoms) -> Columns:
        """Describe the longest known tokens that end at each place, start there, and cross its gap.

        Their sizes are the attributes `l`, `r` and `c`, and the first two's tags `t` and `u`.
        """
        size = len(atoms.columns["w"])
        columns = {name: np.zeros(size, np.uint64) for name in "lrctu"}
        for length, hashes in enumerate(atoms.runs(), 1):
            (likely,) = self._sieve[hashes * _MIX >> np.uint64(64 - self._bits)].nonzero()
            rows = self.keys.searchsorted(hashes[likely]).clip(max=len(self.keys) - 1)
            is_known = self.keys[rows] == hashes[likely]
            firsts, tags = likely[is_known], self.tags[rows[is_known]]
            columns["r"][firsts] = columns["l"][firsts + length - 1] = length
            columns["u"][firsts] = columns["t"][firsts + length - 1] = tags
            for step in range(length - 1):
                columns["c"][firsts + step] = length
        return columns

    @property
    def _bits(self) -> int:
        return (16 * len(self.keys) + 1).bit_length()

    @lazy
    def _sieve(self) -> NDArray[np.bool_]:
        """Rule out most runs by one look, which is far quicker than a search."""
        sieve = np.zeros(1 << self._bits, bool)
        sieve[self.keys * _MIX >> np.uint64(64 - self._bits)] = True
        return sieve


def features(templates: Sequence[str], columns: Columns, places: Integers) -> Iterator[Hashes]:
    """Hash each template at these gaps. `w0 k1` joins the word before with the kind after."""
    taken: dict[str, Hashes] = {}
    for template in templates:
        hashes = np.full(len(places), crc32(template.encode()), np.uint64)
        for name in template.split():
            if name not in taken:
                taken[name] = columns[name[0]][places + int(name[1:])]
            hashes *= _MIX
            hashes += taken[name]
        yield hashes * _MIX


def slots(hashes: Hashes, bits: int) -> Integers:
    return (hashes >> np.uint64(64 - bits)).view(np.int64)


@dataclass(frozen=True)
class GapModel:
    templates: Sequence[str]
    rule: str  # the attribute that says what the rules do
    bits: int  # of a slot's number
    used: Integers  # the slots that have a weight
    weights: NDArray[Any]

    @lazy
    def _table(self) -> Floats:
        table = np.zeros(1 << self.bits, np.float32)
        table[self.used] = self.weights
        return table

    def decide(self, columns: Columns, places: Integers) -> NDArray[np.bool_]:
        """Say which of these gaps are boundaries."""
        total = prior(columns, self.rule, places)
        for first in range(0, len(places), _GAPS_AT_ONCE):
            part = slice(first, first + _GAPS_AT_ONCE)
            for hashes in features(self.templates, columns, places[part]):
                total[part] += self._table.take(slots(hashes, self.bits))
        return total > 0


def prior(columns: Columns, name: str, places: Integers) -> Floats:
    """Give the log odds that hold where a treebank says nothing: the rules are mostly right."""
    return np.where(columns[name][places], _TRUST, -_TRUST).astype(np.float32)
