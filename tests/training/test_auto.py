"""Which preset a run trains when none is named, and the student of unlabelled text."""

import errno
import logging
import os
import shutil

import pytest
import toy

import capstext
from capstext import CapstextError, hub
from capstext.families import few_shot
from capstext.training import checkpoints, recipes
from capstext.training.fitting.optimiser import AdamW


@pytest.fixture(autouse=True)
def notices(caplog):
    caplog.set_level(logging.INFO)


@pytest.fixture
def tiny(encoders):
    return {"preset": "auto", "encoder": encoders["plain"], "vectors": "none", "holdout": 0.5}


@pytest.fixture
def no_encoder(monkeypatch):
    monkeypatch.setattr(few_shot._FewShot, "load", lambda *_: pytest.fail("loaded an encoder"))


def manifest_of(model):
    return model._pipeline.manifest


def test_with_no_option_a_few_examples_get_few_shot(need_download, caplog):
    need_download("intfloat/e5-base-v2")
    rows = {
        "billing": ["I was charged twice", "Why is my invoice so high?", "Refund this payment"],
        "delivery": ["Where is my parcel?", "The courier never came", "Shipping takes too long"],
        "login": ["I forgot my password", "My account is locked", "It rejects the username"],
    }
    labels = [label for label, texts in rows.items() for _ in texts]
    model = capstext.train([text for texts in rows.values() for text in texts], labels, folds=3)
    manifest, new = manifest_of(model), ["The fee is wrong", "No package yet", "Cannot sign in"]
    assert manifest.config.preset == "few-shot" and model.predict(new) == list(rows)
    assert manifest.validation.candidates["few-shot"] > manifest.validation.candidates["fast"] + 0.2
    assert "times slower" in caplog.text and 'preset="fast" gives' in caplog.text


def test_fast_is_saved_if_it_is_level_and_both_scores_are_printed(tiny, tmp_path):
    data = toy.write_csv(
        tmp_path / "data.csv", ["soup", "goal"] * 4 + ["a soup", "a goal"] * 4, "xy" * 8
    )
    result = toy.run("train", data, "--out", tmp_path / "m", *toy.set_flags(tiny | {"epochs": 20}))
    assert result.stdout.splitlines()[1:3] == ["  fast      100.0%", "  few-shot  100.0%"]
    assert "95% interval" in result.stdout and "no effect" not in result.stderr
    assert manifest_of(capstext.load(tmp_path / "m")).config.preset == "fast"


def test_entities_are_compared_on_span_f1(tiny):
    sentences, tags = toy.sentences(30)
    tags = [[{"DET": "B-X", "NOUN": "I-X"}.get(tag, "O") for tag in row] for row in tags]
    validation = manifest_of(capstext.train(sentences, tags, set=tiny | {"epochs": 2})).validation
    assert list(validation.candidates) == ["fast", "few-shot"]
    assert validation.span_f1 == max(validation.candidates.values())


@pytest.mark.parametrize(
    ("make", "options", "notice"),
    [
        (toy.sentences, {"preset": "auto"}, "no download"),
        (toy.texts, {"preset": "auto", "time_limit": 15}, "time limit is too short"),
        (lambda n: toy.texts(20 * n), {"preset": "auto"}, "over 1,000 words"),
    ],
)
def test_it_goes_straight_to_fast(make, options, notice, tiny, no_encoder, monkeypatch, caplog):
    monkeypatch.setattr(recipes, "MAX_COMPARED_WORDS", 1000)
    model = capstext.train(*make(12), set=tiny | {"epochs": 1}, **options)
    assert manifest_of(model).config.preset == "fast" and notice in caplog.text


@pytest.mark.parametrize(
    "setting",
    [
        {"class_weights": "balanced"},
        {"arch": "cnn"},
        {"arch": "lstm"},
        {"patience": 1},
        {"two_phase": True},
        {"ngram_votes": False},
        {"augment": "wordnet", "protected_words": "soup"},
    ],
    ids=str,
)
def test_a_setting_leaves_the_choice_of_preset_open(setting, tiny, request):
    if "augment" in setting:
        request.getfixturevalue("wordnet")
    settings = {name: value for name, value in tiny.items() if name != "preset"} | {"epochs": 2}
    model = capstext.train(*toy.texts(18), set=settings | setting)
    assert list(model.validation["candidates"]) == ["fast", "few-shot"]


@pytest.mark.parametrize("preset", [None, "auto"])
def test_without_vectors_nothing_is_downloaded(preset, no_encoder):
    model = capstext.train(*toy.texts(12), preset=preset, vectors="none", set={"epochs": 1})
    assert manifest_of(model).config.preset == "fast"
    with pytest.raises(CapstextError, match="nothing is downloaded"):
        capstext.train(*toy.texts(12), preset=preset, vectors="none", unlabelled=["soup"])


