"""`predict --scheduler`, on a real cluster."""

import json
from dataclasses import replace

import commands
import pytest
import several_parts
import toy
import toy_rows
from processes import cluster, running, wait_for

import capstext
from capstext.inference.model import pipeline_of


@pytest.fixture(scope="module")
def dask(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("dask") / "elsewhere") as started:
        yield started


def test_only_what_changed_or_failed_is_done_again(dask, classifier_folder, tmp_path):
    (tmp_path / "in" / "deeper").mkdir(parents=True)
    toy.write_csv(tmp_path / "in" / "a.csv", *toy.texts(5))
    (tmp_path / "in" / "deeper" / "a.txt").write_text("soup\nrain\n")
    (tmp_path / "in" / "broken.xlsx").write_text("not a workbook")
    (tmp_path / "in" / ".DS_Store").write_bytes(b"\0")

    def label(*options):
        arguments = "in", "--out", "out", "--scheduler", dask.address, "--format", "csv", *options
        return toy.run("predict", classifier_folder, *arguments, cwd=tmp_path)

    result = label()
    assert result.returncode == 1 and "broken.xlsx is left out" in result.stderr
    assert (tmp_path / "out" / "a.csv").read_text().count("\n") == 6
    (tmp_path / "in" / "broken.xlsx").unlink()
    (tmp_path / "in" / "deeper" / "a.txt").write_text("a goal\n")
    assert "2 files, of which 1 are done" in label().stderr
    assert "sport" in (tmp_path / "out" / "deeper" / "a.txt.csv").read_text()
    assert "of which 0 are done" in label("--top-k", 2).stderr
    assert "one holds the other" in label("--out", "in/out").stderr


def test_a_change_of_effort_or_of_any_part_labels_again(dask, joined_classifier, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "a.txt").write_text("\n".join(several_parts.TEXTS))

    def check(model, effort):
        places = tmp_path / "model", tmp_path / "in", "--out", tmp_path / "out"
        commands.run("predict", *places, "--scheduler", dask.address, "--effort", effort)
        lines = (tmp_path / "out" / "a.txt.jsonl").read_text().splitlines()
        expected = model.annotate(several_parts.TEXTS, effort=effort)
        found = [json.loads(line)["confidence"] for line in lines]
        assert found == pytest.approx([each.confidence for each in expected], abs=1e-5)

    joined_classifier.save(tmp_path / "model")
    for effort in "balanced", "best":
        check(joined_classifier, effort)

    bundle = pipeline_of(joined_classifier).bundle
    other = capstext.Model(replace(bundle, later_parts=bundle.later_parts[::-1]))
    other.save(tmp_path / "model")
    check(other, "best")

    for file in (tmp_path / "model").glob("part*"):  # quick neither reads nor sends them
        file.unlink()
    check(other, "quick")


def test_every_target_and_field_reaches_the_workers(dask, encoded_targets_model, tmp_path):
    (tmp_path / "in").mkdir()
    toy_rows.write(tmp_path / "in" / "a.csv", rows := toy_rows.tickets(5, seed=1))
    encoded_targets_model.save(tmp_path / "model")
    for effort in "quick", "best":
        places = tmp_path / "model", tmp_path / "in", "--out", tmp_path / "out"
        commands.run("predict", *places, "--scheduler", dask.address, "--effort", effort)
        lines = (tmp_path / "out" / "a.csv.jsonl").read_text().splitlines()
        assert list(map(json.loads, lines)) == encoded_targets_model.annotate(rows, effort=effort)


def test_it_survives_a_kill_and_a_lost_worker(dask, classifier_folder, tmp_path):
    (source := tmp_path / "in").mkdir()
    for number in range(4):
        (source / f"{number}.txt").write_text("\n".join(toy.texts(15_000, number)[0]))
    arguments = "predict", classifier_folder, "in", "--out", "out", "--scheduler", dask.address
    with running("capstext", *arguments, cwd=tmp_path):
        wait_for(lambda: list(tmp_path.glob("out/.1.*.partial")))
    first = (tmp_path / "out" / "0.txt.jsonl").stat().st_mtime_ns
    wait_for(lambda: not any(dask.client.processing().values()))
    with running("capstext", *arguments, cwd=tmp_path) as command:
        wait_for(lambda: any(dask.client.processing().values()))
        dask.workers[0].kill()
        assert command.wait(180) == 0
    outputs = toy.read_files(tmp_path / "out")
    assert (tmp_path / "out" / "0.txt.jsonl").stat().st_mtime_ns == first
    assert [content.count(b"\n") for content in outputs.values()] == [15_000] * 4
    assert outputs == {
        f"{path.name}.jsonl": toy.run("predict", classifier_folder, path).stdout.encode()
        for path in source.iterdir()
    }
