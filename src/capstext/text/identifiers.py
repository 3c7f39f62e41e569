"""Replace e-mail addresses, long numbers and codes by their shape, so that no model learns them.

An exported model carries a copy of this file, so it needs only Python's own library. What it
matches is part of the model format.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby, pairwise
from string import ascii_letters

# Any digit but those of Thai, Lao, Tibetan, Burmese and Khmer. Those scripts are cut into single
# characters or short pieces anyway, and a zero in their midst would change where.
_DIGIT = r"[^\D\u0e00-\u109f\u1780-\u17ff]"
_LETTER_OR_DIGIT = rf"(?:[A-Za-z]|{_DIGIT})"
# Word processors turn hyphens into dashes. A comma before only three digits marks thousands.
_SEPARATOR = rf"(?:[-/.:_()\s\u00b7\u2010-\u2015\u2212\uff0d]{{1,3}}+|,(?={_DIGIT}{{4}}))"
# From a digit on, through each further group with a digit in it: 4000 1234 or 29B-41d4/7.
_GROUPS = re.compile(
    rf"{_DIGIT}{_LETTER_OR_DIGIT}*+(?:{_SEPARATOR}[A-Za-z]*+{_DIGIT}{_LETTER_OR_DIGIT}*+)*+"
)
_ALPHANUMERIC_RUN = re.compile(r"[^\W_]+")
_UNSPACED_PART = re.compile(r"\S+")

# ASCII, and the alphabets from accented Latin to Arabic.
_ADDRESS_LETTER = r"A-Za-z0-9\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u02af\u0386-\u06ff\u1e00-\u1eff"
_AT_SIGN = r"(?:[@\uff20]|%40)"  # also as East Asian keyboards and links write it
_LABEL = rf"[{_ADDRESS_LETTER}-]++"
_DOMAIN = re.compile(rf"{_AT_SIGN}{_LABEL}(?:\.{_LABEL})*+")
# Mailboxes are read backwards. The apostrophe is that of o'brien, and not of ann's.
_MAILBOX_PART = rf"(?:[{_ADDRESS_LETTER}._%+=&-]|(?<=[^\W\d_]{{3}})')++"
_MAILBOX = re.compile(rf"{_MAILBOX_PART}(?:(?<=[._+-]) {_MAILBOX_PART})*+")
# A tokeniser, or the end of a span, may leave an address in pieces: ann . lee @ example . com.
# Only the usual endings tell these from "meet me @ home . Then".
_DOMAIN_IN_PIECES = re.compile(
    rf"[@\uff20](?: |(?<= .)){_LABEL}(?: ?\. ?{_LABEL}){{0,3}} ?\. ?"
    r"(?:com|org|net|edu|gov|info|[a-z]{2})\b"
)
_MAILBOX_IN_PIECES = re.compile(rf" ?{_MAILBOX_PART}(?:(?: [._+-] |(?<=[._+-]) ){_MAILBOX_PART})*+")
_LONGEST_MAILBOX = 64  # by RFC 5321

# Years, prices and error codes have fewer digits than these, and often decide the label.
_LONG_NUMBER_DIGITS = 5
_SPACED_NUMBER_DIGITS = 6


def masked(text: str) -> str:
    """Return the text with `0` for each digit of an identifier, and `x` or `X` for each letter.

    >>> masked("Ann.Lee@example.com sent ORD-83652 in 2024")
    'Xxx.Xxx@xxxxxxx.xxx sent ORD-00000 in 2024'
    """
    parts = []
    done = 0
    for start, end in sorted([*_addresses(text), *_numbers_and_codes(text)]):
        if end > done:
            start = max(start, done)
            parts += [text[done:start], _shape(text[start:end])]
            done = end
    if not parts:
        return text
    return "".join([*parts, text[done:]])


def masked_words(words: Sequence[str]) -> Sequence[str]:
    """Mask the words of one text. They are read together, since a number may span several."""
    text = " ".join(words)
    shapes = masked(text)
    if shapes is text:
        return words
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return [shapes[start : after - 1] for start, after in pairwise(starts)]


def _addresses(text: str) -> Iterator[tuple[int, int]]:
    if "@" not in text and "\uff20" not in text and "%40" not in text:
        return
    # Searching from the @ sign backwards is many times quicker than trying every word.
    for domain in _DOMAIN.finditer(text):
        yield from _with_mailbox(domain, _MAILBOX)
    for domain in _DOMAIN_IN_PIECES.finditer(text):
        yield from _with_mailbox(domain, _MAILBOX_IN_PIECES)


def _with_mailbox(domain: re.Match[str], pattern: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    at = domain.start()
    backwards = domain.string[max(at - _LONGEST_MAILBOX, 0) : at][::-1]
    mailbox = pattern.match(backwards)
    if mailbox:
        yield at - mailbox.end(), domain.end()


def _numbers_and_codes(text: str) -> Iterator[tuple[int, int]]:
    for groups in _GROUPS.finditer(text):
        start, end = groups.span()
        while start > 0 and text[start - 1] in ascii_letters:
            start -= 1
        if _count_digits(groups[0]) >= _SPACED_NUMBER_DIGITS:
            yield start, end
            continue
        for part in _UNSPACED_PART.finditer(text, start, end):
            is_long_number = _count_digits(part[0]) >= _LONG_NUMBER_DIGITS
            if is_long_number or any(map(_is_code, _ALPHANUMERIC_RUN.findall(part[0]))):
                yield part.span()


def _is_code(run: str) -> bool:
    """Tell letters and digits that were drawn at random from names such as iPhone15 or H1N1."""
    if len(run) < 6:
        return False
    digits = _count_digits(run)
    stretches = len(list(groupby(run, str.isdecimal)))
    return stretches >= 4 or (len(run) >= 8 and digits >= 4) or (len(run) >= 16 and digits >= 2)


def _count_digits(text: str) -> int:
    return sum(map(str.isdecimal, text))


def _shape(identifier: str) -> str:
    return "".join(map(_shape_of_character, identifier))


def _shape_of_character(character: str) -> str:
    if character.isdecimal():
        return "0"
    if character.isalpha():
        return "X" if character.isupper() else "x"
    return character
