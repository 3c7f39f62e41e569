"""Each module here reads the export of an annotation tool, and `TOOLS` lists them."""

from capstext.formats.guidance import Guidance
from capstext.formats.tables.table import Table
from capstext.formats.tools.argilla import ARGILLA
from capstext.formats.tools.bookkeeping import JIRA, QUALTRICS, SURVEYMONKEY
from capstext.formats.tools.doccano import DOCCANO
from capstext.formats.tools.label_studio import LABEL_STUDIO
from capstext.formats.tools.prodigy import PRODIGY
from capstext.formats.tools.tool import Tool

# These lay out their records in any of the file formats, or in a data frame.
TOOLS = (LABEL_STUDIO, PRODIGY, ARGILLA, DOCCANO, QUALTRICS, SURVEYMONKEY, JIRA)


def recognise_tool(table: Table, guidance: Guidance) -> Tool | None:
    """Return the first tool that knows these records for its own."""
    if table.fixed:
        return None
    variants = (tool.variant(guidance) for tool in TOOLS)
    return next((tool for tool in variants if tool.matches(table, guidance)), None)
