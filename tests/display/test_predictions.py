"""Long predictions show how far they are and the time left, and give the same answers."""

import io
import json
import re
import sys

import pytest
import toy
from screen import needs_a_terminal, terminal

from capstext.display import meter, views

TEXTS, LABELS = toy.texts(90, seed=7)


@pytest.fixture
def impatient(monkeypatch):
    """Have toy work count as long."""
    monkeypatch.setattr(meter, "SILENT_SECONDS", 0)
    monkeypatch.setattr(meter, "_FIRST_PART", 200)
    monkeypatch.setattr(views, "_SECONDS_TO_FIRST_LINE", 0)


@pytest.fixture(scope="module")
def slow_folder(few_shot_classifier, tmp_path_factory):
    few_shot_classifier.save(folder := tmp_path_factory.mktemp("slow"))
    return folder


def counts(logged):
    """List how many were done, of how many, in each report that gives the time left."""
    found = re.findall(r"([\d,]+)/([\d,]+), \d+ s left", logged)
    return [(int(done.replace(",", "")), int(total.replace(",", ""))) for done, total in found]


def labels_in(printed):
    return [json.loads(line)["label"] for line in printed.splitlines()]


@pytest.mark.parametrize("piped", [False, True])
def test_predict_logs_the_time_left_and_prints_only_answers(
    command, slow_folder, few_shot_classifier, tmp_path, impatient, piped, monkeypatch
):
    data = toy.write_csv(tmp_path / "data.csv", TEXTS, LABELS)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data.read_bytes())))
    printed, logged = command("predict", slow_folder, "-" if piped else data)
    assert labels_in(printed) == few_shot_classifier.predict(TEXTS)
    done, totals = zip(*counts(logged), strict=True)
    assert set(totals) == {90} and len(done) > 2 and list(done) == sorted(set(done))


def test_short_and_quiet_predictions_show_nothing(command, slow_folder, tmp_path, request):
    (data := tmp_path / "texts.txt").write_text("\n".join(TEXTS))
    printed, logged = command("predict", slow_folder, data)
    assert "Predicting" not in logged
    request.getfixturevalue("impatient")
    quietly, logged = command("predict", slow_folder, data, "--quiet")
    assert logged == "" and labels_in(quietly) == labels_in(printed)


def test_a_quick_model_estimates_a_large_files_length(
    command, classifier_folder, tmp_path, impatient
):
    (data := tmp_path / "texts.txt").write_text("\n".join(TEXTS * 200))
    printed, logged = command("predict", classifier_folder, data)
    assert len(printed.splitlines()) == 18_000
    # The reader is a little ahead, which shows in a file as short as this.
    assert [total for _, total in counts(logged)][-2:] == pytest.approx([18_000] * 2, rel=0.1)


def test_evaluate_follows_each_model(command, slow_folder, tmp_path, impatient):
    data = toy.write_csv(tmp_path / "data.csv", TEXTS, LABELS)
    arguments = "evaluate", slow_folder, data, "--against", slow_folder
    printed, logged = command(*arguments)
    reports = counts(logged)
    assert reports and reports == 2 * sorted(set(reports))
    assert printed == command(*arguments, "--quiet")[0]


def test_explain_follows_one_long_text(command, slow_folder, impatient):
    printed, logged = command("explain", slow_folder, "--text", " ".join(TEXTS * 4), "--json")
    assert json.loads(printed)["words"] and counts(logged)


@needs_a_terminal
@pytest.mark.parametrize("call", ["predict", "predict_proba", "annotate", "explain", "evaluate"])
def test_python_shows_a_bar_on_a_terminal(few_shot_classifier, call, impatient, capsys):
    def answers():
        if call == "evaluate":
            return few_shot_classifier.evaluate(TEXTS, LABELS).confusion
        found = getattr(few_shot_classifier, call)(TEXTS)
        if call == "predict_proba":
            return found.argmax(1).tolist()
        return [getattr(each, "label", each) for each in found]

    with terminal() as shown:
        watched = answers()
    assert {total for _, total in counts(shown[0])} == {90}
    assert watched == answers() and capsys.readouterr().out == ""
