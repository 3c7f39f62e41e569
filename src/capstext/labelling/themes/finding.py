"""Find a pile's themes, or those that a model's labels do not cover."""

import logging
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from capstext.data.entry import Entry
from capstext.data.inputs import Input
from capstext.data.read_options import ReadOptions
from capstext.data.values import plain
from capstext.errors import CapstextError
from capstext.families.auto import sentence_encoder_for
from capstext.families.encoder_files import ADVICE
from capstext.families.frozen import load_frozen
from capstext.formats.inputs import Inputs, open_inputs
from capstext.inference.coverage import coverage_of
from capstext.inference.pipeline import Pipeline
from capstext.labelling.themes.clustering import UNGROUPED, cluster, reduced, uncovered_groups
from capstext.labelling.themes.phrases import KeyPhrases
from capstext.labelling.themes.pile import Pile, draw_pile, openings, without_stock_sentences
from capstext.scoring.text_vectors import Words, small_blocks, text_vectors, unit_parts
from capstext.text.bags import Floats, Integers
from capstext.text.featuriser import Featuriser
from capstext.training.fitting.state_cache import StateCache
from capstext.training.progress import Progress

logger = logging.getLogger(__name__)

MAX_COUNT = 1000
_EXAMPLES = 3
# A theme that no label covers has this many distinct texts, and this share of them all.
_MIN_UNCOVERED = 3
_MIN_UNCOVERED_SHARE = 0.005
# What is read in about a minute, by a sentence encoder and by a model's larger one.
_MAX_CHARACTERS = 1_500_000
_MAX_CHARACTERS_BY_MODEL = 250_000
_ENCODER_ADVICE = "--encoder names another Hub model, or a folder."


class Themes(NamedTuple):
    entries: list[Entry]  # the largest first
    texts: int  # that were grouped
    total: int  # of which those may be a sample


def open_pile(path: Path, options: ReadOptions, model: Pipeline | None) -> Inputs:
    if model and model.unit.task == "classify":
        return model.open_inputs(path, options)
    if options.feature_columns:
        raise CapstextError("Themes are found in the text alone. Leave out --feature-column.")
    return open_inputs(path, task="classify", options=options, hints=None, pretokenized=False)


def find_themes(
    inputs: Iterable[Input], model: Pipeline | None, count: int | None, encoder: str | None
) -> Themes:
    count = plain(count)
    if count is not None and (type(count) is not int or not 0 < count <= MAX_COUNT):
        raise CapstextError(f"The count must be from 1 to {MAX_COUNT:,}, not {count!r}.")
    if model and encoder:
        raise CapstextError("With a model, its own vectors group the texts. Leave out --encoder.")
    if model and not model.novelty:
        raise CapstextError(
            "This model cannot tell what its labels cover. That takes a classifier that measures "
            "novelty, as those of the default preset, fast and few-shot do."
        )
    as_read = _reader_of(model)
    pile = draw_pile(inputs, _MAX_CHARACTERS_BY_MODEL if model else _MAX_CHARACTERS, as_read)
    if pile.size < pile.total:
        logger.warning(
            "The themes and their counts are those of a random sample: %s of the %s texts.",
            f"{pile.size:,}",
            f"{pile.total:,}",
        )
    texts = without_stock_sentences(openings(list(map(as_read, pile.texts))))
    if model:
        points, groups = _missing_themes(model, pile.texts, count)
    else:
        points = reduced(sentence_vectors(texts, encoder))
        groups = _members(cluster(points, count), np.arange(len(points)))
    phrases = KeyPhrases(texts)
    entries = [_entry(pile, phrases, _most_typical_first(points, group)) for group in groups]
    entries.sort(key=lambda entry: (-entry["count"], entry["rows"]))
    return Themes(entries, pile.size, pile.total)


def _reader_of(model: Pipeline | None) -> Callable[[str], str]:
    """Give what takes a row to the text that the model reads: its cleaned fields alone."""
    if not (model and model.manifest.rows):
        return str
    reading = model.manifest.rows.reading()
    return lambda row: _closed_up(reading.joined(row))


def _closed_up(cleaned: str) -> str:
    """Drop the spaces that stand for what was left out, which could fill a text's opening."""
    return re.sub(" +", " ", cleaned)


def sentence_vectors(texts: list[str], encoder: str | None) -> Floats:
    try:
        name = encoder or sentence_encoder_for(texts)
        sources = load_frozen(name, lambda depth: [depth], in_int8=True)
    except CapstextError as error:
        raise CapstextError(str(error).replace(ADVICE, _ENCODER_ADVICE)) from error
    featuriser = Featuriser("words", sources.pretrained, tokenises_whole_text=True)
    assert featuriser.pieces
    words = Words.of(map(str.split, texts), featuriser)
    means = words.means(words.states(featuriser, StateCache(sources)))
    return unit_parts(means, featuriser.pieces.widths)


def _missing_themes(
    model: Pipeline, texts: list[str], count: int | None
) -> tuple[Floats, list[Integers]]:
    """Return a point for every text, and groups of those that no label covers."""
    vectors, novelty = _as_the_model_sees(model, texts)
    pieces = model.scorer.featuriser.pieces
    points = reduced(unit_parts(vectors - vectors.mean(0), pieces.widths) if pieces else vectors)
    numbers = uncovered_groups(points, coverage_of(model, vectors, novelty).evidence())
    uncovered = np.flatnonzero(numbers != UNGROUPED)
    if count and len(uncovered):
        return points, _members(cluster(points[uncovered], count), uncovered)
    groups = _members(numbers[uncovered], uncovered)
    fewest = max(_MIN_UNCOVERED, _MIN_UNCOVERED_SHARE * len(texts))
    return points, [group for group in groups if len(group) >= fewest]


def _as_the_model_sees(model: Pipeline, texts: list[str]) -> tuple[Floats, Floats]:
    """Return the texts' vectors, and their novelty."""
    assert model.novelty
    index, featuriser = model.novelty.index, model.scorer.featuriser
    progress = Progress("Reading the texts", len(texts), "text")
    as_read, text_in = _reader_of(model), model.novelty.text_in
    vectors, novelty = [], []
    for block in small_blocks(texts, str):
        encoder = model.scorer.remembering_states().transformer
        words = Words.of(map(str.split, openings(list(map(as_read, block)))), featuriser)
        judged = openings([_closed_up(text_in(row)) for row in block])
        vectors.append(text_vectors(words, featuriser, encoder, index.counts))
        novelty.append(index.novelty_of(judged, featuriser, encoder))
        progress.report("", sum(map(len, novelty)))
    return np.concatenate(vectors), np.concatenate(novelty)


def _members(numbers: Integers, texts: Integers) -> list[Integers]:
    return [texts[numbers == number] for number in np.unique(numbers)]


def _most_typical_first(points: Floats, group: Integers) -> list[int]:
    own = points[group]
    ranked: list[int] = group[np.argsort(-own @ own.mean(0), kind="stable")].tolist()
    return ranked


def _entry(pile: Pile, phrases: KeyPhrases, group: list[int]) -> Entry:
    occurrences = sorted(each for text in group for each in pile.occurrences[text])
    # The most typical texts are nearly the same, so the examples span the more typical half.
    examples = group[:: max(len(group) // (2 * _EXAMPLES), 1)][:_EXAMPLES]
    return Entry(
        theme=phrases.of(group),
        count=len(occurrences),
        share=round(len(occurrences) / pile.size, 4),
        examples=[pile.texts[text] for text in examples],
        rows=[each.row for each in occurrences],
        indices=[each.place for each in occurrences],
        sampled=pile.size < pile.total,
    )
