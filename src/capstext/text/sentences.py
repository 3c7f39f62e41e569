"""Splitting raw text into sentences and words for the tagger, much as treebanks do.

Tokens keep their original characters. `known` holds a model's lower-cased training words, and
decides the cases in which treebanks differ: apostrophes, hyphens and abbreviations. A `Segmenter`
takes out invisible characters before it applies these rules.
"""

import re
import unicodedata
from collections.abc import Container, Iterator, Set

import regex

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー"
LETTER = rf"[[\p{{L}}\p{{N}}_]--[{UNSPACED}]]"
LETTERS = rf"{LETTER}[{LETTER}\p{{M}}\u200c\u200d\xad]*+"
# Every repeat is bounded or never given back, so the time is linear in the text's length.
ADDRESS = (
    r"""(?:https?://|www\.)(?:[.,;:!?)\]'"]{0,3}[^\s<>.,;:!?)\]'"”’»。，、])++"""
    r"|[\w.+-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+)++"
)
# A flag, or any one character with its marks and whatever an emoji joins to it.
SIGN = r"\p{RI}{2}|\S(?:[\p{M}\p{Emoji_Modifier}\U000e0020-\U000e007f]|\u200d\p{So}?)*+"
# Words joined by a hyphen, an apostrophe or the like, and numbers such as 3.5 or 10:30.
_JOINED = rf"{LETTERS}(?:(?:[-‐‑'’&·]|(?<=\d)[.,:/](?=\d)){LETTERS})*+"
# A run of katakana; a Thai or Lao cluster; a smiley or a run of stops or dashes; any other sign.
_OTHERS = rf"""
    [\p{{Katakana}}ー][\p{{Katakana}}ー\p{{M}}]*+
    | [เ-ไເ-ໄ]?[\p{{Thai}}\p{{Lao}}][\p{{M}}ะาำະາຳ]*+
    | [:;]-?[()DP](?!\w) | \.{{2,}}+ | [!?]++ | -{{2,}}+
    | {SIGN}
"""
TOKEN = regex.compile(
    rf"""
    {ADDRESS}
    | [@\#]{LETTERS}
    | (?:\p{{L}}\.){{2,8}}(?!{LETTER})
    | (?P<word>{_JOINED})
    | {_OTHERS}
    """,
    regex.VERBOSE | regex.VERSION1,
)
# Text without these signs has no address, abbreviation or clitic, and is split in one step.
_NEEDS_CARE = re.compile("[.@'’]|://").search
_PLAIN_TOKENS = regex.compile(
    rf"\p{{Han}}(?=[\p{{L}}\p{{P}}]) | \#{LETTERS} | {_JOINED} | {_OTHERS}",
    regex.VERBOSE | regex.VERSION1,
).findall
UNSPACED_START = regex.compile(f"[{UNSPACED}]")
BREAK = r"[\n\p{Sentence_Break=Sep}]"
STOP = r"[\p{Sentence_Terminal}…]"
# These also stand inside sentences and words. Other scripts' full stops need no space after them.
_UNSURE_STOP = r"[\p{Sentence_Break=ATerm}!?…؟‼-⁉]"
# German closes a quotation with what opens an English one, and French puts a space before its own.
_CLOSERS = r"""["'\p{Pi}\p{Pf}\p{Pe}]*+(?:\p{Zs}»(?!\S))?"""
SENTENCE_END = regex.compile(
    rf"""[{_UNSURE_STOP}&&{STOP}]++{_CLOSERS}(?P<space>\s*+)"""
    rf"""|[{STOP}--{_UNSURE_STOP}]++[\p{{Pf}}\p{{Pe}}]*+(?:["']++(?!\S))?|{BREAK}""",
    regex.VERSION1,
)
# Not `str.islower`, which is true of all Georgian, a script that starts no sentence with a capital.
LOWER_AT = regex.compile(r"\p{Sentence_Break=Lower}").match
HAS_BREAK = regex.compile(BREAK).search
LAST_WORD = regex.compile(r"[\w.]*$", regex.REVERSE)
_WORD_BEFORE = regex.compile(rf"(?:[{UNSPACED}]|[\w--[{UNSPACED}]]+)$", regex.V1 | regex.REVERSE)
_WORD_AFTER = regex.compile(rf"[{UNSPACED}]|[\w--[{UNSPACED}]]+", regex.V1)
_DIGITS = regex.compile(r"\d+")
ABBREVIATIONS = frozenset(
    {"mr.", "mrs.", "ms.", "dr.", "prof.", "st.", "jr.", "sr.", "sra.", "vs.", "etc.", "inc."}
)
ENGLISH_CLITICS = ("n't", "'s", "'re", "'ve", "'ll", "'d", "'m")
APOSTROPHES = "'’"
LONGEST_WORD = 40
LONGEST_UNSPACED_WORD = 8
_MAX_JOINED_PIECES = 3  # in a script with spaces


