"""What a run trains when no preset is named, and the student of unlabelled text."""

import errno
import json
import logging
import os
import shutil

import numpy as np
import pytest
import several_parts
import toy

import capstext
from capstext import CapstextError, hub
from capstext.data.corpus import Corpus
from capstext.families import auto, few_shot
from capstext.training import checkpoints
from capstext.training.blending import budget, weighing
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


def test_with_no_option_a_few_examples_are_enough(need_download):
    need_download("intfloat/e5-base-v2")
    rows = {
        "billing": ["I was charged twice", "Why is my invoice so high?", "Refund this payment"],
        "delivery": ["Where is my parcel?", "The courier never came", "Shipping takes too long"],
        "login": ["I forgot my password", "My account is locked", "It rejects the username"],
    }
    labels = [label for label, texts in rows.items() for _ in texts]
    model = capstext.train([text for texts in rows.values() for text in texts], labels, folds=3)
    manifest, new = manifest_of(model), ["The fee is wrong", "No package yet", "Cannot sign in"]
    assert manifest.preset == "auto" and model.predict(new) == list(rows)
    scores = {effort: each.accuracy for effort, each in manifest.blend.validations.items()}
    assert scores["balanced"] == scores["best"] > scores["quick"] + 0.2


def test_each_text_is_judged_for_its_language(need_download):
    need_download("sentence-transformers/all-MiniLM-L6-v2")
    english = [f"My parcel has not come, and I paid for it {n} weeks ago" for n in range(70)]
    german = [f"Meine Bestellung ist seit {n} Wochen nicht angekommen" for n in range(30)]
    chinese = [f"我的包裹已经{n}个星期没有到了，请帮我查询" for n in range(30)]

    def multilingual_parts(texts):
        return ["multilingual" in name for name in auto.encoders_for(Corpus("classify", texts, []))]

    assert multilingual_parts(english + german[:1]) == [False, False]
    assert (
        multilingual_parts(english + german)
        == multilingual_parts(english + chinese)
        == [False, True]
    )
    assert multilingual_parts(german + chinese) == multilingual_parts(chinese[:3]) == [True, True]


def test_the_summary_has_each_effort_and_agrees_with_evaluate(tiny, tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(45))
    texts = several_parts.unclear_texts(30)
    dev = toy.write_csv(tmp_path / "dev.csv", texts, toy.texts(30, seed=5)[1])
    flags = toy.set_flags({"encoder": tiny["encoder"], "vectors": "none", "epochs": 6})
    result = toy.run("train", data, "--dev", dev, "--out", tmp_path / "m", *flags, "--json")
    summary = json.loads(result.stdout)
    assert summary["preset"] == "auto" and "no effect" not in result.stderr
    assert list(summary["efforts"]) == ["quick", "balanced", "best"]
    for effort, figures in summary["efforts"].items():
        model = capstext.load(tmp_path / "m", effort=effort)
        assert figures["score"] == model.validation["accuracy"] == model.evaluate(dev).accuracy
    rates = [figures["texts_per_second"] for figures in summary["efforts"].values()]
    assert rates[0] > rates[1] >= rates[2] > 0


def test_the_quick_part_is_the_fast_model(tiny):
    settings = {"epochs": 3, "holdout": 0.3, "scored_examples": 0, "vectors": "none"}
    whole = capstext.train(*toy.texts(45), set=tiny | settings)
    fast = capstext.train(*toy.texts(45), preset="fast", set=settings)
    texts = several_parts.unclear_texts(9)
    np.testing.assert_allclose(
        whole.predict_proba(texts, effort="quick"), fast.predict_proba(texts), atol=1e-4
    )


def test_entities_keep_their_encoder_though_fast_is_as_good(tiny):
    model = capstext.train(*several_parts.entities(40), set=tiny | {"epochs": 8})
    validation = manifest_of(model).validation
    assert validation.candidates["fast"] >= validation.candidates["few-shot"]
    assert manifest_of(model).preset == "auto" and validation.span_f1 > 0.9


def test_label_sets_have_thresholds_for_the_whole(tiny):
    model = capstext.train(
        *toy.mixed_texts(60), set=tiny | {"epochs": 8, "holdout": 0.2, "scored_examples": 0}
    )
    manifest = manifest_of(model)
    assert manifest.multi_label.thresholds == manifest.blend.thresholds
    assert model.evaluate(*toy.mixed_texts(60, seed=1)).micro_f1 > 0.8


