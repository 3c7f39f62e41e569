"""Studies from start to end: in local processes, killed and resumed, and on a real cluster."""

import csv
import json
import re
import shutil
from contextlib import ExitStack
from pathlib import Path
from statistics import fmean, stdev

import pytest
import toy
from commands import run
from processes import cluster, running, wait_for

import capstext
from capstext.study.records import code_version, read_records

TRIALS = 24


def records_in(out):
    return list((out / "records").glob("*.json"))


def lasting_tables(out):
    """Those that hold no times."""
    return [(out / "toy" / f"{name}.csv").read_text() for name in ("accuracy", "differences")]


@pytest.fixture(scope="module")
def finished(spec, tmp_path_factory):
    result = toy.run("study", spec, "--out", out := tmp_path_factory.mktemp("study"), "--jobs", 1)
    assert result.returncode == 0, result.stderr
    return out


def test_the_tables_follow_from_the_records(finished):
    records = read_records(finished / "records").values()
    assert len(records) == TRIALS
    assert all(r.training_seconds and r.test.prediction_seconds and r.dev for r in records)

    def accuracies(arch):
        chosen = (r for r in records if (r.config.arch, r.fraction) == (arch, 20))
        return [
            100 * r.test.accuracy for r in sorted(chosen, key=lambda r: (r.fold, r.config.seed))
        ]

    def rows(name):
        return list(csv.DictReader((finished / "toy" / name).read_text("utf-8-sig").splitlines()))

    row, expected = rows("accuracy.csv")[1], accuracies("cnn")
    assert float(row["toy 20% mean"]) == pytest.approx(fmean(expected), abs=1e-3)
    assert float(row["toy 20% deviation"]) == pytest.approx(stdev(expected), abs=1e-3)
    gaps = [a - b for a, b in zip(expected, accuracies("capsule"), strict=True)]
    high = fmean(gaps) + 2.5706 * stdev(gaps) / 6**0.5
    assert float(rows("differences.csv")[0]["95% over runs high"]) == pytest.approx(high, abs=1e-2)
    assert [row["examples"] for row in rows("data.csv")][-1] == "50"
    written = {path.name for path in (finished / "toy").iterdir()}
    assert written >= {"scores.md", "scores.tex", "data.tex", "by-size.png", "by-epoch.svg"}


def test_a_killed_study_resumes_to_the_same_tables_and_names_other_code(spec, finished, tmp_path):
    with running("capstext", "study", spec, "--out", tmp_path, "--jobs", 1):
        wait_for(lambda: len(records_in(tmp_path)) >= 4)
    for path, version in zip(records_in(tmp_path), ["0.1.0", "0.1.0", "0.2.0+other"], strict=False):
        record = json.loads(path.read_text())
        assert record["environment"]["capstext"] == code_version()
        record["environment"]["capstext"] = version
        path.write_text(json.dumps(record))
    kept = {path: path.read_bytes() for path in records_in(tmp_path)}
    assert len(kept) < TRIALS
    result = toy.run("study", spec, "--out", tmp_path, "--jobs", 2)
    assert f"{TRIALS} trials, of which {len(kept)} are done" in result.stderr
    warned = re.findall(r"Reusing (\d+) of the records from capstext (\S+);", result.stderr)
    assert warned == [("2", "0.1.0"), ("1", "0.2.0+other")]
    assert all(path.read_bytes() == content for path, content in kept.items())
    assert lasting_tables(tmp_path) == lasting_tables(finished)


def test_the_version_follows_the_source_and_not_its_place(tmp_path):
    copy = shutil.copytree(Path(capstext.__file__).parent, tmp_path / "capstext")
    script = "from capstext.study.records import code_version; print(code_version(), end='')"
    assert toy.python(script, cwd=tmp_path).stdout == code_version()
    (copy / "added.py").write_text("CHANGED = True")
    assert toy.python(script, cwd=tmp_path, check=True).stdout != code_version()


def test_a_failed_trial_does_not_stop_the_rest(spec, tmp_path):
    shutil.copy(spec.with_name("data.csv"), tmp_path)
    (tmp_path / "toy.toml").write_text(spec.read_text() + "learning_rate = [1e30, 0.01]\n")
    part = [f"--only={each}" for each in ("seed=1", "fold=0", "fraction=100", "arch=cnn")]
    result = toy.run("study", tmp_path / "toy.toml", "--out", tmp_path, "--jobs", 1, *part)
    assert result.returncode == 1 and "1 of the trials failed" in result.stderr
    errors = [json.loads(path.read_text())["error"] for path in records_in(tmp_path)]
    assert errors.count(None) == 1 and "diverged" in max(errors, key=bool)
    assert "0.01" in (tmp_path / "toy" / "accuracy.md").read_text()
    part.append("--only=learning_rate=1e+30")
    assert toy.run("study", tmp_path / "toy.toml", "--out", tmp_path, *part).returncode == 1
    assert {path.stem for path in (tmp_path / "toy").iterdir()} == {"data"}


def test_a_cluster_that_loses_a_worker_gives_the_same_tables(spec, finished, tmp_path):
    shutil.copytree(spec.parent, own := tmp_path / "client")
    with ExitStack() as stack:
        dask = stack.enter_context(cluster(tmp_path / "cluster"))
        arguments = "study", own / spec.name, "--out", own, "--scheduler", dask.address
        study = stack.enter_context(running("capstext", *arguments))
        wait_for(lambda: all(dask.client.processing().values()))
        (own / "data.csv").unlink()  # the workers never read the client's files
        wait_for(lambda: records_in(own))
        dask.workers[0].kill()
        assert len(records_in(own)) < TRIALS
        assert study.wait(180) == 0
    assert lasting_tables(own) == lasting_tables(finished)


def test_published_figures_stand_beside_ours(spec, finished, tmp_path):
    shutil.copytree(finished / "records", tmp_path / "records")
    shutil.copy(spec.parent / "data.csv", tmp_path)
    text = spec.read_text().replace('"data.csv"', '"data.csv", published = { cnn = 81.25 }')
    (tmp_path / "toy.toml").write_text(text)
    run("study", tmp_path / "toy.toml", "--out", tmp_path)
    rows = csv.DictReader((tmp_path / "toy/accuracy.csv").read_text("utf-8-sig").splitlines())
    published = {row["arch"]: row["toy 100%, published"] for row in rows}
    assert published == {"capsule": "", "cnn": "81.25"}
