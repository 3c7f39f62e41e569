"""From a spec to its trials and their data."""

from pathlib import Path

import numpy as np
import pytest
import toy

from capstext import CapstextError
from capstext.study.catalogue import read_named
from capstext.study.parts import cut_parts, fold_splits
from capstext.study.plan import StudyOptions, plan
from capstext.study.records import read_records
from capstext.study.result_table import ResultTable
from capstext.study.spec import read_spec
from capstext.study.statistics import Spread, interval_over_examples, interval_over_runs
from capstext.vectors.published import published_vectors

STUDIES = Path(__file__).parents[2] / "studies"


def test_subsets_are_nested_and_the_same_for_every_system(spec):
    runs = plan(read_spec(spec), spec.parent, StudyOptions())
    assert len(runs) == 24 and len({run.job.parts.hash for run in runs}) == 6
    parts = {(run.fold, run.fraction): run.job.parts for run in runs}
    for fold in range(3):
        small, whole = parts[fold, 20], parts[fold, 100]
        assert set(small.train.inputs) < set(whole.train.inputs)
        assert len(small.train) == pytest.approx(len(whole.train) / 5, abs=3)
        assert (small.dev, small.test) == (whole.dev, whole.test)
        assert not set(whole.train.inputs) & {*whole.dev.inputs, *whole.test.inputs}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('data = "absent.csv"', "The named data sets are mr"),
        ('data = "data.csv"\nseed = 1', "there is no such key"),
        ('data = "data.csv"\nseeds = [1, 1]', "lists something twice"),
        ('data = "data.csv"\n[settings]\nfolds = 3', "belongs above the first"),
        ('data = "data.csv"\n[grid]\nwidht = [1]', "no setting 'widht'"),
        ('data = "data.csv"\n[grid]\nwidth = [0]', "width=0: width cannot be 0"),
        ("data = data.csv", "as a TOML file"),
        ('data = { train = "data.csv", published = { cnn = 80 } }', "'cnn', which is no system"),
        ('data = "data.csv"\n[grid]\nwidth = [8]\n[tune]\nwidth = [8, 9]', "width is tuned"),
        ('data = "data.csv"\n[variants]\nbest = { leak = "epoch" }', 'name must have "leak"'),
        ('data = "data.csv"\n[variants]\nleaky = { leak = [] }', "leak cannot be"),
        ('data = "data.csv"\n[variants]\nleaky = { leak = "copies" }', "no copies to leak"),
        ('data = "data.csv"\n[settings]\nleak = "epoch"', "no setting 'leak'"),
        ('data = "data.csv"\n[variants]\na = { label_vector = "sum" }', "cannot be 'sum'"),
        ('data = "data.csv"\n[variants]\na = { label_vector = "max" }', "needs preset few-shot"),
        ('data = "data.csv"\n[variants]\na = { label_vector = "max" }\nb = {}', "every variant"),
    ],
)
def test_mistakes_are_found_before_any_training(spec, tmp_path, text, message):
    (path := tmp_path / "study.toml").write_text(text)
    with pytest.raises(CapstextError, match=message):
        plan(read_spec(path), spec.parent, StudyOptions())


def test_what_lowers_every_score_is_said(spec, tmp_path, caplog):
    toy.write_csv(tmp_path / "test.csv", ["soup " * 99, "goal"], ["new", "Sport"])
    data = f"data = {{ train = '{spec.with_name('data.csv')}', test = 'test.csv' }}"
    (path := tmp_path / "s.toml").write_text(f'{data}\n[grid]\npreset = "paper"\nvectors = "none"')
    plan(read_spec(path), tmp_path, StudyOptions())
    assert "1 of 2 scored labels" in caplog.text and "1 of 2 scored texts are cut" in caplog.text


def test_a_named_set_takes_no_files(tmp_path):
    (path := tmp_path / "s.toml").write_text('data = { name = "trec", test = "mine.csv" }')
    with pytest.raises(CapstextError, match="Leave out test"):
        plan(read_spec(path), tmp_path, StudyOptions(data_folder=tmp_path))


def test_the_papers_specs_name_only_vectors_that_are_downloaded():
    named = set()
    for spec in map(read_spec, STUDIES.glob("*.toml")):
        tables = spec.settings, *spec.variants.values(), *(entry.settings for entry in spec.data)
        named |= {table.get("vectors", "none") for table in tables}
        named |= set(spec.grid.get("vectors", ()))
    others = {name for name in named if not published_vectors(name)}
    assert others == {"none", "hf:FacebookAI/xlm-roberta-base"}


def test_the_papers_specs_and_records_can_be_read():
    assert len([read_spec(path) for path in STUDIES.glob("*.toml")]) > 10
    folder = STUDIES / "results" / "records"
    assert len(read_records(folder)) == len(list(folder.iterdir())) > 0


@pytest.mark.parametrize(("name", "percent"), [("gd", 1), ("gd", 10), ("gd", 50), ("es", 1)])
def test_the_first_percent_is_the_published_partition(public_data, name, percent):
    data = read_named(name, 100 if name == "gd" else 10, public_data)
    lines = (public_data / name / f"train_{percent}.txt").read_text("utf-8").split("\n")
    subset = cut_parts(data, None, percent, first=True).train
    expected = [line.split(" ")[0] for line in lines if line]
    assert [word for sentence in subset.inputs for word in sentence] == expected


def test_the_classifiers_sets_have_their_published_sizes(public_data):
    sizes = {"mr": 10_662, "subj": 10_000, "mpqa": 10_606, "trec": 5_452, "sst2": 6_920}
    sizes |= {"banking77": 10_003, "hwu64": 8_954, "goemotions": 43_410, "reviews": 2_000}
    sets = {name: read_named(name, 100, public_data) for name in sizes}
    assert {name: len(data.train) for name, data in sets.items()} == sizes
    labels = {"trec": 6, "banking77": 77, "hwu64": 64, "goemotions": 28, "reviews": 2}
    assert {name: len(sets[name].train.label_counts()) for name in labels} == labels
    _, fold = fold_splits(sets["subj"].train, 10, named=True)[3]
    assert fold == list(range(3, 10_000, 10))


def test_phrases_hold_no_dev_or_test_sentence(public_data):
    data = read_named("sst2-phrases", 100, public_data)
    rows = (public_data / "sst2" / "glue-phrases.train.tsv").read_text("utf-8").count("\n") - 1
    assert 8 <= rows - len(data.train) < 20
    assert not set(data.train.inputs) & {*data.dev.inputs, *data.test.inputs}


def test_intervals():
    # The mean is 2 and the standard error 1 / sqrt(3); Student's quantile for 2 degrees is 4.303.
    expected = pytest.approx((2 - 2.484, 2 + 2.484), abs=1e-3)
    assert interval_over_runs([1, 2, 3]) == expected
    assert interval_over_examples(np.array([5, 10, 15]), np.array([5, 5, 5])) == expected
    assert interval_over_runs([1]) is None


def test_names_stay_text_in_every_format():
    table = ResultTable(["name", "score"], [["=1+1|<b>$x$\\input{a}%\x1b", Spread(1, 0.5)]])
    assert r"=1+1\|\<b\>\$x\$\\input{a}%\\x1b | 1.00 ± 0.50" in table.markdown()
    assert r"\$x\$\textbackslash{}input\{a\}\%" in table.latex()
    assert "'=1+1" in table.csv() and "score mean,score deviation" in table.csv()
