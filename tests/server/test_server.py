"""The server, as a process of its own on loopback."""

import json
import shutil
import signal
import socket
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from importlib.metadata import version
from pathlib import Path

import psutil
import pytest
import toy
from packaging.requirements import Requirement
from packaging.version import Version
from processes import wait_for
from pydantic import ValidationError
from serving import half_sent, is_closed, serving

import capstext
from capstext.server.schemas import ExplainRequest, PredictRequest

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def texts(classifier_folder):
    with serving(classifier_folder) as client:
        yield client


@pytest.fixture(scope="module")
def words(tagger_folder):
    with serving(tagger_folder) as client:
        yield client


def test_answers_are_the_commands(texts, words, classifier_folder, tagger_folder):
    for client, folder, text in (texts, classifier_folder, "soup"), (words, tagger_folder, "a dog"):
        (answer,) = client.post("/predict", json={"texts": [text]}).json()["predictions"]
        printed = json.loads(toy.run("predict", folder, "--text", text).stdout)
        in_file = "start", "end", "spaces_before", "spaces_after"
        assert answer == {key: value for key, value in printed.items() if key not in in_file}
        (answer,) = client.post("/explain", json={"texts": [text]}).json()["explanations"]
        assert answer == capstext.load(folder).explain([text])[0].to_dict()
    assert texts.get("/health").json()["labels"] == sorted(toy.CUES)
    assert texts.post("/predict", json={"texts": []}).json() == {"predictions": []}
    found = words.post("/predict", json={"texts": [["the", "dog"], []]}).json()["predictions"]
    assert [each["tags"] for each in found] == [["DET", "NOUN"], []]


def test_concurrent_requests_get_their_own_answers(texts, classifier):
    def ask(number):
        body = {"texts": toy.texts(1 + number % 5, number)[0], "top_k": 1 + number // 50}
        found = texts.post("/predict", json=body).json()["predictions"]
        assert [each["label"] for each in found] == classifier.predict(body["texts"])
        assert {len(each["top"]) for each in found} == {body["top_k"]}

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(ask, range(150)))


@pytest.mark.parametrize(
    ("route", "body", "status", "cause"),
    [
        ("predict", '{"texts": "soup"}', 422, "texts"),
        ("predict", '{"texts": [1]}', 422, "texts.0"),
        ("predict", '{"texts": [["soup"]]}', 422, "Input 1"),
        ("predict", '{"texts": [], "min_confidence": NaN}', 422, "min_confidence"),
        ("predict", '{"texts": [], "\\ud800": 1}', 422, "texts"),
        ("predict", '{"texts": [], "effort": "fast"}', 422, "'quick', 'balanced' or 'best'"),
        ("predict", "{", 422, "application/json"),
        ("predict", '{"texts":\n ["a" "b"]}', 422, "delimiter at line 2, column 7."),
        ("predict", "[" * 100_000, 400, "pars"),
        ("predict", json.dumps({"texts": ["a"] * 1001}), 413, "1,000 texts"),
        ("predict", json.dumps({"texts": ["a" * 1_000_000]}), 413, "1,000,000 bytes"),
        ("predict", [b" " * 600_000] * 2, 413, "1,000,000 bytes"),
        ("explain", json.dumps({"texts": ["a " * 60_000]}), 413, "100,000 characters"),
        ("explain", '{"texts": ["a"], "against": "pets"}', 422, "no label 'pets'"),
        ("explain", '{"texts": ["a"], "token": 0}', 422, "classifier"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_bad_requests_are_refused(texts, route, body, status, cause):
    response = texts.post(
        route, content=iter(body) if isinstance(body, list) else body, headers=JSON
    )
    assert response.status_code == status and cause in response.json()["detail"]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"texts": [1] * 490_000}, "texts.0: "),
        ({"texts": ["soup", [1] * 490_000]}, "texts.1: "),
        ({"texts": [[1] * 480] * 1000}, "texts.0: "),
        ({"texts": [], **dict.fromkeys(range(90_000), 1)}, "0: Extra inputs"),
        ({"texts": [], "k" * 900_000: 1}, "k: Extra inputs"),
    ],
    ids=["texts", "tokens", "token lists", "keys", "one long key"],
)
def test_a_large_faulty_body_gets_a_short_refusal(words, body, cause):
    content = json.dumps(body, separators=(",", ":"))
    for route, schema in ("predict", PredictRequest), ("explain", ExplainRequest):
        with pytest.raises(ValidationError) as caught:
            schema.model_validate(json.loads(content))
        assert caught.value.error_count() <= 3  # time and memory grow with this count
        response = words.post(route, content=content, headers=JSON)
        assert response.status_code == 422 and cause in response.json()["detail"]
        assert len(response.content) < 1100


def test_a_tagger_explains_one_long_text_but_not_many(words):
    def status(*texts):
        return words.post("/explain", json={"texts": texts}).status_code

    assert status("the dog " * 300) == 200
    assert status(*["the dog " * 150] * 2) == status("the dog " * 13_000) == 413


def test_the_options_that_are_listed_are_those_that_work(texts, words):
    values = {"top_k": 1, "min_confidence": 0.5, "max_novelty": 1, "token": 0, "target": "a"}
    for client in texts, words:
        health = client.get("/health").json()
        described = client.get("/openapi.json").json()["components"]["schemas"]
        for route, schema in ("predict", PredictRequest), ("explain", ExplainRequest):
            for name in schema.model_fields.keys() - {"texts", "effort"}:
                value = (values | {"against": health["labels"][0]})[name]
                works = client.post(route, json={"texts": ["a"], name: value}).is_success
                assert (name in health["options"]) == works
                assert (name in described[schema.__name__]["properties"]) == works
        # A model of one part ignores an effort, and so shows none.
        assert client.post("predict", json={"texts": ["a"], "effort": "best"}).is_success
        assert "effort" not in json.dumps([health, described["PredictRequest"]])


