"""`capstext.inspect`. It imports the readers only when called."""

import logging
from typing import Unpack

from capstext.api.reading import ReadingKeywords, options_of
from capstext.data.entry import Entry, as_entries
from capstext.data.read_options import ReadOptions
from capstext.data.user_types import Labels, TextData
from capstext.errors import CapstextError, recorded_warnings
from capstext.runtime.keywords import naming_also
from capstext.text.html_tables import html_block, html_paragraph, html_table
from capstext.text.printable import printable

logger = logging.getLogger(__name__)

_OF_A_TARGET = "task", "multi_label", "count", "labels", "numbers"


class Overview(Entry):
    """The fields of `capstext inspect --json`. It prints as the command does."""

    _lines: list[str]

    def __str__(self) -> str:
        return "\n".join(map(printable, self._lines))

    def __repr__(self) -> str:
        warnings = [f"Warning: {printable(warning)}" for warning in self.warnings]
        return "\n".join([str(self), *warnings])

    def _repr_html_(self) -> str:
        facts = [
            ["Format", self.format],
            ["Task", "multi-label" if self.multi_label else self.task],
            ["Text columns", self.text_columns],
            ["Label columns", self.label_columns],
            ["Examples", f"{self.count:,}"],
        ]
        counts = self.get("spans") or self.labels
        examples = [list(example.values()) for example in self.examples]
        return html_block(
            [
                *(html_paragraph(f"Warning: {warning}") for warning in self.warnings),
                html_table(["The data", "As it is read"], [row for row in facts if row[1]]),
                html_table(["Span" if "spans" in self else "Label", "Count"], list(counts.items())),
                html_table(list(self.examples[0]), examples),
            ]
        )


@naming_also(ReadingKeywords.__optional_keys__)
def inspect(
    data: TextData, labels: Labels | None = None, **reading: Unpack[ReadingKeywords]
) -> Overview:
    """Show how labelled data is read, without training: its columns, labels and first examples.

    Args:
        data: A path, several paths or a table. With `labels`, texts or token lists.
        labels: A label, or a list of labels or tags, for each example.
        **reading: `task`, `text_column`, `feature_column`, `label_column`, `tag_column`,
            `label_separator`, `sheet`, `encoding` and `input_format`, as for `capstext.train`.

    Returns:
        The fields of `capstext inspect --json`, such as `text_columns`, `labels` and `warnings`,
        as keys and as attributes.

    Examples:
        >>> import capstext
        >>> found = capstext.inspect("messages.csv")
        >>> found.text_columns, sorted(found.labels)
        (['text'], ['account', 'billing', 'delivery', 'praise'])
    """
    from capstext.formats.rereading import rereadable

    options = options_of(reading)
    if not options.other_label_columns:
        return _overview(data, labels, options)
    with rereadable(data) as source:
        first, *others = (
            _overview(source, labels, options.of_target(name)) for name in options.label_columns
        )
    every = {own.label_columns[0]: own for own in (first, *others)}
    whole = Overview(first)
    whole["label_columns"] = list(every)
    whole["targets"] = Entry(
        {
            name: Entry({key: own[key] for key in _OF_A_TARGET if key in own})
            for name, own in every.items()
        }
    )
    whole["warnings"] = list(dict.fromkeys(each for own in every.values() for each in own.warnings))
    whole._lines = [line for own in every.values() for line in (*own._lines, "")][:-1]
    return whole


def _overview(data: object, labels: object, options: ReadOptions) -> Overview:
    from capstext.data.overview import overview, overview_lines, warn_of_labels
    from capstext.data.summary import check_labels, count_words
    from capstext.data.unfilled import as_learned
    from capstext.formats.labelled import inspect_data

    with recorded_warnings() as warnings:
        corpus, layouts = inspect_data(data, labels, options)
        corpus = as_learned(corpus)
        counts = corpus.label_counts()
        try:
            check_labels(corpus, counts)
        except CapstextError as error:
            logger.warning("train would stop here. %s", error)
        warn_of_labels(corpus, counts)
    fields = overview(corpus, counts) | {"layouts": layouts, "warnings": warnings}
    found = Overview(as_entries(fields))
    found._lines = overview_lines(corpus, counts, count_words(corpus)[0])
    for name, facts in layouts.items():
        of_file = f" of {name}" if len(layouts) > 1 else ""
        found._lines.append(f"Layout{of_file}: {_listed(facts)}.")
    return found


def _listed(facts: dict[str, str | int]) -> str:
    described = []
    for key, value in facts.items():
        is_word = str(value).replace("-", "").isalnum()
        described.append(f"{key.replace('_', ' ')} {value if is_word else repr(value)}")
    return ", ".join(described)
