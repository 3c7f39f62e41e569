"""How the classifier cuts a text into words, and the one spelling that features are read from."""

import unicodedata

import regex

# Features read this many characters of a word; a longer one keeps its two ends.
LONGEST_WORD = 40

UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}]"
_SPACED = rf"[[\p{{L}}\p{{M}}\p{{N}}\u200c\u200d]--{UNSPACED}]"
# An English clitic; or a run of letters and digits, up to any n't; or a run of an unspaced script;
# or any one character.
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
PLAIN_SIGNS = str.maketrans("’‘ʼ“”", "'''\"\"")

_JOINER = r"[\u200c\u200d]"
_TAG = r"[\U000e0020-\U000e007f]"  # these spell the flags of regions
# DI is Unicode's property Default_Ignorable_Code_Point.
_NEVER_SPELLS = rf"[\p{{DI}}--[{_JOINER}{_TAG}\p{{Variation_Selector}}\u115f\u1160\u180e]]"
_NEVER_JOINS = r"\p{Latin}\p{Greek}\p{Cyrillic}\p{Han}\p{Kana}\p{Hira}\p{Hangul}\u0300-\u036f"
_MAY_JOIN = rf"[[\p{{L}}\p{{M}}\p{{ExtPict}}\p{{Emoji_Modifier}}]--[{_NEVER_JOINS}]]"
_MAY_VARY = r"[\p{Emoji}\p{S}\p{Han}\p{Mongolian}\p{Myanmar}]"
# What Unicode calls ignorable, unless it is part of a Persian or Indic spelling, an emoji or such.
INVISIBLE = regex.compile(
    rf"(?=\p{{DI}})(?:{_NEVER_SPELLS}|(?<!{_MAY_JOIN}{_NEVER_SPELLS}{{0,8}}){_JOINER}"
    rf"|(?<!{_MAY_VARY}{_NEVER_SPELLS}{{0,8}})\p{{Variation_Selector}}"
    rf"|(?<!🏴{_TAG}{{0,32}}){_TAG})",
    regex.VERSION1,
)
_UNUSUAL = regex.compile(r"[\p{DI}\p{Surrogate}]")


def normalise(word: str) -> str:
    """Compose accents, straighten quotes, and drop invisible characters. Case is kept."""
    if word.isascii():
        return word
    if _UNUSUAL.search(word):
        word = _SURROGATE.sub("\ufffd", INVISIBLE.sub("", word))
    return unicodedata.normalize("NFC", word.translate(PLAIN_SIGNS))


def visible(word: str) -> str:
    """Drop invisible characters, and change nothing else."""
    if word.isascii() or not _UNUSUAL.search(word):
        return word
    return INVISIBLE.sub("", word)


def invisible_places(text: str) -> list[int]:
    """Locate the characters that `normalise` drops."""
    if text.isascii() or not _UNUSUAL.search(text):
        return []
    return [match.start() for match in INVISIBLE.finditer(text)]


def clip(word: str) -> str:
    """Keep only the two ends of a word that is too long."""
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
