"""Spans and tag schemes, in each way that files mark them."""

import json
import logging

import pytest

from capstext.data.overview import span_counts
from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.labelled import read_corpus


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def read(path, **options):
    return read_corpus(path, options=ReadOptions(**options))


SENTENCE, TAGS = "Ann Lee left New York.", ["B-PER", "I-PER", "O", "B-A place", "I-A place", "O"]
SPANS = [(0, 7, "PER"), (13, 21, "A place")]
MARKED = {
    "offsets": {
        "text": SENTENCE,
        "entities": [{"start_offset": a, "end_offset": b, "label": y} for a, b, y in SPANS],
        "relations": [{"from_id": 1, "to_id": 2, "type": "left"}],
    },
    "outer spaces": {"text": f" {SENTENCE}", "spans": [[a, b + 1, y] for a, b, y in SPANS]},
    "parallel": {
        "text": SENTENCE,
        "ner": {"begin": [0, 13], "end": [7, 21], "type": ["PER", "A place"]},
    },
    "nested": {"doc": {"text": SENTENCE, "gold": {"entities": SPANS}}},
    "in words": {
        "tokens": ["Ann", "Lee", "left", "New", "York", "."],
        "entities": [
            {"start": 0, "end": 2, "type": "PER"},
            {"start": 3, "end": 5, "type": "A place"},
        ],
    },
}


@pytest.mark.parametrize("kind", MARKED)
def test_spans_become_tags(make, kind):
    corpus = read(make("a.jsonl", lines([MARKED[kind]] * 2)))
    assert corpus.answers == [TAGS] * 2
    assert span_counts(corpus) == {"PER": 2, "A place": 2}


def test_python_takes_spans_too():
    assert read_corpus([SENTENCE], [SPANS]).answers == [TAGS]


@pytest.mark.parametrize(
    ("text", "spans", "tagged", "warning"),
    [
        ("New York Times", [[0, 8, "A"], [0, 14, "B"]], "B-B I-B I-B", "1 of the 2 spans overlap"),
        ("Londoners ran", [[0, 6, "A"]], "B-A O O", "1 of the 1 spans cut a word"),
        ("Rome-Oslo bus", [[0, 4, "A"], [5, 9, "A"]], "B-A O B-A O", ""),
        ("Ann ran", [[0, 3, "A"], [5, 40, "A"]], "B-A O", "1 of the 2 spans do not fit"),
        ("😀😀 Ann ran", [[3, 6, "A"]], "O O B-A O", ""),
        ("😀😀 Ann ran", [[5, 8, "A"]], "O O B-A O", ""),
        ("我在北京住", [[2, 4, "A"]], "O O B-A I-A O", ""),
    ],
)
def test_awkward_spans_are_counted(make, caplog, text, spans, tagged, warning):
    corpus = read(make("a.jsonl", lines([{"text": text, "label": spans}])))
    assert corpus.answers == [tagged.split()]
    assert warning in caplog.text if warning else not caplog.text


def test_offsets_that_mostly_miss_are_refused(make):
    with pytest.raises(CapstextError, match=r"line 1: .* 10 of the 10"):
        read(make("a.jsonl", lines([{"text": SENTENCE, "label": [[0, 2, "PER"]]}] * 10)))


def test_a_class_or_spans_can_be_chosen(make):
    record = {"text": SENTENCE, "cats": ["move"], "entities": SPANS}
    path = make("a.jsonl", lines([record] * 2))
    assert read(path, task="tag").answers == read(path, label_column="entities").answers
    assert read(path, task="classify").answers == read(path, label_column="cats").answers
    assert (read(path, task="tag").answers[0], read(path, task="classify").answers[0]) == (
        TAGS,
        "move",
    )


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_brat_counts_offsets_from_the_start_of_the_file(make, tmp_path, end):
    make("a.txt", text := end.join(["Hi there", "", "Ann Lee left", ""]))
    start = text.index("Ann")
    make("a.ann", f"T1\tPER {start} {start + 7}\tAnn Lee\nA1\tSure T1\n#1\tNote T1\tx\n")
    assert read(tmp_path).answers == [["O", "O"], ["B-PER", "I-PER", "O"]]


