"""Nested records, encoded labels and tables of several headers."""

import json
import tracemalloc
from collections import Counter

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

from capstext.data.overview import warn_of_labels
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.inputs import open_inputs
from capstext.formats.labelled import read_corpus

TEXTS = ["a warm and kind host", "not worth the long drive", "we will be back", "cold soup again"]
LABELS = ["good", "bad", "good", "bad"]
SETS = [("a",), ("a", "b"), ("b",), ("b", "c")]


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(path, **options):
    return read_corpus(path, options=ReadOptions(**options))


def task(text, *answers, **more):
    results = [[{"from_name": "q", "type": "choices", "value": {"choices": [a]}}] for a in answers]
    return {"data": {"body": text}, "annotations": [{"result": r} for r in results], **more}


def responses(*pairs):
    return [{"value": value, "status": status} for value, status in pairs]


RECORDS = {
    "paths": lambda t, y: {"id": 1, "doc": {"body": t, "lang": "en"}, "gold": {"label": y}},
    "beside meta": lambda t, y: {"text": t, "label": y, "meta": {"text": "x y z", "class": t}},
    "under meta": lambda t, y: {"text": t, "source": t[0], "meta": {"category": y}},
    "not predicted": lambda t, y: {"text": t, "prediction": {"label": "x"}, "by": {"label": y}},
    "named object": lambda t, y: {"text": t, "label": {"id": 7, "name": y}},
    "named objects": lambda t, y: {"body": t, "labels": [{"name": y, "color": "f00"}]},
    "in a list": lambda t, y: {"content": t, "reviews": [{"label": y, "user_id": 3}]},
    "booleans": lambda t, y: {"text": t, "cats": {k: k == y for k in LABELS}},
    "probabilities": lambda t, y: {"text": t, "labels": {y: 0.4, "x": 0.3, "z": 0.3}},
    "scored": lambda t, y: {
        "text": t,
        "label": [{"label": "x", "score": 0.1}, {"label": y, "score": 0.9}],
    },
    "unnamed scores": lambda t, y: {"text": t, "p": {"y": 0.1, "name": 0.1, y: 0.8}},
    "scores beside meta": lambda t, y: {"text": t, "n": y[0], "cats": {y: 1}, "meta": {"id": t}},
    "pairs": lambda t, y: [t, {"cats": {k: float(k == y) for k in LABELS}}],
    "with entities": lambda t, y: {"text": t, "intent": y, "entities": [["0", "1", "X"]]},
    "with keywords": lambda t, y: {"text": t, "label": [y], "keywords": t.split()[:2]},
    "annotators": lambda t, y: task(t, "x", y, y),
    "argilla 1": lambda t, y: {
        "text": t,
        "q": responses(("x", "discarded"), (y, "submitted")),
        "q-suggestion": "x",
        "q-suggestion-metadata": {"score": 1},
    },
    "argilla by person": lambda t, y: {
        "fields": {"text": t},
        "responses": [
            {"values": {"q": {"value": value}}, "status": status}
            for value, status in [("x", "draft"), (y, "submitted")]
        ],
    },
    "stored annotations": lambda t, y: {
        **task(t, y)["annotations"][0],
        "task": {"id": 1, "data": {"text": t}},
        "completed_by": 1,
    },
    "prodigy options": lambda t, y: {
        "text": t,
        "options": [{"id": 0, "text": "good"}, {"id": 1, "text": "bad"}],
        "accept": [LABELS.index(y)],
        "answer": "accept",
    },
}


@pytest.mark.parametrize("kind", RECORDS)
def test_records_give_their_text_and_label_in_any_container(make, kind):
    records = list(map(RECORDS[kind], TEXTS, LABELS))
    sources = [make("a.jsonl", lines(records))]
    if kind != "pairs":
        frame = pd.DataFrame(records)
        sources += [records, frame, make("a.parquet", frame.to_parquet())]
        sources += [pd.read_parquet(sources[-1])]
        sources += [make("a.csv", frame.to_csv(index=False))]
    for source in sources:
        corpus = read_corpus(source)
        assert (corpus.inputs, corpus.answers) == (TEXTS, LABELS)


