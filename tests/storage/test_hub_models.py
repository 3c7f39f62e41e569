"""Loading `hf:OWNER/NAME`, from a stand-in for the Hub on loopback."""

import hashlib
import os
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import toy

COMMIT = "c" * 40


@pytest.fixture
def files(classifier_folder):
    return toy.read_files(classifier_folder)


@pytest.fixture
def hub(files, tmp_path):
    asked, refusals = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            asked.append(self.path)
            if refusals and refusals[-1][1].get("Only", self.command) == self.command:
                status, headers = refusals.pop()
                self.send_response(status)
                for header in (headers | {"Content-Length": "0"}).items():
                    self.send_header(*header)
                return self.end_headers()
            name = self.path.rpartition("/")[2]
            content = files.get(name) if self.path.startswith("/me/topics/resolve/") else None
            self.send_response(404 if content is None else 200)
            self.send_header("X-Repo-Commit", COMMIT)
            self.send_header("Content-Length", str(len(content or b"")))
            if content is None:
                self.send_header("X-Error-Code", "EntryNotFound")
            else:
                self.send_header("ETag", f'"{hashlib.sha1(content).hexdigest()}"')
            self.end_headers()
            return content

        def do_GET(self):
            self.wfile.write(self.do_HEAD() or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        environment = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
        environment["HF_ENDPOINT"] = f"http://127.0.0.1:{server.server_port}"
        environment["HF_HOME"] = str(tmp_path)

        def predict(place, *first_replies, effort="balanced", **variables):
            asked.clear()
            refusals[:] = first_replies
            options = {"env": environment | variables, "cwd": tmp_path}
            return toy.run("predict", place, "--text", "soup", "--effort", effort, **options), asked

        yield predict
        server.shutdown()


def test_a_model_is_downloaded_once(hub):
    result, asked = hub("hf:me/topics")
    assert '"food"' in result.stdout and f"/me/topics/resolve/{COMMIT}/graph.onnx" in asked
    result, asked = hub("hf:me/topics")
    assert '"food"' in result.stdout and not asked


def test_the_encoders_are_downloaded_only_once_needed(hub, files, joined_classifier, tmp_path):
    joined_classifier.save(tmp_path / "parts")
    files.update(toy.read_files(tmp_path / "parts"))
    for effort, needs_encoders in ("quick", False), ("best", True):
        result, asked = hub("hf:me/topics", effort=effort)
        assert '"label"' in result.stdout
        assert any("/part2_" in path for path in asked) == needs_encoders


def test_a_mistyped_path_stays_a_local_error(hub):
    result, asked = hub("me/topics")
    assert "me/topics is not a capstext model" in result.stderr and not asked


def test_another_kind_of_repository_is_named(hub):
    assert "it has no model.json" in hub("hf:me/other")[0].stderr


@pytest.mark.parametrize("status", [429, 503])
def test_a_busy_hub_is_asked_again(hub, status):
    replies = (status, {"Only": "GET"}), *[(status, {})] * 2
    assert '"food"' in hub("hf:me/topics", *replies)[0].stdout


def test_a_refused_token_is_named(hub):
    assert "with a token that may read it" in hub("hf:me/topics", *[(403, {})] * 9)[0].stderr


def test_a_file_that_was_absent_is_looked_for_again(hub):
    absent = 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT}
    assert "it has no model.json" in hub("hf:me/topics", *[absent] * 9)[0].stderr
    assert '"food"' in hub("hf:me/topics")[0].stdout


def test_a_gated_model_is_named_as_such(hub):
    result, _ = hub("hf:me/topics", *[(403, {"X-Error-Code": "GatedRepo"})] * 9)
    assert "is gated" in result.stderr and "Ask for access" in result.stderr


def test_a_cache_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "file").touch()
    result, _ = hub("hf:me/topics", HF_HOME=str(tmp_path / "file" / "cache"))
    assert "Set HF_HOME" in result.stderr and "network" not in result.stderr
