"""Keys that first appear after the records from which a file's layout is judged."""

import json
import tracemalloc

import pytest

from capstext.data.read_options import ReadOptions
from capstext.errors import CapstextError
from capstext.formats.inputs import open_inputs
from capstext.formats.labelled import read_corpus
from capstext.formats.tables.table import SAMPLE_SIZE

NONE = ReadOptions()
OF_ROWS = ReadOptions(text_columns=("subject", "body"), feature_columns=("tier",), reads_rows=True)
TICKET = {"subject": "Help me", "body": "It never came", "tier": "plus"}


def late_file(make, count, last, wrap=lambda record: record, name="a.jsonl"):
    records = [{"text": f"please refund order {n}"} for n in range(count)] + last
    lines = [json.dumps(wrap(record)) for record in records]
    return make(name, "\n".join(lines) if name.endswith("l") else f"[{','.join(lines)}]")


def opened(path):
    options = ReadOptions()
    return open_inputs(
        path, task="classify", options=options, hints=None, pretokenized=False, every_key=True
    )


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
@pytest.mark.parametrize(
    "wrap",
    [lambda r: r, lambda r: {"data": r}, lambda r: {"fields": r, "responses": {}}],
    ids=["plain", "label-studio", "argilla"],
)
def test_a_late_key_is_a_column_of_the_inputs(make, name, wrap):
    last = [{"text": "the last one", "refund_id": "R7"}]
    inputs = opened(late_file(make, SAMPLE_SIZE + 50, last, wrap, name))
    rows = [dict(zip(inputs.columns, record.rows[0], strict=True)) for record in inputs]
    assert [row["refund_id"] for row in rows] == [None] * (SAMPLE_SIZE + 50) + ["R7"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.json"])
def test_labels_may_start_late(make, name):
    last = [{"text": "a warm host", "label": "good"}, {"text": "a cold meal", "label": "bad"}]
    path = late_file(make, SAMPLE_SIZE + 50, last, name=name)
    assert read_corpus(path).answers == ["good", "bad"]


def test_finding_every_key_takes_no_more_memory_for_more_records(make):
    peaks = []
    for count in (4_000, 16_000):
        path = late_file(make, count, [])
        tracemalloc.start()
        assert sum(1 for _ in opened(path)) == count
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_the_parts_of_a_table_may_each_have_late_keys_of_their_own(make, tmp_path):
    for number, key in enumerate(["refund_id", "agent"]):
        late_file(make, SAMPLE_SIZE, [{"text": "last", key: key}], name=f"part-{number}.jsonl")
    inputs = opened(tmp_path)
    assert inputs.columns == ["text", "refund_id", "agent"]
    lasts = [record.rows[0] for record in inputs if record.text == "last"]
    assert lasts == [["last", "refund_id", None], ["last", None, "agent"]]


def inputs_in(path, hints, options=NONE):
    return open_inputs(path, task="classify", options=options, hints=hints, pretokenized=False)


def with_late_record(make, early, late):
    return make("late.jsonl", "\n".join(map(json.dumps, [early] * 1100 + [late])))


@pytest.mark.parametrize("key", TICKET)
def test_a_column_of_the_model_may_first_appear_late(make, key):
    early = {name: cell for name, cell in TICKET.items() if name != key}
    *others, last = inputs_in(with_late_record(make, early, TICKET), OF_ROWS)
    assert len(others) == 1100 and [*last.text.fields, *last.text.features] == [*TICKET.values()]


@pytest.mark.parametrize("early", [{}, {"user": {"id": 1}}])
def test_so_may_a_nested_one_that_an_option_names(make, early):
    row = {"text": "It never came", "label": "late"}
    path = with_late_record(make, row | early, row | {"user": {"tier": "plus"}})
    options = ReadOptions(feature_columns=("user.tier",))
    *others, last = inputs_in(path, ReadOptions(feature_columns=("tier",)), options)
    assert len(others) == 1100 and list(last.text.features) == ["plus"]
    assert list(read_corpus(path, options=options).inputs[-1].features) == ["plus"]


def test_one_that_never_appears_is_refused_before_any_answer(make):
    early = {"subject": "Help me", "body": "It never came"}
    with pytest.raises(CapstextError, match="'tier', which is missing"):
        inputs_in(with_late_record(make, early, early), OF_ROWS)


@pytest.mark.parametrize("record", [TICKET, {"text": "It never came"}])
def test_records_that_lack_nothing_still_stream(make, record):
    path = make("broken.jsonl", f"{json.dumps(record)}\n" * 3000 + "{")
    with inputs_in(path, OF_ROWS) as inputs:
        assert "It never came" in next(iter(inputs.records)).text
