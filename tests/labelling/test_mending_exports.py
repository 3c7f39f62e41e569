"""A mended export of an annotation tool keeps all that the tool wrote, but the corrections."""

import gzip
import json
import re
import zipfile
import zlib
from collections import Counter
from pathlib import Path

import pyarrow
import pyarrow.feather
import pyarrow.parquet
import pytest
from commands import run
from mending import entries, mend, mend_bytes, other_answer

import capstext
from capstext.formats.labelled import read_corpus

EXPORTS = Path(__file__).parents[1] / "formats" / "exports"
EXPECTED = json.loads((EXPORTS / "expected.json").read_text("utf-8"))
READABLE = [name for name in EXPECTED if "error_names" not in EXPECTED[name]]


def contents(path):
    if path.is_dir():
        return b"".join(sorted(map(contents, path.iterdir())))
    if path.suffix == ".spacy":
        return zlib.decompress(path.read_bytes())
    if path.suffix == ".zip":
        return b"".join(entries(path).values())
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@pytest.mark.parametrize("name", READABLE)
def test_an_export_keeps_all_but_the_label(name, tmp_path):
    corpus = read_corpus(EXPORTS / name)
    example, answer = other_answer(corpus)
    out = mend(tmp_path, EXPORTS / name, {example: answer})
    mended = read_corpus(out)
    corpus.answers[example] = answer
    old, new = (sorted(zip(x.inputs, x.answers, strict=True)) for x in (corpus, mended))
    assert (mended.format, new) == (corpus.format, old)
    if "parquet" in name:
        old, new = map(pyarrow.parquet.read_table, (EXPORTS / name, out))
        assert old.schema.equals(new.schema, check_metadata=True)
        assert sum(a != b for a, b in zip(old.to_pylist(), new.to_pylist(), strict=True)) == 1
        return
    if name.endswith(".spacy"):
        old, new = (contents(path) for path in (EXPORTS / name, out))
        assert sum(a != b for a, b in zip(old, new, strict=True)) <= 24  # three hashes
        return
    old, new = (Counter(re.findall(rb"\w+|\W", contents(path))) for path in (EXPORTS / name, out))
    assert (old - new).total() <= 4 and (new - old).total() <= 20


ENTITIES = {name for name in READABLE if EXPECTED[name]["task"] == "entities"}
OTHER_SCHEMES = {"bmes-tags.txt", "ioe-tags.txt", "stanza-ner.json"}


@pytest.mark.parametrize("name", sorted(ENTITIES - OTHER_SCHEMES))
def test_entities_are_added_deleted_and_resized(name, tmp_path):
    corpus = read_corpus(EXPORTS / name)
    begin = next(tag for tag in corpus.row_answers() if tag.startswith("B-"))
    sizes = [len(words) for words in corpus.inputs]
    answers = {
        0: ["O"] * sizes[0],
        1: [begin, *[begin.replace("B-", "I-")] * (sizes[1] - 1)],
        2: [begin] * sizes[2],
    }
    mended = read_corpus(mend(tmp_path, EXPORTS / name, answers))
    assert mended.answers == [*answers.values(), *corpus.answers[3:]]


def test_rasas_entities_keep_their_values(tmp_path):
    lines = (
        'see [NY]{"entity": "city", "value": "x"} and [Bo](person) go',
        "call [Al](person:A) now",
    )
    text = "nlu:\n- intent: a\n  examples: |\n" + "".join(f"    - {line}\n" for line in lines)
    (data := tmp_path / "nlu.yml").write_text(text)
    (sheet := tmp_path / "sheet.csv").write_text(
        "row,text,token,label\n4,see NY and Bo go,1,B-person\n4,see NY and Bo go,3,O\n"
        "5,call Al now,1,B-city\n5,call Al now,2,B-city\n"
    )
    run("audit", data, "--task", "tag", "--apply", sheet, "--out", out := tmp_path / "new.yml")
    text = text.replace('"city"', '"person"').replace("[Bo](person)", "Bo")
    assert out.read_text() == text.replace("(person:A) now", "(city:A) [now](city)")


def test_only_the_annotators_who_gave_the_label_are_corrected(tmp_path):
    def said(path, **more):
        value = {"taxonomy": [path]}
        return {"result": [{"from_name": "topic", "type": "taxonomy", "value": value}], **more}

    def export(path):
        annotations = [said(path), said(["c"]), said(path), said(["a", "b"], was_cancelled=True)]
        first = {"data": {"text": "a b"}, "annotations": annotations}
        tasks = [first | {"predictions": [said(["a", "b"])]}]
        return json.dumps([*tasks, {"data": {"text": "c"}, "annotations": [said(["c"])]}], indent=1)

    assert mend_bytes(tmp_path, "a.json", export(["a", "b"]), {0: "a > d"}) == export(["a", "d"])


def test_each_member_who_gave_the_entity_is_corrected(tmp_path):
    def member(*labels):
        rows = enumerate(zip(["Ann ran", "Bo sat"], labels, strict=True))
        records = ({"id": n, "text": x, "label": y, "Comments": []} for n, (x, y) in rows)
        return "".join(json.dumps(record) + "\n" for record in records).encode()

    ann, bo = [[0, 3, "PER"]], [[0, 2, "LOC"]]
    files = {"al.jsonl": member(ann, []), "cy.jsonl": member(ann, bo), "di.jsonl": member([], [])}
    with zipfile.ZipFile(data := tmp_path / "project.zip", "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    mended = entries(mend(tmp_path, data, {0: ["B-LOC", "O"], 1: ["B-ORG", "O"]}))
    assert mended == {
        name: content.replace(b"LOC", b"ORG").replace(b"PER", b"LOC")
        for name, content in files.items()
    }


def test_new_offsets_count_as_the_files_others_do(tmp_path):
    def lines(spans):
        records = [("😀\r\n😀 Ann ran", [[6, 9, "P"]]), ("😀\r\n😀 Bo ran", spans)]
        return "\n".join(json.dumps({"text": text, "label": own}) for text, own in records)

    mended = mend_bytes(tmp_path, "a.jsonl", lines([]), {1: ["O", "O", "B-P", "O"]})
    assert mended == lines([[6, 8, "P"]])


def test_an_entity_in_a_relation_is_not_deleted(tmp_path):
    spans = [
        {"id": 1, "start": 0, "end": 3, "label": "P"},
        {"id": 2, "start": 8, "end": 10, "label": "P"},
    ]
    record = {"text": "Ann met Bo", "entities": spans, "relations": [{"from_id": 1, "to_id": 2}]}
    with pytest.raises(capstext.CapstextError, match="relation"):
        mend_bytes(tmp_path, "a.jsonl", json.dumps(record), {0: ["O", "O", "B-P"]})


def test_prodigys_questions_about_one_text_change_together(tmp_path):
    def lines(*answers):
        asked = zip(["it is late again"] * 3 + ["c d"], "xyzx", [*answers, "accept"], strict=True)
        return "\n".join(json.dumps({"text": t, "label": x, "answer": a}) for t, x, a in asked)

    old = lines("accept", "accept", "reject")
    assert mend_bytes(tmp_path, "a.jsonl", old, {0: ("x", "y", "z")}) == lines(*["accept"] * 3)
    assert mend_bytes(tmp_path, "a.jsonl", old, {0: ("y",)}) == lines("reject", "accept", "reject")
