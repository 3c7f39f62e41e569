import os
import shutil
from pathlib import Path

import pytest
import several_parts
import tiny_encoder
import toy
import toy_rows
from hypothesis import settings

import capstext
from capstext import native

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

DEFAULT_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def missing(advice):
    """Skip the test, or fail it where every program, data set and download should be at hand."""
    if os.environ.get("CAPSTEXT_REQUIRE_ALL"):
        pytest.fail(advice)
    pytest.skip(advice)


@pytest.fixture(scope="session")
def public_data():
    """The folder of public benchmark files, which the repository does not hold."""
    folder = Path(os.environ.get("CAPSTEXT_DATA", DEFAULT_DATA))
    if not folder.is_dir():
        missing("the public data sets are absent; set CAPSTEXT_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def classifier():
    return capstext.train(*toy.texts(150), vectors="none", set=toy.QUICK)


@pytest.fixture(scope="session")
def tagger():
    return capstext.train(*toy.sentences(150), set=toy.QUICK)


@pytest.fixture(scope="session")
def classifier_folder(classifier, tmp_path_factory):
    classifier.save(folder := tmp_path_factory.mktemp("classifier"))
    return folder


@pytest.fixture(scope="session")
def tagger_folder(tagger, tmp_path_factory):
    tagger.save(folder := tmp_path_factory.mktemp("tagger"))
    return folder


@pytest.fixture(scope="session")
def multi_label_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multi-label") / "model"
    capstext.train(*toy.mixed_texts(300), vectors="none", set=toy.QUICK, out=folder)
    return folder


@pytest.fixture(scope="session")
def traced_once():
    """Trace each architecture once. That takes seconds, and the graph holds no weights."""
    from capstext.nn.transformer import Transformer

    trace, graphs = Transformer.to_onnx, {}

    def remembering(self, *sizes):
        if (key := (self.transformer.config.to_json_string(), *sizes)) not in graphs:
            graphs[key] = trace(self, *sizes)
        return graphs[key]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Transformer, "to_onnx", remembering)
        yield


@pytest.fixture(scope="session")
def encoders(tmp_path_factory, traced_once):
    kinds = "bert", "roberta"
    found = {kind: tiny_encoder.write(tmp_path_factory.mktemp(kind), kind) for kind in kinds}
    # A frozen encoder cannot learn to overlook positions, so here they are faint.
    found["plain"] = tiny_encoder.write(tmp_path_factory.mktemp("plain"), "bert", positions=0.1)
    return {kind: str(folder) for kind, folder in found.items()}


@pytest.fixture
def encoded_texts(monkeypatch):
    """List the pieces of a text each time that any encoder reads it."""
    from capstext.scoring.encoder_session import EncoderSession

    texts, encode = [], EncoderSession.__call__

    def recorded(self, pieces, sizes):
        ends = sizes.cumsum()
        texts.extend(pieces[end - n : end].tobytes() for end, n in zip(ends, sizes, strict=True))
        return encode(self, pieces, sizes)

    monkeypatch.setattr(EncoderSession, "__call__", recorded)
    return texts


@pytest.fixture(scope="session")
def accurate_classifier(encoders):
    settings = tiny_encoder.SETTINGS | {"encoder": encoders["bert"], "refit": False}
    return capstext.train(*toy.texts(300), preset="accurate", set=settings)


@pytest.fixture(scope="session")
def accurate_tagger(encoders):
    settings = tiny_encoder.SETTINGS | {"encoder": encoders["roberta"], "refit": False}
    return capstext.train(*toy.sentences(150), preset="accurate", set=settings)


@pytest.fixture(scope="session")
def native_code():
    if not native.is_on:
        missing("the native code is off; install capstext where there is a C compiler")


@pytest.fixture(scope="session")
def wordnet():
    if not Path("/usr/share/wordnet").is_dir():
        missing("WordNet is absent; install it (wordnet-base on Debian)")