@pytest.mark.parametrize("options", [{}, {"folds": 2}, {"dev": toy.texts(200, seed=1)}], ids=len)
def test_large_data_is_sampled_for_the_encoders_alone(options, tiny, monkeypatch):
    monkeypatch.setattr(budget, "USUAL_PIECES", 400)
    texts, labels = toy.texts(200)
    settings = {"encoder": tiny["encoder"], "vectors": "none", "epochs": 2}
    model = capstext.train([*texts, "a lone text"], [*labels, "rare"], set=settings, **options)
    quick, encoder = (part.network.arrays for part in model._pipeline.bundle.parts)
    assert len(quick["text_hashes"]) > 190 and len(encoder["text_hashes"]) < 50
    assert encoder["votes.counts"][model.labels.index("rare")] >= 1
    assert 3 < model.validation["count"] < 20


def test_a_sample_is_limited_by_its_pieces_and_not_its_words(tiny, monkeypatch):
    monkeypatch.setattr(budget, "USUAL_PIECES", 400)
    monkeypatch.setattr(few_shot, "MAX_WORDS", 400)
    texts, labels = toy.texts(60)
    texts = [f"{text} กขคงจฉชซญดตถทนบ" for text in texts]  # many words in one piece
    model = capstext.train(texts, labels, set=tiny | {"epochs": 1, "scored_examples": 0})
    assert manifest_of(model).validation.candidates.keys() == {"fast", "few-shot"}


def test_a_time_limit_sets_the_budget(tiny, monkeypatch):
    monkeypatch.setattr(budget, "USUAL_PIECES", 400)
    settings = tiny | {"epochs": 1, "scored_examples": 0}
    model = capstext.train(*toy.texts(90), set=settings, time_limit=600)
    quick, encoder = (part.network.arrays for part in model._pipeline.bundle.parts)
    assert len(encoder["text_hashes"]) == len(quick["text_hashes"])


def test_a_score_of_the_quick_part_alone_is_not_given_as_the_models(tiny, monkeypatch, caplog):
    monkeypatch.setattr(budget, "USUAL_PIECES", 400)
    texts, labels = toy.texts(30)
    dev = [" ".join([text] * 30) for text in texts[:9]], labels[:9]
    model = capstext.train(texts, labels, dev=dev, set=tiny | {"epochs": 1})
    assert model._pipeline.bundle.manifest.validation is None and "neither scored" in caplog.text


def test_without_held_out_data_every_text_is_passed_on(tiny):
    model = capstext.train(*toy.texts(12), set=tiny | {"epochs": 2, "holdout": 0})
    texts = several_parts.unclear_texts(9)
    assert model.validation is None
    assert model.annotate(texts) == model.annotate(texts, effort="best")
    assert model.annotate(texts) != model.annotate(texts, effort="quick")


@pytest.mark.parametrize("make", [toy.texts, toy.mixed_texts])
def test_init_continues_every_part_with_a_new_label(make, tiny):
    settings = {"epochs": 6, "holdout": 0.2, "scored_examples": 0}
    first = capstext.train(*make(45), set=tiny | settings)
    texts, labels = make(30, seed=1)
    texts += [f"{filler} the dog {noun}" for filler in toy.FILLERS[:5] for noun in toy.NOUNS[:2]]
    labels += ["pets" if make is toy.texts else ["pets"]] * 10
    second = capstext.train(texts, labels, init=first, set=settings)
    parts = second._pipeline.bundle.parts
    assert len(parts) == 2 and all(part.manifest.examples == 85 for part in parts)
    assert "pets" in second.predict(["we the dog"], effort="best")[0]
    quick_alone = capstext.train(texts, labels, init=first, preset="fast", set=settings)
    assert manifest_of(quick_alone).preset == "fast"


def test_init_never_loses_an_encoder(tiny, monkeypatch):
    settings = {"epochs": 1, "holdout": 0.5, "scored_examples": 0}
    first = capstext.train(*toy.texts(12), set=tiny | settings)
    texts, labels = toy.texts(120, seed=1)
    monkeypatch.setattr(weighing, "_NEGLIGIBLE_NATS", 1e9)  # no part seems to add anything
    monkeypatch.setattr(weighing, "_MIN_TELLING_MISTAKES", 0)
    second = capstext.train(texts, labels, init=first, set=settings)
    assert second.validation["count"] >= 50 and manifest_of(second).preset == "auto"
    with pytest.raises(CapstextError, match="preset, auto"):
        capstext.train(texts, labels, init=first, preset="few-shot")
    monkeypatch.setattr(budget, "USUAL_PIECES", 20)
    with pytest.raises(CapstextError, match="no time for a text of each label"):
        capstext.train(texts, labels, init=first, set=settings)