def test_an_option_names_a_path_and_predictions_keep_the_files_own_columns(make):
    records = [{"a": {"x": t, "z": t[::-1]}, "b": [{"c": "p"}, {"c": "q"}]} for t in TEXTS]
    path = make("a.jsonl", lines(records))
    with pytest.raises(CapstextError, match=r"'a\.x'.*'a\.z'"):
        read(path)
    corpus = read(path, text_columns=("a.x",), label_column="b[1].c")
    assert (corpus.inputs, corpus.answers) == (TEXTS, ["q"] * 4)
    inputs = open_inputs(
        path, task="classify", options=ReadOptions(), hints=corpus.read_options, pretokenized=False
    )
    assert inputs.columns == ["a", "b"]
    assert [(r.text, *r.rows[0]) for r in inputs] == [(r["a"]["x"], *r.values()) for r in records]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda records: {"rasa_nlu_data": {"common_examples": records, "regex": [{"a": 1}]}},
        lambda records: pd.DataFrame(records).to_dict("split"),
        lambda records: pd.DataFrame(records).to_dict("index"),
    ],
)
def test_a_document_may_wrap_its_records(make, wrap):
    records = [{"text": text, "label": label} for text, label in zip(TEXTS, LABELS, strict=True)]
    assert read(make("a.json", json.dumps(wrap(records)))).answers == LABELS
    with pytest.raises(CapstextError, match="train, test"):
        read(make("b.json", json.dumps({"train": records, "test": records})))


@pytest.mark.parametrize(
    "spell",
    [
        repr,
        lambda s: json.dumps(s),
        lambda s: repr(set(s)),
        lambda s: f"[{' '.join(map(repr, s))}]",
        lambda s: f"array({list(s)}, dtype=object)",
        lambda s: f"[{', '.join(f'np.str_({x!r})' for x in s)}]",
        lambda s: f"[{', '.join(s)}]",
        lambda s: f"{{{','.join(s)}}}",
        lambda s: repr({label: int(label in s) for label in "abc"}),
    ],
)
def test_a_list_may_be_spelled_in_its_cell(make, spell):
    frame = pd.DataFrame({"text": TEXTS, "labels": map(spell, SETS)})
    assert read(make("a.csv", frame.to_csv(index=False))).answers == SETS


def test_choices_may_be_a_word_or_an_object(make):
    cells = [own[0] if len(own) == 1 else {"choices": own} for own in SETS]
    records = [{"text": text, "tone": cell} for text, cell in zip(TEXTS, cells, strict=True)]
    assert read(make("a.jsonl", lines(records))).answers == SETS


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"text": TEXTS[0], "labels": {"x": 3, "y": 0}}, "is not a label"),
        (
            {"chat": [{"role": "a", "content": TEXTS[0]}, {"role": "b", "content": "c"}]},
            "no column",
        ),
        ({"text": TEXTS[0], "topic": "a", "label": [[0, 1, "X"]]}, "topic, label"),
        ({"text": TEXTS[0], "tags": ["O", "O", "B-X", "O"]}, "as tags do"),
    ],
)
def test_records_of_unclear_meaning_are_refused(make, record, message):
    with pytest.raises(CapstextError, match=message):
        read(make("a.jsonl", lines([record] * 3)))


def test_prodigy_gathers_the_labels_accepted_for_a_text(make):
    asked = [("a", "accept"), ("b", "accept"), ("c", "reject")]
    records = [{"text": TEXTS[0], "label": y, "answer": answer} for y, answer in asked]
    assert read(make("a.jsonl", lines(records))).answers == [("a", "b")]


def test_a_rejected_row_is_left_out_without_prodigys_own_keys(make):
    frame = pd.DataFrame({"text": TEXTS, "label": LABELS, "answer": ["accept"] * 3 + ["reject"]})
    path = make("a.csv", frame.to_csv(index=False))
    assert read(path).answers == LABELS[:3]
    assert read(path, label_column="label").answers == LABELS[:3]
    assert read(path, input_format="csv").answers == LABELS
    assert read(path, label_column="answer").answers == list(frame["answer"])


def test_what_nobody_accepted_is_not_learned():
    spans = [
        {"start": 0, "end": 1, "label": "A"},
        {"start": 2, "end": 6, "label": "B", "answer": "reject"},
    ]
    assert read([{"text": "a warm", "spans": spans, "answer": "accept"}]).answers == [["B-A", "O"]]
    frame = pd.DataFrame({"text": TEXTS, "annotation": LABELS, "annotation_agent": "me"})
    frame = frame.assign(prediction_agent="m", status=["Discarded"] + ["Validated"] * 3)
    assert read(frame).answers == LABELS[1:]
    with pytest.raises(CapstextError, match="no column for the labels"):
        read({"text": TEXTS, "label.suggestion": LABELS, "label.suggestion.agent": ["m"] * 4})
    with pytest.raises(CapstextError, match="has no annotation"):
        read([task(text, predictions=[], updated_by=n % 2) for n, text in enumerate(TEXTS)])


