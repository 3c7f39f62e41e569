"""The bodies of requests and answers, as OpenAPI describes them."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, model_validator

from capstext.config import Task
from capstext.config.effort import Effort
from capstext.scoring.explanation.results import Method

Label = str | bool | int


class _Request(BaseModel):
    """Validation stops early, as listing every fault of a large body takes gigabytes."""

    model_config = ConfigDict(extra="forbid", strict=True)

    texts: list[str | Annotated[list[str], Field(fail_fast=True)]] = Field(
        description="Texts; for a tagger also token lists.", fail_fast=True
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
    predictions: list[LabelPrediction | SetPrediction | TagPrediction]


class Word(BaseModel):
    text: str
    start: int
    end: int
    contribution: float
    contrast: float


class Explanation(Choice):
    method: Method
    score: float
    bias: float | None
    against: Label
    margin: float
    margin_bias: float | None
    text: str
    words: list[Word]
    token: int | None


class Explanations(BaseModel):
    explanations: list[Explanation]


class EffortFacts(BaseModel):
    score: float | None = Field(description="The main score on held-out data, from 0 to 1.")
    thresholds: list[float] = []


class Health(BaseModel):
    status: str
    model: str = Field(description="The name of the model's folder.")
    fingerprint: str = Field(description="It changes when the model does.")
    task: Task
    labels: list[Label]
    options: list[str] = Field(description="The optional fields of requests that it takes.")
    thresholds: list[float] = Field(
        [], description="For a multi-label model, the confidence at which each label is given."
    )
    effort: Effort | None = Field(
        None, description="For a model of several parts, that of requests that name none."
    )
    efforts: dict[Effort, EffortFacts] = {}


class Refusal(BaseModel):
    detail: str
