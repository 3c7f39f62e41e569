"""Find the column that holds the answers: the labels of texts, lists of tags, or spans."""

import logging

from capstext.data.labels import label_key
from capstext.errors import CapstextError, NoLabelsError
from capstext.formats.cells.labels import unnumbered
from capstext.formats.columns.candidates import Candidates
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.columns.column import Column
from capstext.formats.parsing.names import LABEL_NAMES, TAG_NAMES, TEXT_NAMES

logger = logging.getLogger(__name__)


def span_column(given: Candidates, token_lists: list[Column]) -> Column | None:
    """Return the column of spans, if they are what is to be learned."""
    task = given.guidance.task
    name = given.table.name
    if given.label:
        if given.label.spans and task == "classify":
            raise CapstextError(f"{name} has spans of words. A classifier needs a label per text.")
        return given.label if given.label.spans else None
    spans = [c for c in given.columns if c.spans and not c.is_predicted]
    if not spans or task == "classify":
        return None
    answers = [c for c in given.free() if c.names_answers()]
    if any(c.lists and c.is_as_long_as(words) for words in token_lists for c in answers):
        return None  # The words have their tags already.
    classes = [] if task else [c for c in answers if c.values]
    if not classes:
        return given.only(spans)
    if any(c.lists or c.scores for c in classes) or any(c.key in LABEL_NAMES for c in spans):
        return given.only([*classes, *spans])
    first = given.table.reference(spans[0].index)
    logger.info("%s: to learn the spans in %s instead, pass --task tag.", name, first)
    return None


def label_column(given: Candidates, chosen: ChosenColumns, free: list[Column]) -> Column:
    """Return the column that an option or the model names, or else the likeliest of `free`."""
    hints = given.guidance.hints
    texts = (given.columns[place] for place in chosen.texts)
    hinted = given.hinted(hints.label_column or hints.tag_column, *texts)
    if hinted and not hinted.key and len(free) > 1 and hinted.distinct == len(hinted.values):
        hinted = None  # This file has its ids where the training file had its labels.
    if label := given.label or hinted:
        return label
    names = LABEL_NAMES if chosen.row == "text" else TAG_NAMES
    named = [c for c in free if c.named(names) and not c.is_predicted]
    named = named or [c for c in free if c.is_code_for(names) or (c.leaf == "cats" and c.scores)]
    filled = [c for c in free if c.values and not c.is_id]
    # The first shortlist with a single column decides.
    if named:
        shortlists = [
            [c for c in named if c.key in ("label", "labels")],
            [c for c in named if c.leaf in ("label", "labels")],
            [c for c in named if chosen.row != "text" and c.key in ("tag", "tags")],
            named,
            [c for c in named if c.distinct > 1 and c.key.endswith(tuple(names))],
            [c for c in named if 1 < c.distinct < len(c.values)],
        ]
    else:
        shortlists = [
            filled,
            [c for c in filled if c.distinct > 1 and c.repeats],
            _outside_paths(given, filled),
            [c for c in filled if 1 < c.distinct < len(c.values)],
            [c for c in filled if not c.named(TEXT_NAMES)],
        ]
    for shortlist in shortlists:
        if len(shortlist) == 1:
            return shortlist[0]
    kind = "label" if chosen.row == "text" else "tag"
    cause = "cannot tell which column holds" if filled else "found no column for"
    error = given.error(f"{cause} the {kind}s", f"--{kind}-column")
    raise NoLabelsError(*error.args) if chosen.row == "text" else error


def optional_label_column(given: Candidates, free: list[Column]) -> Column | None:
    """Return the column of labels of a file that may have none, if it surely is one.

    It must be named so, or hold the known labels: a survey's other answers are not its labels.
    """
    if given.label:
        return given.label
    if answered := [c for c in given.questions if c.parsed and not c.spans]:  # in a labelling tool
        return given.only(answered)
    known = set(map(label_key, given.guidance.known_labels))

    def known_share(column: Column) -> float:
        keys = ({label_key(value), label_key(unnumbered(value))} for value in column.values)
        return sum(not known.isdisjoint(each) for each in keys) / len(column.values)

    columns = [c for c in free if not c.is_predicted and not c.is_id]
    if plainly := [c for c in columns if c.key in ("label", "labels")]:
        return plainly[0]
    # Ratings and counts may equal labels that are numbers.
    filled = [c for c in columns if c.values and (c.named(LABEL_NAMES) or not c.numeric)]
    holding = [c for c in filled if known_share(c) >= (0.1 if c.named(LABEL_NAMES) else 0.5)]
    return max(holding, key=known_share, default=None)


def _outside_paths(given: Candidates, filled: list[Column]) -> list[Column]:
    """Return the top-level columns that repeat, if the nested ones are each row's own data."""
    own = given.columns[: len(given.columns) - given.table.derived]
    repeating = [c for c in own if c.distinct > 1 and c.repeats and (c.objects or c in filled)]
    return repeating if given.table.derived and not any(c.objects for c in repeating) else []
