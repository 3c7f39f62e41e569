"""Linear models of the gaps in raw text: does a token end here, and does a sentence?

Text is cut into atoms, which no token divides: runs of letters, runs of digits, and single signs.
Each atom has a few attributes, and a feature hashes several of those around a gap. Saved models
hold the weights by hash, so the atoms, the attributes and the hashing are part of the model format.

Templates name each attribute by a letter:

    w  the word, simplified       q  whether the rules end a token here
    k  its first sign's kind      s  whether they end a sentence here
    o  its outline                d  how long that sentence is
    p  its prefix                 n  how long the stretch between stops is
    e  its ending                 j  whether the segmenter ends a token here
    y  its longer ending          a  as s, but never after an initial or an abbreviation
    m  its length, without marks  b  whether the gap is inside brackets or quotes
    g  the gap after it           l, r, c, t, u, v, h  what the `Lexicon` knows
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import count, groupby
from zlib import crc32

import numpy as np
import regex
from numpy.typing import NDArray

from capstext.runtime.lazy import lazy
from capstext.text.bags import Floats, Integers, starts_of
from capstext.text.sentences import ADDRESS, HAS_BREAK, SIGN, STOP, split_sentences, split_tokens
from capstext.text.words import UNSPACED, clip, normalise, simplify

Hashes = NDArray[np.uint64]
Columns = dict[str, Hashes]  # by the letter that names an attribute, [places]

LONGEST_KNOWN = 6  # atoms in a word of the lexicon
_MARGIN = LONGEST_KNOWN  # empty places around each line, so that no feature reads another line
_TRUST = 2.5  # the log odds that the rules are right
_LONG_WORD = 6  # letters, from which on a word is no abbreviation
_LONGEST_QUOTE = 100  # atoms
_GAPS_AT_ONCE = 16_384
_MIX = np.uint64(0x9E3779B97F4A7C15)  # an odd multiplier that spreads bits upwards
_AS_ENDING, _AS_LOWER_CASE = np.uint64(1 << 40), np.uint64(1 << 41)  # above any word's hash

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
GLUED, SPACED, LINE_END = 1, 2, 3  # the kinds of gap
_ATTRIBUTES = "wkopeymg"  # those that an atom has by itself


@cache
def _atom_pattern(*, fine: bool, addresses: bool) -> regex.Pattern[str]:
    """Match an atom with the spaces after it.

    In unspaced text, looking for an address at every letter takes longer than all the rest.
    """
    atom = rf"\d++|{SIGN}" if fine else rf"{_LETTERS}|\d++|\.{{2,}}+|{SIGN}"
    if addresses:
        atom = f"{ADDRESS}|{atom}"
    return regex.compile(rf"(?:{atom})\s*+", regex.VERSION1)


@lru_cache(100_000)
def _describe(bare: str) -> tuple[int, ...]:
    """Return the attributes w, k, o, p, e, y and m of an atom without its spaces."""
    plain = clip(normalise(bare)) or " "
    word = simplify(plain)
    kind = _KINDS.groupindex[_kind(plain[0])]
    outline = plain
    if plain[0].isalnum():
        runs = (name for name, _ in groupby(map(_kind, plain)) if name != "symbol")
        outline = f"{' '.join(runs)} {min(len(plain), 4)} {plain.isnumeric()}"
    length = min(sum(map(str.isalnum, plain)), _LONG_WORD) + 1
    edges = _hash(word[:3]), _hash(word[-2:]), _hash(word[-4:])
    return _hash(word), kind, _hash(outline), *edges, length


def _hash(text: str) -> int:
    return crc32(text.encode()) + 1  # 0 is for the empty places


@lru_cache(4096)
def _kind(character: str) -> str:
    match = _KINDS.match(character)
    assert match and match.lastgroup
    return match.lastgroup


def _row(atom: str) -> tuple[int, ...]:
    """Return an atom's attributes, and then its length without and with the spaces after it."""
    bare = atom.rstrip()
    space = atom[len(bare) :]
    if not space:
        gap = GLUED
    elif space != " " and HAS_BREAK(space):
        gap = LINE_END
    else:
        gap = SPACED
    return *_describe(bare), gap, len(bare), len(atom)


def _ends_before(is_end: NDArray[np.bool_]) -> Integers:
    """Count the marked atoms before each atom."""
    counts: Integers = is_end.cumsum() - is_end
    return counts


