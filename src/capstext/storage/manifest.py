"""What a model says of itself in model.json."""

import math
from dataclasses import asdict
from typing import Annotated, Any, Self

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from capstext.config import Config, Record, Task
from capstext.config.effort import EFFORTS, Effort
from capstext.number_metrics import NumberScores
from capstext.storage.columns import Columns
from capstext.storage.rows import NumberScale, RowRule
from capstext.text.spans import Scheme
from capstext.text.splitting import WordStyle
from capstext.text.windows import WINDOW_WORDS

_Weight = Annotated[float, Field(gt=-1e9, lt=1e9)]  # a larger one would overflow the scores
UNEVEN_RATIO = 3  # of the commonest label's examples to the rarest's

AUTO = "auto"  # the preset of a model of several parts


class Calibration(Record):
    """Probabilities are the softmax of the two kinds of score, added with these weights."""

    network: Annotated[_Weight, Field(ge=1e-9)] = 1.0  # explanations divide by it
    ngrams: _Weight = 1.0  # of the votes, whichever kind the model has
    # With tags that mark spans, what replaces `network` for a word whose best tag is in one.
    in_spans: Annotated[_Weight, Field(ge=1e-9)] | None = None
    prior: _Weight = 0.0  # of the logarithms of the labels' frequencies, which are added too
    # The answer is the label whose probability, over its frequency to this power, is highest.
    rarity: Annotated[float, Field(ge=0, le=1)] = 0.0
    # For numbers, what is added to one to give its interval's ends, in deviations. With nothing
    # held out, the interval is as wide as that of the numbers themselves.
    errors: tuple[_Weight, _Weight] = (-1.645, 1.645)
    # With enough held-out rows, those two for each of several estimates, which leads its row.
    errors_by_estimate: tuple[tuple[_Weight, _Weight, _Weight], ...] = ()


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
    reads_fields_apart: bool = False  # or else it reads a row's fields as one text


class Epoch(Record):
    loss: float
    dev_accuracy: float | None = None
    dev_loss: float | None = None
    phase: int = 1
    best: bool = False  # with early stopping, whether it beat the earlier epochs of its phase


class WeakestLabel(Record):
    """Of uneven labels, the one of whose held-out examples the fewest were found."""

    label: bool | int | str
    recall: float
    count: int


class NewSpans(Record):
    """Of one kind, the held-out spans with a word that training never showed."""

    count: NonNegativeInt
    found: NonNegativeInt  # with the right ends and kind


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
    new_spans: dict[str, NewSpans] | None = None  # for every kind that the model knows
    per_column: dict[str, float] | None = None
    uas: float | None = None
    las: float | None = None
    fold_accuracies: tuple[float, ...] = ()
    interval: tuple[float, float] | None = None  # 95%, around the accuracy or the folds' mean
    f1_interval: tuple[float, float] | None = None  # 95%, around any span F1 or micro F1
    refitted: bool = False  # whether the saved weights then learned from those examples too
    candidates: dict[str, float] | None = None  # the main scores of fast and few-shot, each alone
    weakest: WeakestLabel | None = None
    number: NumberScores | None = None  # with it, the scores of labels mean nothing

    @property
    def main_score(self) -> float:
        """Return span F1 or micro F1 where accuracy says little."""
        if self.number:
            return self.number.error_saved
        if self.span_f1 is not None:
            return self.span_f1
        return self.accuracy if self.micro_f1 is None else self.micro_f1

    def to_dict(self) -> dict[str, Any]:
        """Return what users see."""
        if not self.number:
            return self.model_dump(mode="json", exclude={"number"})
        facts = self.model_dump(mode="json", include={"method", "count", "refitted", "candidates"})
        return facts | asdict(self.number)


class Described(Record):
    """What a model learned from, beside descriptions of its labels."""

    rows: NonNegativeInt  # labelled ones. In `label_counts`, a label that has none counts once.
    pile: NonNegativeInt  # unlabelled texts


class Stage(Record):
    """How an input is answered once the first so many of a model's parts have read it."""

    weights: tuple[_Weight, ...]  # of each of those parts' calibrated logits
    # For a tagger, what replaces them at a word that is not in the training data.
    unseen_weights: tuple[_Weight, ...] = ()
    prior: _Weight = 0.0  # of the logits that the labels' frequencies alone would give
    # At the effort "balanced", an input with more expected errors than this goes to the next part.
    max_doubt: float = 0.0


