"""The server, with models of several columns, of numbers and of several targets."""

import asyncio
from dataclasses import replace

import httpx
import jsonschema
import pytest
import toy_rows
from prometheus_client.parser import text_string_to_metric_families

import capstext
from capstext.inference.model import pipeline_of
from capstext.server.app import create_app
from capstext.server.served import Served
from capstext.storage.bundle import SavedTarget

ROWS = toy_rows.tickets(6, seed=1)
BLANK = {"subject": "", "body": "", "tier": ""}


class Client:
    """Calls the application in this process. The requests of one call are sent at once."""

    def __init__(self, served):
        self._app = create_app(served, 64)

    def send(self, route, *bodies):
        async def send_all():
            transport = httpx.ASGITransport(self._app)
            async with httpx.AsyncClient(transport=transport, base_url="http://test") as client:
                posts = [client.post(route, json=body) for body in bodies]
                return await asyncio.gather(*posts or [client.get(route)])

        return asyncio.run(send_all())

    def get(self, route):
        return self.send(route)[0].raise_for_status()

    def answers(self, route, texts, **options):
        (response,) = self.send(route, {"texts": texts, **options})
        assert response.is_success, response.text
        (answers,) = response.json().values()
        return answers

    def refusal(self, route, texts, **options):
        (response,) = self.send(route, {"texts": texts, **options})
        return response.status_code, response.json()["detail"]

    def counts(self):
        families = text_string_to_metric_families(self.get("/metrics").text)
        return {
            (sample.name.removeprefix("capstext_"), *sorted(sample.labels.values())): sample.value
            for family in families
            for sample in family.samples
        }


def client_of(model):
    return Client(Served(pipeline_of(model)))


@pytest.fixture(scope="module")
def amounts_model():
    """Its feature is a number with a decimal comma, and its field is nested."""
    rows = [
        {"ticket": {"body": row["body"]}, "amount": f"{number},5", "label": str(number < 30)}
        for number, row in enumerate(toy_rows.tickets(60))
    ]
    return toy_rows.train(rows, text_column="ticket.body", feature_column="amount")


@pytest.mark.parametrize(
    "name", ["fields_model", "number_model", "targets_model", "encoded_targets_model"]
)
def test_answers_are_the_librarys_and_fit_the_schema(name, request):
    model = request.getfixturevalue(name)
    client = client_of(model)
    described, health = client.get("/openapi.json").json(), client.get("/health").json()

    def check(body, schema):
        reference = {"$ref": f"#/components/schemas/{schema}"}
        jsonschema.validate(body, reference | {"components": described["components"]})

    check(health, "Health")
    check({"texts": [*ROWS, "a bare text"]}, "PredictRequest")
    for effort in health.get("efforts", [None]):
        predictions = client.answers("/predict", ROWS, effort=effort)
        assert predictions == model.annotate(ROWS, effort=effort)
        check({"predictions": predictions}, "Predictions")
        explanations = client.answers("/explain", ROWS[:2], effort=effort)
        assert explanations == [each.to_dict() for each in model.explain(ROWS[:2], effort=effort)]
        check({"explanations": explanations}, "Explanations")
    with pytest.raises(jsonschema.ValidationError):
        check({"predictions": [{"tokens": [], "tags": [], "confidences": []}]}, "Predictions")

    tried = {"top_k": 2, "min_confidence": 0.5}, {"against": "goal", "target": "topic"}
    if name == "fields_model":
        tried[1]["against"] = "low"
    for route, options in zip(("predict", "explain"), tried, strict=True):
        fields = described["components"]["schemas"][f"{route.title()}Request"]["properties"]
        for option, value in options.items():
            body = {"texts": fields["texts"]["examples"][0], option: value}
            works = client.send(f"/{route}", body)[0].is_success
            assert works == (option in health["options"]) == (option in fields)


def test_health_lists_the_columns_and_the_targets(targets_model, number_model, email_model):
    health = client_of(targets_model).get("/health").json()
    assert health["columns"] == ["subject", "body", "tier"]
    assert health["fields"] == ["subject", "body"]
    assert sorted(health["features"]["tier"]["values"]) == toy_rows.TIERS
    targets = health["targets"]
    assert list(targets) == ["area", "topic", "priority", "rating"]
    assert targets["area"]["labels"] == ["food", "sport"] and targets["topic"]["parent"] == "area"
    assert (targets["rating"]["task"], targets["rating"]["labels"]) == ("regress", [])
    health = client_of(number_model).get("/health").json()
    assert health["task"] == "regress" and health["number"]["lowest"] < 1.5
    assert "quoted replies" in client_of(email_model).get("/health").json()["left_out"]


