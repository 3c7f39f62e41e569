"""Blank out what an e-mail holds besides its message: quotes, a signature, stock sentences.

What is left out becomes spaces, so every other word keeps its offset. A saved model relies on
these rules, so a change to what they match needs a new rule beside the old one.
"""

import zlib
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import regex

from .words import simplify

_WROTE = "wrote|schrieb|a écrit|escribió|ha scritto|schreef|escreveu|skrev|napisał|пишет"
# As in "On 3 March, Support wrote:", which a mail program may have wrapped once.
_ATTRIBUTION = regex.compile(
    rf"(?<!\S)(?:On|Am|Le|El|Il|Op|Em|Den|W dniu) (?=[^\n]{{0,30}}\d)(?:(?!\sOn )[^\n]){{1,150}}?"
    rf"(?:\r?\n(?!>)[^\n]{{0,100}}?)?\b(?:{_WROTE})\b[^\n:]{{0,100}}:(?=[ \t]*(?:\r?\n|>|$))"
)
_QUOTED_LINE = regex.compile(r"^[ \t]{0,8}>.*", regex.MULTILINE)
_QUOTE_FOLLOWS = regex.compile(r"[ \t]*+\r?\n\s*+>")
# Outlook does not mark a quote's lines. All that follows its header is the earlier message.
_EARLIER_MESSAGE = regex.compile(
    r"^[ \t]{0,8}(?:-{3,12} ?(?:Original Message|Ursprüngliche Nachricht|Message d'origine"
    r"|Mensaje original|Messaggio originale|Oorspronkelijk bericht|Mensagem original) ?-{3}"
    r"|\*?(?:From|Von|De|Da|Van) ?:[^\n]{1,200}\n"
    r"\*?(?:Sent|Date|Gesendet|Envoyé|Enviado(?: el| em)?|Inviato|Verzonden) ?:)",
    regex.MULTILINE | regex.IGNORECASE,
)
_FORWARDED = regex.compile(r"forwarded message|weitergeleitete|transféré|reenviado", regex.I)
_FORWARD_MARK = regex.compile(
    r"^[ \t]{0,8}(?:-{3,12} ?(?:Forwarded message|Weitergeleitete Nachricht|Message transféré"
    r"|Mensaje reenviado)|Begin forwarded message:|Anfang der weitergeleiteten Nachricht:"
    r"|Début du message réexpédié|Inicio del mensaje reenviado:)",
    regex.MULTILINE | regex.IGNORECASE,
)
_DEVICES = r"phone|ipad|android|galaxy|samsung|huawei|xiaomi|pixel|blackberry|mobile|tablet|device"
_SIGNATURE_MARK = regex.compile(
    r"^(?:(?:--|_{2,80}+)[ \t]*+\r?$"
    rf"|(?:Sent from my (?=[^\n]{{0,40}}(?i:{_DEVICES}))|Get Outlook for )[^\n]{{1,40}}$)",
    regex.MULTILINE,
)
_SIGN_OFF = regex.compile(
    r"^[ \t]{0,8}(?:(?:(?:with )?(?:kind|best|warm|many) )?(?:regards|wishes|thanks)|best|cheers"
    r"|thank you|thanks again|(?:yours )?sincerely|yours (?:faithfully|truly)|all the best"
    r"|(?:mit )?(?:freundlichen?|viele|beste|liebe) grü(?:ß|ss)en?|(?:bien )?cordialement"
    r"|(?:un )?saludos?|atentamente|cordiali saluti|met vriendelijke groet(?:en)?|atenciosamente)"
    r"[,.!]?[ \t]*+\r?$",
    regex.MULTILINE | regex.IGNORECASE,
)
_END_OF_A_STATEMENT = regex.compile(r"\s\p{Ll}{2,}[.!]\s*+$")
_NAME_WORDS = 4  # at most, on the line after a sign-off
_SIGNATURE_LINES = 8
_SIGNATURE_LINE_WORDS = 8
_SIGNATURE_CHARACTERS = 1000

_TOKEN = regex.compile(r"[^\s。！？]++[。！？]?")
_SENTENCE_END = regex.compile(
    r"""(?<=[.!?。！？]["')\]”]?)(?!\S)|(?<=[。！？])|[ \t\r]*+(?:\n[ \t\r]*+\n|$)"""
)
_MIN_SENTENCE_CHARACTERS = 20
_MAX_SENTENCE_TOKENS = 120

# How a stock sentence is known again: the hash of its last token, its length in tokens, its hash.
SentenceKey = tuple[int, int, int]


