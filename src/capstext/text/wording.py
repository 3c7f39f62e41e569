"""What is left of a text without the things that change from one copy of it to the next.

Saved models hold hashes of these wordings, so a change here makes them miss some near copies.
"""

import re
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

import regex

from capstext.text.identifiers import masked
from capstext.text.words import UNSPACED, normalise

_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED}]"
# A word, an address, a number or a code; or one emoji, or one character of an unspaced script.
_TOKEN = regex.compile(
    rf"{_LETTER}++(?:[-._@+/:'=?&%]{{1,3}}+{_LETTER}++)*+|{UNSPACED}|\p{{So}}", regex.VERSION1
)
_VARIABLE_TOKEN = re.compile(r"[\d@]|://")
_RUN_OF_LETTERS = regex.compile(r"[\p{L}\p{M}\p{So}]+")

_GREETING = re.compile(
    r"\W*(?:(?:re|fwd?): *)*"
    r"(?:(?:hi|hello|hey|dear|greetings|(?:good )?(?:morning|afternoon|evening)|good day|hallo|hola"
    r"|bonjour|salut|ciao|olá|hej|hoi|guten (?:tag|morgen|abend))\b"
    r"(?:(?: +[\w./]+){0,3} *[,!:\n]| +\w+\.| +(?:there|team|all)\b)?)?",
    re.IGNORECASE,
)
_SIGN_OFF = re.compile(
    r"\b(?:(?:many )?thanks(?: in advance| a lot)?|thank you|(?:(?:kind|best|warm) )?regards|cheers"
    r"|(?:yours )?sincerely|best wishes|best(?=,)|danke|grüße|merci|cordialement|gracias|saludos)\b"
    r"(?:\W+[^\W\d]+){0,2}[\W\d]*$",
    re.IGNORECASE,
)
_SIGNATURE = regex.compile(r"(?<=[-.!?,–—\n])\s++(?:\p{Lu}\p{Ll}++\W*+){1,3}$")
_SIGN_OFF_CHARACTERS = 80
_NAME_OF_A_NUMBER = re.compile(
    r"\b(?:ticket|case|ref|reference|id|no|number|date|sent|on)\b(?=\W{1,4}[a-z-]{0,5}\d)",
    re.IGNORECASE,
)
_CALENDAR_NAMES = (
    "january february march april may june july august september october november december "
    "monday tuesday wednesday thursday friday saturday sunday"
)
_CALENDAR = {spelling for name in _CALENDAR_NAMES.split() for spelling in (name, name[:3])}
_SENTENCE_ENDS = tuple(".!?:,;-)]")

# With fewer words than these, what was taken out may be what the text is about.
_MIN_WORDS = 3
_MIN_WORDS_BESIDE_NAMES = 6


class Wording(NamedTuple):
    plain: list[str]  # lower-case words, without punctuation, numbers, codes and addresses
    core: list[str]  # and without a greeting, a sign-off, dates and names


def wording_of(text: str) -> Wording:
    text = masked(normalise(text))
    plain = _words(text.split())
    chunks = _body(text).split()
    core = _without_dates(_words(chunks))
    if len(core) < _MIN_WORDS:
        return Wording(plain, plain)
    nameless = _without_dates(_words(_without_names(chunks)))
    # Where most words have capitals, as in a headline, those do not mark names.
    if len(nameless) >= max(_MIN_WORDS_BESIDE_NAMES, len(core) / 2):
        return Wording(plain, nameless)
    return Wording(plain, core)


def _words(chunks: list[str]) -> list[str]:
    return list(chain.from_iterable(map(_words_of_chunk, chunks)))


@lru_cache(100_000)
def _words_of_chunk(chunk: str) -> list[str]:
    fixed = [token for token in _TOKEN.findall(chunk) if not _VARIABLE_TOKEN.search(token)]
    return _RUN_OF_LETTERS.findall(" ".join(fixed).replace("'", "").casefold())


def _body(text: str) -> str:
    """Take off a greeting and a sign-off, and words such as "ticket" before a number."""
    text = _NAME_OF_A_NUMBER.sub("", text)
    greeting = _GREETING.match(text)
    assert greeting  # all of it is optional
    ending = max(greeting.end(), len(text) - _SIGN_OFF_CHARACTERS)
    sign_off = _SIGN_OFF.search(text, ending) or _SIGNATURE.search(text, ending)
    return text[greeting.end() : sign_off.start() if sign_off else None]


def _without_dates(words: list[str]) -> list[str]:
    return [word for word in words if word not in _CALENDAR]


def _without_names(chunks: list[str]) -> list[str]:
    """Drop words with a capital, unless it is only there because a sentence starts."""
    kept = []
    for before, chunk, after in zip([".", *chunks], chunks, [*chunks[1:], ""], strict=False):
        if _is_capitalised(chunk):
            is_first = before.endswith(_SENTENCE_ENDS) or not _words_of_chunk(before)
            goes_on = chunk[-1].isalpha() and after[:1].isalpha() and not _is_capitalised(after)
            if not (is_first and goes_on):
                continue
        kept.append(chunk)
    return kept


@lru_cache(100_000)
def _is_capitalised(chunk: str) -> bool:
    """Say so of Anna, but not of I, I'm or ATM."""
    word = chunk.lstrip("([\"'-")
    return word[:1].isupper() and word[1:2].islower()
