"""A word's lemma, from its spelling and its tag.

A known word gets the lemma that it had. Another is edited at each end as words with the same
tag and the same first or last letters were, and the edits that make a known lemma are preferred.

An exported model carries a copy of this file, so it needs only Python's own library.
"""

import json
import unicodedata
from collections.abc import Callable, Mapping, Sequence

CASINGS: dict[str, Callable[[str], str]] = {
    "same": str,
    "lower": str.lower,
    "title": str.capitalize,
    "upper": str.upper,
}
LONGEST_AFFIX = 8

# Each edit is the letters that are cut, a tab, and the letters that are added.
EditChances = Mapping[str, float]

_NO_EDIT: EditChances = {"\t": 1.0}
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
    return tag, _first_column(tag), ""


def case_of(word: str) -> str:
    if word == word.lower():
        return "lower"
    if not word[0].isupper():
        return "mixed"
    return "upper" if word[1:].isupper() else "title"


class Lemmatiser:
    """Finds lemmas in tables, whose keys join their parts with tabs.

    A context is one of a tag's `contexts`.

    Args:
        words: From a word and a context to the lemma.
        lemmas: From each known lemma, in lower case, to the first columns of its tags.
        casings: From a word's case, perhaps whether it is first (1 or 0), and a context, to one
            of CASINGS.
        heads: From a context and a word's first letters to the chances of edits there.
        tails: The same for its last letters. All letters are written backwards.
        odds: The weights of a guess that is no known lemma, that is one, and that is one with
            this first column.
        dotless: Whether I and ı are one letter, and İ and i another.
    """

    def __init__(
        self,
        *,
        words: Mapping[str, str],
        lemmas: Mapping[str, Sequence[str]],
        casings: Mapping[str, str],
        heads: Mapping[str, EditChances],
        tails: Mapping[str, EditChances],
        odds: Sequence[float],
        dotless: bool = False,
    ) -> None:
        self._words = words
        self._lemmas = lemmas
        self._casings = casings
        self._heads = _EditTable(heads)
        self._tails = _EditTable(tails)
        self._unknown_odds, self._known_odds, self._same_tag_odds = odds
        self._dotless = dotless
        self._usual_signs = _usual_signs("".join(words))
        self._found_casings: dict[tuple[str, str, bool], str] = {}

    def lemma(self, word: str, tag: str, is_first: bool) -> str:
        """Take a word without invisible characters, and whether it starts its sentence."""
        word = unicodedata.normalize("NFC", word)
        if f"{word}\t" not in self._words:
            word = word.translate(self._usual_signs)
        case = case_of(word)
        lower = folded(word, self._dotless)

        spellings = [word]
        if case == "upper":  # Capitals throughout, as in a heading, say nothing of the lemma.
            spellings += [lower, cased(word, "title", self._dotless)]
        for spelling in spellings:
            for context in tag, _first_column(tag):
                if lemma := self._words.get(f"{spelling}\t{context}"):
                    return lemma

        lemma_of_any_tag = self._words.get(f"{word}\t")
        casing = self._casing(case, tag, is_first)
        if casing == "lower" and word != lower and (is_first or lemma_of_any_tag is None):
            return self.lemma(lower, tag, is_first)
        if lemma_of_any_tag:
            return lemma_of_any_tag
        return cased(self._guess(word, lower, tag), casing, self._dotless)

    def _casing(self, case: str, tag: str, is_first: bool) -> str:
        """Say how such a word's lemma is cased, by the most specific entry that there is."""
        question = case, tag, is_first
        if question not in self._found_casings:
            places = "1" if is_first else "0", ""
            keys = [f"{case} {place}\t{context}" for context in contexts(tag) for place in places]
            entries = [self._casings[key] for key in keys if key in self._casings]
            self._found_casings[question] = entries[0] if entries else "same"
        return self._found_casings[question]

    def _guess(self, word: str, lower: str, tag: str) -> str:
        """Apply the likeliest pair of edits, one at each end of the word."""
        head_edits = self._heads.chances(lower, tag)
        tail_edits = self._tails.chances(lower[::-1], tag)
        if head_edits.keys() == tail_edits.keys() == _NO_EDIT.keys():
            return word
        best_lemma = word
        best_weight = 0.0
        for head_edit, head_chance in head_edits.items():
            cut_prefix, added_prefix = head_edit.split("\t")
            for tail_edit, tail_chance in tail_edits.items():
                chance = head_chance * tail_chance
                if chance * self._same_tag_odds <= best_weight:  # even the best odds would lose
                    continue
                added_suffix, cut_suffix = tail_edit[::-1].split("\t")
                if len(cut_prefix) + len(cut_suffix) >= len(word):
                    continue
                stem = word[len(cut_prefix) : len(word) - len(cut_suffix)]
                lemma = added_prefix + stem + added_suffix
                weight = chance * self._odds(lemma, tag)
                if weight > best_weight:
                    best_lemma = lemma
                    best_weight = weight
        return best_lemma

    def _odds(self, lemma: str, tag: str) -> float:
        known_tags = self._lemmas.get(folded(lemma, self._dotless))
        if not known_tags:
            return self._unknown_odds
        return self._same_tag_odds if _first_column(tag) in known_tags else self._known_odds


class _EditTable:
    """The edits at one end of words, by a context and the letters from that end inwards."""

    def __init__(self, table: Mapping[str, EditChances]) -> None:
        self._table = table
        self._edited_contexts = {
            key.split("\t")[0] for key, edits in table.items() if edits != _NO_EDIT
        }

    def chances(self, letters: str, tag: str) -> EditChances:
        """Add up the chances of edits for the whole tag, and for its first column."""
        whole, first_column, any_tag = contexts(tag)
        if self._edited_contexts.isdisjoint((whole, first_column, any_tag)):
            return _NO_EDIT
        total = dict(self._of_longest_run(letters, whole))
        if first_column != whole:
            for edit, chance in self._of_longest_run(letters, first_column).items():
                total[edit] = total.get(edit, 0) + chance
        return total or _NO_EDIT

    def _of_longest_run(self, letters: str, context: str) -> EditChances:
        """Return the entry of the longest run of first letters that the table has."""
        key = context + "\t"
        if key not in self._table:
            return {}
        for letter in letters[:LONGEST_AFFIX]:
            longer = key + letter
            if longer not in self._table:
                break
            key = longer
        return self._table[key]


def _first_column(tag: str) -> str:
    return tag.partition(" ")[0]


def _usual_signs(known_text: str) -> dict[int, str]:
    """Map each apostrophe and quotation mark to the kind that the known words use most."""
    replacements = {}
    for signs in _ALIKE_SIGNS:
        usual = max(signs, key=known_text.count)
        if usual in known_text:
            replacements.update({ord(sign): usual for sign in signs})
    return replacements


def column_filler(tables_json: bytes) -> Callable[[str, str, bool], str]:
    """Give an exported model's script the function from a word and its tag to the lemma."""
    return Lemmatiser(**json.loads(tables_json)).lemma