@pytest.mark.parametrize(
    ("cells", "answers"), [(["a#b", "c"], [("a", "b"), ("c",)]), (["C#", "C"], ["C#", "C"])]
)
def test_doccano_joins_labels_with_a_hash(make, cells, answers):
    frame = pd.DataFrame({"id": [1, 2], "text": TEXTS[:2], "label": cells, "Comments": ""})
    assert read(make("a.csv", frame.to_csv(index=False))).answers == answers


def test_a_flat_export_keeps_different_texts_that_share_an_id():
    frame = pd.DataFrame({"id": [1, 1, 2, 3], "text": TEXTS, "tone": LABELS, "annotator": 1})
    assert read(frame.assign(annotation_id=range(4), created_at="today")).answers == LABELS


def test_an_answer_about_one_span_says_nothing_of_the_other_words(make, caplog):
    def record(text, view, *spans):
        marks = [{"start": start, "end": end, "label": "PER"} for start, end in spans]
        return {"text": text, "spans": marks, "_view_id": view, "answer": "accept"}

    single = record("Ann met Bob", "ner", (0, 3))
    whole = [record("Eve met Tom", "ner_manual", (0, 3), (8, 11)), record("Nobody came", "ner")]
    answers = read(make("a.jsonl", lines([single, *whole]))).answers
    assert answers == [["B-PER", None, None], ["B-PER", "O", "B-PER"], ["O", "O"]]
    assert "single spans" not in caplog.text
    # Alone, it would teach that every word is an entity.
    assert read(make("b.jsonl", lines([single]))).answers == [["B-PER", "O", "O"]]
    assert "single spans" in caplog.text


def test_prodigys_annotators_vote(make, caplog):
    asked = {"text": TEXTS[0], "_task_hash": 1, "answer": "accept"}
    records = [{**asked, "accept": [y], "_annotator_id": n} for n, y in enumerate("abb", 1)]
    assert read(make("a.jsonl", lines(records))).answers == ["b"]
    assert "annotators disagree" in caplog.text


def test_label_studio_may_save_a_task_in_each_file(make, tmp_path):
    for number, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
        make(f"{number // 2}/{number}.json", json.dumps(task(text, label)))
    assert read(tmp_path).answers == LABELS


@pytest.mark.parametrize(
    ("labels", "gap"),
    [
        (["food,drink", "bed,bath"] * 2, " "),
        (["4,5", "2,5", "1,0", "none,7"], " "),
        (["a,b", "b,c", "c,a", "a,c"], " "),
        (LABELS, ","),
    ],
)
def test_a_comma_in_fasttext_is_in_the_label_or_ends_it(make, labels, gap):
    content = "".join(f"__label__{y}{gap}{t}\n" for t, y in zip(TEXTS, labels, strict=True))
    corpus = read(make("a.txt", content))
    assert (corpus.inputs, corpus.answers) == (TEXTS, labels)


def test_a_second_header_names_the_choices_of_a_question(make):
    content = "Respondent ID,Collector ID,What happened?,About?,,\n,,Open-Ended Response,a,b,c\n"
    for n, (text, own) in enumerate(zip(TEXTS * 3, SETS * 3, strict=True)):
        content += f"{n},7,{text},{','.join(y if y in own else '' for y in 'abc')}\n"
    assert read(make("a.csv", content)).answers == SETS * 3


@pytest.mark.parametrize(
    "head",
    [
        "no,when,Q1,Q2\nNumber,Date of visit,Tell us more,How was it?",
        "about,about,input,output\nid,date,text,label",
        "id,date,text,label\ninteger,date,string,string",
    ],
)
def test_more_header_rows_are_not_examples(make, head):
    pairs = enumerate(zip(TEXTS * 2, LABELS * 2, strict=True))
    rows = "".join(f"{n},2025-01-0{n + 1},{text},{label}\n" for n, (text, label) in pairs)
    corpus = read(make("a.csv", f"{head}\n{rows}"))
    assert (corpus.inputs, corpus.answers) == (TEXTS * 2, LABELS * 2)


