"""What `--init` takes over from a saved model."""

import logging
from collections import Counter
from statistics import fmean

import torch

from capstext.data.corpus import Corpus, Label, TextCorpus, is_multi_label, label_counts, members
from capstext.errors import CapstextError
from capstext.inference.evaluation import respelled_as
from capstext.nn.networks import Network
from capstext.storage.bundle import Bundle, Manifest, MultiLabel
from capstext.text.printable import some_of

logger = logging.getLogger(__name__)


def in_terms_of(corpus: Corpus, start: Manifest) -> Corpus:
    """With the model's kind of answers, and its spelling of the labels that it has."""
    if is_multi_label(corpus) and not start.multi_label:
        raise CapstextError(
            "This data has lists of labels or tags, but the --init model gives each text one "
            "label. Train a new model, or if a label holds a comma, pass --label-separator none."
        )
    names = start.columns.joint_names
    if names and any(len(str(tag).split(" ")) != len(names) for tag in label_counts(corpus)):
        raise CapstextError(
            f"The --init model's tags join {', '.join(names)}. Give the same with --tag-column."
        )
    if start.multi_label and isinstance(corpus, TextCorpus):
        corpus = TextCorpus(corpus.texts, list(map(members, corpus.labels)), corpus.layout)
    corpus = respelled_as(corpus, start)
    counts = label_counts(corpus)
    if new := [label for label in counts if label not in start.labels]:
        logger.info("New labels: %s.", some_of(new))
    if absent := [label for label in start.labels if label not in counts]:
        logger.warning(
            "The data has no example of %s, so the model will give these less and less. To keep "
            "a label, include some of its old examples.",
            some_of(absent),
        )
    return corpus


def inherited(fresh: Manifest, start: Manifest) -> Manifest:
    """With what new data may not show: which columns the tags belong in, and the calibration."""
    columns = fresh.columns.model_dump(exclude_defaults=True)
    for name in "tag_column", "more_tag_columns":
        columns.pop(name, None)
    changes = {
        "columns": start.columns.model_copy(update=columns),
        "calibration": start.calibration,
    }
    if (rule := fresh.multi_label) and (old := start.multi_label):
        added = len(fresh.labels) - len(start.labels)
        changes["multi_label"] = MultiLabel(
            offsets=old.offsets + (fmean(old.offsets),) * added,
            thresholds=old.thresholds + (fmean(old.thresholds),) * added,
            texts=rule.texts + old.texts,
            may_be_empty=rule.may_be_empty or old.may_be_empty,
        )
    return fresh.model_copy(update=changes)


def earlier_counts(start: Bundle | None) -> Counter[Label]:
    if start is None:
        return Counter()
    return Counter(dict(zip(start.manifest.labels, start.manifest.label_counts, strict=True)))


@torch.no_grad()
def inherit_weights(network: Network, start: Bundle) -> None:
    """New labels and features are numbered after the old, whose weights so fill a corner."""
    for name, tensor in network.state_dict().items():
        old = start.arrays[name]
        tensor[tuple(map(slice, old.shape))] = torch.tensor(old)
