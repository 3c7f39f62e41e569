"""The bodies of requests and answers, as OpenAPI describes them."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, model_validator

from capstext.config.effort import Effort
from capstext.data.read_options import UsersTask
from capstext.scoring.explanation.results import Method

Label = str | bool | int


class _Request(BaseModel):
    """Validation stops early, as listing every fault of a large body takes gigabytes."""

    model_config = ConfigDict(extra="forbid", strict=True)

    texts: list[str | Annotated[list[str], Field(fail_fast=True)] | dict[str, Any]] = Field(
        description="Texts or records; for a tagger, sentences or token lists.", fail_fast=True
    )
    effort: Effort | None = Field(None, description="How much of the model reads each text.")

    @model_validator(mode="before")
    @classmethod
    def _keep_one_unknown_key(cls, body: object) -> object:
        """Drop all unknown keys but the first, each of which would be a fault of its own."""
        if not isinstance(body, dict):
            return body
        unknown = next((key for key in body if key not in cls.model_fields), None)
        return {key: body[key] for key in (*cls.model_fields, unknown) if key in body}


class PredictRequest(_Request):
    top_k: int | None = Field(None, ge=1, description="Also list this many likeliest labels.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="Give no label below it.")
    max_novelty: float | None = Field(
        None, ge=0, le=1, description="Give each text's novelty, and no label above this."
    )


class ExplainRequest(_Request):
    against: Label | None = Field(None, description="The label to contrast with.")
    token: int | None = Field(None, description="A tagger's word, from 0.")
    target: str | None = Field(None, description="Explain only this one of the targets.")


class Choice(BaseModel):
    label: Label
    confidence: float


class Span(Choice):
    text: str
    start: int
    end: int
    token_start: int
    token_end: int


class LabelPrediction(BaseModel):
    label: Label | None
    confidence: float
    top: list[Choice] = []
    novelty: float | None = None


class SetPrediction(BaseModel):
    labels: list[Label]
    confidences: list[float]
    top: list[Choice] = []
    novelty: float | None = None


class NumberPrediction(BaseModel):
    value: float | None
    low: float | None = Field(description="Where its 90% interval starts.")
    high: float | None
    label: int | None = Field(None, description="For whole-number ratings, the nearest.")
    novelty: float | None = None


class TagPrediction(BaseModel):
    tokens: list[str]
    tags: list[Label | None]
    confidences: list[float]
    columns: dict[str, list[str | None]] = {}
    text: str = ""
    offsets: list[tuple[int, int]] = Field([], description="Each word's place in a raw `text`.")
    spans: list[Span] = []
    heads: list[int] = Field([], description="From a parser: each word's, from 1. 0 is the root.")
    relations: list[str] = []
    arc_confidences: list[float] = []


class Predictions(BaseModel):
    predictions: list[LabelPrediction | SetPrediction | NumberPrediction | TagPrediction]


class Word(BaseModel):
    text: str
    start: int
    end: int
    contribution: float
    contrast: float
    field: str = Field("", description="Its column, if the model reads several.")


class Explanation(BaseModel):
    label: Label | float
    confidence: float
    method: Method
    score: float
    bias: float | None
    against: Label | float
    margin: float
    margin_bias: float | None
    text: str
    words: list[Word]
    token: int | None


class Explanations(BaseModel):
    explanations: list[Explanation]


class EffortFacts(BaseModel):
    score: float | None = Field(description="The main score on held-out data, at most 1.")
    new_recall: dict[str, float | None] = Field(
        {},
        description="By kind, the recall of held-out entities with a word that training never "
        "showed. It is null where too few were new to tell.",
    )
    thresholds: list[float] = []


class NumberFacts(BaseModel):
    """These are of the training data."""

    lowest: float
    median: float
    highest: float
    is_rating: bool


class AnswerFacts(BaseModel):
    task: UsersTask
    labels: list[Label] = Field(description="There are none for numbers, or for several targets.")
    thresholds: list[float] = Field(
        [], description="For a multi-label model, the confidence at which each label is given."
    )
    number: NumberFacts | None = None
    efforts: dict[Effort, EffortFacts] = {}


class TargetFacts(AnswerFacts):
    parent: str | None = Field(None, description="The target with which its answers agree.")


class FeatureFacts(BaseModel):
    kind: Literal["category", "number"]
    values: list[str] = Field([], description="The known categories, the commonest first.")


class Health(AnswerFacts):
    status: str
    model: str = Field(description="The name of the model's folder.")
    fingerprint: str = Field(description="It changes when the model does.")
    options: list[str] = Field(description="The optional fields of requests that it takes.")
    effort: Effort | None = Field(
        None, description="For a model of several parts, that of requests that name none."
    )
    columns: list[str] = Field(
        [], description="What a record holds: the fields, then the features."
    )
    fields: list[str] = []
    features: dict[str, FeatureFacts] = {}
    main_field: str | None = Field(None, description="The field that a bare text is read as.")
    left_out: list[str] = Field([], description="The parts of an e-mail that it does not read.")
    targets: dict[str, TargetFacts] = Field({}, description="Each one, if there are several.")


class Refusal(BaseModel):
    detail: str
