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
    from capstext.formats.labelled import inspect_files

    with recorded_warnings() as warnings:
        corpus, layouts = inspect_files(data, read_options(**reading))
        corpus = as_learned(corpus)
        labels = corpus.label_counts()
        try:
            check_labels(corpus, labels)
        except CapstextError as error:
            logger.warning("train would stop here. %s", error)
        warn_of_labels(corpus, labels)
    if as_json:
        print(json.dumps(overview(corpus, labels) | {"layouts": layouts, "warnings": warnings}))
    else:
        lines = overview_lines(corpus, labels, count_words(corpus)[0])
        for name, facts in layouts.items():
            of_file = f" of {name}" if len(layouts) > 1 else ""
            lines.append(f"Layout{of_file}: {_listed(facts)}.")
        print("\n".join(map(printable, lines)))


def _listed(facts: dict[str, str | int]) -> str:
    described = []
    for key, value in facts.items():
        is_word = str(value).replace("-", "").isalnum()
        described.append(f"{key.replace('_', ' ')} {value if is_word else repr(value)}")
    return ", ".join(described)