def test_brat_takes_suffixes_in_any_case_and_keeps_splits_apart(make, tmp_path):
    for split in "train", "test":
        make(f"{split}/A.TXT", "Ann left"), make(f"{split}/A.ANN", "T1\tPER 0 3\tAnn\n")
    assert read(tmp_path / "train").answers == [["B-PER", "O"]]
    with pytest.raises(CapstextError, match="splits: test, train"):
        read(tmp_path)


def test_webanno_layers_escapes_and_stacked_spans(make):
    content = (
        "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.POS|PosValue\n#T_SP=webanno.custom.Thing|kind\n\n"
        "#Text=a_b c\n1-1\t0-3\ta\\_b\tN\tBIG\\_X[1]|Y[2]\t\n1-2\t4-5\tc\tV\tBIG\\_X[1]\t\n"
    )
    with pytest.raises(CapstextError, match=r"POS\.PosValue, Thing\.kind"):
        read(path := make("a.tsv", content))
    assert read(path, tag_column="PosValue").answers == [["N", "V"]]
    corpus = read(path, tag_column="kind")
    assert (corpus.inputs, corpus.answers) == ([["a_b", "c"]], [["B-BIG_X", "I-BIG_X"]])


def test_webanno_spans_keep_their_ends_inside_words(make, caplog):
    rows = [
        ("1-1", "0-10", "😀Essel-fa", "_"),
        ("1-1.1", "2-7", "Essel", "LOC"),
        ("1-2", "11-14", "Ann", "PER[1]"),
        ("1-3", "15-19", "Lees", "PER[1]"),
        ("1-3.1", "15-18", "Lee", "PER[1]"),
    ]
    head = "#FORMAT=WebAnno TSV 3.3\n#T_SP=a.NamedEntity|value\n\n"
    corpus = read(make("a.tsv", head + "".join("\t".join(row) + "\t\n" for row in rows)))
    assert corpus.inputs == [["😀", "Essel", "-fa", "Ann", "Lee", "s"]]
    assert corpus.answers == [["O", "B-LOC", "O", "B-PER", "I-PER", "O"]]
    assert not [record for record in caplog.records if record.levelno >= logging.WARNING]


def test_rasa_markup_of_every_kind(make):
    content = (
        'nlu:\n- intent: no\n  examples: |\n    - not [Rome]{"entity": "city"} or [NY](city:york)\n'
        "- intent: yes\n  examples:\n  - text: |\n      sure [sic]\n"
    )
    corpus = read(path := make("nlu.yaml", content))
    assert (corpus.inputs, corpus.answers) == (["not Rome or NY", "sure [sic]"], ["no", "yes"])
    assert read(path, task="tag").answers[0] == ["O", "B-city", "O", "B-city"]


@pytest.mark.parametrize(
    "tags",
    [
        "B-A I-A I-A B-A O B-B",
        "I-A I-A I-A B-A O I-B",
        "I-A I-A E-A E-A O E-B",
        "I-A I-A E-A I-A O I-B",
        "B-A I-A L-A U-A O U-B",
        "B-A M-A E-A S-A O S-B",
    ],
)
@pytest.mark.parametrize("gap", [" ", "\t"])
def test_every_scheme_marks_the_same_spans(make, tags, gap):
    tags = [tag.replace("-A", "-Big cat") for tag in tags.split()]
    sentence = "".join(f"{word}{gap}{tag}\n" for word, tag in zip("uvwxyz", tags, strict=True))
    if gap == " ":
        sentence += "and O\n" * 20
    corpus = read(make("a.txt", f"{sentence}\n{sentence}"))
    assert corpus.answers[0][:6] == tags
    assert span_counts(corpus) == {"Big cat": 4, "B": 2}


@pytest.mark.parametrize(("name", "gap"), [("a.txt", " "), ("a.txt", "\t"), ("a.tsv", "\t")])
def test_words_without_blank_lines_end_at_stops(make, caplog, name, gap):
    caplog.set_level(logging.INFO)
    sentences = [["We", "ran", "."], ["(", "Why", "?", "!", ")"], ["So", "it", "goes"]]
    content = "".join(f"{w}{gap}{'X' if w.isalpha() else 'P'}\n" for s in sentences for w in s)
    assert read(make(name, content)).inputs == sentences
    assert "sentences end at" in caplog.text
