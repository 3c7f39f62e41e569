"""Choose the task, and the columns of the text and label, or of the words and tags."""

import logging
from dataclasses import replace

from capstext.errors import CapstextError
from capstext.formats.columns.answers import label_column, optional_label_column, span_column
from capstext.formats.columns.candidates import Candidates
from capstext.formats.columns.chosen import ChosenColumns, RowKind
from capstext.formats.columns.column import Column
from capstext.formats.columns.fields import unused_columns, usual_fields
from capstext.formats.columns.texts import text_columns
from capstext.formats.columns.word_rows import word_rows
from capstext.formats.guidance import Guidance
from capstext.formats.parsing.names import TAG_NAMES, TEXT_NAMES, WORD_NAMES
from capstext.formats.tables.table import Cells, Table, cell_text, is_blank

logger = logging.getLogger(__name__)


def choose_example_columns(table: Table, sample: list[Cells], guidance: Guidance) -> ChosenColumns:
    """Choose the columns of labelled data: those of the texts, and those of the answers."""
    if table.fixed:
        guidance.refuse_weight_column(table.name)
        if guidance.task == "tag":
            raise CapstextError(
                f"{table.name} has one label per text, not a tag per word. "
                "A tagger needs CoNLL-U, a word per row, or lists of tokens and tags."
            )
        chosen = ChosenColumns("text", [table.columns.index("text")], table.columns.index("label"))
    else:
        given = Candidates(table, sample, guidance)
        given.require_answers()
        chosen = replace(
            _texts_with_spans(given) or _texts_with_labels(given),
            more_tags=tuple(column.index for column in given.more_tags),
            weight=given.weight.index if given.weight else None,
        )
        chosen = _with_features(chosen, given)
        _announce(table, sample, chosen)
        chosen = replace(chosen, unused=unused_columns(given, chosen))
    return replace(chosen, is_task_guessed=guidance.task is None)


def choose_input_columns(table: Table, guidance: Guidance) -> ChosenColumns | None:
    """Choose the columns of the texts to predict, or return None if there are no rows."""
    if table.fixed:
        row: RowKind = "sentence" if guidance.task == "tag" else "text"
        has_labels = guidance.keeps_unlabelled and "label" in table.columns
        label = table.columns.index("label") if has_labels else None
        return ChosenColumns(row, [table.columns.index("text")], label)
    sample = table.sample()
    if not any(sample):
        return None
    given = Candidates(table, sample, guidance)
    chosen = _with_features(_choose_texts(given)[0], given)
    if guidance.keeps_unlabelled:
        chosen = _with_any_labels(chosen, table, guidance)
    _announce(table, sample, chosen)
    return chosen


def _with_features(chosen: ChosenColumns, given: Candidates) -> ChosenColumns:
    """Add the feature columns that an option or the model names, and check the count of fields."""
    hints, features = given.guidance.hints, given.features
    if hints.task and features and len(features) != len(hints.feature_columns):
        cause = f"the model has {len(hints.feature_columns)} feature column(s), not {len(features)}"
        raise given.error(cause, "--feature-column")
    if (
        hints.reads_rows
        and len(chosen.texts) not in (1, len(hints.text_columns))
        and len(hints.text_columns) > 1
    ):
        cause = (
            f"the model reads {len(hints.text_columns)} columns of text, not {len(chosen.texts)}"
        )
        raise given.error(cause, "--text-column")
    is_bare = len(given.columns) == 1 and not given.hinted_texts()
    if not features and not is_bare:
        features = given.models_columns(hints.feature_columns, "--feature-column")
    if features and chosen.row != "text":
        raise CapstextError("--feature-column is for labels of whole texts, and not for a tagger.")
    others = {*chosen.texts, *chosen.tags, chosen.weight, *(c.index for c in given.other_labels)}
    if len({c.index for c in features} - others) < len(features):
        raise given.error("each feature needs a column of its own", "--feature-column")
    return replace(chosen, features=tuple(column.index for column in features))