@pytest.fixture(scope="session")
def need_download():
    """Return a function that reports a model as missing if it is neither cached nor in reach."""
    import httpx
    from huggingface_hub import constants, hf_hub_url, try_to_load_from_cache

    def need(source):
        name = source.removeprefix("hf:")
        if isinstance(try_to_load_from_cache(name, "model.safetensors"), str):
            return
        if constants.HF_HUB_OFFLINE:
            missing(f"{name} is not cached, and HF_HUB_OFFLINE is set")
        try:  # without capstext, so that no fault of its own can cause a skip
            answer = httpx.head(hf_hub_url(name, "tokenizer.json"), timeout=30)
        except httpx.TransportError as error:
            missing(f"{name} is not cached, and the Hub is unreachable: {error!r}")
        if answer.status_code == 429 or answer.is_server_error:
            missing(f"{name} is not cached, and the Hub answers {answer.status_code}")

    return need


@pytest.fixture(scope="session")
def few_shot_classifier(encoders):
    settings = {"encoder": encoders["plain"], "epochs": 20, "dropout": 0.1, "scored_examples": 0}
    return capstext.train(*toy.texts(150), preset="few-shot", set=settings)


@pytest.fixture(scope="session")
def joined_classifier(encoders):
    """A model of three parts, each of which answers some of `several_parts.TEXTS`."""
    later = [encoders["plain"], encoders["roberta"]]
    return several_parts.joined(toy.texts(90), later, several_parts.TEXTS)


@pytest.fixture(scope="session")
def joined_label_sets(encoders):
    return several_parts.joined(toy.mixed_texts(90), [encoders["plain"]], several_parts.TEXTS)


@pytest.fixture(scope="session")
def joined_tagger(encoders):
    data = several_parts.entities(60)
    return several_parts.joined(data, [encoders["roberta"]], several_parts.SENTENCES)


@pytest.fixture(scope="module")
def playwright():
    """It keeps an event loop running, which would be in the way of other modules' tests."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        yield driver


@pytest.fixture(scope="module")
def chromium(playwright):
    program = os.environ.get("CAPSTEXT_CHROMIUM") or shutil.which("chromium")
    if not program:
        missing("Chromium is absent; install it, or set CAPSTEXT_CHROMIUM to its program")
    quiet = "background-networking", "component-update", "sync", "quic"
    flags = [f"--disable-{feature}" for feature in quiet]
    return playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="module")
def firefox(playwright):
    program = os.environ.get("CAPSTEXT_FIREFOX") or shutil.which("firefox-esr")
    if not program:
        missing("Firefox ESR is absent; install it, or set CAPSTEXT_FIREFOX to its program")
    # Each page would otherwise start processes of its own, which takes longer than most tests.
    few_processes = {
        "fission.autostart": False,
        "dom.ipc.processCount": 1,
        "dom.ipc.keepProcessesAlive.web": 1,
        "dom.ipc.processPrelaunch.enabled": False,
    }
    # This channel speaks WebDriver BiDi, and so needs no patched build of the browser.
    return playwright.firefox.launch(
        channel="moz-firefox", executable_path=program, firefox_user_prefs=few_processes
    )


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    """Each browser in turn. A test of what a page says, not how it behaves, may take `chromium`."""
    return request.getfixturevalue(request.param)


@pytest.fixture
def make(tmp_path):
    """Write a file with exactly the given characters or bytes."""

    def write(name, content, encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return write


@pytest.fixture(scope="session")
def fields_model():
    """Gives `priority`, from the fields `subject` and `body` and the feature `tier`."""
    return toy_rows.train(toy_rows.tickets(240), label_column="priority", feature_column="tier")


@pytest.fixture(scope="session")
def pair_model():
    return toy_rows.train(toy_rows.pairs(160))


@pytest.fixture(scope="session")
def number_model():
    return toy_rows.train(toy_rows.tickets(300), text_column="body", label_column="rating")


@pytest.fixture(scope="session")
def email_model():
    return toy_rows.train(*toy_rows.emails(120), settings={"epochs": 8})


@pytest.fixture(scope="session")
def targets_model():
    """`topic` and `rating` have networks. `priority` and the parent, `area`, follow `topic`."""
    targets = ["area", "topic", "priority", "rating"]
    return toy_rows.train(toy_rows.tickets(240), label_column=targets, feature_column="tier")


@pytest.fixture(scope="session")
def encoded_targets_model(encoders):
    """Two targets of several parts each, with one encoder between them."""
    settings = {"encoder": encoders["plain"], "epochs": 2, "width": 32, "scored_examples": 0}
    rows, targets = toy_rows.tickets(80), ["topic", "rating"]
    return capstext.train(rows, label_column=targets, vectors="none", set=settings | {"holdout": 0})
