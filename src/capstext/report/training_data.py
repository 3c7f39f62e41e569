"""What cross-validation says of the training data. This trains models, and so takes minutes."""

from collections.abc import Mapping
from typing import NamedTuple

from capstext.data.corpus import Corpus
from capstext.data.entry import Entry
from capstext.labelling.audit import audit_corpus
from capstext.labelling.curve import curve_of
from capstext.report import plots
from capstext.report.doubts import Doubts, doubts_of


class TrainingFindings(NamedTuple):
    name: str
    doubts: Doubts
    curve: Entry
    curve_plot: str


def training_data(name: str, corpus: Corpus, settings: Mapping[str, object]) -> TrainingFindings:
    curve = curve_of(corpus, settings)
    doubts = doubts_of(audit_corpus(corpus, settings), corpus)
    return TrainingFindings(name, doubts, curve, plots.curve_plot(curve))