class Cleaner:
    def __init__(
        self, *, quotes: bool, signatures: bool, sentences: Iterable[Sequence[int]]
    ) -> None:
        self._quotes = quotes
        self._signatures = signatures
        self._sentences: dict[int, set[tuple[int, int]]] = {}
        for last_token, length, whole in sentences:
            self._sentences.setdefault(last_token, set()).add((length, whole))

    def __call__(self, text: str) -> str:
        """Apply each rule, unless it would leave nothing."""
        if self._quotes:
            text = _blanked(text, _quotes_in(text))
        if self._signatures:
            text = _blanked(text, _signatures_in(text))
        if self._sentences:
            text = _blanked(text, self._stock_sentences_in(text))
        return text

    def _stock_sentences_in(self, text: str) -> Iterator[tuple[int, int]]:
        """Match each from its end, since the writer's own words before it may lack a full stop."""
        for tokens in _sentences_of(text):
            known = self._sentences.get(_hash_of(tokens[-1:]), ())
            for length, whole in sorted(known, reverse=True):
                if length <= len(tokens) and _hash_of(tokens[-length:]) == whole:
                    yield tokens[-length].start(), tokens[-1].end()
                    break


def sentence_keys(text: str) -> set[SentenceKey]:
    """Name those of a text's sentences that are long enough to be stock ones."""
    return {
        (_hash_of(tokens[-1:]), len(tokens), _hash_of(tokens))
        for tokens in _sentences_of(text)
        if len(tokens) <= _MAX_SENTENCE_TOKENS
        and sum(len(token[0]) for token in tokens) >= _MIN_SENTENCE_CHARACTERS
    }


def _sentences_of(text: str) -> Iterator[list[regex.Match[str]]]:
    tokens = []
    for token in _TOKEN.finditer(text):
        tokens.append(token)
        if _SENTENCE_END.match(text, token.end()):
            yield tokens
            tokens = []
    if tokens:
        yield tokens


def _hash_of(tokens: list[regex.Match[str]]) -> int:
    spelling = simplify(" ".join(token[0] for token in tokens))
    return zlib.crc32(spelling.encode(errors="replace"))


def _quotes_in(text: str) -> Iterator[tuple[int, int]]:
    end = len(text)  # of the message, after which all is quoted
    header = _EARLIER_MESSAGE.search(text)
    # What someone forwards is what they are writing about.
    if header and not _FORWARDED.search(text, max(header.start() - 80, 0), header.start()):
        end = header.start()
    for attribution in _ATTRIBUTION.finditer(text, 0, end):
        if not _QUOTE_FOLLOWS.match(text, attribution.end()):
            end = attribution.start()
            break
        yield attribution.span()
    forward = _FORWARD_MARK.search(text, 0, end)  # Apple's mail marks its lines as quoted
    last = forward.start() if forward else end
    yield from (line.span() for line in _QUOTED_LINE.finditer(text, 0, last))
    yield end, len(text)


def _signatures_in(text: str) -> Iterator[tuple[int, int]]:
    """A forwarded message has its own, and is no part of the one above it."""
    forwards = (mark.start() for mark in _FORWARD_MARK.finditer(text))
    for start, end in pairwise([0, *forwards, len(text)]):
        message = text[start:end].rstrip()
        yield start + _start_of_signature(message), start + len(message)


def _start_of_signature(text: str) -> int:
    mark = _SIGNATURE_MARK.search(text)
    end = len(text[: mark.start() if mark else None].rstrip())
    for sign_off in _SIGN_OFF.finditer(text, max(end - _SIGNATURE_CHARACTERS, 0), end):
        if _is_signature(text[sign_off.end() : end]):
            return sign_off.start()
    return end


def _is_signature(after_sign_off: str) -> bool:
    """Tell a name and an address from more of the message."""
    lines = list(filter(str.strip, after_sign_off.splitlines()))
    lengths = [len(line.split()) for line in lines]
    return not lengths or (
        lengths[0] <= _NAME_WORDS
        and not _END_OF_A_STATEMENT.search(lines[0])
        and len(lengths) <= _SIGNATURE_LINES
        and max(lengths) <= _SIGNATURE_LINE_WORDS
        and "?" not in after_sign_off
    )


def _blanked(text: str, spans: Iterable[tuple[int, int]]) -> str:
    parts, done = [], 0
    for start, end in sorted(spans):
        start = max(start, done)
        if end > start:
            parts += [text[done:start], " " * (end - start)]
            done = end
    cleaned = "".join([*parts, text[done:]])
    return cleaned if any(map(str.isalnum, cleaned)) else text
