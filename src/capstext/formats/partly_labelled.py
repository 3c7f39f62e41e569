"""Read the texts that descriptions are to sort, of which any number may have a label already."""

import logging
from dataclasses import replace

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.descriptions import DescribedPile, Descriptions
from capstext.data.labels import label_key
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.cells.labels import unnumbered
from capstext.formats.labelled import read_corpus
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)


def read_partly_labelled(
    source: object,
    labels: object,
    descriptions: Descriptions,
    *,
    options: ReadOptions,
    weights: object = None,
) -> tuple[Corpus, DescribedPile]:
    """Return the rows that have a label, which may be none, and the pile of the others."""
    if options.task == "tag" or options.tag_column:
        raise CapstextError("--descriptions are of whole texts, so they cannot train a tagger.")
    options = replace(options, task="classify")
    whole = read_corpus(source, labels, options=options, weights=weights, described=descriptions)
    if any(isinstance(answer, tuple) for answer in whole.answers):
        raise CapstextError(
            "A model from --descriptions gives a text one label, but these texts have sets of "
            "labels. Keep one label on each row, or train on the labelled rows alone."
        )
    is_labelled = np.array([answer is not None for answer in whole.answers])
    rows = whole.select(np.flatnonzero(is_labelled).tolist())
    if options.label_column and not (len(rows) or whole.read_options.label_column):
        raise CapstextError(
            f"There is no column {options.label_column!r}. For texts without labels, leave out "
            "--label-column."
        )
    # A text that was labelled in a sheet is still in the file that the sheet was drawn from.
    hashes = whole.hashes()
    pile = whole.select(np.flatnonzero(~np.isin(hashes, hashes[is_labelled])).tolist())
    return spelled_as_described(rows, descriptions), DescribedPile(descriptions, pile.texts())


def spelled_as_described(rows: Corpus, descriptions: Descriptions) -> Corpus:
    described = {label_key(label): label for label in descriptions}
    labels = rows.label_counts()
    for label in labels:  # A numbered list has lost its numbers, which the rows may have.
        if (name := label_key(unnumbered(label))) in described:
            described.setdefault(label_key(label), described[name])
    if others := [label for label in labels if label_key(label) not in described]:
        logger.info("These labels have rows, but no description: %s.", some_of(others))
    return rows.respelled({label: described.get(label_key(label), label) for label in labels})
