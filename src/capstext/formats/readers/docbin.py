"""spaCy's binary DocBin is read by spaCy itself."""

import io
import zlib
from typing import TYPE_CHECKING

from capstext.errors import CapstextError, first_line, missing_extra
from capstext.formats.readers.format import Format, one_dialect
from capstext.formats.sources.containers import Allowance
from capstext.formats.sources.source import Source
from capstext.formats.tables.records import Record, table_from_records
from capstext.formats.tables.table import Table
from capstext.text.spans import OUTSIDE

if TYPE_CHECKING:
    from spacy.tokens import Doc, Span, Token

_BLOCK_BYTES = 1 << 12  # Each unpacks to 4 MB at most.


def _matches(source: Source) -> bool:
    try:
        start = zlib.decompressobj().decompress(source.signature, 40)
    except zlib.error:
        return False
    return b"\xa7version" in start and b"\xa5attrs" in start


def _read(source: Source) -> Table:
    try:
        from spacy.tokens import DocBin
        from spacy.vocab import Vocab
    except ImportError:
        raise missing_extra(f"Reading {source.name}", "spacy") from None

    packed = source.stream.read()
    allowance = source.allowance or Allowance.of(source.name, io.BytesIO(packed))
    try:
        unpacker = zlib.decompressobj()
        for start in range(0, len(packed), _BLOCK_BYTES):
            allowance.spend(len(unpacker.decompress(packed[start : start + _BLOCK_BYTES])))
        docs = DocBin().from_bytes(packed)
        vocabulary = Vocab()
        as_tags = any(map(_is_partly_marked, docs.get_docs(vocabulary)))
        records = [(n, _record(doc, as_tags)) for n, doc in enumerate(docs.get_docs(vocabulary), 1)]
    except (zlib.error, ValueError, KeyError, IndexError, TypeError) as error:
        raise CapstextError(
            f"{source.name} is not a readable spaCy DocBin ({first_line(error)}). Save it again."
        ) from None
    table = table_from_records(source.name, records, "document")
    answers = [name for name in table.columns if name not in ("text", "tokens")]
    # Like CoNLL-U, a treebank is read for its universal tags.
    table.questions = tuple(name for name in answers if name != "tag" or "pos" not in answers)
    table.unused = frozenset(answers)
    return table


def _is_partly_marked(doc: "Doc") -> bool:
    """Tell whether some words are known to be in or outside entities, and others are missing."""
    return doc.has_annotation("ENT_IOB") and not all(word.ent_iob for word in _words(doc))


def _words(doc: "Doc | Span") -> list["Token"]:
    return [token for token in doc if not token.is_space and token.text.strip()]


def _entity_tags(doc: "Doc") -> list[str | None]:
    """Return each word's IOB2 tag, or None where it is missing, which spans cannot say."""
    tags = {word.i: OUTSIDE if word.ent_iob else None for word in _words(doc)}
    for entity in doc.ents:
        for place, word in enumerate(_words(entity)):
            tags[word.i] = f"{'I' if place else 'B'}-{entity.label_}"
    return list(tags.values())


def _record(doc: "Doc", entities_as_tags: bool) -> Record:
    words = _words(doc)
    record: Record = {"text": doc.text, "tokens": [word.text for word in words]}
    groups = {"ents": doc.ents} if doc.has_annotation("ENT_IOB") else {}
    for name, spans in (dict(doc.spans) | groups).items():
        record[name] = [[span.start_char, span.end_char, span.label_] for span in spans]
    if groups and entities_as_tags:
        record["ents"] = _entity_tags(doc)
    if doc.cats:
        record["cats"] = doc.cats
    for name in ("pos", "tag"):
        if doc.has_annotation(name.upper()):
            record[name] = [getattr(word, f"{name}_") or None for word in words]
    return record


DOCBIN = Format("spacy", (".spacy",), _matches, one_dialect(_read))
