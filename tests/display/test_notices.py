"""What training shows in a log and on a terminal, and how it sits beside a program's logging."""

import logging
import re
import time

import pytest
import toy
from screen import needs_a_terminal, terminal

import capstext
from capstext.display.stage import Stage
from capstext.display.views import Log

SETTINGS = {"preset": "fast", "vectors": "none", "width": 32, "epochs": 3}


@pytest.fixture
def training(tmp_path):
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(270), ("Body", "Topic"))
    return "train", data, "--out", tmp_path / "model", *toy.set_flags(SETTINGS)


def test_a_log_is_short_verbose_has_every_epoch_and_quiet_only_the_result(command, training):
    printed, logged = command(*training, "--folds", 3)
    assert "Body" in logged and len(logged.splitlines()) <= 30
    _, everything = command(*training, "--folds", 3, "--verbose")
    assert len(re.findall(r"epoch \d/3", everything)) == 12
    assert command(*training, "--folds", 3, "--quiet") == (printed, "")


def test_quiet_keeps_the_warnings(command, training):
    _, logged = command(*training, "--set", "holdout=0", "--quiet")
    assert [line.split(":")[0] for line in logged.splitlines()] == ["Warning"]


def test_many_files_do_not_lengthen_the_log(command, tmp_path):
    files = [toy.write_csv(tmp_path / f"{n}.csv", *toy.texts(6, seed=n)) for n in range(40)]
    _, logged = command("train", *files, "--out", tmp_path / "model", *toy.set_flags(SETTINGS))
    assert len(logged.splitlines()) <= 30 and "--verbose" in logged


def test_a_days_work_takes_few_lines_which_say_the_time_left(monkeypatch, capsys):
    minute = 0
    monkeypatch.setattr(time, "monotonic", lambda: 60.0 * minute)
    log, stage = Log(), Stage("Fit", "epoch", started=0)
    for minute in range(1441):
        stage.update(minute, 1440, "")
        log.advance(stage)
    lines = capsys.readouterr().err.splitlines()
    assert 8 < len(lines) <= 13
    for line in lines[:-1]:  # the last is in minutes
        done, hours = re.fullmatch(r"Fit: epoch ([\d,]+)/1,440, ([\d.]+) h left", line).groups()
        assert float(hours) == pytest.approx(24 - int(done.replace(",", "")) / 60, abs=0.06)


@pytest.mark.parametrize(
    ("first_done", "first_seconds"), [(0.125, 16), (6, 2)], ids=["slow start", "resumed"]
)
def test_the_first_estimate_is_of_the_steady_pace(first_done, first_seconds, monkeypatch, capsys):
    now = 0
    monkeypatch.setattr(time, "monotonic", lambda: now)
    log, stage, estimates = Log(), Stage("Fit", "epoch"), []
    for done in first_done, 7, 8:
        now = first_seconds + 9 * (done - first_done)
        stage.update(done, 10, "")
        log.advance(stage)
        estimates.append(stage.seconds_left())
    assert estimates == [None, pytest.approx(27), pytest.approx(18)]
    assert "7/10, 27 s left" in capsys.readouterr().err.splitlines()[0]


@needs_a_terminal
def test_python_shows_its_work_on_a_terminal_and_nowhere_else(training, capsys, caplog):
    with terminal() as shown:
        model = capstext.train(training[1], set=SETTINGS)
    assert all(part in shown[0] for part in ("Body", "3/3", f"{model.validation.accuracy:.1%}"))
    capstext.train(training[1], set=SETTINGS)
    assert capsys.readouterr() == ("", "")
    # The program's handlers got no more than they asked for, and its loggers are as they were.
    logger = logging.getLogger("capstext")
    assert caplog.records == [] and (logger.level, logger.propagate) == (logging.NOTSET, True)


@needs_a_terminal
def test_python_is_silenced_by_quiet_or_by_the_loggers_level(training, caplog):
    with terminal() as shown:
        capstext.train(training[1], set=SETTINGS, quiet=True)
        capstext.audit(*toy.texts(30), preset="fast", set=SETTINGS, quiet=True)
        caplog.set_level(logging.WARNING, "capstext")
        capstext.train(training[1], set=SETTINGS)
    assert shown == [""]


@needs_a_terminal
def test_what_the_programs_log_takes_is_not_shown_twice(training, caplog):
    caplog.set_level(logging.INFO)
    with terminal() as shown:
        capstext.train(training[1], set=SETTINGS)
    assert "Body" in caplog.text and "Body" not in shown[0]
    assert "3/3" in shown[0] and "loss" not in caplog.text


@pytest.fixture
def several_parts(encoders, tmp_path):
    """Data and settings for which the default keeps a quick part and an encoder."""
    data = toy.write_csv(tmp_path / "data.csv", *toy.texts(45))
    return data, {"encoder": encoders["plain"], "vectors": "none", "epochs": 3}


def test_the_log_of_several_parts_is_short_however_long_they_take(
    command, several_parts, tmp_path, monkeypatch
):
    monkeypatch.setattr("capstext.display.views._SECONDS_TO_FIRST_LINE", 0)  # always due
    data, settings = several_parts
    printed, logged = command("train", data, "--out", tmp_path / "model", *toy.set_flags(settings))
    assert "balanced" in printed and "left" in logged and len(logged.splitlines()) <= 30


@needs_a_terminal
def test_python_ends_with_each_efforts_score_and_speed(several_parts):
    data, settings = several_parts
    with terminal() as shown:
        model = capstext.train(data, set=settings)
    quick, balanced, best = shown[0].splitlines()[-3:]
    assert "quick" in quick and "best" in best and "a second" in best
    assert f"{model.validation.accuracy:.1%}" in balanced
