"""Predict a file's inputs as they are read, and show how long the rest will take."""

from collections.abc import Iterable, Iterator

from capstext.components.component import PredictionOptions
from capstext.data.checks import BLOCK_INPUTS
from capstext.data.inputs import Input, input_blocks
from capstext.display.meter import Meter, growing_parts
from capstext.display.notices import is_watched
from capstext.formats.inputs import Inputs
from capstext.inference.pacing import length_of
from capstext.inference.pipeline import Pipeline
from capstext.outputs.output import Fields
from capstext.runtime.threads import in_order
from capstext.writers.predictions import Writer

# What may be held in memory to be counted. An encoder takes hours for as much.
_MOST_INPUTS_AHEAD = 100_000
_MOST_CHARACTERS_AHEAD = 30_000_000


class _Count:
    """How many inputs there are, as far as the reading shows."""

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs
        self._read_ahead = 0
        self._exact: int | None = None

    def reading_ahead(self, most: int) -> Iterator[Input]:
        """Yield the inputs, having first read many of them, since most formats give no total."""
        records = iter(self._inputs)
        ahead: list[Input] = []
        characters = 0
        try:
            for record in records:
                ahead.append(record)
                characters += length_of(record)
                if len(ahead) == most or characters > _MOST_CHARACTERS_AHEAD:
                    break
            else:
                self._exact = len(ahead)
        except Exception:
            yield from ahead  # so that the parts before a fault are still predicted
            raise
        self._read_ahead = len(ahead)
        yield from ahead
        yield from records

    def total(self, done: int) -> int | None:
        if self._exact is not None:
            return self._exact
        share = self._inputs.share_read and self._inputs.share_read()
        if not share:
            return None
        estimate = int(float(f"{max(done, self._read_ahead) / share:.2g}"))  # two digits are true
        return estimate if estimate > done else None


def write_predictions(
    pipeline: Pipeline,
    inputs: Inputs,
    asked: PredictionOptions,
    writer: Writer,
    *,
    is_piped: bool,
    shares_screen: bool,
) -> None:
    """`is_piped` is for inputs that may come slowly, and `shares_screen` for a terminal's table."""

    def answered(records: list[Input]) -> tuple[list[Input], list[Fields]]:
        return records, pipeline.annotate(records, asked)

    count = _Count(inputs)
    results: Iterable[tuple[list[Input], list[Fields]]]
    if pipeline.scorer.transformer and is_watched():
        records = count.reading_ahead(BLOCK_INPUTS if is_piped else _MOST_INPUTS_AHEAD)
        results = map(answered, growing_parts(records, length_of))
    elif inputs.texts and writer.write_alone and not pipeline.added_columns(asked):
        # Nothing of an input is written back, so bare texts serve, which is faster.
        results = (([], answers) for answers in pipeline.annotate_texts(inputs.texts, asked))
    else:
        calls = zip(input_blocks(inputs))  # each block is the one argument of a call
        results = in_order(answered, calls, pipeline.scorer.blocks_at_once)

    done = 0
    with Meter("Predicting", pipeline.unit.example_name) as meter:
        for block, predictions in results:
            if shares_screen:
                meter.hide()
            if writer.write_alone and not block:
                writer.write_alone(predictions)
            else:
                writer.write(block, predictions)
            done += len(predictions)
            meter.advance(done, count.total(done))
