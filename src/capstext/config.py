"""The one validated schema behind Python keywords, TOML files, flags and saved models.

A setting's docstring is its description in `--help` and in the docs. Its default here holds
unless a family's table gives another.
"""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

Task = Literal["classify", "tag"]

_Size = Annotated[int, Field(ge=1, le=1024)]
_Kernel = Annotated[int, Field(ge=1, le=32)]
_Share = Annotated[float, Field(ge=0, lt=1)]


class Record(BaseModel):
    """Data that is saved with a model."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def __setstate__(self, state: dict[Any, Any]) -> None:
        """Give a pickle from an earlier release the fields that were added since."""
        defaults = {name: field.default for name, field in type(self).model_fields.items()}
        super().__setstate__(state | {"__dict__": defaults | state["__dict__"]})


class Config(Record):
    """Everything that shapes a model."""

    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    preset: str = "fast"
    """The family of models. Unless one is named it is auto, the better of fast and few-shot."""
    arch: str = "capsule"
    """The network: capsule, or for comparison cnn, lstm, mean or attention."""
    vectors: str | None = Field(None, min_length=1)
    """Pretrained vectors: a file, a spaCy folder, hf:OWNER/NAME, or none."""
    extra_words: int = Field(30_000, ge=0)
    """Words kept from a vector file, besides the training words."""
    seed: int = Field(0, ge=0, lt=2**32)
    """The random seed."""

    width: _Size = 64
    """Features per word, or a convolution's filters."""
    dilations: tuple[Annotated[int, Field(ge=1, le=16)], ...] = Field((1, 2), max_length=8)
    """The dilation of each convolution, such as 1,2."""
    lstm_size: _Size = 64
    """The LSTM's units in each direction."""
    primary_capsules: _Size = 4
    """Primary capsules per position."""
    primary_dimensions: _Size = 16
    """The size of a primary capsule."""
    class_dimensions: _Size = 8
    """The size of a label's capsule."""
    routing_iterations: int = Field(2, ge=1, le=10)
    """Rounds of routing; 1 means fixed, equal couplings."""
    ngram_votes: bool = True
    """Whether words, pairs and character n-grams vote too; false leaves the network alone."""
    spelling: bool | None = None
    """Whether to learn from each word's spelling; unset, taggers and models without vectors do."""
    mask_identifiers: bool = False
    """Whether addresses, long numbers and codes are read by their shape, and so never saved."""

    encoder: str | None = Field(None, min_length=1)
    """The transformer: OWNER/NAME[@REVISION] or a folder; for few-shot also a,b, or large."""
    freeze_encoder: bool = False
    """Whether to train only the layers above the transformer."""
    encoder_learning_rate: float | None = Field(None, gt=0)
    """The transformer's own peak learning rate."""

    learn_vectors: bool = False
    """Whether to train the pretrained vectors too."""
    kernel_widths: tuple[_Kernel, ...] | None = Field(None, min_length=1, max_length=8)
    """The widths of the first convolutions."""
    branches: int | None = Field(None, ge=1, le=8)
    """Parallel convolutions; fewer keeps the first widths, and more counts on from the last."""
    branch_capsules: bool = False
    """Whether each branch has its own primary capsules, and is never joined to the others."""
    depth: int = Field(3, ge=1, le=8)
    """A classifier's stages (1 to 3), or a tagger's convolutions."""
    primary_width: _Kernel = 5
    """The width of the primary capsules' kernel."""
    routing_deviation: float = Field(0.01, gt=0)
    """The standard deviation of the routing matrices at the start."""
    margin_loss: bool = True
    """Whether the paper's classifier learns by the margin loss; false uses cross-entropy."""
    max_length: int | None = Field(None, ge=1, le=1024)
    """The fixed length of texts, in words; longer ones are cut, with a count."""
    window: int = Field(11, ge=1, le=65)
    """The odd number of words from which one is tagged."""
    warm_up_steps: int = Field(0, ge=0)
    """Steps over which the learning rate rises, up to a quarter of all; they use no patience."""

    epochs: int | None = Field(None, ge=1)
    """Passes over the training data."""
    patience: int = Field(0, ge=0)
    """Epochs without a gain on dev data before the best one is kept; 0 never stops early."""
    two_phase: bool = False
    """Whether to train, restart the routing matrices alone, and train again."""
    batch_size: int | None = Field(None, ge=1)
    """Texts or sentences in an average batch; for the paper's tagger, words."""
    excerpt_words: int | None = Field(None, ge=1)
    """Each epoch reads at most this many words of a text, from a random place."""
    learning_rate: float = Field(0.003, gt=0)
    """AdamW's peak learning rate."""
    weight_decay: float = Field(0.05, ge=0)
    """AdamW's weight decay."""
    dropout: _Share = 0.3
    """The share of features that is dropped between layers in training."""
    word_dropout: _Share = 0.1
    """The share of words that is blanked in training."""
    form_dropout: bool = False
    """Whether training at times reads a rare word without the features that only it has."""
    syllables: bool = False
    """Whether the spelling of a word with spaces in it includes its parts."""
    label_smoothing: _Share = 0.0
    """The share of each target that is spread over all the labels."""
    class_weights: Literal["balanced"] | dict[str, Annotated[float, Field(gt=0)]] | None = None
    """What an error on each label costs: balanced, or weights such as spam:3,ham:1."""
    holdout: _Share | None = None
    """The share of the data that is held out for scores and calibration; 0 skips both."""
    refit: bool | None = None
    """Whether a second fit, the one saved, learns from the held-out rows too."""
    fade_labels: bool = False
    """Whether --init may go on with data that lacks some of the model's labels, which then fade."""
    compile: bool = False
    """Whether to pass the encoder and the head to torch.compile, which is meant for GPUs."""

    augment: Literal["none", "neighbours", "wordnet"] = "none"
    """Where the words of augmented copies come from: none, neighbours or wordnet."""
    augment_copies: int = Field(1, ge=1, le=20)
    """Augmented copies of each text."""
    augment_share: float = Field(0.1, gt=0, le=1)
    """The share of a copy's words that is replaced."""
    augment_choices: int = Field(5, ge=1, le=50)
    """How many of the closest words a replacement is drawn from."""
    protected_words: tuple[str, ...] = ()
    """Words that augmentation leaves alone, such as good,bad."""
    wordnet: str | None = Field(None, min_length=1)
    """The folder of WordNet's index.noun; unset, $WNSEARCHDIR or /usr/share/wordnet."""
    teacher_copies: int | None = Field(None, ge=0, le=100)
    """Variations of each training text for a teacher to label."""

    linear_votes: bool = False
    """Whether the mean of a text's word states votes too, helped by the labels' names."""
    scored_examples: int = Field(0, ge=0)
    """With refit, other shares of the data are held out in turn until this many are scored."""
    novelty_texts: int = Field(2000, ge=0, le=20_000)
    """How many training sentences --max-novelty learns from, as means of five; 0 saves none."""

    @field_validator("dilations", "kernel_widths", "protected_words", mode="before")
    @classmethod
    def _read_list(cls, value: Any) -> Any:
        """Accept `1,2` and `[1, 2]` as typed after --set."""
        if isinstance(value, str | int):
            items = str(value).strip("[]()").replace(",", " ").split()
            return [item.strip('"') for item in items]
        return value

    @field_validator("class_weights", mode="before")
    @classmethod
    def _read_weights(cls, value: Any) -> Any:
        """Accept `spam:3,ham:1` as typed after --set, and labels that are numbers."""
        if isinstance(value, Mapping):
            return {str(label): weight for label, weight in value.items()}
        if not isinstance(value, str) or value == "balanced":
            return value
        if value == "none":
            return None
        pairs = [item.rpartition(":") for item in value.split(",")]
        try:
            return {label.strip(): float(weight) for label, _, weight in pairs}
        except ValueError:
            raise ValueError("give balanced, or weights such as spam:3,ham:1") from None

    @property
    def window_positions(self) -> int:
        """Count what a paper tagger's unpadded convolutions leave of its window, for the head."""
        return self.window - self.depth * ((self.kernel_widths or (1,))[0] - 1)
