"""`evaluate --against` and `report` give each model its own columns, and refuse other targets."""

import csv
import json
import os
import re
from threading import Thread

import pytest
import toy
from commands import run

import capstext
from capstext import CapstextError
from capstext.inference.comparable import check_comparable
from capstext.inference.pipeline import Pipeline
from capstext.storage.columns import Columns

ROTATED = {"food": "sport", "sport": "weather", "weather": "food"}


def write_tickets(path, count, seed):
    """Subjects and bodies both tell the queue. Every fifth subject and ninth body is blank."""
    bodies, queues = toy.texts(count, seed)
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["subject", "body", "queue", "first_queue", "priority"])
        for row, (body, queue) in enumerate(zip(bodies, queues, strict=True)):
            subject = "" if row % 5 == 0 else f"regarding {queue[::-1]} please"
            priority = "high" if queue == "food" else "low"
            writer.writerow(
                [subject, "" if row % 9 == 1 else body, queue, ROTATED[queue], priority]
            )
    return path


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tickets")
    train = write_tickets(folder / "train.csv", 150, seed=0)
    write_tickets(folder / "test.csv", 90, seed=1)
    for name, text, label in (
        ("subject", "subject", "queue"),
        ("body", "body", "queue"),
        ("first_queue", "body", "first_queue"),
        ("priority", "body", "priority"),
    ):
        options = {"text_column": text, "label_column": label, "out": folder / name}
        capstext.train(train, vectors="none", set=toy.QUICK, **options)
    return folder


def evaluated(*arguments):
    return json.loads(run("evaluate", *arguments, "--json"))


def compare(command, first, second, data, *options):
    if command == "evaluate":
        return run("evaluate", first, data, "--against", second, *options)
    page = first.parent / "report.html"
    run("report", first, second, "--data", data, "--out", page, *options)
    return page.read_text("utf-8")


@pytest.mark.parametrize("names", [("subject", "body"), ("body", "subject")])
def test_evaluate_gives_each_model_its_own_columns(tickets, names):
    first, second = (tickets / name for name in names)
    found = evaluated(first, tickets / "test.csv", "--against", second)
    against = found.pop("against")
    assert found == evaluated(first, tickets / "test.csv")
    assert against["examples"] == sum(row % 5 != 0 and row % 9 != 1 for row in range(90))
    assert min(against["score"], against["other_score"]) > 0.9


@pytest.mark.parametrize("names", [("subject", "body"), ("body", "subject")])
def test_a_report_gives_each_model_its_own_columns(tickets, names):
    folders, data = [tickets / name for name in names], tickets / "test.csv"
    page = compare("report", *folders, data)
    alone = [f"{evaluated(folder, data)['accuracy']:.1%}" for folder in folders]
    assert re.findall(r"<dt>Accuracy</dt><dd>([\d.]+%)", page) == alone
    pair = re.search(r'<figure class="pair">.*?</table>', page, re.DOTALL)[0]
    both_right, *others = map(int, re.findall(r"<td>(?:<b>)?(\d+)", pair))
    assert both_right + sum(others) == 64 and both_right > 55


def test_near_copies_do_not_narrow_the_interval(classifier_folder, tmp_path):
    texts, labels = toy.texts(60, seed=1)
    other = tmp_path / "other"
    wrong_labels = ["food" if label == "sport" else label for label in labels]
    capstext.train([*texts, "goal"], [*wrong_labels, "sport"], set=toy.QUICK, out=other)

    def interval(copies):
        numbered = [f"{text} ticket {70000 + copy}" for copy in range(copies) for text in texts]
        data = toy.write_csv(tmp_path / "test.csv", numbered, labels * copies)
        return evaluated(classifier_folder, data, "--against", other)["against"]["interval"]

    low, high = interval(copies=1)
    assert high - low > 0.15
    assert interval(copies=4) == pytest.approx([low, high])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="there are no named pipes here")
def test_a_pipe_reaches_both_models(tickets, tmp_path):
    os.mkfifo(pipe := tmp_path / "test.csv")
    data = tickets / "test.csv"
    Thread(target=pipe.write_bytes, args=[data.read_bytes()], daemon=True).start()
    first, second = tickets / "subject", tickets / "body"
    assert evaluated(first, pipe, "--against", second) == evaluated(
        first, data, "--against", second
    )


@pytest.mark.parametrize("command", ["evaluate", "report"])
@pytest.mark.parametrize("target", ["priority", "first_queue"])
def test_classifiers_of_other_columns_are_refused(tickets, command, target):
    for first, second in ("body", target), (target, "body"):
        with pytest.raises(CapstextError, match=f"(?=.*{target}).*cannot be|{target}.*too few"):
            compare(command, tickets / first, tickets / second, tickets / "test.csv")


def test_a_target_that_the_user_names_or_that_was_renamed_is_shared(tickets, tmp_path):
    models = tickets / "body", tickets / "first_queue"
    renamed = toy.write_csv(tmp_path / "a.csv", *toy.texts(60, seed=1), header=("body", "label"))
    for data in [renamed], [tickets / "test.csv", "--label-column", "queue"]:
        assert evaluated(models[0], *data, "--against", models[1])["against"]["difference"] > 0.8


def write_treebank(path, count, seed):
    """XPOS has one name in common with UPOS, and the two kinds of entity have only O."""
    lines = []
    for words, tags in zip(*toy.sentences(count, seed), strict=True):
        for word, tag in zip(words, tags, strict=True):
            xpos = tag if tag == "PUNCT" else tag[:2]
            things, acts = (f"B-{tag}" if tag == kind else "O" for kind in ("NOUN", "VERB"))
            lines.append("\t".join([word, tag, xpos, things, acts]))
        lines.append("")
    path.write_text("\n".join(["word\tupos\txpos\tthings\tacts", *lines]))
    return path


@pytest.mark.parametrize("columns", [("upos", "xpos"), ("things", "acts")])
def test_taggers_of_other_columns_are_refused(tmp_path, columns):
    data = write_treebank(tmp_path / "data.tsv", 30, seed=0)
    for column in columns:
        settings = toy.QUICK | {"epochs": 1}
        capstext.train(data, tag_column=column, set=settings, out=tmp_path / column)
    for command in "evaluate", "report":
        for first, second in columns, columns[::-1]:
            for options in [], ["--tag-column", first]:
                with pytest.raises(CapstextError, match=f"{first}.*{second}"):
                    compare(command, tmp_path / first, tmp_path / second, data, *options)


def test_taggers_of_other_joint_columns_are_refused(tagger_folder):
    plain, joint = Pipeline.open(tagger_folder), Pipeline.open(tagger_folder)
    columns = Columns(tag_column="upos", more_tag_columns=("feats",))
    joint.manifest = joint.manifest.model_copy(update={"columns": columns})
    with pytest.raises(CapstextError, match="upos, feats"):
        check_comparable([plain, joint])
