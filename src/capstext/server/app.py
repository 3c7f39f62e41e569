"""The routes."""

import re
from collections.abc import Sized
from json import JSONDecodeError

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import PlainTextResponse

from capstext.errors import CapstextError
from capstext.server import limits, schemas
from capstext.server.batching import Batchers
from capstext.server.health import health_of
from capstext.server.metrics import Metrics
from capstext.server.openapi import described_for
from capstext.server.pages import add_pages
from capstext.server.responses import json_response, refusal
from capstext.server.served import Served
from capstext.server.texts import texts_for
from capstext.server.work import Explaining, Predicting, Text, count_characters
from capstext.version import __version__

_CAUSES = {
    400: "The body cannot be parsed.",
    408: "The body came too slowly.",
    413: "The body or the batch is over its limit.",
    422: "The request does not suit the schema or the model.",
    503: "Too many requests are waiting, or the server is stopping.",
}
_REFUSALS: dict[int | str, dict[str, object]] = {
    status: {"model": schemas.Refusal, "description": cause} for status, cause in _CAUSES.items()
}


def create_app(served: Served, max_requests: int) -> FastAPI:
    """Make the application. Past `max_requests` under way, it refuses further ones."""
    # FastAPI's own documentation would load scripts from the internet, and knows no model.
    app = FastAPI(title="capstext", version=__version__, openapi_url=None)
    metrics = Metrics()
    app.add_middleware(limits.Limits, max_requests=max_requests)
    app.add_middleware(metrics.middleware)  # added last, it is outermost and counts refusals too
    app.exception_handler(RequestValidationError)(_refuse_invalid_body)
    app.exception_handler(CapstextError)(_refuse_for_model)
    # Explaining can be slow, and must not hold up predictions.
    predicting, explaining = Batchers(), Batchers()

    @app.post("/predict", response_model=schemas.Predictions, responses=_REFUSALS)
    async def predict(request: schemas.PredictRequest) -> Response:
        """Return one prediction for each text."""
        _check_count(request.texts)
        model = await served.at(request.effort)
        work = Predicting(model, request.top_k, request.min_confidence, request.max_novelty)
        predictions = await predicting.of(model).run(work, texts_for(model, request.texts))
        metrics.count_answers(predictions, model.output)
        return json_response({"predictions": predictions})

    @app.post("/explain", response_model=schemas.Explanations, responses=_REFUSALS)
    async def explain(request: schemas.ExplainRequest) -> Response:
        """Say for each text how much each word counted."""
        _check_count(request.texts)
        model = await served.at(request.effort)
        texts = texts_for(model, request.texts)
        work = Explaining(model, request.against, request.token, request.target)
        _check_explainable(work, texts)
        explanations = await explaining.of(model).run(work, texts)
        return json_response({"explanations": explanations})

    @app.get("/health", response_model=schemas.Health)
    async def health() -> Response:
        """Say that the server is up, and which model it serves."""
        return json_response(health_of(served))

    @app.get("/metrics", response_class=PlainTextResponse)
    def counts() -> Response:
        """Give counts of requests and answers, for Prometheus."""
        return metrics.page()

    @app.get("/openapi.json", include_in_schema=False)
    async def description() -> Response:
        return json_response(described_for(served.model, app.openapi()))

    add_pages(app)
    return app


def _check_count(texts: Sized) -> None:
    if len(texts) > limits.MAX_TEXTS:
        raise HTTPException(413, f"A request takes at most {limits.MAX_TEXTS:,} texts.")


def _check_explainable(work: Explaining, texts: list[Text]) -> None:
    limit = limits.MAX_EXPLAINED_CHARACTERS
    # A tagger blanks only the words near the one that it explains, so a lone text may be long.
    is_lone_sentence = work.model.unit.task == "tag" and len(texts) == 1
    if any(each.method == "occlusion" for each in work.explainers) and not is_lone_sentence:
        limit = limits.MAX_OCCLUDED_CHARACTERS
    if sum(map(count_characters, texts)) > limit:
        raise HTTPException(413, f"This model explains at most {limit:,} characters at once.")


async def _refuse_invalid_body(request: Request, error: RequestValidationError) -> Response:
    advice = 'Send {"texts": ["..."]} with Content-Type: application/json.'
    if isinstance(cause := error.__cause__, JSONDecodeError):
        place = f"line {cause.lineno}, column {cause.colno}"
        # Some of the parser's messages end in "at", and go on with the place.
        fault_name = cause.msg.removesuffix(" at")
        return refusal(422, f"body: Not valid JSON. {fault_name} at {place}. {advice}")
    fault = error.errors()[0]
    # Its location runs from the body inwards, as in ("body", "texts", 3).
    field = ".".join(map(str, fault["loc"][1:3]))
    if field:
        return refusal(422, f"{field}: {fault['msg']}.")
    return refusal(422, f"body: {fault['msg']}. {advice}")


async def _refuse_for_model(request: Request, error: Exception) -> Response:
    # The library's messages name the command's flags; here they are fields.
    cause = re.sub(r"^--([\w-]+)", lambda flag: flag[1].replace("-", "_"), str(error))
    return refusal(422, cause)