class Blend(Record):
    """How a model of several parts answers, where more than its quick part may read."""

    stages: tuple[Stage, ...]  # one for each part, the cheapest first
    calibration: Calibration = Calibration()  # of the stages' logits
    thresholds: tuple[float, ...] = ()  # in place of the quick part's, for sets of labels
    validations: dict[Effort, Validation] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _check_stages(self) -> Self:
        for parts, stage in enumerate(self.stages, 1):
            if len(stage.weights) != parts or len(stage.unseen_weights) not in (0, parts):
                raise ValueError("a stage must have a weight for each part so far")
        if self.validations and set(self.validations) != set(EFFORTS):
            raise ValueError("each effort must have its scores")
        return self


class Manifest(Record):
    task: Task
    output: str = "label"  # the name of its kind of answer
    config: Config
    runtime: Runtime = Runtime()
    labels: tuple[bool | int | str, ...]
    label_counts: tuple[int, ...]
    label_weights: tuple[PositiveFloat, ...] = ()  # they multiply the probabilities
    multi_label: MultiLabel | None = None
    number: NumberScale | None = None
    rows: RowRule | None = None
    scheme: Scheme | None = None  # of tags that mark spans
    columns: Columns = Columns()
    open_columns: tuple[str, ...] = ()  # the tag columns that other components fill
    calibration: Calibration = Calibration()
    history: tuple[Epoch, ...] = ()
    validation: Validation | None = None
    described: Described | None = None
    cut_short: bool = False  # by the time limit
    # With it, the entries above are of the quick part, but `validation` is of the default effort.
    blend: Blend | None = None

    @property
    def preset(self) -> str:
        return AUTO if self.blend else self.config.preset

    @property
    def has_row_votes(self) -> bool:
        return self.rows is not None and self.rows.has_votes

    @property
    def has_uneven_labels(self) -> bool:
        """Say whether accuracy could hide that a classifier misses one of its labels."""
        if self.task != "classify" or self.multi_label:
            return False
        return max(self.label_counts) >= UNEVEN_RATIO * min(self.label_counts)

    @property
    def may_favour_rare_labels(self) -> bool:
        """Say whether the settings allow that. Labels' weights say already how much each counts."""
        return self.config.favour_rare_labels and not self.label_weights

    @property
    def log_frequencies(self) -> tuple[float, ...]:
        """Return the logits that would give each label its share of the training data."""
        if self.multi_label:
            texts = self.multi_label.texts
            return tuple(math.log((count + 1) / (texts - count + 1)) for count in self.label_counts)
        logs = [math.log(count + 1) for count in self.label_counts]
        mean = sum(logs) / len(logs)
        return tuple(log - mean for log in logs)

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
        if not self.calibration.prior:
            return tuple(map(math.log, self.label_weights))
        weights = self.label_weights or [1.0] * len(self.labels)
        pairs = zip(weights, self.log_frequencies, strict=True)
        return tuple(math.log(weight) + self.calibration.prior * log for weight, log in pairs)

    def at(self, effort: Effort) -> Self:
        """Return what turns the scores of this effort into answers. One part ignores the effort."""
        if not self.blend:
            return self
        scored = self.changed(validation=self.blend.validations.get(effort))
        if effort == "quick":
            return scored
        multi_label = None
        if self.multi_label:
            own = {"offsets": (0.0,) * len(self.labels), "thresholds": self.blend.thresholds}
            multi_label = self.multi_label.model_copy(update=own)
        return scored.changed(calibration=self.blend.calibration, multi_label=multi_label)

    def changed(self, **entries: object) -> Self:
        """Return a copy with other values for these entries."""
        return self.model_copy(update=entries)

    @model_validator(mode="after")
    def _check_labels(self) -> Self:
        if len(self.labels) != len(self.label_counts):
            raise ValueError("there must be one count per label")
        if (self.output == "number") != (self.number is not None):
            raise ValueError("only a model of numbers has their scale")
        per_label = [self.label_weights]
        if self.multi_label:
            per_label += [self.multi_label.offsets, self.multi_label.thresholds]
            if self.blend and len(self.blend.thresholds) != len(self.labels):
                raise ValueError("the parts together must have a threshold per label")
        if any(len(values) != len(self.labels) for values in per_label if values):
            raise ValueError("there must be one weight, offset and threshold per label")
        if self.columns.joint_names and any(
            len(str(tag).split(" ")) != len(self.label_columns) for tag in self.labels
        ):
            raise ValueError("each tag must have a part per column")
        return self
