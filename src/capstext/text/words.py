"""How the classifier cuts a text into words, and the one spelling that features are read from."""

import unicodedata

import regex

# Features read this many characters of a word; a longer one keeps its two ends.
LONGEST_WORD = 40

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_SPACED = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{UNSPACED}]"
WORD = regex.compile(
    rf"n't(?!{_SPACED})|'(?:s|re|ve|ll|d|m)(?!{_SPACED})|(?:(?!n't\b){_SPACED})++"
    rf"|{UNSPACED}[{UNSPACED}\p{{M}}]*+|\X",
    regex.VERSION1,
)
_STARTS_UNSPACED = regex.compile(UNSPACED)
_CHARACTER = regex.compile(r"\X")
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_DIGIT = regex.compile(r"\d")
_SURROGATE = regex.compile(r"\p{Surrogate}")
PLAIN_SIGNS = str.maketrans("’‘ʼ“”", "'''\"\"", "\u00ad\u200b\u200e\u200f\ufeff")


def normalise(word: str) -> str:
    """Compose accents, straighten quotes, and drop invisible characters. Case is kept."""
    if word.isascii():
        return word
    return unicodedata.normalize("NFC", _SURROGATE.sub("\ufffd", word).translate(PLAIN_SIGNS))


def clip(word: str) -> str:
    half = LONGEST_WORD // 2
    return word if len(word) <= LONGEST_WORD else word[:half] + word[-half:]


def known_form(token: str) -> str:
    """Spell a token as a tagger's list of its training words does."""
    return clip(normalise(token)).lower()


def simplify(word: str) -> str:
    """Lower the case, and make every digit a zero."""
    return _DIGIT.sub("0", word.lower())


def split_chunk(chunk: str) -> list[str]:
    """Split text without spaces into lower-cased words; a run of an unspaced script stays whole."""
    return WORD.findall(normalise(chunk).lower())


def is_plain_word(word: str) -> bool:
    """Say whether the word is all letters, with their marks."""
    return word.isalpha() or _LETTERS.fullmatch(word) is not None


def is_unspaced(word: str) -> bool:
    """Say whether the word is in a script that is written without spaces, as Chinese or Thai is."""
    return not word.isascii() and _STARTS_UNSPACED.match(word) is not None


def characters(run: str) -> list[str]:
    """List characters as a reader sees them, each with its marks."""
    return _CHARACTER.findall(run)
