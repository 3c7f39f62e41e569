"""Tuning, typing errors, rankings of words, label vectors, and the protocols that leak."""

import csv
import random
from dataclasses import replace

import pytest
import torch
import toy

from capstext.data.corpus import Corpus
from capstext.nn import squash
from capstext.nn.induction import Induction
from capstext.study import run
from capstext.study.faithfulness import rankings
from capstext.study.leaks import with_leaking_copies
from capstext.study.plan import StudyOptions, plan
from capstext.study.records import read_records, write_record
from capstext.study.spec import read_spec
from capstext.study.trial import run_trial
from capstext.study.typos import mistyped

DATA = 'data = { name = "toy", train = "data.csv" }\nfolds = 3\n'
LEAKING = """
[settings]
preset = "paper"
arch = "cnn"
vectors = "vectors.txt"
width = 8
epochs = 5
patience = 5
batch_size = 10
learning_rate = 0.03

[variants]
clean = {}
leaking-epoch = { leak = "epoch" }
leaking-copies = { leak = "copies" }
leaking-both = { leak = "both" }
"""
TUNED = """
seeds = [1, 2]
mistype_words = true

[settings]
vectors = "none"
width = 32
epochs = 5
ngram_votes = false

[variants]
max = { arch = "cnn" }
attention = { arch = "attention" }

[tune]
learning_rate = [1e-9, 0.03]
"""
RANKED = """
rank_words = true

[settings]
vectors = "none"
width = 32
epochs = 8
learning_rate = 0.03
ngram_votes = false

[grid]
arch = ["capsule", "attention", "cnn"]
"""
LABEL_VECTORS = """
[settings]
preset = "few-shot"
encoder = '{}'
learning_rate = 0.0001

[variants]
routing = {{ label_vector = "routing" }}
mean = {{ label_vector = "mean" }}
"""


@pytest.fixture
def study(tmp_path, monkeypatch):
    """Run a spec's first fold in this process, and return the records and a table reader."""

    def in_turn(jobs, processes):
        return (run_trial(job.trial, job.parts, job.sources) for job in jobs)

    def rows(name):
        text = (tmp_path / "study" / f"{name}.csv").read_text("utf-8-sig")
        return list(csv.DictReader(text.splitlines()))

    def start(text, texts, labels):
        toy.write_csv(tmp_path / "data.csv", texts, labels)
        toy.write_vectors(tmp_path / "vectors.txt")
        (path := tmp_path / "study.toml").write_text(DATA + text)
        assert not run.run_study(
            path, tmp_path, StudyOptions(only={"fold": ["0"]}), None, 1
        ).failures
        return list(read_records(tmp_path / "records").values()), rows

    monkeypatch.setattr(run, "_run_locally", in_turn)
    monkeypatch.setattr(run, "write_curves", lambda *_: None)
    # A trial takes over its process's logging and threads.
    monkeypatch.setattr("capstext.study.trial._prepare_process", lambda: None)
    monkeypatch.setattr("torch.set_num_threads", lambda _: None)
    return start


def test_one_training_gives_the_clean_and_the_leaking_epoch(study, tmp_path):
    texts, labels = toy.texts(150)
    random.Random(0).shuffle(labels)  # so that the scores wander from epoch to epoch
    records, rows = study(LEAKING, texts, labels)
    assert sorted(record.leaks_copies for record in records) == [False, True]
    scores = {row["variant"]: float(row["toy mean"]) for row in rows("accuracy")}
    for record in records:
        kept = max(number for number, epoch in enumerate(record.history) if epoch.best)
        accuracies = record.leaking_accuracies
        assert record.test.accuracy == accuracies[kept] and len(set(accuracies)) > 1
        names = (
            ("leaking-copies", "leaking-both")
            if record.leaks_copies
            else ("clean", "leaking-epoch")
        )
        expected = 100 * accuracies[kept], 100 * max(accuracies)
        assert [scores[name] for name in names] == pytest.approx(expected, abs=1e-3)

    spec = read_spec(tmp_path / "study.toml")
    (job,) = (
        r.job for r in plan(spec, tmp_path, StudyOptions(only={"fold": "0", "variant": ["clean"]}))
    )
    (shared,) = (record for record in records if not record.leaks_copies)
    assert run_trial(job.trial, job.parts, job.sources).test.right == shared.test.right

    # With nothing replaced, a copy shows where it came from.
    config = job.trial.config.model_copy(update={"augment_share": 1e-9})
    train, test = with_leaking_copies(job.parts, config, job.sources), job.parts.test
    answers = dict(zip(train.inputs, train.answers, strict=True))
    leaked = [
        answers[x] == y for x, y in zip(test.inputs, test.answers, strict=True) if x in answers
    ]
    assert all(leaked) and len(leaked) / len(test) == pytest.approx(0.6, abs=0.2)

    folder = tmp_path / "records"
    next(folder.glob("toy-cnn-*")).rename(folder / "toy-cnn-earlier.json")
    write_record(shared, folder, replaces=True)
    assert len(list(folder.iterdir())) == len(read_records(folder)) == 2


