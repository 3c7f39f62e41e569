"""Files that are easy to misread, and others of their kinds. Their contents are invented."""

import io
import json
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from capstext.cli.app import app
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus

CASES = Path(__file__).parent / "reading"
EXPECTED = json.loads((CASES / "expected.json").read_text(encoding="utf-8"))
# These are about where a span's ends fall, and are tested with the other character offsets.
OFFSET_CASES = {"crlf-offsets.json", "joined-particles.jsonl", "spans-meet-in-a-word.json"}
TEXTS = [f"Anna flew to Paris on day {day}." for day in range(12)]
LABELS = ["ham", "spam"] * 6
ANNA = ["B-PER", *["O"] * 7]


def inspect(path):
    result = CliRunner().invoke(app, ["inspect", str(path), "--json"], catch_exceptions=False)
    return json.loads(result.stdout)


def read(source, **options):
    return read_corpus(source, options=ReadOptions(**options))


def json_lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.mark.parametrize(
    "name", [name for name in EXPECTED if "task" in EXPECTED[name] and name not in OFFSET_CASES]
)
def test_inspect_gives_what_the_file_means(name):
    found, expected = inspect(CASES / name), EXPECTED[name]
    task = "entities" if "spans" in found else found["task"]
    assert (task, found["count"]) == (expected["task"], expected["count"])
    assert found.get("spans", found["labels"]) == expected["labels"]
    first = found["examples"][0]
    words = first.get("tokens") or first["text"].split()
    assert "".join(words) == "".join(expected["first_text"].split())


@pytest.mark.parametrize("name", [name for name in EXPECTED if "error_names" in EXPECTED[name]])
def test_a_refusal_names_its_cause(name):
    with pytest.raises(CapstextError) as error:
        inspect(CASES / name)
    message = str(error.value).replace(str(CASES / name), "")
    assert all(word in message for word in EXPECTED[name]["error_names"])


@pytest.mark.parametrize(
    "header", ["text,spam", "customer notes,spam", "Anfrage,Ham", "id,requests,spam"]
)
def test_a_label_column_may_be_named_after_a_label(make, header):
    rows = [[str(n), *row] for n, row in enumerate(zip(TEXTS, LABELS, strict=True))]
    width = header.count(",") + 1
    content = "\n".join([header, *(",".join(row[-width:]) for row in rows)])
    corpus = read(make("a.csv", content))
    assert (corpus.inputs, corpus.answers) == (TEXTS, LABELS)


@pytest.mark.parametrize("short", [["Thanks!"], ["thanks", "no"]])
def test_a_short_first_text_is_not_a_header(make, short):
    texts = [*short, *TEXTS]
    content = "".join(f"{text}\t{LABELS[n % 2]}\n" for n, text in enumerate(texts))
    assert read(make("a.tsv", content)).inputs == texts


