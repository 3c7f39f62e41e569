"""A word's lemma, from its spelling and its tag. This file needs only Python's own library.

A known word gets the lemma that it had. Another is edited at each end as words with the same
tag and the same first or last letters were, and the edits that make a known lemma are preferred.
"""

import unicodedata
from collections.abc import Callable
from typing import Any

CASINGS: dict[str, Callable[[str], str]] = {
    "same": str,
    "lower": str.lower,
    "title": str.capitalize,
    "upper": str.upper,
}
LONGEST_AFFIX = 8
_NO_EDIT = {"\t": 1.0}
_ALIKE_SIGNS = "'’ʼ‘", '"“”'


def folded(word: str, dotless: bool = False) -> str:
    """Lower the case without changing the length, which İ would.

    In an alphabet with a `dotless` ı, such as Turkish or Azeri, that is the lower case of I.
    """
    if dotless:
        word = word.replace("I", "ı")
    return word.replace("İ", "i").lower()


def cased(word: str, casing: str, dotless: bool) -> str:
    """Write a word in one of CASINGS."""
    if not dotless or casing == "same":
        return CASINGS[casing](word)
    lower = folded(word, dotless)
    capitals = {"lower": 0, "title": 1, "upper": len(lower)}[casing]
    return lower[:capitals].replace("i", "İ").upper() + lower[capitals:]


def contexts(tag: str) -> tuple[str, str, str]:
    """List a whole tag, its first column, and what stands for any tag."""
    return tag, tag.partition(" ")[0], ""


def case_of(word: str) -> str:
    if word == word.lower():
        return "lower"
    return "mixed" if not word[0].isupper() else "upper" if word[1:].isupper() else "title"


class Lemmatiser:
    """Reads these tables, whose keys join their parts with tabs.

    words: a word and a context, to the lemma
    lemmas: each known lemma in lower case, to the first columns of its tags
    casings: a word's case, perhaps whether it is first (1 or 0), and a context, to one of CASINGS
    heads, tails: a context and a word's first or last letters, to the chances of edits there.
      An edit is what is cut and what is added. In `tails`, all letters are written backwards.
    dotless: whether I and ı are one letter, and İ and i another

    Its `odds` weigh a guess that is no known lemma, is one, and is one of this first column.
    """

    def __init__(self, tables: dict[str, Any]) -> None:
        self.tables = tables
        self._dotless = tables.get("dotless", False)
        spelled = "".join(tables["words"])
        usual = {alike: max(alike, key=spelled.count) for alike in _ALIKE_SIGNS}
        pairs = ((sign, own) for alike, own in usual.items() if own in spelled for sign in alike)
        self._usual_signs = str.maketrans(dict(pairs))
        self._casings: dict[tuple[str, str, bool], str] = {}
        self._edited = {  # the contexts in which some word is changed at that end
            end: {key.split("\t")[0] for key, own in tables[end].items() if own != _NO_EDIT}
            for end in ("heads", "tails")
        }

    def lemma(self, word: str, tag: str, is_first: bool) -> str:
        """Take a word without invisible characters, and whether it starts its sentence."""
        word = unicodedata.normalize("NFC", word)
        words, own = self.tables["words"], contexts(tag)
        if f"{word}\t" not in words:
            word = word.translate(self._usual_signs)
        case, lower = case_of(word), folded(word, self._dotless)
        # Capitals throughout, as in a heading, say nothing of the lemma.
        spellings = [word]
        if case == "upper":
            spellings += lower, cased(word, "title", self._dotless)
        for known in spellings:
            if lemma := words.get(f"{known}\t{tag}") or words.get(f"{known}\t{own[1]}"):
                return str(lemma)
        if not (casing := self._casings.get(key := (case, tag, is_first))):
            casing = self._casings[key] = self._casing_of(case, own, is_first)
        if casing == "lower" and word != lower and (is_first or f"{word}\t" not in words):
            return self.lemma(lower, tag, is_first)
        if lemma := words.get(f"{word}\t"):
            return str(lemma)
        return cased(self._guess(word, lower, own), casing, self._dotless)

    def _casing_of(self, case: str, own: tuple[str, ...], is_first: bool) -> str:
        keys = (f"{case} {place}\t{each}" for each in own for place in (f"{is_first:d}", ""))
        return str(next(filter(None, map(self.tables["casings"].get, keys)), "same"))

    def _guess(self, word: str, lower: str, own: tuple[str, ...]) -> str:
        known, odds, best, most = self.tables["lemmas"], self.tables["odds"], word, 0.0
        heads, tails = self._edits("heads", lower, own), self._edits("tails", lower[::-1], own)
        if heads.keys() == tails.keys() == _NO_EDIT.keys():
            return word
        for head, head_chance in heads.items():
            cut, start = head.split("\t")
            for tail, tail_chance in tails.items():
                if (chance := head_chance * tail_chance) * odds[-1] <= most:
                    continue
                end, trimmed = tail[::-1].split("\t")
                if len(cut) + len(trimmed) < len(word):
                    lemma = start + word[len(cut) : len(word) - len(trimmed)] + end
                    tags = known.get(folded(lemma, self._dotless), ())
                    if (chance := chance * odds[bool(tags) + (own[1] in tags)]) > most:
                        best, most = lemma, chance
        return best

    def _edits(self, end: str, letters: str, own: tuple[str, ...]) -> dict[str, float]:
        """Add up the edits of the longest known run of first letters in each context."""
        if self._edited[end].isdisjoint(own):
            return _NO_EDIT
        table, total = self.tables[end], dict[str, float]()
        for context in own[: 1 + (own[0] != own[1])]:
            found: dict[str, float] = {}
            key = context + "\t"
            for letter in ("", *letters[:LONGEST_AFFIX]):
                if (longer := table.get(key := key + letter)) is None:
                    break
                found = longer
            for edit, chance in found.items():
                total[edit] = total.get(edit, 0) + chance
        return total or _NO_EDIT