def _run_lengths(is_end: NDArray[np.bool_]) -> Integers:
    """Give each atom the length of its run, which ends at the next marked atom."""
    owners = _ends_before(is_end)
    lengths: Integers = np.bincount(owners)[owners]
    return lengths


class Atoms:
    """A text's atoms. Gap n is the one after atom n."""

    def __init__(self, text: str, *, fine: bool) -> None:
        """With `fine`, every letter is an atom, for treebanks that often cut between letters."""
        body = text.lstrip()
        addresses = any(sign in body for sign in _ADDRESS_SIGNS)
        found = _atom_pattern(fine=fine, addresses=addresses).findall(body + "\n")
        # Each distinct atom is described once.
        numbers = dict(zip(dict.fromkeys(found), count()))
        table = np.array(list(map(_row, numbers)), np.uint64).reshape(-1, len(_ATTRIBUTES) + 2)
        atom_numbers = np.fromiter(map(numbers.__getitem__, found), np.intp, len(found))
        rows = table.T.take(atom_numbers, 1)  # [attributes + 2, atoms]
        self.gaps, sizes, spaced_sizes = rows[-3:].astype(np.intp)
        self.starts: Integers = starts_of(spaced_sizes) + len(text) - len(body)
        self.ends: Integers = self.starts + sizes

        # In the columns, each line has a margin of empty places on both sides.
        ends_line = self.gaps == LINE_END
        self.places: Integers = np.arange(len(found)) + _MARGIN * (1 + _ends_before(ends_line))
        place_count = len(found) + _MARGIN * (1 + ends_line.sum())
        columns = np.zeros((len(_ATTRIBUTES), place_count), np.uint64)
        columns[:, self.places] = rows[:-2]
        self.columns: Columns = dict(zip(_ATTRIBUTES, columns, strict=True))
        self._mark_what_the_rules_do(text)

        # What follows a pause or an initial is often short.
        is_stop = self.columns["k"][self.places] == _KINDS.groupindex["stop"]
        self.mark("n", 1.5 * np.log2(_run_lengths(is_stop | ends_line)))
        self.mark("b", self._are_enclosed())

    def _are_enclosed(self) -> NDArray[np.bool_]:
        """Mark the gaps that have an opening mark as the last before, and a closing one next."""
        kinds = self.columns["k"][self.places]
        is_mark = (kinds == _KINDS.groupindex["open"]) | (kinds == _KINDS.groupindex["close"])
        # Languages differ in which way their quotes face, but the spaces are always outside.
        is_glued_after = self.gaps == GLUED
        is_glued_before = np.roll(is_glued_after, 1)
        before_letter = np.roll(kinds > _KINDS.groupindex["sign"], -1) & is_glued_after
        opens = is_mark & is_glued_after & ~is_glued_before
        closes = is_mark & is_glued_before & ~before_letter
        ends_line = self.gaps == LINE_END
        (marks,) = (opens | closes | ends_line).nonzero()
        firsts, lasts = marks[:-1], marks[1:]
        is_pair = opens[firsts] & closes[lasts] & (lasts - firsts <= _LONGEST_QUOTE)
        steps = np.zeros(len(kinds), np.intp)
        steps[firsts[is_pair]] = 1
        steps[lasts[is_pair]] = -1
        return steps.cumsum() > 0

    def _mark_what_the_rules_do(self, text: str) -> None:
        sentences = split_sentences(text)
        tokens = [token for sentence in sentences for token in split_tokens(sentence)]
        ends_sentence = self.are_ends(["".join(sentence.split()) for sentence in sentences])
        self.mark("q", self.are_ends(tokens))
        self.mark("s", ends_sentence)
        self.mark("d", np.log2(_run_lengths(ends_sentence)))

    def mark(self, name: str, values: NDArray[np.generic]) -> None:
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

    def lower_case_keys(self) -> Hashes:
        """Hash the word at each place, unlike any run or ending."""
        return self.columns["w"] * _MIX + _AS_LOWER_CASE

    def are_lower_case(self) -> NDArray[np.bool_]:
        return np.asarray(self.columns["k"][self.places] == _KINDS.groupindex["lower"])

    def are_between_words(self) -> NDArray[np.bool_]:
        """Mark the gaps that have no punctuation on either side."""
        is_word = self.columns["k"] > _KINDS.groupindex["sign"]
        return np.asarray(is_word[self.places] & is_word[self.places + 1])

    def mark_tokens(self, ends_token: NDArray[np.bool_]) -> None:
        """Add the attributes that tell the model of sentences where the tokens are."""
        self.mark("j", ends_token)
        kinds, lengths = (self.columns[name][self.places - 1] for name in "km")
        is_dot = self.columns["w"][self.places] == _hash(".")
        # The rules know an initial by its capital, which most scripts lack.
        is_initial = (kinds == _KINDS.groupindex["letter"]) & (lengths == 2)
        is_abbreviation = is_dot & (is_initial | ~np.roll(ends_token, 1))
        self.mark("a", (self.columns["s"][self.places] > 0) & ~is_abbreviation)

    def endings(self) -> Iterator[Hashes]:
        """Hash the longer and then the shorter ending at each place, unlike any run."""
        for name in "ye":
            yield self.columns[name] * _MIX + _AS_ENDING


