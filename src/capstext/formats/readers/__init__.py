"""Each module here recognises and reads a file format, and `FORMATS` lists them."""

from capstext.errors import CapstextError, nearest_name
from capstext.formats.readers.arff import ARFF
from capstext.formats.readers.brat import BRAT
from capstext.formats.readers.conllu import CONLLU
from capstext.formats.readers.delimited import CSV, DECLARED, TSV
from capstext.formats.readers.docbin import DOCBIN
from capstext.formats.readers.excel import EXCEL
from capstext.formats.readers.folder import FOLDER
from capstext.formats.readers.format import Format
from capstext.formats.readers.inline_tags import INLINE_TAGS
from capstext.formats.readers.json_records import JSON
from capstext.formats.readers.lines import FASTTEXT, LABEL_FIRST, PLAIN
from capstext.formats.readers.parquet import ARROW, PARQUET
from capstext.formats.readers.rasa import RASA
from capstext.formats.readers.webanno import WEBANNO
from capstext.formats.readers.words import WORD_COLUMNS
from capstext.formats.sources.source import Source
from capstext.formats.tools import TOOLS
from capstext.formats.tools.tool import Tool

# The first that fits is used, so the specific come before the general. Binary formats come before
# all text formats, whose tests decode the file. The last one fits anything.
FORMATS = (
    BRAT,
    FOLDER,
    EXCEL,
    PARQUET,
    ARROW,
    DOCBIN,
    WEBANNO,
    CONLLU,
    JSON,
    RASA,
    ARFF,
    DECLARED,
    FASTTEXT,
    INLINE_TAGS,
    WORD_COLUMNS,
    LABEL_FIRST,
    TSV,
    CSV,
    PLAIN,
)
_OTHER_NAMES = {"conll": WORD_COLUMNS, "text": PLAIN, "txt": PLAIN, "inception": WEBANNO}


def detect_format(source: Source) -> Format:
    """Return the first format that claims the source's suffix or recognises its content."""
    variants = (each.variant(source.guidance) for each in FORMATS)
    return next(each for each in variants if source.suffix in each.suffixes or each.matches(source))


def find_format(name: str | None) -> Format | Tool | None:
    """Return the format or tool that --input-format names, by its name or a suffix."""
    if name is None:
        return None
    known: dict[str, Format | Tool] = {each.name: each for each in FORMATS}
    known |= {each.name: each for each in TOOLS}
    by_suffix = {suffix[1:]: each for each in FORMATS for suffix in each.suffixes}
    if found := known.get(name) or by_suffix.get(name) or _OTHER_NAMES.get(name):
        return found
    raise CapstextError(
        f"There is no input format {name!r}.{nearest_name(name, known)} "
        f"Give --input-format one of: {', '.join(sorted(known))}."
    )
