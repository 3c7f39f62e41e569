"""`capstext inspect`."""

import json
import logging

from capstext.cli.options import AsJson, DataFiles, Reading, reads_data
from capstext.data.overview import overview, overview_lines, warn_of_labels
from capstext.data.read_options import read_options
from capstext.data.summary import check_labels, count_words
from capstext.data.unfilled import as_learned
from capstext.errors import CapstextError, recorded_warnings
from capstext.text.printable import printable

logger = logging.getLogger(__name__)


@reads_data
def inspect(data: DataFiles, as_json: AsJson = False, *, reading: Reading) -> None:
    """Show how labelled data is read: its format, columns, labels and first examples."""
    from capstext.formats.labelled import read_corpus

    with recorded_warnings() as warnings:
        corpus = as_learned(read_corpus(data, options=read_options(**reading)))
        labels = corpus.label_counts()
        try:
            check_labels(corpus, labels)
        except CapstextError as error:
            logger.warning("train would stop here. %s", error)
        warn_of_labels(corpus, labels)
    if as_json:
        print(json.dumps(overview(corpus, labels) | {"warnings": warnings}))
    else:
        lines = overview_lines(corpus, labels, count_words(corpus)[0])
        print("\n".join(map(printable, lines)))