def split_sentences(
    text: str, known: Container[str] = (), inner_stops: Set[str] = frozenset()
) -> list[str]:
    """Split a text into sentences.

    A line break always ends one. A stop does not if one of its `stop_contexts` is in `inner_stops`.
    """
    sentences = []
    start = 0
    for end in SENTENCE_END.finditer(text):
        space = end["space"]  # None unless the stop is of a kind that may stand inside a sentence
        if space is not None and not HAS_BREAK(space):
            if not space or LOWER_AT(text, end.end()):
                continue
            before = text[max(start, end.start() - LONGEST_WORD) : end.start()]
            last_word = LAST_WORD.search(before)
            word = last_word[0] if last_word else ""
            if end[0].rstrip() == "." and _is_abbreviation(word + ".", known):
                continue
        if inner_stops and not HAS_BREAK(end[0]):
            before = text[max(start, end.start() - LONGEST_WORD) : end.start()]
            after = text[end.end() : end.end() + LONGEST_WORD]
            if not inner_stops.isdisjoint(stop_contexts(before, end[0][0], after)):
                continue
        sentences.append(text[start : end.end()].strip())
        start = end.end()
    return [sentence for sentence in (*sentences, text[start:].strip()) if sentence]


def stop_contexts(before: str, stop: str, after: str) -> list[str]:
    """Name a stop with the word before it, as in `Mt.`, and with both words, as in `0. Liga`."""
    last = _WORD_BEFORE.search(before)
    following = _WORD_AFTER.search(after)
    if not last:
        return []
    word = _context_form(last[0])
    contexts = [f"{word}{stop} {_context_form(following[0])}"] if following else []
    # A number, or one character of a script without spaces, says too little by itself.
    if "0" not in word and not UNSPACED_START.match(word):
        contexts.append(word + stop)
    return contexts


def _context_form(word: str) -> str:
    word = _DIGITS.sub("0", unicodedata.normalize("NFC", word))
    return word.capitalize() if word.isupper() else word


def split_tokens(sentence: str, known: Container[str] = ()) -> list[str]:
    """Split a sentence into words and punctuation, keeping every character but white space."""
    tokens: list[str] = []
    for chunk in sentence.split():
        is_plain = chunk.isalnum() and (chunk.isascii() or not UNSPACED_START.search(chunk))
        if is_plain or _is_known(chunk, known):
            tokens.append(chunk)
        elif not known and not _NEEDS_CARE(chunk):
            tokens += _PLAIN_TOKENS(chunk)
        else:
            tokens += _join_known(list(_pieces(chunk, known)), known)
    return tokens


def _pieces(chunk: str, known: Container[str]) -> Iterator[str]:
    for match in TOKEN.finditer(chunk):
        if match["word"] and len(match[0]) <= LONGEST_WORD and not _is_known(match[0], known):
            yield from _split_word(match[0], known)
        else:
            yield match[0]


def _split_word(word: str, known: Container[str]) -> list[str]:
    """Cut off a clitic, as in `does|n't`, `l'|eau` and `h-|uile`."""
    if word.isalnum():
        return [word]
    cuts = [i for i, character in enumerate(word) if character in APOSTROPHES]
    for cut in cuts:
        if cut > 1 and _key(word[cut - 1 :]) == "n't" and (not known or "n't" in known):
            return [word[: cut - 1], word[cut - 1 :]]
        if _is_known(word[cut:], known) or (not known and _key(word[cut:]) in ENGLISH_CLITICS):
            return [word[:cut], word[cut:]]
    for cut in [*cuts, word.find("-")]:
        if cut > 0 and _is_known(word[: cut + 1], known):
            return [word[: cut + 1], *_split_word(word[cut + 1 :], known)]
    return [word]


def _join_known(pieces: list[str], known: Container[str]) -> Iterator[str]:
    """Join adjacent pieces that make a known word: `a'`, `Dr.`, or several Han characters."""
    start = 0
    while start < len(pieces):
        is_unspaced = known and UNSPACED_START.match(pieces[start])
        reach = LONGEST_UNSPACED_WORD if is_unspaced else _MAX_JOINED_PIECES
        for end in range(min(start + reach, len(pieces)), start, -1):
            word = "".join(pieces[start:end])
            if end == start + 1 or _is_known(word, known) or _is_abbreviation(word, ()):
                break
        yield word
        start = end


def _is_abbreviation(word: str, known: Container[str]) -> bool:
    if not word.endswith(".") or not word[0].isalpha():
        return False
    is_initial = len(word) == 2 and word.isupper() and word != "I."
    is_dotted = len(word) > 3 and set(word[1::2]) == {"."} and word[::2].isalpha()
    return is_initial or is_dotted or word.lower() in ABBREVIATIONS or _is_known(word, known)


def _is_known(word: str, known: Container[str]) -> bool:
    if not known or len(word) > LONGEST_WORD:
        return False
    key = _key(word)
    return key in known or ("'" in key and key.replace("'", "’") in known)


def _key(word: str) -> str:
    return unicodedata.normalize("NFC", word).lower().replace("’", "'").replace("‘", "'")