@pytest.mark.parametrize("command", ["train", "audit"])
def test_a_failed_download_stops_the_run_and_its_advice_works(command, tmp_path):
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty")}
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(12))
    arguments = command, data, "--out", tmp_path / "result", "--set", "epochs=1"
    result = toy.run(*arguments, env=offline)
    assert result.returncode != 0 and "vectors=none" in result.stderr
    assert not (tmp_path / "result").exists()
    assert toy.run(*arguments, "--set", "vectors=none", env=offline).returncode == 0


@pytest.mark.parametrize(
    "error",
    [
        OSError(errno.ENOSPC, "No space left on device"),
        RuntimeError(f"Data processing error: IO Error: (os error {errno.ENOSPC})"),
    ],
)
def test_a_full_disk_is_named_as_the_cause(error, monkeypatch, tmp_path):
    def download(*_):
        raise error

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr(hub.Repository, "_download", download)
    with pytest.raises(CapstextError, match=os.strerror(errno.ENOSPC)):
        capstext.train(*toy.texts(12), out=tmp_path / "model")
    assert not (tmp_path / "model").exists()


def test_a_wrong_device_is_refused_before_any_download(no_encoder):
    with pytest.raises(CapstextError, match="Cannot train on device"):
        capstext.train(*toy.texts(12), device="abacus")


def test_a_stopped_run_resumes_as_what_it_was(tiny, tmp_path, monkeypatch, caplog):
    def train(out, stop=None, preset="auto", **options):
        steps, step = iter(range(stop or 10**6)), AdamW.step
        with monkeypatch.context() as patch:
            patch.setattr(checkpoints.Checkpoint, "is_due", lambda self: True)
            patch.setattr(AdamW, "step", lambda *given: (next(steps), step(*given)))
            settings = tiny | {"epochs": 3, "preset": preset}
            settings |= {"encoder": None} if preset == "fast" else {}
            return capstext.train(*toy.texts(20), set=settings, out=tmp_path / out, **options)

    train("whole")
    for preset, stop in ("auto", 8), ("fast", 2):
        with pytest.raises(StopIteration):
            train(preset, stop, preset)
    for out in "auto", "fast":
        with pytest.raises(CapstextError, match="unfinished run"):
            train(out)
    with pytest.raises(CapstextError, match=r"auto\.checkpoint is from a run with another preset"):
        train("auto", preset="fast", resume=True)
    shutil.copytree(tmp_path / ".auto.checkpoint", tmp_path / "later" / ".hurried.checkpoint")
    hurried = train("later/hurried", resume=True, time_limit=1)
    assert manifest_of(hurried).validation.candidates.keys() == {"fast", "few-shot"}
    shutil.rmtree(tmp_path / "later")
    caplog.clear()
    train("auto", resume=True)
    assert "few-shot Fold 1 of 2 goes on" in caplog.text
    assert toy.read_files(tmp_path / "auto") == toy.read_files(tmp_path / "whole")
    shutil.rmtree(tmp_path / "whole")
    assert manifest_of(train("fast", resume=True)).validation.candidates is None
    assert {path.name for path in tmp_path.iterdir()} == {"auto", "fast"}


def test_unlabelled_text_alone_gives_a_fast_student_of_few_shot(encoders, caplog):
    settings = toy.QUICK | {"encoder": encoders["plain"], "teacher_copies": 0, "refit": False}
    pool = toy.texts(200, seed=2)[0]
    model = capstext.train(*toy.texts(90), unlabelled=pool, vectors="none", set=settings)
    assert "The few-shot teacher scores" in caplog.text and "200 unlabelled" in caplog.text
    assert (
        manifest_of(model).config.preset == "fast"
        and not model._pipeline.bundle.network.encoder_graph
    )
    assert model.evaluate(*toy.texts(90, seed=1)).accuracy > 0.8
    with pytest.raises(CapstextError, match="fast student"):
        capstext.train(*toy.texts(9), unlabelled=pool, preset="paper")


def test_a_student_whose_teacher_was_cut_short_can_be_finished(encoders, tmp_path):
    settings = toy.QUICK | {"encoder": encoders["plain"], "teacher_copies": 0, "epochs": 1}
    options = {"unlabelled": ["soup"], "vectors": "none", "set": settings, "out": tmp_path / "m"}
    options["dev"] = toy.texts(6, seed=1)
    assert manifest_of(capstext.train(*toy.texts(12), time_limit=0.001, **options)).cut_short
    assert not manifest_of(capstext.train(*toy.texts(12), resume=True, **options)).cut_short
