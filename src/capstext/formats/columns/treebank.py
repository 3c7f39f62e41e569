"""Choose the columns of a treebank that hold the tags, or that a model's tags are written in."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

from capstext.data.columns import BLANK
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError, nearest_name
from capstext.formats.columns.chosen import ChosenColumns
from capstext.formats.columns.tags import with_all_columns
from capstext.formats.guidance import Guidance
from capstext.formats.tables.conllu import MORPHOLOGY_COLUMNS, Treebank

logger = logging.getLogger(__name__)


def treebank_example_columns(treebank: Treebank, guidance: Guidance) -> ChosenColumns:
    guidance.refuse_weight_column(treebank.name)
    if guidance.task == "classify":
        raise CapstextError(
            f"{treebank.name} is CoNLL-U, which has a tag per word. "
            "A classifier needs a table with a label per text."
        )
    treebank.sentences = sentences = list(treebank.sentences)

    def column_texts(place: int) -> Iterator[str]:
        return (word[place] for sentence in sentences for word in sentence.words)

    def is_filled(name: str) -> bool:
        if name not in treebank.columns:
            return False
        return any(cell not in ("", BLANK) for cell in column_texts(treebank.columns.index(name)))

    has_only_trees = is_filled("deprel") and not any(map(is_filled, MORPHOLOGY_COLUMNS))
    if guidance.options.wants_all_columns and has_only_trees:  # every model has tags
        guidance = replace(guidance, options=guidance.options.with_tag_columns(["deprel"]))
    guidance = with_all_columns(guidance, treebank.name, treebank.columns, column_texts)
    chosen = _tag_columns(treebank, guidance, "takes them for")
    names = [treebank.columns[place] for place in chosen.tags]
    logger.info("%s: tags from column %s.", treebank.name, " + ".join(names))
    if "head" in names and not guidance.hints.task:
        logger.warning("As a tag, HEAD makes no trees. --tag-column all trains a parser on it.")
    return chosen


def treebank_input_columns(treebank: Treebank, guidance: Guidance) -> ChosenColumns:
    if guidance.task == "classify":
        return ChosenColumns("word", _word_column(treebank), None)
    return _tag_columns(treebank, guidance, "writes them in")


def _word_column(treebank: Treebank) -> list[int]:
    return [place for place, name in enumerate(treebank.columns) if name == "form"]


def _tag_columns(treebank: Treebank, guidance: Guidance, effect: str) -> ChosenColumns:
    """`effect` says what --tag-column does with the model's tags, if it names other columns."""
    if asked := guidance.options.tag_column or guidance.options.label_column:
        places = _named_columns(treebank, [asked, *guidance.more_tag_columns])
        names = [treebank.columns[place] for place in places]
        trained = [name.casefold() for name in guidance.hints.tag_columns]
        if trained and trained != names and not any(map(str.isdecimal, trained)):
            message = "The model's tags are %s, but --tag-column %s %s."
            logger.warning(message, ", ".join(trained), effect, ", ".join(names))
    else:
        places = _model_columns(guidance.hints, treebank.columns)
    return ChosenColumns("word", _word_column(treebank), places[0], more_tags=tuple(places[1:]))


def _named_columns(treebank: Treebank, asked: Sequence[str]) -> list[int]:
    places: dict[str, int] = {}
    for place, name in enumerate(treebank.columns):
        places[name] = places[str(place + 1)] = place
    for name in asked:
        if name.strip().casefold() not in places:
            raise CapstextError(
                f"{treebank.name} has no column {name!r}.{nearest_name(name, treebank.columns)} "
                f"Give --tag-column one of: {', '.join(treebank.columns[2:])}."
            )
    return [places[name.strip().casefold()] for name in asked]


def _model_columns(hints: ReadOptions, columns: Sequence[str]) -> list[int]:
    """Return the columns for a model's tags. A lone name from another format means UPOS."""
    names = [name.casefold() for name in (hints.tag_column or "", *hints.more_tag_columns)]
    if set(names) <= {name for name in columns if not name.isdecimal()} - {"id", "form"}:
        return list(map(columns.index, names))
    if hints.more_tag_columns:
        raise CapstextError(
            f"The model's columns ({', '.join(names)}) are not CoNLL-U's. For CoNLL-U data, name "
            "one for each with --tag-column; otherwise write csv or jsonl."
        )
    others = [name for name in columns if name not in ("id", "form")]
    if "upos" not in columns and len(others) != 1:
        raise CapstextError(
            f"There is no UPOS column. Give --tag-column one of: {', '.join(others)}."
        )
    return [columns.index("upos" if "upos" in columns else others[0])]
