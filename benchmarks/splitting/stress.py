"""Rewrite real sentences by rule, so that they are hard to split as some other languages are."""

import random
import re
import unicodedata
from itertools import pairwise
from zlib import crc32

from benchmarks.splitting.sources import Sentence, Token, plain

_LATIN = "abcdefghijklmnopqrstuvwxyz"
_GEORGIAN = str.maketrans(_LATIN, "აბცდეფგჰიჯკლმნოპქრსტუვწხყზ")
_HEBREW = str.maketrans("bcdfghjklmnpqrstvwxyziou", "בכדפגהחקלמנצקרשתטוסיזיוו", "ae")
_CONSONANTS = dict(zip("bcdfgjklmnpqrstvwxyz", "பசடஃகஜகலமனபகரஸதவவஷயழ", strict=True)) | {"f": "ஹ"}
_VOWELS = dict(zip("aeiou", "அஎஇஒஉ", strict=True))
_VOWEL_SIGNS = dict(zip("aeiou", ["", "ெ", "ி", "ொ", "ு"], strict=True))
_PREFIXES = {"y": "w", "que": "s", "en": "b", "a": "l", "de": "m", "como": "c", "cuando": "cs"}
_ARTICLES = {"el", "la", "los", "las"}
_OWNERS = {"su": ("u", "hui"), "sus": ("m", "hm"), "mi": ("i", "ni")}
_CASE_ENDINGS = {"de": "in", "del": "in", "en": "il", "a": "uku", "al": "uku"}
_AUXILIARIES = "ul", "pat", "iruk", "vit", "kondiruk"
_PERSONS = "ar", "atu", "ana", "anar", "om", "en", "a", "ataka", "atal", "arkal", "atai", "ai"


def _ascii(word: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word.lower()))


def caseless(sentence: Sentence) -> Sentence:
    def spelled(word: str) -> str:
        return _ascii(word).translate(_GEORGIAN)

    return [
        token._replace(form=spelled(token.form), words=list(map(spelled, token.words)))
        for token in sentence
    ]


def other_stops(sentence: Sentence) -> Sentence:
    """End with a colon, as Armenian is typed, and ask with a semicolon, as Greek does."""
    *rest, last = sentence
    stop = {".": ":", "?": ";"}.get(last.form)
    return [*rest, plain(stop, last.tags[0])] if stop else sentence


def spaced_out(sentence: Sentence) -> Sentence:
    """Put a space after every token, as treebanks do that kept no raw text."""
    return [token._replace(is_spaced=True) for token in sentence]


def _spaced_by_convention(sentence: Sentence) -> Sentence:
    quotes = 0
    tokens = []
    for token, after in pairwise([*sentence, plain(" ", "")]):
        quotes += token.form == '"'
        closes = quotes % 2 if after.form == '"' else after.form in ".,;:?!)"
        opens = token.form in "(¿¡" or (token.form == '"' and quotes % 2)
        tokens.append(token._replace(is_spaced=token.is_spaced and not (closes or opens)))
    return tokens


def prefixing(spanish: Sentence) -> Sentence:
    """Write Spanish as Hebrew is written: few vowels, and function words as one-letter prefixes.

    The article is not written after three of those, and an owner is a suffix for two words.
    """

    def spelled(word: str) -> str:
        return word.translate(_HEBREW) or "א"

    tokens = []
    prefixes: list[tuple[str, str]] = []
    owner = None
    for token in spanish:
        word, tag = _ascii(token.form), token.tags[0]
        if word in ("al", "del"):
            prefixes += [(_PREFIXES[word[:-1]], "ADP"), ("h", "DET")]
        elif word in _PREFIXES or word in _ARTICLES:
            prefixes.append((_PREFIXES.get(word, "h"), tag))
        elif word in _OWNERS:
            owner = _OWNERS[word]
        elif not word.isalpha():
            tokens += [plain(spelled(prefix), kind) for prefix, kind in prefixes]
            tokens.append(plain(spelled(word), tag))
            prefixes, owner = [], None
        else:
            words = [*(prefix for prefix, _ in prefixes), re.sub("a$", "h", word)]
            tags = [*(kind for _, kind in prefixes), tag]
            form = re.sub("(?<=[blc])h$", "", "".join(words[:-1])) + words[-1]
            if owner:
                form = re.sub("h$", "t", form) + owner[0]
                words += ["sl", owner[1]]
                tags += ["ADP", "PRON"]
            tokens.append(Token(spelled(form), list(map(spelled, words)), tags))
            prefixes, owner = [], None
    return _spaced_by_convention(tokens)