@pytest.mark.parametrize(
    "span",
    [
        {"offsets": [0, 4], "label": "PER"},
        {"offsets": [[0, 4]], "type": "PER", "text": ["Anna"]},
        {"token_span": [0, 1], "char_span": [0, 4], "type": "PER"},
        {"position": {"start": 0, "end": 4}, "tag": "PER"},
        [[0, 4], "PER"],
        ["PER", [0, 4]],
    ],
)
def test_a_span_may_give_its_offsets_together(make, span):
    records = [{"page": n // 2, "text": text, "entities": [span]} for n, text in enumerate(TEXTS)]
    assert read(make("a.json", json.dumps(records))).answers == [ANNA] * len(TEXTS)


@pytest.mark.parametrize("names", [("train", "test"), ("first", "second")])
def test_one_list_of_a_json_file_is_chosen_by_name(make, names):
    pairs = list(zip(TEXTS, LABELS, strict=True))
    path = make("a.json", json.dumps(dict(zip(names, (pairs[:6], pairs[6:]), strict=True))))
    with pytest.raises(CapstextError, match=f"several.*{names[0]}, {names[1]}.*--sheet"):
        read(path)
    assert read(path, sheet=names[1]).inputs == TEXTS[6:]


def test_splits_that_hold_columns_are_not_joined(make):
    columns = {"text": TEXTS, "label": LABELS}
    path = make("a.json", json.dumps({"train": columns, "validation": columns}))
    with pytest.raises(CapstextError, match="train, validation"):
        read(path)
    assert read(path, sheet="train").answers == LABELS


@pytest.mark.parametrize(
    "cell",
    ["{n} March 2024", "Mar {n}, 2024", "{n}/3/24", "INC-10{n}", "9f3c{n}a7be41d", "{n}.5", "chat"],
)
def test_dates_ids_numbers_and_categories_are_not_texts(cell):
    frame = pd.DataFrame({"label": LABELS, "other": [cell.format(n=n + 1) for n in range(12)]})
    with pytest.raises(CapstextError, match="--text-column"):
        read(frame)
    assert read(frame, text_columns=("other",)).inputs == list(frame["other"])


def doccano(labels):
    pairs = enumerate(zip(TEXTS, labels, strict=True))
    return json_lines({"id": n, "text": t, "label": own, "Comments": []} for n, (t, own) in pairs)


def test_doccanos_members_vote_on_the_texts_that_they_answered(make):
    members = {
        "ada": [["eggs"]] * 6 + [[]] * 6,
        "bo": [[label] for label in LABELS],
        "cy": [[label] for label in LABELS[:6]] + [[]] * 6,
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, labels in members.items():
            archive.writestr(f"{name}.jsonl", doccano(labels))
    corpus = read(make("a.zip", packed.getvalue()))
    assert dict(zip(corpus.inputs, corpus.answers, strict=True)) == dict(
        zip(TEXTS, LABELS, strict=True)
    )
    assert len(corpus) == len(TEXTS)


def test_doccanos_empty_texts_stay_if_they_lie_among_the_marked(make):
    marked = [[0, 4, "PER"]]
    assert len(read(make("a.jsonl", doccano([marked, [], []] * 4)))) == 12
    unopened = make("b.jsonl", doccano([[]] * 5 + [marked] * 7))
    assert read(unopened).inputs[0][-2] == "5"
    assert len(read(unopened, input_format="json")) == 12


def test_a_pending_argilla_record_counts_only_by_a_submitted_response():
    frame = pd.DataFrame({"text": TEXTS, "label.responses": [[label] for label in LABELS]})
    assert read(frame.assign(status=["completed"] * 4 + ["pending"] * 8)).answers == LABELS[:4]
    frame["status"] = "pending"
    with pytest.raises(CapstextError, match="pending"):
        read(frame)
    frame["label.responses.status"] = [["submitted"]] * 12
    assert read(frame).answers == LABELS


def flat_export(make, suffix, answers):
    """Write a row for each of the answers, which are listed by task."""
    given = [(task, answer) for task, own in enumerate(answers) for answer in own]
    frame = pd.DataFrame(
        {"body": TEXTS[task], "id": task, "annotator": n, "annotation_id": n, "lead_time": 1.5}
        | ({"verdict": answer} if answer else {})
        for n, (task, answer) in enumerate(given)
    )
    content = frame.to_csv(index=False) if suffix == "csv" else frame.to_json(orient="records")
    return make(f"a.{suffix}", content)


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_the_annotations_of_a_flat_export_vote(make, suffix, caplog):
    corpus = read(flat_export(make, suffix, [["b", "a", "a"], ["b"], [None, "a"], ["b", "b"]]))
    assert (corpus.inputs, corpus.answers) == (TEXTS[:4], ["a", "b", "a", "b"])
    assert "disagree about verdict on 1 of" in caplog.text
    span = [{"start": 0, "end": 4, "text": "Anna", "labels": ["PER"]}]
    corpus = read(flat_export(make, suffix, [[None, span, span], [span, None, None]]))
    assert corpus.answers == [ANNA, ["O"] * 8]


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_a_flat_export_may_hold_a_taxonomy(make, suffix):
    paths = [[["mail", "ham"]], [["mail", "spam"]], [["post"], ["mail", "ham"]]]
    corpus = read(flat_export(make, suffix, [[[{"taxonomy": own}]] for own in paths]))
    assert corpus.answers == [("mail > ham",), ("mail > spam",), ("mail > ham", "post")]
    assert corpus.read_options.control_type == "taxonomy"


def test_spans_on_html_are_refused_in_a_flat_export_too(make):
    place = "/p[1]/text()[1]"
    span = {"start": place, "end": place, "startOffset": 0, "endOffset": 4, "labels": ["PER"]}
    with pytest.raises(CapstextError, match="spans on HTML"):
        read(flat_export(make, "csv", [[[span]]] * 3))


def test_numbered_files_of_prose_are_still_texts(make, tmp_path):
    for number, (text, label) in enumerate(zip(TEXTS, LABELS, strict=True)):
        make(f"{label}/{number}", text)
    corpus = read(tmp_path)
    assert dict(zip(corpus.inputs, corpus.answers, strict=True))[TEXTS[1]] == "spam"


@pytest.mark.parametrize("earlier", ["{tag}#O", "{tag}", "-"])
@pytest.mark.parametrize("annotator", ["s", "ana"])
def test_universal_ner_has_its_tags_in_the_third_column(make, earlier, annotator):
    words = [("Ida", "B-PER", "B-PER"), ("er", "O", "O"), ("dansk", "O", "B-MISC")]
    sentence = "".join(
        f"{n}\t{word}\t{tag}\t{earlier.format(tag=old)}\t{annotator}\n"
        for n, (word, tag, old) in enumerate(words, 1)
    )
    content = "".join(f"# sent_id = {n}\n# text = Ida er dansk\n{sentence}\n" for n in range(5))
    assert read(make("a.iob2", content)).answers == [["B-PER", "O", "O"]] * 5


def test_words_that_a_docbin_marks_as_missing_have_no_tag(make):
    from spacy.tokens import Doc, DocBin, Span
    from spacy.vocab import Vocab

    docs = [Doc(Vocab(), words=["Anna", "Lind", "met", "Bo"]) for _ in range(2)]
    for doc, missing in zip(docs, ([docs[0][3:]], []), strict=True):
        doc.set_ents([Span(doc, 0, 2, "PER")], missing=missing)
    corpus = read(make("a.spacy", DocBin(docs=docs).to_bytes()))
    assert corpus.answers == [["B-PER", "I-PER", "O", None], ["B-PER", "I-PER", "O", "O"]]


def test_a_second_label_column_flag_adds_a_target(make):
    frame = pd.DataFrame({"text": TEXTS, "kind": LABELS, "tone": LABELS[::-1]})
    path = make("a.csv", frame.to_csv(index=False))
    arguments = ["inspect", str(path), "--label-column", "kind", "--label-column", "tone", "--json"]
    found = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert found["label_columns"] == list(found["targets"]) == ["kind", "tone"]


def test_each_of_doccanos_joined_texts_is_placed_in_the_file_that_marked_it():
    corpus = read(CASES / "doccano-two-members.zip")
    for tokens, (name, _), rows in zip(corpus.inputs, corpus.files, corpus.word_rows, strict=True):
        day = int(tokens[-2])
        assert (Path(name).name, rows[0]) == (f"annotator{day % 2 + 1}.jsonl", day + 1)


def test_stored_annotations_may_be_saved_as_csv(make):
    stored = sorted((CASES / "label-studio-storage").iterdir())
    frame = pd.DataFrame(json.loads(path.read_text("utf-8")) for path in stored)
    frame.loc[0, "was_cancelled"] = True
    assert len(read(make("a.csv", frame.to_csv(index=False)))) == len(stored) - 1