@pytest.mark.parametrize("header", ["Labels,Labels", "Labels,Labels.1"])
def test_repeated_columns_are_one_list(make, header):
    rows = "".join(f"{t},{s[0]},{''.join(s[1:])}\n" for t, s in zip(TEXTS, SETS, strict=True))
    path = make("a.csv", f"Summary,{header}\n{rows}")
    assert read(path).answers == read(path, label_column="Labels").answers == SETS
    assert read(path, label_column="2").answers == [own[0] for own in SETS]


@pytest.mark.parametrize(
    "content",
    [
        "id,text,label,note\n1,hello,a,\n2,bye now, my friend,b,\n",
        "id,text,label,note\n1,hello,b,seen\n2,bye now, my friend,b,\n",
        "text,label,,\nhello,b,,\nbye now, my friend,b,\n",
    ],
)
def test_an_unquoted_comma_before_empty_cells_is_refused(make, content):
    with pytest.raises(CapstextError, match=r"line 3: .*double quotes"):
        read(make("a.csv", content))


def test_a_stray_comma_at_the_end_is_harmless(make):
    content = "id,text,label,note\n1,so good,a,\n2,so bad,b,,\n3,so so,a,seen,\n"
    assert read(make("a.csv", content)).answers == ["a", "b", "a"]


@pytest.mark.parametrize("depth", [101, 500, 5000])
def test_deep_nesting_is_refused(make, depth):
    content = f'{{"text": "so good", "label": "a", "x": {"[" * depth}{"]" * depth}}}\n'
    with pytest.raises(CapstextError, match=r"line 1: .* limit of 100"):
        read(make("a.jsonl", content * 2))


@pytest.mark.parametrize("sheet", ["Sheet", "Notes"])
def test_a_stray_cell_costs_no_memory(tmp_path, caplog, sheet):
    book = openpyxl.Workbook()
    for row in [("text", "label"), *zip(TEXTS, LABELS, strict=True)]:
        book.active.append(row)
    book.create_sheet("Notes")["A1"] = "notes"
    book[sheet]["XFD900000"] = "stray"  # Filled up to here, a sheet would take 470 GB.
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx").answers == LABELS
    assert ("row 900000" in caplog.text) == (sheet == "Sheet")


def test_a_wide_header_costs_no_memory_in_each_row(make):
    header = ",".join(["text", "label", *(f"c{n}" for n in range(1000))])
    path = make("a.csv", header + "\n" + "so good,a\nso bad,b\n" * 3000)
    tracemalloc.start()
    try:
        assert len(read(path)) == 6000
        assert tracemalloc.get_traced_memory()[1] < 25e6  # Padding the rows would take 48 MB.
    finally:
        tracemalloc.stop()


def test_nanoseconds_are_kept(tmp_path):
    times = pa.array([1_700_000_000_123_456_789], pa.timestamp("ns"))
    nested = pa.StructArray.from_arrays([times], ["at"])
    table = pa.table({"text": TEXTS[:1], "seen": times, "log": nested})
    pa.parquet.write_table(table, path := tmp_path / "a.parquet")
    (record,) = open_inputs(
        path, task="classify", options=ReadOptions(), hints=None, pretokenized=False
    )
    shown = "2023-11-14 22:13:20.123456789"
    assert list(record.rows[0]) == [TEXTS[0], shown, {"at": shown}]


def test_durations_keep_their_nanoseconds(tmp_path):
    counts, kind = [61_000_000_005, 2_000_000_000, None], pa.duration("ns")
    took, laps = pa.array(counts, kind), pa.array([counts] * 3, pa.list_(kind))
    table = pa.table({"text": TEXTS[:3], "took": took, "laps": laps})
    pa.parquet.write_table(table, path := tmp_path / "a.parquet")
    inputs = open_inputs(
        path, task="classify", options=ReadOptions(), hints=None, pretokenized=False
    )
    shown = ["61000000005", "2000000000", None]
    assert [list(record.rows[0][1:]) for record in inputs] == [[each, shown] for each in shown]


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        ("JSON", ['{"a": ', "b"]),
        ("ids", [f"T-{number}" for number in range(12)]),
        ("ids", ["410f304c-4bb1-400a-a282-9f303bf9be47"] * 2),
        ("whole sentences", ["The soup was cold.", "We will be back!"] * 2),
        (None, ["Food and soft drink", "card_not_working", "[urgent]", "1"] * 2),
    ],
)
def test_odd_labels_get_a_warning(caplog, kind, labels):
    warn_of_labels(read_corpus(["so good"] * len(labels), labels), Counter(labels))
    assert f"look like {kind}" in caplog.text if kind else not caplog.text