def suffixing(spanish: Sentence) -> Sentence:
    """Write Spanish as Tamil is: backwards, with the verb last, and with initials for first names.

    Auxiliaries and postpositions join the word before and change its end. Case endings, which
    look the same, are no words.
    """
    draw = random.Random(crc32(" ".join(token.form for token in spanish).encode()))
    phrases: list[list[tuple[str, str]]] = []  # each token's words and tags
    for token in reversed(spanish):
        word, tag = _ascii(token.form).replace("h", "") or "a", token.tags[0]
        last, last_tag = phrases[-1][-1] if phrases else ("", "")
        can_join = last.isalpha() and last_tag != "INITIAL" and word.isalpha()
        if tag == "DET" or (tag == "PUNCT" and word != ","):
            continue
        if can_join and word in _CASE_ENDINGS:
            phrases[-1][-1] = _joined(last, _CASE_ENDINGS[word]), last_tag
        elif can_join and word == "y" and draw.random() < 0.3:  # as annotators disagree
            phrases[-1][-1] = _joined(last, "um"), last_tag
        elif can_join and tag in ("ADP", "CCONJ"):
            phrases[-1].append(("um" if word == "y" else word, tag))
        elif tag == "VERB":
            *chain, final = word, *draw.choices(_AUXILIARIES, k=draw.choice([0, 0, 0, 1, 1, 2]))
            chain.append(_joined(final, draw.choices(_PERSONS, range(12, 0, -1))[0]))
            phrases.append([(each, "AUX" if n else tag) for n, each in enumerate(chain)])
        elif tag == last_tag == "PROPN" and word[0].isalpha() and draw.random() < 0.4:
            phrases.insert(-1, [(word[: draw.choice([2, 2, 3, 4])], "INITIAL")])
        else:
            phrases.append([(word, tag)])
    verbs = [phrase for phrase in phrases if phrase[0][1] == "VERB"]
    if verbs:
        phrases.append(phrases.pop(phrases.index(verbs[-1])))

    tokens = []
    for phrase in phrases:
        words, tags = map(list, zip(*phrase, strict=True))
        if tags == ["INITIAL"]:
            tokens += [plain(_tamil(words[0]), "PROPN"), plain(".", "PUNCT", draw.random() < 0.7)]
        else:
            tokens.append(Token(_tamil(_joined(*words)), list(map(_tamil, words)), tags))
    return _spaced_by_convention([*tokens, plain(".", "PUNCT")])


def _joined(word: str, *others: str) -> str:
    for other in others:
        glide = {"a": "v", "o": "v", "u": "v", "e": "y", "i": "y"}.get(word[-1], "")
        word += glide + other if other[0] in _VOWELS else other
    return word


def _tamil(word: str) -> str:
    """Spell in an abugida, where a consonant and the vowel after it are written as one."""

    def syllable(match: re.Match[str]) -> str:
        consonant, vowel = match.groups()
        if consonant:
            return _CONSONANTS[consonant] + _VOWEL_SIGNS.get(vowel, "்")
        return _VOWELS.get(vowel, "")

    return re.sub(f"([{''.join(_CONSONANTS)}]?)([aeiou]?)", syllable, word)
