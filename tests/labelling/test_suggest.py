"""`suggest` chooses doubtful, varied, new and fitting texts, from a pool of any size."""

import csv
import json
import weakref
from pathlib import Path

import numpy as np
import pytest
import toy
from commands import run

import capstext
from capstext.data.inputs import Input
from capstext.data.read_options import ReadOptions
from capstext.formats.labelled import read_corpus
from capstext.inference.model import pipeline_of
from capstext.inference.suggestion.choice import choose
from capstext.inference.suggestion.shortlist import Candidate
from capstext.inference.suggestion.variety import covering
from capstext.labelling.label_sheet import word_rows
from capstext.labelling.listing import Listing

CLEAR = toy.texts(150, seed=4)[0]
MIXED = [text for text, labels in zip(*toy.mixed_texts(90), strict=True) if len(labels) == 2]
OFF_TOPIC = [f"invoice {number} overdue" for number in range(100)]


def test_it_chooses_texts_between_labels_and_not_off_topic_or_known_ones(classifier):
    pool = [*toy.texts(150)[0], *CLEAR, "", " ", *OFF_TOPIC, *MIXED, *map(str.upper, MIXED)]
    found = classifier.suggest(pool, count=12)
    assert len({each.text.lower() for each in found}) == 12
    assert sum(each.text in MIXED for each in found) >= 10
    assert all(each.text in MIXED + CLEAR for each in found)
    for each, predicted in zip(found, classifier.annotate(x.text for x in found), strict=True):
        assert (pool[each.index], each.row) == (each.text, each.index + 1)
        assert (each.suggested, each.confidence) == (
            predicted.label,
            pytest.approx(predicted.confidence),
        )


