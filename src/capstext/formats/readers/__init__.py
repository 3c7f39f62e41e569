"""Each module here recognises and reads a file format, and `FORMATS` lists them."""

from capstext.formats.readers.delimited import DECLARED, DELIMITED
from capstext.formats.readers.excel import EXCEL
from capstext.formats.readers.folder import FOLDER
from capstext.formats.readers.gzipped import GZIP
from capstext.formats.readers.json_records import JSON
from capstext.formats.readers.lines import FASTTEXT, LABEL_FIRST, PLAIN
from capstext.formats.readers.parquet import PARQUET
from capstext.formats.readers.words import CONLLU, INLINE_TAGS, WORD_COLUMNS
from capstext.formats.source import Format, Source

# The first that fits is used, so the specific come before the general. Binary formats come before
# all text formats, whose tests decode the file. The last one fits anything.
FORMATS = (
    FOLDER,
    GZIP,
    EXCEL,
    PARQUET,
    CONLLU,
    JSON,
    DECLARED,
    FASTTEXT,
    INLINE_TAGS,
    WORD_COLUMNS,
    LABEL_FIRST,
    DELIMITED,
    PLAIN,
)


def detect_format(source: Source) -> Format:
    """Return the first format that claims the source's suffix or recognises its content."""
    return next(each for each in FORMATS if source.suffix in each.suffixes or each.matches(source))
