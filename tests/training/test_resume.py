"""Checkpoints, `resume` and `time_limit`."""

import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
import tiny_encoder
import toy
import toy_trees
from processes import running, wait_for

import capstext
from capstext import CapstextError
from capstext.families import family_of
from capstext.training import checkpoints
from capstext.training.fitting.optimiser import AdamW
from capstext.training.schedule import Deadline

SAVED = Path(__file__).parents[1] / "saved"
TEXTS = {"data": toy.texts(90)[0], "labels": toy.texts(90)[1], "vectors": "none"}
SENTENCES = dict(zip(("data", "labels"), toy.sentences(60), strict=True))


class Stopped(BaseException):
    pass


@pytest.fixture
def steps(monkeypatch):
    """Counts steps, with a checkpoint after each, and stops at the step `steps["stop"]`."""
    counts, step = {"done": 0, "stop": None}, AdamW.step

    def counted(*arguments):
        if counts["done"] == counts["stop"]:
            counts["stop"] = None
            raise Stopped
        counts["done"] += 1
        step(*arguments)

    monkeypatch.setattr(AdamW, "step", counted)
    monkeypatch.setattr(checkpoints.Checkpoint, "is_due", lambda self: True)
    return counts


@pytest.mark.parametrize(
    ("data", "settings", "share"),
    [
        (TEXTS, {}, 0.23),
        (TEXTS, {"two_phase": True, "patience": 1}, 0.4),
        (TEXTS, {"preset": "paper", "epochs": 2}, 0.6),
        (SENTENCES, {"arch": "lstm"}, 0.8),
        (SENTENCES, {"preset": "accurate", "refit": False}, 0.5),
    ],
)
def test_a_resumed_run_equals_an_unbroken_one(steps, tmp_path, request, data, settings, share):
    settings = toy.QUICK | {"epochs": 4} | settings
    if settings.get("preset") == "accurate":
        encoder = request.getfixturevalue("encoders")["bert"]
        settings |= tiny_encoder.SETTINGS | {"encoder": encoder, "epochs": 2}
    capstext.train(**data, set=settings, out=tmp_path / "whole")
    total = steps["done"]
    steps.update(done=0, stop=int(share * total))
    with pytest.raises(Stopped):
        capstext.train(**data, set=settings, out=tmp_path / "broken")
    capstext.train(**data, set=settings, out=tmp_path / "broken", resume=True)
    assert steps["done"] == total
    assert toy.read_files(tmp_path / "broken") == toy.read_files(tmp_path / "whole")
    assert {path.name for path in tmp_path.iterdir()} == {"broken", "whole"}


def test_the_command_resumes_after_a_kill(tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(300))
    settings = toy.QUICK | {"epochs": 100_000, "holdout": 0}
    command = "train", data, "--vectors", "none", "--out", tmp_path / "m", *toy.set_flags(settings)
    with running("capstext", *command):
        wait_for(lambda: list(tmp_path.glob(".m.checkpoint/*.safetensors")))
    result = toy.run(*command, "--resume", "--time-limit", 1)
    assert "goes on from its checkpoint" in result.stderr and "time limit" in result.stderr
    assert capstext.load(tmp_path / "m").labels == sorted(toy.CUES)


def test_a_checkpoint_of_another_run_is_refused(steps, tmp_path):
    out, steps["stop"] = tmp_path / "model", 3
    with pytest.raises(Stopped):
        capstext.train(**TEXTS, set=toy.QUICK, out=out)
    with pytest.raises(CapstextError, match="a run with seed=0"):
        capstext.train(**TEXTS, set=toy.QUICK, out=out, resume=True, seed=5)
    with pytest.raises(CapstextError, match="other data"):
        capstext.train(*toy.texts(90, seed=1), vectors="none", set=toy.QUICK, out=out, resume=True)
    next(tmp_path.glob(".*/*.safetensors")).write_bytes(b"half")
    with pytest.raises(CapstextError, match="damaged"):
        capstext.train(**TEXTS, set=toy.QUICK, out=out, resume=True)
    capstext.train(**TEXTS, set=toy.QUICK, out=out, restart=True)
    assert {path.name for path in tmp_path.iterdir()} == {"model"}


def test_a_checkpoint_is_not_replaced_unasked(steps, tmp_path):
    options, steps["stop"] = TEXTS | {"set": toy.QUICK, "out": tmp_path / "model"}, 3
    with pytest.raises(Stopped):
        capstext.train(**options)
    before = toy.read_files(tmp_path / ".model.checkpoint")
    with pytest.raises(CapstextError, match="restart"):
        capstext.train(**options)
    assert toy.read_files(tmp_path / ".model.checkpoint") == before


def test_a_changed_default_is_kept_but_a_forgotten_setting_is_not(steps, tmp_path, monkeypatch):
    options, steps["stop"] = TEXTS | {"out": tmp_path / "model"}, 3
    with pytest.raises(Stopped):
        capstext.train(**options, set=toy.QUICK | {"word_dropout": 0.2})
    monkeypatch.setitem(family_of("fast", "classify").defaults, "dropout", 0.1)
    with pytest.raises(CapstextError, match=r"a run with word_dropout=0.2\. "):
        capstext.train(**options, set=toy.QUICK, resume=True)
    capstext.train(**options, set=toy.QUICK | {"word_dropout": 0.2}, resume=True)
    assert json.loads((tmp_path / "model" / "model.json").read_text())["config"]["dropout"] == 0.3


