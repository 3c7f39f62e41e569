"""Vectors that are known by name, from a local server that stands in for their publishers."""

import bz2
import gzip
import hashlib
import io
import logging
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread
from urllib.parse import quote, unquote

import numpy as np
import pyarrow
import pytest
import spacy
import toy

import capstext
from capstext.downloads import cache_folder, download
from capstext.errors import CapstextError
from capstext.vectors.published import published_vectors
from capstext.vectors.sources import read_vectors
from capstext.vectors.wordnet import read_synonyms

TEXT = b"2 2\nthe 0 1\ncat 2 3\n"
BINARY = b"2 2\nthe " + np.float32([0, 1]).tobytes() + b"\ncat " + np.float32([2, 3]).tobytes()
GAELIC = "https://dl.fbaipublicfiles.com/fasttext/vectors-crawl/cc.gd.300.vec.gz"


class Publishers:
    """Serves `files` by their real addresses, and takes their hashes for the published ones."""

    def __init__(self):
        self.files = {}
        self.sent_instead = {}
        self.requests = []

    def publish(self, name, content, copy=0):
        address = published_vectors(name).copies[copy].address
        self.files[address] = content
        return address

    def answer(self, request):
        address = unquote(request.path[1:])
        self.requests.append(address)
        if address not in self.files:
            return request.send_error(404)
        request.send_response(200)
        request.send_header("Content-Length", str(len(self.files[address])))
        request.end_headers()
        return request.wfile.write(self.sent_instead.get(address, self.files[address]))


@pytest.fixture
def publishers(tmp_path, monkeypatch):
    for variable in "XDG_CACHE_HOME", "HOME":
        monkeypatch.setenv(variable, str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.chdir(tmp_path)
    publishers = Publishers()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            publishers.answer(self)

    def download_locally(file, folder):
        digest = hashlib.sha256(publishers.files.get(file.address, b"")).hexdigest()
        address = f"http://127.0.0.1:{server.server_port}/{quote(file.address, safe='')}"
        return download(file._replace(address=address, sha256=file.sha256 and digest), folder)

    monkeypatch.setattr("capstext.vectors.published.download", download_locally)
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield publishers
        server.shutdown()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(files):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w") as archive:
        for name, content in files.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def read(name):
    table = read_vectors(name, wanted=set(), extra=10)
    assert table.source == name
    return dict(zip(table.words, table.vectors.tolist(), strict=True))


def cached():
    return sorted(path.name for path in (cache_folder() / "vectors").iterdir())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("word2vec-google-news", gzip.compress(BINARY)),
        ("fasttext-es", gzip.compress(TEXT)),
        ("fasttext-gd", gzip.compress(TEXT)),
        ("word2vec-sample", zipped({"word2vec_sample/pruned.word2vec.txt": TEXT})),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_vectors_are_downloaded_once(publishers, name, content):
    address = publishers.publish(name, content)
    assert read(name) == read(name) == {"the": [0, 1], "cat": [2, 3]}
    assert publishers.requests == [address] and cached() == [name]


def test_the_sample_comes_from_its_second_address_if_the_first_fails(publishers):
    files = {
        "lib/nltk_data/corpora/other/pruned.word2vec.txt": b"1 2\ndog 7 7\n",
        "../outside.txt": b"",
        "lib/nltk_data/models/word2vec_sample/pruned.word2vec.txt": TEXT,
    }
    publishers.publish("word2vec-sample", bz2.compress(tarred(files)), copy=1)
    assert list(read("word2vec-sample")) == ["the", "cat"]
    assert len(publishers.requests) == 2 and cached() == ["word2vec-sample"]


def test_a_spacy_pipelines_vectors_come_out_of_its_conda_package(publishers, tmp_path):
    nlp = spacy.blank("es")
    nlp.vocab.set_vector("gato", np.float32([2, 3]))
    nlp.to_disk(tmp_path / "pipeline")
    files = {
        f"site-packages/es_core_news_md/es_core_news_md-3.8.0/vocab/{path.name}": path.read_bytes()
        for path in (tmp_path / "pipeline/vocab").iterdir()
    }
    package = {
        "info-spacy.tar.zst": pyarrow.compress(tarred({}), "zstd", asbytes=True),
        "pkg-spacy.tar.zst": pyarrow.compress(tarred(files), "zstd", asbytes=True),
    }
    publishers.publish("es_core_news_md", zipped(package))
    assert read("es_core_news_md") == {"gato": [2, 3]}


def test_the_size_and_the_progress_are_shown(publishers, caplog, monkeypatch):
    monkeypatch.setattr("capstext.display.meter.SILENT_SECONDS", 0)
    publishers.files[GAELIC] = TEXT + b"\n" * 3_200_000
    with caplog.at_level(logging.DEBUG, "capstext"):
        read("fasttext-gd")
    assert "3.2 MB" in caplog.text
    steps = [record.progress[1:3] for record in caplog.records if hasattr(record, "progress")]
    assert steps[:2] == [(1, 3), (2, 3)]


@pytest.mark.parametrize(
    ("name", "sent"), [("fasttext-gd", TEXT[:9]), ("word2vec-google-news", b"<html>".ljust(99))]
)
def test_a_cut_or_wrong_download_is_not_kept(publishers, name, sent):
    address = publishers.publish(name, TEXT.ljust(99))
    publishers.sent_instead[address] = sent
    with pytest.raises(CapstextError, match="Cannot download"):
        read(name)
    assert cached() == []
    publishers.sent_instead.clear()
    assert list(read(name)) == ["the", "cat"]


def test_an_unknown_language_or_name_is_refused(publishers):
    with pytest.raises(CapstextError, match=r"cc\.xx\.300.*404"):
        read("fasttext-xx")
    with pytest.raises(CapstextError, match="word2vec-sample"):
        read("word2vec")
    assert len(publishers.requests) == 1


def test_the_users_own_file_of_that_name_wins(publishers, tmp_path):
    (tmp_path / "fasttext-gd").write_bytes(b"mine 4 5\n")
    assert read("fasttext-gd") == {"mine": [4, 5]} and publishers.requests == []


def test_a_model_trains_on_named_vectors_and_records_the_name(publishers, tmp_path):
    publishers.files[GAELIC] = gzip.compress(toy.write_vectors(tmp_path / "toy.txt").read_bytes())
    capstext.train(*toy.texts(60), vectors="fasttext-gd", preset="fast", set=toy.QUICK, out="model")
    assert '"vectors": "fasttext-gd"' in (tmp_path / "model/model.json").read_text("utf-8")


def test_wordnet_is_downloaded_if_it_is_not_installed(publishers, tmp_path, monkeypatch):
    monkeypatch.delenv("WNSEARCHDIR", raising=False)
    monkeypatch.setattr("capstext.vectors.wordnet._USUAL_FOLDER", tmp_path / "absent")
    parts = "noun", "verb", "adj", "adv"
    files = {f"wordnet/{kind}.{part}": "" for kind in ("data", "index") for part in parts}
    files["wordnet/data.noun"] = "00000001 03 n 02 film 0 movie 0 000 | a story in pictures\n"
    files["wordnet/index.noun"] = "film n 1 0 1 0 00000001\n"
    nltk = "https://raw.githubusercontent.com/nltk/nltk_data/gh-pages/packages"
    publishers.files[f"{nltk}/corpora/wordnet.zip"] = zipped(files)
    assert read_synonyms(None, {"film"}) == {"film": ["movie"]}