def test_near_copies_do_not_fill_the_choice(classifier):
    cues = ["soup goal", "rain cheese", "tennis storm"]
    pool = [f"we saw {cue} {filler}" for cue in cues for filler in toy.FILLERS[5:]]
    found = classifier.suggest(pool, count=3)
    assert len({" ".join(each.text.split()[2:4]) for each in found}) > 1
    # How torn the model is by each cue varies with the processor, so here the worths are given.
    vectors = np.eye(3, dtype="f4").repeat(5, 0) + np.random.default_rng(0).normal(0, 0.05, (15, 3))
    copies = [Candidate(1 - n / 30, n, n, None, row, 0) for n, row in enumerate(vectors)]
    assert [pick // 5 for pick in covering(copies, 3)] == [0, 1, 2]


def test_a_small_or_known_pool_says_so(classifier, caplog):
    assert len(classifier.suggest(["soup", "SOUP", "rain"], count=5)) == 2
    assert "Only 2" in caplog.text
    with pytest.raises(capstext.CapstextError, match="no text that the model has not learned"):
        classifier.suggest(toy.texts(150)[0])
    for wrong in 0, 10**6, 2.5, True:
        with pytest.raises(capstext.CapstextError, match="count must be"):
            classifier.suggest(["soup"], count=wrong)


def large_pool(size):
    return (Input(f"{CLEAR[n % 150]} {CLEAR[n // 150]}", [set()]) for n in range(size))


def test_most_of_a_pool_is_let_go_as_it_is_read(classifier):
    alive, peak = weakref.WeakValueDictionary(), 0

    def watched(each):
        nonlocal peak
        alive[each.text], peak = each.rows[0], max(peak, len(alive))
        return each

    assert len(choose(pipeline_of(classifier), map(watched, large_pool(20_000)), 5)) == 5
    assert 0 < peak < 10_000


def test_an_encoder_reads_a_sample_of_the_whole_pool(few_shot_classifier, monkeypatch):
    encoder, windows = (model := pipeline_of(few_shot_classifier)).scorer.transformer, []
    read = encoder.states
    monkeypatch.setattr(encoder, "states", lambda x, mask: windows.append(len(x)) or read(x, mask))
    monkeypatch.setattr("capstext.inference.suggestion.pool._SAMPLED_BYTES", 10_000)
    pool = list(large_pool(3000))
    found, backward = (choose(model, each, 20) for each in (pool, pool[::-1]))
    assert sum(windows) < 400 and max(each.place for each in found) > 2000
    assert len({x.source.text for x in found} & {x.source.text for x in backward}) > 15


@pytest.mark.parametrize("name", ["classifier_folder", "multi_label_folder"])
def test_a_sheet_that_is_partly_filled_trains_beside_the_old_file(name, request, tmp_path):
    is_multi = name != "classifier_folder"
    texts, labels = toy.mixed_texts(30) if is_multi else toy.texts(30)
    labels = [";".join(each) for each in labels] if is_multi else labels
    old = toy.write_csv(tmp_path / "old.csv", texts, labels, header=("Message", "Topic"))
    pool = toy.write_csv(tmp_path / "pool.csv", range(30), [f"={x}" for x in MIXED[:30]], "ab")
    sheet = tmp_path / "next.csv"
    run("suggest", request.getfixturevalue(name), pool, "--count", 8, "--out", sheet)
    rows = list(csv.DictReader(sheet.read_text().splitlines()))
    assert list(rows[0]) == ["row", "text", "suggested", "confidence", "label"]
    assert all(row["text"] == f"'={MIXED[int(row['row']) - 2]}" for row in rows)
    with pytest.raises(capstext.CapstextError, match=r"next\.csv has no rows with both"):
        read_corpus([old, sheet])
    rows[6]["label"] = "Food,sport" if is_multi else "Food"
    with sheet.open("w", newline="") as file:
        csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    corpus = read_corpus([old, sheet])
    assert corpus.inputs[30:] == [rows[6]["text"].removeprefix("'")]
    assert corpus.answers[30:] == [("food", "sport") if is_multi else "food"]


@pytest.mark.parametrize("columns", [("Subject", "Body", "Topic"), ("1", "2", "3")])
def test_the_options_for_the_old_file_leave_the_sheet_alone(columns, tmp_path):
    old, sheet = tmp_path / "old.csv", tmp_path / "next.csv"
    old.write_text("Subject,Body,Topic,w\nсуп,да,food,2\nгол,нет,sport,3\n", "cp1251")
    sheet.write_text("row,text,suggested,confidence,label\n7,дождь идёт,food,0.5,sport\n", "utf-8")
    options = ReadOptions(
        text_columns=columns[:2], label_column=columns[2], weight_column="w", encoding="cp1251"
    )
    corpus = read_corpus([old, sheet], options=options)
    assert (corpus.inputs[-1], corpus.answers[-1]) == ("дождь идёт", "sport")
    assert corpus.weights[-3:] == [2, 3, 1]


@pytest.mark.parametrize("name", ["next.csv", "next.xlsx"])
def test_a_sheet_of_several_tags_reads_back_beside_a_treebank(name, tmp_path):
    (old := tmp_path / "old.conllu").write_text("1\tcats\tcat\tNOUN\tn\t_\t0\troot\t_\t_\n\n")
    options = ReadOptions().with_tag_columns(["upos", "xpos"])
    fields = {"tokens": ["-", "go"], "columns": {"upos": ["SYM", "VERB"], "xpos": ["-L-", "v"]}}
    Listing("csv", tmp_path / name).write_sheet(word_rows([fields], options), "to label")
    corpus = read_corpus([old, tmp_path / name], options=options)
    assert (corpus.inputs[1], corpus.answers[1]) == (["-", "go"], ["SYM -L-", "VERB v"])


def test_a_numbered_column_of_the_old_file_is_not_sought_in_conllu(tagger_folder, tmp_path):
    old = toy.write_columns(tmp_path / "old.conll", *toy.sentences(9))
    (pool := tmp_path / "raw.txt").write_text("they see the dog")
    run("suggest", tagger_folder, pool, "--out", out := tmp_path / "next.conllu")
    corpus = read_corpus([old, out], options=ReadOptions(tag_column="2"))
    assert corpus.answers[-1] == ["PRON", "VERB", "DET", "NOUN"]


def test_a_pool_of_several_files_gives_each_file_and_its_own_row(classifier_folder, tmp_path):
    for name, texts in ("a.csv", MIXED[:3]), ("b.csv", MIXED[3:6]):
        toy.write_csv(tmp_path / name, texts, "123", ("text", "id"))
    command = "suggest", classifier_folder, tmp_path, "--format"
    for row in csv.DictReader(run(*command, "csv").splitlines()):
        assert Path(row["file"]).read_text().splitlines()[int(row["row"]) - 1][:-2] == row["text"]
    assert run(*command, "table").split()[:5] == ["file", "row", "suggested", "confidence", "text"]


def test_texts_that_a_student_saw_without_labels_are_still_to_label(classifier):
    texts, labels = toy.texts(30)
    settings = toy.QUICK | {"epochs": 1, "holdout": 0, "teacher_copies": 0}
    options = {"teacher": classifier, "unlabelled": MIXED[:4], "vectors": "none", "set": settings}
    found = capstext.train(texts, labels, **options).suggest([*texts, *MIXED[:4]])
    assert {each.text for each in found} == set(MIXED[:4])


@pytest.mark.parametrize("suffix", [".conllu", ".xlsx"])
def test_a_tagger_gives_sentences_with_their_tags(tagger, tagger_folder, tmp_path, suffix):
    usual = [" ".join(words) for words in toy.sentences(30, seed=9)[0]]
    odd = "Walk book fish quietly watch watch."
    (pool := tmp_path / "raw.txt").write_text("\n\n".join([*usual, odd]))
    run("suggest", tagger_folder, pool, "--count", 4, "--out", out := tmp_path / f"next{suffix}")
    corpus = read_corpus(out)
    assert len(corpus) == 4 and corpus.answers == tagger.predict(corpus.inputs)
    lines = run("suggest", tagger_folder, pool, "--count", 4, "--format", "jsonl").splitlines()
    assert (61, odd) in [(each["row"], each["text"]) for each in map(json.loads, lines)]


def test_rows_of_a_pool_of_words_are_their_lines(tagger, tmp_path):
    pool = toy.write_columns(tmp_path / "pool.conll", *toy.sentences(20, seed=9))
    lines = pool.read_text().split("\n")
    for each in tagger.suggest(pool, count=5):
        assert [
            line.split("\t")[0] for line in lines[each.row - 1 :][: len(each.tokens)]
        ] == each.tokens
        assert each.row == 1 or not lines[each.row - 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--out", "pool.txt"], "is, or is in, the input"),
        (["--out", "."], "names a folder"),
        (["--out", "pool.txt/next.csv"], "is in, the input"),
        (["--format", "conllu"], "this is a classifier"),
        (["--out", "next.parquet"], "End the name in"),
    ],
)
def test_a_wrong_output_is_refused(classifier_folder, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pool.txt").write_text("soup goal")
    with pytest.raises(capstext.CapstextError, match=message):
        run("suggest", classifier_folder, "pool.txt", *options)
    assert toy.read_files(tmp_path) == {"pool.txt": b"soup goal"}
