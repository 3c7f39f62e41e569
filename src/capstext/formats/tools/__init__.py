"""Each module here reads the export of an annotation tool, and `TOOLS` lists them."""

from capstext.formats.tools.argilla import ARGILLA
from capstext.formats.tools.bookkeeping import JIRA, QUALTRICS, SURVEYMONKEY
from capstext.formats.tools.doccano import DOCCANO
from capstext.formats.tools.label_studio import LABEL_STUDIO
from capstext.formats.tools.prodigy import PRODIGY

# These lay out their records in any of the formats above, or in a data frame.
TOOLS = (LABEL_STUDIO, PRODIGY, ARGILLA, DOCCANO, QUALTRICS, SURVEYMONKEY, JIRA)