def test_half_a_surrogate_pair_is_text(texts, words):
    for client in texts, words:
        for route in "predict", "explain":
            body = '{"texts": ["soup \\ud83d"]}'
            assert client.post(route, content=body, headers=JSON).status_code == 200


def test_overload_and_shutdown(classifier_folder):
    with serving(classifier_folder, "--max-requests", 2) as client, ExitStack() as stack:
        first, second = (stack.enter_context(half_sent(client)) for _ in range(2))
        refused = client.post("/predict", json={"texts": ["soup"]})
        assert (refused.status_code, refused.headers["Retry-After"]) == (503, "1")
        assert client.get("/health").status_code == 200
        assert b'"food"' in first()
        assert client.post("/predict", json={"texts": ["soup"]}).status_code == 200

        client.process.send_signal(signal.SIGTERM)
        wait_for(lambda: is_closed(client))
        assert b'"food"' in second()
        assert client.process.wait(60) == 0


def test_stalled_clients_are_cut_off_and_hold_up_no_shutdown(classifier_folder):
    script = (
        "from capstext.server import connections, run; from capstext.cli.app import main\n"
        "connections.WAITING_SECONDS = run._FINISHING_SECONDS = 1; main()"
    )
    with serving(classifier_folder, start=("-c", script)) as client, ExitStack() as stack:
        address = "127.0.0.1", client.base_url.port
        idle, slow = (stack.enter_context(socket.create_connection(address, 60)) for _ in range(2))
        slow.sendall(b"POST /pre")
        stack.enter_context(half_sent(client))
        for connection in idle, slow:
            with suppress(ConnectionResetError):
                assert not connection.recv(100)
        client.process.terminate()
        assert client.process.wait(60) == 0


@pytest.mark.parametrize("workers", [1, 2])
def test_a_reload_drops_no_request(workers, classifier_folder, multi_label_folder, tmp_path):
    folder = shutil.copytree(classifier_folder, tmp_path / "topics")
    with serving(folder, "--workers", workers) as client:
        before, answered = client.get("/health").json(), []
        assert before["model"] == "topics"

        def ask():
            close = {"Connection": "close"}  # so that any worker may get the next
            reply = client.post("/predict", json={"texts": ["soup"]}, headers=close)
            answered.append(reply.raise_for_status().json()["predictions"][0])
            return all("labels" in each for each in answered[-20:])

        capstext.load(multi_label_folder).save(folder)
        ask()
        client.process.send_signal(signal.SIGHUP)
        wait_for(ask)
        assert client.get("/health").json()["fingerprint"] != before["fingerprint"]
        client.post("/predict", json={"texts": ["zzz"], "max_novelty": 0})
        metrics = client.get("/metrics").text
        for line in (
            f'requests_total{{route="/predict",status="200"}} {len(answered) + 1}.0',
            f'request_seconds_count{{route="/predict"}} {len(answered) + 1}.0',
            f'labels_total{{label="food"}} {len(answered)}.0',
            "turned_away_total 1.0",
        ):
            assert f"capstext_{line}\n" in metrics
        (folder / "model.json").unlink()
        client.process.send_signal(signal.SIGHUP)
        notices = client.process.stderr
        assert "Warning:" in next(line for line in notices if "goes on serving" in line) and ask()
        if workers > 1:
            children = psutil.Process(client.process.pid).children()
            next(each for each in children if "spawn_main" in str(each.cmdline())).kill()
            assert "cannot start" in next(line for line in notices if "goes on serving" not in line)
        with half_sent(client) as finish:
            client.process.terminate()
            wait_for(lambda: is_closed(client))
            assert b'"food"' in finish()
        assert client.process.wait(60) == 0


def test_a_reload_during_start_up_stops_nothing(classifier_folder):
    script = (
        "import signal; from capstext.inference.pipeline import Pipeline as P; opened = P.open\n"
        "def first(*given): P.open = opened; signal.raise_signal(1); return opened(*given)\n"
        "P.open = first; from capstext.cli.app import main; main()"
    )
    with serving(classifier_folder, start=("-c", script)) as client:
        assert "Reloaded" in client.process.stderr.readline()


def test_a_port_in_use_is_named(texts, classifier_folder):
    result = toy.run("serve", classifier_folder, "--port", texts.base_url.port)
    assert result.returncode == 1 and "Choose another --host or --port" in result.stderr


@pytest.mark.parametrize("server", ["texts", "words"])
def test_schemathesis_finds_no_fault(server, request, tmp_path):
    schema = request.getfixturevalue(server).base_url.join("/openapi.json")
    checks = "not_a_server_error,status_code_conformance,response_schema_conformance"
    arguments = "run", schema, "--checks", checks, "--max-examples", 40, "--seed", 1
    script = "from schemathesis.cli import schemathesis; schemathesis()"
    result = toy.python(script, *arguments, cwd=tmp_path)
    assert result.returncode == 0 and "Tested: 4" in result.stdout, result.stdout


def test_uvicorn_is_held_to_the_release_whose_classes_the_server_extends():
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    requirements = map(Requirement, project["optional-dependencies"]["serve"])
    (allowed,) = (each.specifier for each in requirements if each.name == "uvicorn")
    tested = Version(version("uvicorn"))
    assert tested in allowed and f"{tested.major}.{tested.minor + 1}" not in allowed
