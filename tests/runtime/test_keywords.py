"""Messages name keywords to Python callers, and flags to those who run a command."""

import ast
import logging
import re
from pathlib import Path

import pandas as pd
import pytest
import toy
from commands import run

import capstext
from capstext import CapstextError
from capstext.runtime.keywords import in_python
from capstext.sklearn import CapsuleClassifier

TEXTS, LABELS = toy.texts(30)
OFFLINE = {"vectors": "none", "set": toy.QUICK | {"epochs": 1}}
# Only commands write files of predictions, mend files, run studies and serve.
COMMANDS_ALONE = re.compile(
    r"cli/|server/|study/|report/|portable/|writers/|bulk|labelling/(mending|listing)"
    r"|formats/inputs|runtime/(cluster|keywords)|config/|storage/card|errors"
)
FLAG = re.compile(r"(?<![^\s`])--([a-z][a-z-]+)")


def message_of(function, *args, **kwargs):
    with pytest.raises(CapstextError) as error:
        function(*args, **kwargs)
    return str(error.value)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("Use --preset fast or --preset few-shot.", 'Use preset="fast" or preset="few-shot".'),
        ("Leave out --preset.", "Leave out preset."),
        ("Name one with --set encoder=FOLDER.", 'Name one with set={"encoder": ...}.'),
        ("--set encoder= names another.", 'set={"encoder": ...} names another.'),
        ("Add --set fade_labels=true.", 'Add set={"fade_labels": True}.'),
        ("Add --resume to go on.", "Add resume=True to go on."),
        ("--folds 5 would do, but --folds must fit.", "folds=5 would do, but folds must fit."),
        ("Pass --label-separator ';'.", "Pass label_separator=';'."),
        ("Give --tag-column a column.", "Give tag_column a column."),
        ("It's the words' --tag-column, isn't it.", "It's the words' tag_column, isn't it."),
        # These are no keywords of the call.
        ("No words. Pass --vectors none.", 'No words. Pass set={"vectors": "none"}.'),
        ("It is wrapped. --keep-lines keeps them. So.", "It is wrapped. So."),
        ("Bad. Save it as UTF-8, or name it with --encoding.", "Bad. Save it as UTF-8."),
    ],
)
def test_advice_reads_as_python(written, expected):
    keywords = ["preset", "set", "resume", "folds", "label_separator", "tag_column"]
    assert in_python(written, keywords) == expected


def test_every_flag_in_the_librarys_messages_is_reworded():
    source, flags = Path(capstext.__file__).parent, set()
    for path in source.rglob("*.py"):
        if COMMANDS_ALONE.match(path.relative_to(source).as_posix()):
            continue
        nodes = list(ast.walk(ast.parse(path.read_text("utf-8"))))
        docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
        for node in nodes:
            if isinstance(node, ast.Constant) and node not in docstrings:
                flags.update(FLAG.findall(str(node.value)))
    assert len(flags) > 20
    keywords = [flag.replace("-", "_") for flag in flags]
    assert [flag for flag in flags if "--" in in_python(f"Pass --{flag} too.", keywords)] == []


def test_functions_name_keywords(tmp_path):
    frame = pd.DataFrame({"text": TEXTS, "label": LABELS})
    message = message_of(capstext.train, frame, out=tmp_path, resume=True, restart=True)
    assert "resume=True" in message and "restart=True" in message
    for function in capstext.train, capstext.audit, capstext.curve:
        assert " text_column" in message_of(function, frame, text_column="body")
    assert " device=" in message_of(CapsuleClassifier(device="abacus").fit, TEXTS, LABELS)


def test_methods_name_keywords(classifier, tagger):
    assert message_of(classifier.predict, ["a"], min_confidence=2).startswith("min_confidence ")
    assert message_of(tagger.annotate, ["a"], top_k=2).startswith("top_k ")
    assert message_of(classifier.explain, ["a"], token=0).startswith("token ")
    frame = pd.DataFrame({"left": TEXTS, "right": TEXTS[::-1], "label": LABELS})
    assert " text_column" in message_of(classifier.evaluate, frame)
    for method in "predict", "predict_proba", "annotate", "embed", "explain", "suggest":
        message = message_of(getattr(classifier, method), frame)
        assert "'left'" in message and not re.search("text.column", message)


def test_commands_name_flags(tmp_path):
    data = toy.write_csv(tmp_path / "a.csv", TEXTS, LABELS)
    assert "--folds " in message_of(run, "train", data, "--out", tmp_path / "m", "--folds", 1)
    assert "--" not in message_of(capstext.train, data, folds=1)


@pytest.mark.parametrize("name", ["run --preset fast", "a --out b.csv", "--resume", "x --dev"])
def test_a_users_paths_and_text_stay_as_typed(name, tmp_path):
    assert str(tmp_path / name) in message_of(capstext.train, tmp_path / name)
    assert str(tmp_path / name) in message_of(capstext.load, str(tmp_path / name))
    frame = pd.DataFrame({f"the {name}": TEXTS, "label": LABELS})
    message = message_of(capstext.train, frame, text_column="body")
    assert f"the {name}" in message and " text_column" in message


def test_notices_name_keywords_and_commands_keep_their_flags(tmp_path, caplog):
    caplog.set_level(logging.INFO, "capstext")
    capstext.train(TEXTS, LABELS, **OFFLINE)
    assert "folds=5" in caplog.text and "--" not in caplog.text
    caplog.clear()
    data = toy.write_csv(tmp_path / "a.csv", TEXTS, LABELS)
    run("train", data, "--out", tmp_path / "m", "--vectors", "none", *toy.set_flags(OFFLINE["set"]))
    assert "--folds 5" in caplog.text


def test_a_warning_is_printed_once_with_or_without_a_handler():
    script = """
import logging, capstext
logger = logging.getLogger("capstext.part")
logger.warning("first")
logging.basicConfig(format="handled %(message)s")
logger.warning("second")
"""
    assert toy.python(script).stderr.splitlines() == ["first", "handled second"]


def test_labels_from_a_file_stay_as_typed(tmp_path, caplog):
    labels = ["--resume", "--folds", *LABELS[2:]]
    capstext.train(toy.write_csv(tmp_path / "a.csv", TEXTS, labels), **OFFLINE)
    assert "--resume" in caplog.text and "--folds" in caplog.text
