"""What a model says of itself in model.json."""

import math
from typing import Annotated, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from capstext.config import Config, Record, Task
from capstext.storage.columns import Columns
from capstext.text.spans import Scheme
from capstext.text.splitting import WordStyle
from capstext.text.windows import WINDOW_WORDS

_Weight = Annotated[float, Field(gt=-1e9, lt=1e9)]  # a larger one would overflow the scores


class Calibration(Record):
    """Probabilities are the softmax of the two kinds of score, added with these weights."""

    network: Annotated[_Weight, Field(ge=1e-9)] = 1.0  # explanations divide by it
    ngrams: _Weight = 1.0  # of the votes, whichever kind the model has
    # With tags that mark spans, what replaces `network` for a word whose best tag is in one.
    in_spans: Annotated[_Weight, Field(ge=1e-9)] | None = None


class MultiLabel(Record):
    """A label's probability is the sigmoid of its weighted scores plus its offset."""

    offsets: tuple[_Weight, ...]
    thresholds: tuple[float, ...]
    texts: int  # in the training data
    may_be_empty: bool  # whether any of them had no label


class Runtime(Record):
    """What prediction must know of the network, besides its graphs."""

    word_style: WordStyle = "words"
    averages_pieces: bool = False
    # Whether an encoder's tokeniser sees the text as it is written, or else each word apart.
    tokenises_whole_text: bool = False
    reach: NonNegativeInt = 32  # words on each side that bear on a tag; far ones count little
    batch_words: int = 768  # few enough for a batch's activations to stay in the processor's cache
    window_words: PositiveInt = WINDOW_WORDS
    shares_parts: bool = False  # whether the head builds joint tags' scores from their parts
    runs_natively: bool = False  # whether the native code can stand in for the graphs


class Epoch(Record):
    loss: float
    dev_accuracy: float | None = None
    dev_loss: float | None = None
    phase: int = 1
    best: bool = False  # with early stopping, whether it beat the earlier epochs of its phase


class Validation(Record):
    """How the design scored on examples that it was not trained on."""

    method: str  # in words, such as "5-fold cross-validation"
    count: int
    accuracy: float
    macro_f1: float
    calibration_error: float
    majority_baseline: float
    unseen_accuracy: float | None = None
    micro_f1: float | None = None
    span_f1: float | None = None
    per_column: dict[str, float] | None = None
    fold_accuracies: tuple[float, ...] = ()
    interval: tuple[float, float] | None = None  # 95%, around the accuracy or the folds' mean
    refitted: bool = False  # whether the saved weights then learned from those examples too
    candidates: dict[str, float] | None = None  # the main score of each preset that was compared

    @property
    def main_score(self) -> float:
        """Return span F1 or micro F1 where accuracy says little."""
        if self.span_f1 is not None:
            return self.span_f1
        return self.accuracy if self.micro_f1 is None else self.micro_f1


class Manifest(Record):
    task: Task
    output: str = "label"  # the name of its kind of answer
    config: Config
    runtime: Runtime = Runtime()
    labels: tuple[bool | int | str, ...]
    label_counts: tuple[int, ...]
    label_weights: tuple[PositiveFloat, ...] = ()  # they multiply the probabilities
    multi_label: MultiLabel | None = None
    scheme: Scheme | None = None  # of tags that mark spans
    columns: Columns = Columns()
    open_columns: tuple[str, ...] = ()  # the tag columns that other components fill
    calibration: Calibration = Calibration()
    history: tuple[Epoch, ...] = ()
    validation: Validation | None = None
    cut_short: bool = False  # by the time limit

    @property
    def examples(self) -> int:
        """Count the texts, or tagged words, that the model was trained on."""
        return self.multi_label.texts if self.multi_label else sum(self.label_counts)

    @property
    def label_columns(self) -> tuple[str, ...]:
        """Name the columns whose values make up a tagger's labels."""
        return tuple(name for name in self.columns.tag_columns if name not in self.open_columns)

    @property
    def offsets(self) -> tuple[float, ...]:
        """Return what is added to each label's weighted scores, if anything."""
        if self.multi_label:
            return self.multi_label.offsets
        return tuple(map(math.log, self.label_weights))

    def changed(self, **entries: object) -> Self:
        """Return a copy with other values for these entries."""
        return self.model_copy(update=entries)

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if len(self.labels) != len(self.label_counts):
            raise ValueError("there must be one count per label")
        per_label = [self.label_weights]
        if self.multi_label:
            per_label += [self.multi_label.offsets, self.multi_label.thresholds]
        if any(len(values) != len(self.labels) for values in per_label if values):
            raise ValueError("there must be one weight, offset and threshold per label")
        if self.columns.joint_names and any(
            len(str(tag).split(" ")) != len(self.label_columns) for tag in self.labels
        ):
            raise ValueError("each tag must have a part per column")
        return self
