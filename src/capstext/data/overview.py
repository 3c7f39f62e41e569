"""Show the user what was read, and warn of labels that look like a misreading."""

import logging
import re
from collections import Counter

import numpy as np

from capstext.data.corpus import Corpus
from capstext.data.labels import ExampleAnswer, Label, members
from capstext.text.printable import some_of
from capstext.text.spans import find_scheme, spans_of

logger = logging.getLogger(__name__)

_EXAMPLES = 3
_LABELS_SHOWN = 20
_EXAMPLE_LENGTH = 100
_ID = re.compile(
    r"(?i:[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}|(?=.*\d)[\da-f]{16,})|https?://\S+"
    r"|[\w.+-]+@\w+\.[\w.]+|\d{4}-\d\d-\d\d[ T]\d\d:.*"
)
_JSON = re.compile(r"""\s*(\{.*:|\[.*["'{\[,]|\{["']).*""", re.DOTALL)
_SENTENCE = re.compile(r"(\S+\s+){7,}\S+|(\S+\s+){3,}\S*[.!?]|.{12,}[。！？]", re.DOTALL)
# What labels may look like, its pattern, and the share of the labels that may match it by chance.
_SIGNS_OF_OTHER_COLUMNS = (
    ("JSON", _JSON, 0),
    ("whole sentences", _SENTENCE, 0.3),
    ("ids", _ID, 0.5),
)


def overview(corpus: Corpus, labels: Counter[Label]) -> dict[str, object]:
    """Describe a corpus as `inspect --json` does."""
    read_options = corpus.read_options
    found: dict[str, object] = {
        "format": corpus.format,
        "task": "regress" if corpus.has_numbers else corpus.task,
        "multi_label": corpus.is_multi_label,
        "text_columns": list(read_options.text_columns),
        "feature_columns": list(read_options.feature_columns),
        "label_columns": _label_columns(corpus),
        "unused_text_columns": list(corpus.unused.prose),
        "likely_feature_columns": list(corpus.unused.likely_features),
        "count": len(corpus),
        "labels": {str(label): count for label, count in labels.most_common()},
    }
    if corpus.has_numbers:
        found |= {"labels": {}, "numbers": _spread_of(corpus)}
    if spans := span_counts(corpus):
        found["spans"] = dict(spans.most_common())
    if corpus.task == "tag":
        keys = "tokens", "tags"
    else:
        keys = "text", "labels" if corpus.is_multi_label else "label"
    firsts = zip(corpus.inputs[:_EXAMPLES], corpus.answers, strict=False)
    return found | {"examples": [dict(zip(keys, pair, strict=True)) for pair in firsts]}


def _spread_of(corpus: Corpus) -> dict[str, float]:
    quantiles = np.quantile(corpus.numbers, [0, 0.5, 1]).tolist()
    return dict(zip(("lowest", "median", "highest"), quantiles, strict=True))


def _label_columns(corpus: Corpus) -> list[str]:
    read_options = corpus.read_options
    names = read_options.label_column, read_options.tag_column, *read_options.more_tag_columns
    return [name for name in names if name]


def span_counts(corpus: Corpus) -> Counter[str]:
    """Count the spans of each type, if the tags mark spans."""
    if (
        corpus.task != "tag"
        or corpus.read_options.more_tag_columns
        or not find_scheme(corpus.tag_lists)
    ):
        return Counter()
    return Counter(
        span.label for tags in corpus.tag_lists for span in spans_of(list(map(str, tags)))
    )


def overview_lines(corpus: Corpus, labels: Counter[Label], words: Counter[str]) -> list[str]:
    """Describe a corpus for a person, as `inspect` and `train` do."""
    activity = corpus.unit.activity
    examples = len(corpus)
    total = labels.total()  # of which each label has a share
    if corpus.is_multi_label:
        activity = f"Multi-label, {labels.total() / examples:.1f} labels a text"
        total = examples
    shares = [f"{label} {n:,} ({n / total:.1%})" for label, n in labels.most_common()]
    kinds, answers = f"{len(labels)} labels", f"Labels: {some_of(shares, _LABELS_SHOWN)}."
    if corpus.has_numbers:
        activity, kinds = (
            "Estimating numbers",
            f"{len(np.unique(corpus.numbers)):,} distinct numbers",
        )
        answers = "Numbers: from {lowest:g} to {highest:g}, with a median of {median:g}.".format(
            **_spread_of(corpus)
        )
    columns = {
        "Text": corpus.read_options.text_columns,
        "Feature": corpus.read_options.feature_columns,
        "Label": _label_columns(corpus),
    }
    source = [f"{role} column: {' + '.join(names)}." for role, names in columns.items() if names]
    lines = [" ".join([f"Format: {corpus.format}.", *source])] if corpus.format else []
    if prose := corpus.unused.prose:
        lines.append(
            f"The prose in {some_of(list(map(repr, prose)))} is not read. To read several columns, "
            "give --text-column once for each."
        )
    if features := corpus.unused.likely_features:
        lines.append(
            f"--feature-column could add {some_of(list(map(repr, features)))}. Add only what is "
            "known before the label is."
        )
    lines += [
        f"{activity}: {examples:,} {corpus.unit.example_name}s of "
        f"{words.total() / examples:.1f} words on average, {len(words):,} distinct words, "
        f"{kinds}.",
        answers,
    ]
    if spans := [f"{label} {n:,}".strip() for label, n in span_counts(corpus).most_common()]:
        lines.append(f"Spans: {some_of(spans, _LABELS_SHOWN)}.")
    firsts = zip(corpus.inputs[:_EXAMPLES], corpus.answers, strict=False)
    return [*lines, "First examples:", *(f"  {_shown(*pair)}" for pair in firsts)]


def _shown(example: str | list[str], answer: ExampleAnswer) -> str:
    if not isinstance(answer, list):
        labels = (
            f"{answer:g}" if isinstance(answer, float) else ", ".join(map(str, members(answer)))
        )
        line = f"{labels or '-'}: {example[: 2 * _EXAMPLE_LENGTH]}"
    else:
        pairs = zip(example[:_EXAMPLE_LENGTH], answer, strict=False)
        line = " ".join(f"{word}/{'_' if tag is None else tag}" for word, tag in pairs)
    return line if len(line) <= _EXAMPLE_LENGTH else f"{line[:_EXAMPLE_LENGTH]}..."


def warn_of_labels(corpus: Corpus, labels: Counter[Label]) -> None:
    """Warn of labels that are too rare to learn, or that look like some other column."""
    if corpus.read_options.more_tag_columns or corpus.open_columns:
        return  # most combinations of several columns are rare, and do no harm
    if corpus.has_numbers:
        return
    names = [str(label)[:200] for label in labels]
    advice = f"Check {corpus.unit.label_flag}."
    is_scattered = len(labels) >= 10 and len(labels) > 0.8 * labels.total()
    for kind, pattern, share in _SIGNS_OF_OTHER_COLUMNS:
        odd = list(filter(pattern.fullmatch, names))
        if len(odd) > share * len(names) or (kind == "ids" and is_scattered):
            such = (odd or names)[0][:60]
            logger.warning("The labels look like %s, such as %r. %s", kind, such, advice)
            break
    if rare := [str(label)[:60] for label, count in labels.items() if count == 1]:
        logger.warning(
            "%d of the labels have only one example (%s), which is too little to learn from.",
            len(rare),
            some_of(rare),
        )