def _with_any_labels(chosen: ChosenColumns, table: Table, guidance: Guidance) -> ChosenColumns:
    """Look at every row, since the few that have a label may be anywhere."""
    table.rows = list(table.rows)
    given = Candidates(table, [cells for _, cells in table.rows], guidance)
    label = optional_label_column(given, given.free(*(given.columns[n] for n in chosen.texts)))
    if label is None:
        return chosen
    if guidance.options.weight_column:
        given.require_answers()
    return replace(chosen, label=label.index, weight=given.weight.index if given.weight else None)


def _announce(table: Table, sample: list[Cells], chosen: ChosenColumns) -> None:
    texts, answers = ("text", "labels") if chosen.row == "text" else ("words", "tags")
    parts = [f"{texts} from column {' + '.join(map(table.reference, chosen.texts))}"]
    if chosen.features:
        parts.append(f"features from column {' + '.join(map(table.reference, chosen.features))}")
    if chosen.label is not None:
        parts.append(f"{answers} from column {' + '.join(map(table.reference, chosen.tags))}")
    logger.info("%s: %s.", table.name, ", ".join(parts))
    if chosen.ends_at_stops:
        logger.info(
            "%s has no blank lines or sentence ids, so sentences end at . ! and ?", table.name
        )
    first = next((cell_text(cells[0]) for cells in sample if not is_blank(cells)), "")
    if table.columns == [""] and chosen.row != "word" and len(first.split()) < 4:
        advice = "If it is the header, give it as --text-column."
        logger.info("%s: %r is read as a text. %s", table.name, first[:40], advice)


def _choose_texts(given: Candidates) -> tuple[ChosenColumns, list[Column]]:
    """Choose what a row is and where its text is. Also list the columns that may answer it."""
    task = given.guidance.task
    if task != "classify":
        tokens = given.texts or _token_lists(given)
        lists = [c for c in given.free(*tokens) if c.lists]
        if tokens and tokens[0].lists and (task or _are_tagged(given, tokens[0], lists)):
            return ChosenColumns("sentence", [tokens[0].index], None, has_token_lists=True), lists
        if words := word_rows(given):
            return words, []
    texts = given.texts or usual_fields(given) or text_columns(given)
    places = [c.index for c in texts]
    beside = [given.label] if given.label and given.label.lists else given.columns
    aligned = [c for c in beside if c not in texts and c.is_aligned_with(texts[0])]
    if task == "tag" or (task is None and aligned):
        return ChosenColumns("sentence", places, None), aligned or given.free(*texts)
    return ChosenColumns("text", places, None), given.free(*texts)


def _texts_with_labels(given: Candidates) -> ChosenColumns:
    chosen, free = _choose_texts(given)
    if chosen.row != "word":
        return replace(chosen, label=label_column(given, chosen, free).index)
    if chosen.label is None:
        raise given.error("found no column of tags", "--tag-column")
    return chosen


def _texts_with_spans(given: Candidates) -> ChosenColumns | None:
    spans = span_column(given, _token_lists(given))
    if spans is None:
        return None
    text, *others = given.texts or text_columns(given)
    if others:
        raise given.error("spans count in one column of text", "--text-column")
    return ChosenColumns(
        "sentence", [text.index], spans.index, has_spans=True, has_token_lists=text.lists
    )


def _token_lists(given: Candidates) -> list[Column]:
    lists = [c for c in given.free() if c.lists and not c.named(TAG_NAMES)]
    named = [c for c in lists if c.named(WORD_NAMES | TEXT_NAMES)]
    if any(c.named(TEXT_NAMES) for c in given.prose()):
        # Beside a text, lists may be anything, such as keywords or remarks on a few rows.
        lists = named = [c for c in named if sum(map(bool, c.lengths)) > 0.8 * len(c.cells)]
    return ([c for c in given.hinted_texts() if c.lists] or named or lists)[:1]


def _are_tagged(given: Candidates, tokens: Column, lists: list[Column]) -> bool:
    """Tell whether other lists are tags for these tokens, and not the labels of a text."""
    lists = [c for c in (given.label, *lists) if c and c.lists]
    if given.label and not given.label.lists and given.questions:
        return False
    return bool(lists) and (not given.prose() or any(c.is_as_long_as(tokens) for c in lists))