@dataclass(frozen=True)
class Lexicon:
    """The training tokens, as hashed runs of atoms. Newer ones also hold endings and lower case."""

    keys: Hashes  # sorted
    tags: Integers  # the commonest of each, numbered from 1

    def columns(self, atoms: Atoms) -> Columns:
        """Describe the longest known tokens that end at each place, start there, and cross its gap.

        Their sizes are the attributes `l`, `r` and `c`, and the first two's tags `t` and `u`.
        `v` is `t`, or else the tag of tokens that end alike. `h` marks words known in lower case.
        """
        size = len(atoms.columns["w"])
        columns = {name: np.zeros(size, np.uint64) for name in "lrctu"}
        for length, hashes in enumerate(atoms.runs(), 1):
            firsts, tags = self._look_up(hashes)
            lasts = firsts + length - 1
            columns["r"][firsts] = columns["l"][lasts] = length
            columns["u"][firsts] = columns["t"][lasts] = tags
            for step in range(length - 1):
                columns["c"][firsts + step] = length
        columns["v"] = columns["t"].copy()
        columns["h"] = np.zeros(size, np.uint64)
        columns["h"][self._look_up(atoms.lower_case_keys())[0]] = 1
        for hashes in atoms.endings():
            (unknown,) = (columns["v"] == 0).nonzero()
            places, tags = self._look_up(hashes[unknown])
            columns["v"][unknown[places]] = tags
        return columns

    def _look_up(self, hashes: Hashes) -> tuple[Integers, Integers]:
        """Return the places of the known hashes, and their tags."""
        (likely,) = self._sieve[slots(hashes * _MIX, self._bits)].nonzero()
        rows = self.keys.searchsorted(hashes[likely]).clip(max=len(self.keys) - 1)
        is_known = self.keys[rows] == hashes[likely]
        return likely[is_known], self.tags[rows[is_known]]

    @property
    def _bits(self) -> int:
        return (16 * len(self.keys) + 1).bit_length()

    @lazy
    def _sieve(self) -> NDArray[np.bool_]:
        """Rule out most runs by one look, which is far quicker than a search."""
        sieve = np.zeros(1 << self._bits, bool)
        sieve[slots(self.keys * _MIX, self._bits)] = True
        return sieve


def features(templates: Sequence[str], columns: Columns, places: Integers) -> Iterator[Hashes]:
    """Hash each template at these gaps. `w0 k1` joins the word before with the kind after."""
    taken: dict[str, Hashes] = {}
    for template in templates:
        hashes = np.full(len(places), crc32(template.encode()), np.uint64)
        for name in template.split():
            if name not in taken:
                attribute, offset = name[0], int(name[1:])
                taken[name] = columns[attribute][places + offset]
            hashes *= _MIX
            hashes += taken[name]
        yield hashes * _MIX


def slots(hashes: Hashes, bits: int) -> Integers:
    """Turn hashes into places in a table of 2^bits, by their highest bits."""
    return (hashes >> np.uint64(64 - bits)).view(np.int64)


@dataclass(frozen=True)
class GapModel:
    """A linear classifier of gaps, which corrects the rules."""

    templates: Sequence[str]
    rule: str  # the attribute that says what the rules do
    bits: int  # of a slot's number
    used: Integers  # the slots that have a weight
    weights: NDArray[np.generic]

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