def test_uneven_labels_are_reported_by_the_weakest(tmp_path):
    texts, labels = toy.texts(150)
    labels = ["rare" if number % 10 == 0 else "usual" for number in range(len(labels))]
    settings = {"epochs": 2, "width": 32, "holdout": 0.4}
    default, by_name = (
        manifest_of(capstext.train(texts, labels, vectors="none", preset=preset, set=settings))
        for preset in (None, "fast")
    )
    assert default.validation.weakest.label == by_name.validation.weakest.label == "rare"
    assert default.calibration.rarity > 0 == by_name.calibration.rarity


def test_init_favours_rare_labels_only_while_that_is_wanted(tiny):
    labels = ["usual" if number % 9 else "rare" for number in range(45)]
    settings = tiny | {"epochs": 1, "scored_examples": 0}
    first = capstext.train(toy.texts(45)[0], labels, set=settings)

    def is_favouring(chosen, **options):
        texts = toy.texts(45, seed=7)[0]  # too few to calibrate on
        model = capstext.train(texts, labels, init=first, set=settings | chosen, **options)
        return [model._pipeline.at(each).output.boosts is not None for each in ("quick", "best")]

    assert all(is_favouring({}))
    assert not any(is_favouring({"favour_rare_labels": False}))
    assert not any(is_favouring({"class_weights": "balanced"}))
    assert not any(is_favouring({}, weights=[1, 2, 3] * 15))


def test_class_weights_replace_the_favouring_of_entities(tiny):
    sentences, tags = several_parts.entities(20)
    data = [row + ["they", "see"] * 9 for row in sentences], [row + ["O"] * 18 for row in tags]
    settings = tiny | {"epochs": 1, "scored_examples": 0}
    usual, weighed = (
        manifest_of(capstext.train(*data, set=settings | chosen)).calibration.rarity
        for chosen in ({}, {"class_weights": "B-X:3"})
    )
    assert usual > 0 == weighed


@pytest.mark.parametrize(
    ("make", "options", "notice"),
    [
        (toy.sentences, {"preset": "auto"}, "no download"),
        (toy.texts, {"preset": "auto", "time_limit": 15}, "time limit is too short"),
    ],
)
def test_it_goes_straight_to_fast(make, options, notice, tiny, no_encoder, caplog):
    model = capstext.train(*make(12), set=tiny | {"epochs": 1}, **options)
    assert manifest_of(model).preset == "fast" and notice in caplog.text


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
def test_a_setting_leaves_the_default_its_parts(setting, tiny, request):
    if "augment" in setting:
        request.getfixturevalue("wordnet")
    settings = {name: value for name, value in tiny.items() if name != "preset"} | {"epochs": 2}
    model = capstext.train(*toy.texts(18), set=settings | setting)
    assert manifest_of(model).preset == "auto" and model.explain(["some soup"])[0].words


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
    for preset, stop in ("auto", 14), ("fast", 2):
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


@pytest.mark.parametrize(("first", "second"), [(600, None), (None, 600)])
def test_a_run_resumes_on_the_rows_that_it_began_with(first, second, tiny, tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "USUAL_PIECES", 400)
    settings = tiny | {"epochs": 3, "scored_examples": 0}
    options = {"set": settings, "out": tmp_path / "model"}
    step = AdamW.step

    def stop_once_begun(*given):
        if any(tmp_path.glob(".model.checkpoint/few-shot/*.safetensors")):
            raise StopIteration
        step(*given)

    with monkeypatch.context() as patch, pytest.raises(StopIteration):
        patch.setattr(checkpoints.Checkpoint, "is_due", lambda self: True)
        patch.setattr(AdamW, "step", stop_once_begun)
        capstext.train(*toy.texts(90), time_limit=first, **options)
    model = capstext.train(*toy.texts(90), time_limit=second, resume=True, **options)
    quick, encoder = (len(p.network.arrays["text_hashes"]) for p in model._pipeline.bundle.parts)
    assert (encoder == quick) == (first is not None)
