"""Published data files, from a local server or from the user's folder."""

import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from capstext import CapstextError
from capstext.downloads import PublishedFile
from capstext.study.downloads import find_file, published

CONTENT = b"1 a fine film\n"


@pytest.fixture
def served(tmp_path, monkeypatch):
    for variable in "XDG_CACHE_HOME", "HOME":
        monkeypatch.setenv(variable, str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "data.txt").write_bytes(CONTENT)
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}/data.txt"
        yield PublishedFile("set/data.txt", address, hashlib.sha256(CONTENT).hexdigest())
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_it_is_damaged(served, tmp_path):
    path = find_file(served, None)
    assert path.read_bytes() == CONTENT and path.is_relative_to(tmp_path / "cache")
    path.write_text("damaged")
    assert find_file(served, None).read_bytes() == CONTENT
    (tmp_path / "data.txt").unlink()
    assert find_file(served, None).read_bytes() == CONTENT


def test_a_wrong_or_missing_file_is_refused_and_not_cached(served, tmp_path):
    (tmp_path / "data.txt").write_text("something else")
    with pytest.raises(CapstextError, match="SHA256"):
        find_file(served, None)
    (tmp_path / "data.txt").unlink()
    with pytest.raises(CapstextError, match="--data-folder"):
        find_file(served, None)
    assert not [path for path in (tmp_path / "cache").rglob("*") if path.is_file()]


def test_a_file_without_a_known_hash_gets_a_warning(served, caplog):
    assert published("es/train_100.txt").sha256 is None
    assert find_file(served._replace(sha256=None), None).read_bytes() == CONTENT
    assert "cannot be checked" in caplog.text


def test_the_users_folder_is_checked_too(served, tmp_path):
    assert find_file(served, tmp_path) == tmp_path / "data.txt"
    with pytest.raises(CapstextError, match="SHA-256 differs"):
        find_file(served._replace(sha256="0" * 64), tmp_path)
    with pytest.raises(CapstextError, match="is missing"):
        find_file(served, tmp_path / "empty")