def test_a_missing_cell_is_blank_and_a_missing_column_is_named(fields_model, classifier):
    client = client_of(fields_model)
    given = [
        {"Subject": "goal", "tier": "plus", "id": {"of": [1]}},
        {"body": "bread", "subject": None},
        "tennis",
        ["goal", "", "free"],
    ]
    rows = [{"subject": "goal", "tier": "plus"}, {"body": "bread"}, {"body": "tennis"}]
    rows.append({"subject": "goal", "tier": "free"})
    expected = fields_model.annotate([BLANK | row for row in rows])
    assert client.answers("/predict", given) == expected
    for route in "/predict", "/explain":
        for texts, cause in [
            ([{"subject": "goal", "body": "bread"}], "'tier'"),
            ([{"text": "goal"}], "'subject'"),
            (["goal", BLANK | {"body": {"html": "goal"}}], "texts.1: The column 'body'"),
            ([["goal", "bread"]], "subject, body, tier"),
        ]:
            status, detail = client.refusal(route, texts)
            assert status == 422 and cause in detail
    assert client_of(classifier).answers("/predict", [{"text": "soup"}])[0]["label"] == "food"


def test_a_bad_cell_fails_only_its_own_request(amounts_model):
    def body(*amounts):
        return {"texts": [{"ticket": {"body": "goal"}, "amount": each} for each in amounts]}

    bodies = [body(1.125, "55,5"), body(3, "lots"), body(None)] * 4
    responses = client_of(amounts_model).send("/predict", *bodies)
    assert [each.status_code for each in responses] == [200, 422, 200] * 4
    assert responses[1].json()["detail"].startswith("texts.1: The column 'amount'")
    predictions = responses[0].json()["predictions"]
    assert [each["label"] for each in predictions] == ["True", "False"]
    assert predictions == amounts_model.annotate(bodies[0]["texts"])


def test_limits_count_every_cell(fields_model):
    client, part = client_of(fields_model), "goal " * 7000
    assert client.answers("/explain", [BLANK | {"subject": part, "tier": part}])
    assert client.refusal("/explain", [dict.fromkeys(BLANK, part)])[0] == 413


def test_metrics_count_each_target(targets_model, number_model):
    client = client_of(targets_model)
    found = client.answers("/predict", [*ROWS, BLANK], min_confidence=0.6)
    counts = client.counts()
    goals = sum(each["topic"]["label"] == "goal" for each in found)
    assert counts["target_labels_total", "goal", "topic"] == goals > 0
    withheld = sum(each["topic"]["label"] is None for each in found)
    assert counts["target_turned_away_total", "topic"] == withheld > 0
    assert counts["numbers_sum", "rating"] == pytest.approx(
        sum(e["rating"]["value"] for e in found)
    )

    client = client_of(number_model)
    client.answers("/predict", ROWS)
    counts = client.counts()
    assert (counts["numbers_count", "rating"], counts["turned_away_total",]) == (len(ROWS), 0)


def test_the_fingerprint_follows_a_later_targets_later_part(encoded_targets_model, tmp_path):
    bundle = pipeline_of(encoded_targets_model).bundle
    first, (rule, last) = bundle.targets
    part = last.later_parts[-1]
    calibration = part.manifest.calibration.model_copy(update={"network": 7.0})
    parts = (
        *last.later_parts[:-1],
        part.with_manifest(part.manifest.changed(calibration=calibration)),
    )
    other = replace(bundle, targets=(first, SavedTarget(rule, replace(last, later_parts=parts))))

    def fingerprint(name, effort):
        health = Client(Served.open(tmp_path / name, 1, effort)).get("/health")
        return health.json()["fingerprint"]

    encoded_targets_model.save(tmp_path / "first")
    capstext.Model(other).save(tmp_path / "other")
    known = fingerprint("first", "best")
    for file in tmp_path.glob("*/*part2*"):  # at the effort quick, no encoder is read for this
        file.unlink()
    assert known == fingerprint("first", "quick") != fingerprint("other", "quick")
