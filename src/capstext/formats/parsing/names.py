"""The usual names of columns, and the ways to compare a name with them."""

import re
from collections.abc import Collection

from capstext.formats.tables.table import Cells, cell_text


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


TEXT_NAMES = _names(
    "text texts sentence sentences review reviews message body content comment comments tweet "
    "utterance question query document description phrase headline feedback input sms "
    "texte texto testo tekst satz frase"
)

# The columns of prose that are read together, where a table has several.
FIELD_NAMES = (TEXT_NAMES - {"input"}) | _names(
    "subject title summary heading abstract details premise hypothesis passage paragraph claim "
    "evidence betreff titel beschreibung nachricht objet titre asunto título titulo descripción "
    "mensaje oggetto titolo"
)
# Prose that is written once the answer is known, or that is made from another column.
NO_FIELD_WORDS = _names(
    "agent annotator annotation answer closing internal note notes reply resolution response "
    "reviewer solution status clean cleaned lemmatized masked normalized preprocessed processed "
    "selected stemmed tokenized translated translation corrected error annotations answers close "
    "closed closure explanation fix justification moderator rationale replies resolved responses"
)

RATING_NAMES = _names("rating ratings rate stars star score grade satisfaction csat nps bewertung")

# The last words of the names of columns whose numbers name something, and measure nothing.
CODE_WORDS = _names(
    "id code zip zipcode postcode plz phone telephone mobile sku version release section chapter "
    "icd icd9 category class topic intent queue"
)

LABEL_NAMES = _names(
    "label labels class category categories intent sentiment target topic polarity emotion tag "
    "tags y kategorie klasse catégorie categoría categoria classe clase etiqueta étiquette"
)

WORD_NAMES = _names("word words token tokens form wort mot palabra")

TAG_NAMES = _names(
    "tag tags pos upos xpos ner bio iob entity chunk label labels partofspeech wortart"
)

ID_NAMES = _names("id idx index no nr num number unnamed count length date")

KNOWN_NAMES = TEXT_NAMES | LABEL_NAMES | WORD_NAMES | TAG_NAMES | {"id"}


def name_words(name: str) -> list[str]:
    """Split a name into words, so that `Review Text`, `review_text` and `reviewText` are alike."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def name_key(name: str) -> str:
    return "".join(name_words(name)) or name.strip()


def names_codes(name: str) -> bool:
    """Tell `Product Code` and `version` from `code_length`."""
    return not CODE_WORDS.isdisjoint(name_words(name)[-1:])


def is_number(text: str) -> bool:
    return re.fullmatch(r"[-+]?\d+([.,]\d+)?", text) is not None


def word_count(text: str) -> float:
    """Estimate how many words a text has, also in scripts that use no spaces."""
    text = text[:200]
    return max(len(text.split()), len(re.findall("[\u0e00-\u0eff\u3040-\u9fff]", text)) / 2.5)


def count_known_names(cells: Cells, asked: Collection[str]) -> int:
    """Count the cells that are usual column names, or ones that the user `asked` for."""
    keys = KNOWN_NAMES | {name_key(name) for name in asked if not name.isdecimal()}
    return len(keys.intersection(name_key(text[:80]) for text in map(cell_text, cells)))
