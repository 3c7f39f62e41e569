"""An export answers rows, numbers and several targets as its model does."""

import json
import runpy
import subprocess
import sys

import pytest
import toy
import toy_rows

import capstext
from capstext.inference.model import pipeline_of
from capstext.portable.folder import export

ODD_TICKETS = [
    {"subject": "", "body": "tennis was superb, write to a@example.com", "tier": "gold"},
    {"subject": "Bread 天气", "body": None, "tier": " PLUS "},
    {"subject": "", "body": "", "tier": "free"},
    {"subject": "", "body": "", "tier": None},
]
TICKETS = [*toy_rows.tickets(12, seed=1), *ODD_TICKETS]
PAIRS = [*toy_rows.pairs(10, seed=1), {"sentence1": "", "sentence2": "dog"}]
WITHOUT_CAPSTEXT = (
    "import runpy, sys; sys.modules.update(capstext=None, torch=None); sys.argv.pop(0);"
    "runpy.run_path(sys.argv[0], run_name='__main__')"
)


def kit_of(model, folder, effort="balanced"):
    export(pipeline_of(model).bundle, folder, effort)
    return runpy.run_path(str(folder / "predict.py"))["load"](folder)


def assert_alike(found, expected, tolerance=2e-3):
    assert list(found) == list(expected)
    for key, value in expected.items():
        if isinstance(value, dict):
            assert_alike(found[key], value, tolerance)
        else:
            assert found[key] == pytest.approx(value, abs=tolerance)


def assert_same_answers(model, inputs, folder, effort="balanced"):
    kit = kit_of(model, folder, effort)
    for given, expected in zip(inputs, model.annotate(inputs, effort=effort), strict=True):
        assert_alike(kit.predict(given), expected)


@pytest.mark.parametrize(
    ("name", "inputs"),
    [
        ("fields_model", TICKETS),
        ("fields_model", ["goal is what we saw", ""]),
        ("pair_model", PAIRS),
        ("number_model", TICKETS),
        ("email_model", toy_rows.emails(10, seed=1)[0]),
        ("targets_model", TICKETS),
    ],
)
def test_the_kit_gives_the_models_answers(name, inputs, request, tmp_path):
    assert_same_answers(request.getfixturevalue(name), inputs, tmp_path)


def test_pairs_with_vectors_sets_of_labels_ratings_and_a_numeric_feature(tmp_path):
    words = [*toy_rows.THINGS, *toy.FILLERS]
    lines = (f"{word} {n % 3 - 1} {n % 5 - 2} {n % 7 - 3}" for n, word in enumerate(words))
    (vectors := tmp_path / "vectors.txt").write_text(
        "\n".join(dict(zip(words, lines, strict=True)).values())
    )
    rows = [
        row | {"seats": n % 23, "tags": f"{row['label']};{row['longer']}", "stars": 1 + n % 23 // 5}
        for n, row in enumerate(toy_rows.pairs(120))
    ]
    model = capstext.train(
        rows,
        label_column=["tags", "stars"],
        feature_column="seats",
        task="regress",
        vectors=vectors,
        set=toy_rows.SETTINGS,
    )
    new = [row | {"seats": seats} for row, seats in zip(PAIRS, [*range(0, 30, 3), ""], strict=True)]
    assert_same_answers(
        model, [*new, {"sentence1": "", "sentence2": "", "seats": 4}], tmp_path / "kit"
    )
    with pytest.raises(ValueError, match="'seats' held numbers"):
        kit_of(model, tmp_path / "kit").predict(new[0] | {"seats": "many"})


@pytest.mark.parametrize("effort", ["quick", "balanced", "best"])
def test_targets_share_one_encoder(encoded_targets_model, effort, tmp_path):
    encoded_targets_model.save(tmp_path / "model")
    assert_same_answers(capstext.load(tmp_path / "model"), TICKETS, tmp_path / "kit", effort)
    models = [target.model for target in pipeline_of(encoded_targets_model).bundle.targets]
    weights = [model.parts[-1].network.encoder_weights for model in models]
    assert all(weights)
    largest = max(weights[0].values(), key=lambda array: array.nbytes).tobytes()
    holders = sum(largest in content for content in toy.read_files(tmp_path / "kit").values())
    assert holders == (effort != "quick")


def test_the_script_reads_csv_and_json_lines(targets_model, email_model, tmp_path):
    def run(folder, text, *flags):
        command = [sys.executable, "-c", WITHOUT_CAPSTEXT, folder / "predict.py", *flags]
        return subprocess.run(command, input=text.encode(), capture_output=True, check=False)

    kit_of(targets_model, kit := tmp_path / "kit")
    rows = [row | {"body": f'{row["body"]};\n"so"'} for row in TICKETS[:3]]
    shouted = [{name.upper(): cell for name, cell in row.items()} for row in rows]
    table = toy_rows.write(tmp_path / "rows.csv", shouted, delimiter=";").read_text()
    for text in table, "\n".join(map(json.dumps, rows)):
        lines = run(kit, text).stdout.splitlines()
        for line, expected in zip(lines, targets_model.annotate(rows), strict=True):
            assert_alike(json.loads(line), expected)
    refusal = run(kit, "subject,body\nbread,a dog\n")
    assert refusal.returncode and b"'tier'" in refusal.stderr and b"Traceback" not in refusal.stderr

    kit_of(email_model, kit)  # in place of the other
    (text,), _ = toy_rows.emails(1, seed=1)
    found = run(kit, json.dumps({"text": text}), "--jsonl").stdout
    assert_alike(json.loads(found), email_model.annotate([text])[0])