def test_a_run_cut_short_is_usable_and_can_be_finished(steps, tmp_path, monkeypatch, caplog):
    class StepClock:
        @staticmethod
        def time():
            return steps["done"]

        thread_time = time

    for module in "api.training", "training.train", "training.fitting.fit", "training.schedule":
        monkeypatch.setattr(f"capstext.{module}.time", StepClock)
    options = TEXTS | {"set": toy.QUICK | {"epochs": 30}}
    short = capstext.train(**options, out=tmp_path / "model", time_limit=120)
    assert steps["done"] == 120 and "time limit" in caplog.text
    assert short.evaluate(*toy.texts(60, seed=1)).accuracy >= 0.95
    capstext.train(**options, out=tmp_path / "model", resume=True)
    capstext.train(**options, out=tmp_path / "whole", time_limit=1000)
    assert toy.read_files(tmp_path / "model") == toy.read_files(tmp_path / "whole")


@pytest.mark.parametrize("name", ["checkpoint-1", "checkpoint-of-format-2"])
def test_an_old_checkpoint_is_taken_up(name, steps, tmp_path):
    folder = SAVED / name
    run = json.loads((folder / "run.json").read_text())
    shutil.copytree(folder, tmp_path / ".model.checkpoint")
    model = capstext.train(**run["options"], out=tmp_path / "model", resume=True)
    assert steps["done"] == run["steps_left"]
    np.testing.assert_allclose(
        model.predict_proba(run["options"]["data"]), run["shares"], atol=1e-3
    )


@pytest.mark.parametrize(("preset", "encoder"), [("few-shot", "roberta"), ("accurate", "bert")])
def test_a_run_that_read_each_word_apart_finishes_so(
    preset, encoder, encoders, steps, tmp_path, monkeypatch
):
    texts, labels = toy.texts(40)
    texts = [f"({text.replace(' ', '/', 1)})" for text in texts]
    settings = {"encoder": encoders[encoder], "epochs": 2, "batch_size": 8, "holdout": 0}
    options = {"data": texts, "labels": labels, "preset": preset, "set": settings}
    family = type(family_of(preset, "classify"))
    runtime = family.runtime

    def with_words_apart(self, config):
        return runtime(self, config).model_copy(update={"tokenises_whole_text": False})

    with monkeypatch.context() as release:
        release.setattr(family, "runtime", with_words_apart)
        capstext.train(**options, out=tmp_path / "whole")
        steps.update(done=0, stop=3)
        with pytest.raises(Stopped):
            capstext.train(**options, out=tmp_path / "broken")
    (file,) = tmp_path.glob(".broken.checkpoint/*.safetensors")
    with safetensors.safe_open(file, "numpy") as stored:
        header = json.loads(stored.metadata()["capstext"])
    header.pop("tokenises_whole_text", None)  # format 2 did not record it
    arrays = safetensors.numpy.load(file.read_bytes())
    safetensors.numpy.save_file(arrays, file, {"capstext": json.dumps(header)})

    steps["stop"] = 6  # the checkpoints that it then writes must keep that reading too
    with pytest.raises(Stopped):
        capstext.train(**options, out=tmp_path / "broken", resume=True)
    capstext.train(**options, out=tmp_path / "broken", resume=True)
    assert toy.read_files(tmp_path / "broken") == toy.read_files(tmp_path / "whole")


@pytest.mark.parametrize(
    "options", [{"resume": True}, *({"time_limit": x} for x in (0, -1, "ten", float("nan")))]
)
def test_mistakes_are_named(options):
    message = "needs out" if "resume" in options else "seconds above 0"
    with pytest.raises(CapstextError, match=message):
        capstext.train(**TEXTS, **options)


def test_changed_vectors_are_noticed(steps, tmp_path):
    options = TEXTS | {"vectors": toy.write_vectors(tmp_path / "v.txt"), "out": tmp_path / "model"}
    steps["stop"] = 2
    with pytest.raises(Stopped):
        capstext.train(**options)
    options["vectors"].write_text("the 1 2\nsoup 3 4\n")
    with pytest.raises(CapstextError, match="other data"):
        capstext.train(**options, resume=True)


def test_no_time_limit_leaves_a_model_below_the_commonest_tag():
    model = capstext.train(*toy.sentences(100), set={"width": 32}, time_limit=1e-6)
    sentences, tags = toy.sentences(40, seed=1)
    counts = Counter(tag for own in tags for tag in own)
    assert model.evaluate(sentences, tags).accuracy > max(counts.values()) / counts.total()


def test_a_stopped_or_hurried_parser_resumes_as_if_unbroken(steps, tmp_path, monkeypatch):
    (path := tmp_path / "bank.conllu").write_text(toy_trees.treebank(30))
    settings = toy_trees.SETTINGS | {"epochs": 1, "parser_epochs": 5, "scored_examples": 0}

    def train(name, **options):
        return capstext.train(path, tag_column="all", set=settings, out=tmp_path / name, **options)

    def result(name):
        return [
            (tmp_path / name / each).read_bytes() for each in ("parser.json", "parser.safetensors")
        ]

    whole = train("whole")
    total = steps["done"]
    steps.update(done=0, stop=total - 2)  # the held-out sentences have joined by then
    with pytest.raises(Stopped):
        train("stopped")
    steps["done"] = 0
    assert train("stopped", resume=True).validation.las == whole.validation.las
    assert steps["done"] < 4 and result("stopped") == result("whole")

    # Time runs out in the parser's first steps. The network, whose epoch counts as 1, has enough.
    monkeypatch.setattr(Deadline, "is_too_near", lambda self, done, left: 0.1 < done < 0.2)
    monkeypatch.setattr(Deadline, "lr_factor", lambda self: 0)
    steps["done"] = 0
    hurried = train("hurried", time_limit=1000)
    assert steps["done"] < total and toy_trees.is_tree(hurried.annotate([["a", "b"]])[0]["heads"])
    train("hurried", resume=True)
    assert result("hurried") == result("whole")