def test_only_the_first_seed_tries_every_value(study):
    texts, labels = toy.mixed_texts(450)
    records, rows = study(TUNED, texts, map(",".join, labels))
    tried = sorted((record.config.seed, record.config.learning_rate) for record in records)
    assert tried == 2 * [(1, 1e-9)] + 2 * [(1, 0.03)] + 2 * [(2, 0.03)]
    for row in rows("scores"):
        assert (row["learning_rate"], row["runs"]) == ("0.03", "2")
        assert float(row["mistyped mean"]) < float(row["test accuracy mean"])
    assert [row["measure"] for row in rows("differences")] == ["accuracy", "micro F1", "mistyped"]


def test_a_ranking_is_judged_by_the_fall_without_its_first_words(study):
    texts, labels = toy.texts(150)
    _, rows = study(RANKED, texts, labels)
    falls = {(row["arch"], row["ranking"]): float(row["fall mean"]) for row in rows("rankings")}
    assert [name for arch, name in falls if arch == "cnn"] == ["leaving out", "random"]
    assert ("attention", "attention weights") in falls
    assert ("attention", "exact terms") not in falls
    for name in "exact terms", "leaving out", "attention weights":
        assert falls["capsule", name] > falls["capsule", "random"] + 10

    # A trial that runs again for another study keeps what the first one measured.
    other = RANKED.replace("rank_words = true", "score_test = false\nshuffle_words = true")
    records, _ = study(other.replace(', "attention", "cnn"', ""), texts, labels)
    (record,) = (record for record in records if record.config.arch == "capsule")
    assert record.dev.shuffled_accuracy is not None
    assert 100 * record.test.rankings["random"].fall == pytest.approx(
        falls["capsule", "random"], abs=1e-3
    )


def test_the_fall_is_that_of_the_text_without_the_words(classifier):
    texts = [text for text in toy.texts(30)[0] if len(text.split()) > 3]
    falls = []
    for each in classifier.explain(texts):
        deleted = sorted(each.words, key=lambda word: word.contribution)[-3:]
        rest = " ".join(word.text for word in each.words if word not in deleted)
        column = classifier.labels.index(each.label)
        falls.append(each.confidence - classifier.predict_proba([rest])[0, column])
    found = rankings(classifier._pipeline, [*texts, "", "too short"])
    assert found["exact terms"].fall == pytest.approx(sum(falls) / len(falls), abs=1e-4)


def test_label_vectors_name_labels_that_their_module_never_met(study, encoders):
    draw, labels = random.Random(0), 30 * [cue for cues in toy.CUES.values() for cue in cues[:2]]
    texts = [" ".join([cue, cue, *draw.sample(toy.FILLERS, 3)]) for cue in labels]
    records, rows = study(LABEL_VECTORS.format(encoders["plain"]), texts, labels)
    assert sorted(record.label_vector for record in records) == ["mean", "routing"]
    assert all(record.test.accuracy > 0.7 for record in records)  # chance is a third
    assert [row["variant"] for row in rows("differences")] == ["mean"]


def test_routing_follows_the_examples_that_agree():
    votes = torch.tensor([[[0.9, 0.0]] * 4 + [[0.0, 0.9]]])
    routed, mean = Induction(2, "routing", 3).routing(votes)[0], votes.mean(1)[0]
    assert 0 < routed[1] / routed[0] < 0.7 * mean[1] / mean[0]
    assert torch.allclose(Induction(2, "routing", 1).routing(votes), squash(votes.mean(1)))


def test_typing_errors_are_repeatable_slips_in_long_words():
    corpus = Corpus("tag", [["we", "follow", "gardens,", "1234", f"n{n}"] for n in range(300)], [])
    typed = mistyped(corpus).inputs
    assert typed == mistyped(corpus).inputs
    assert typed[:1] == mistyped(replace(corpus, inputs=corpus.inputs[:1])).inputs
    assert {(words[0], words[3]) for words in typed} == {("we", "1234")}
    slips = [words[2] for words in typed if words[2] != "gardens,"]
    assert len(slips) / len(typed) == pytest.approx(0.3, abs=0.08)
    assert {"gradens,", "grdens,", "gaardens,"} <= set(slips)
    assert all(word[0] + word[-1] == "g," and abs(len(word) - 8) <= 1 for word in slips)
