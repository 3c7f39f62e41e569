import json

import pytest

from benchmarks import accuracy
from benchmarks.datasets import SETS, Examples
from benchmarks.trial import capstext_options


@pytest.fixture
def data(tmp_path):
    """Files laid out as MR and TREC are, without TREC's test file."""
    lines = [f"0 bad\x85 film {k}" for k in range(23)] + [f"1 fine film {k}" for k in range(21)]
    for name in ("mr", "trec"):
        path = tmp_path / SETS[name].train
        path.parent.mkdir()
        path.write_bytes("\n".join(lines).encode("latin-1") + b"\n")
    return tmp_path


def numbers(examples):
    return [int(text.split()[-1]) for text in examples.inputs]


def test_folds_count_within_each_class(data):
    train, test = SETS["mr"].split(data, "test")
    assert numbers(test) == [0, 10, 20, 0, 10, 20]
    assert test.inputs[0] == "bad… film 0"
    assert len(train) == 38
    assert not set(train.inputs) & set(test.inputs)


def test_dev_leaves_the_test_fold_out(data):
    train, dev = SETS["mr"].split(data, "dev")
    assert {number % 10 for number in numbers(dev)} == {1}
    assert {number % 10 for number in numbers(train)} == set(range(2, 10))


def test_dev_does_not_open_a_test_file(data):
    assert [len(part) for part in SETS["trec"].split(data, "dev")] == [38, 6]


def test_a_tagger_is_scored_by_token():
    examples = Examples([["a"], ["b", "c", "d"]], [["X"], ["X", "Y", "Y"]])
    assert examples.accuracy([["Y"], ["X", "Y", "Y"]]) == 0.75


def test_a_system_name_carries_options():
    assert capstext_options("cnn:epochs=2,dilations=[1,2],vectors=hf:a/b") == {
        "preset": "fast",
        "arch": "cnn",
        "vectors": "hf:a/b",
        "set": {"epochs": 2, "dilations": [1, 2]},
    }


def test_a_killed_run_resumes(data, capsys):
    out = data / "results.jsonl"
    finished = {
        "trial": {"data_set": "mr", "system": "svm", "seed": 1, "split": "test"},
        "accuracy": 0.5,
        "training_seconds": 1,
        "peak_megabytes": 1,
        "saved_megabytes": 1,
    }
    out.write_text(json.dumps(finished) + '\n{"trial": {"data_')
    accuracy.main([f"--data={data}", f"--out={out}", "--sets=mr", "--systems=svm", "--seeds=2"])
    first, second = map(json.loads, out.read_text().splitlines())
    assert first == finished
    assert second["trial"]["seed"] == 2
    assert "| mr | 75.0 ± 35.4 | 80.0 |" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("mr", [9594, 1068]),
        ("trec", [5452, 500]),
        ("sst2", [6920, 1821]),
        ("subj", [9000, 1000]),
        ("mpqa", [9544, 1062]),
        ("banking77", [10003, 3080]),
        ("sib200-zh", [701, 204]),
        ("gd-100", [1015, 536]),
        ("es-10", [1430, 1721]),
    ],
)
def test_published_sizes(public_data, name, sizes):
    assert [len(part) for part in SETS[name].split(public_data, "test")] == sizes


def test_phrases_that_are_dev_or_test_sentences_are_dropped(tmp_path):
    phrases = SETS["sst2-phrases"]
    (tmp_path / "sst2").mkdir()
    rows = "sentence\tlabel\ncool \t1\nit 's dull \t0\nvery cool \t1\n"
    (tmp_path / phrases.train).write_text(rows)
    (tmp_path / phrases.dev).write_text("1 Cool ?\n")
    (tmp_path / phrases.test).write_text("0 it's dull .\n")
    assert phrases.split(tmp_path, "test")[0] == Examples(["very cool "], ["1"])
