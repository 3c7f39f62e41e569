"""The example notebook, in a real kernel, and what a cell shows while it runs."""

import nbformat
import pytest
from manual import ROOT
from nbclient import NotebookClient

# These run after the example's own cells.
CHECKS = [
    "assert results.index.equals(test.index) and scores.accuracy > 0.7",
    "assert (results.predicted_label == results.label).mean() == scores.accuracy",
    "assert spoiled in doubted.index",
    '_ = capstext.train(train, preset="fast", vectors="none", quiet=True)',
    "capstext.display.meter.SILENT_SECONDS = 0; _ = model.predict(list(test.text) * 100)",
]


class Watcher(NotebookClient):
    """Also keeps each cell's displays that a later update replaced."""

    def process_message(self, message, cell, cell_index):
        if message["msg_type"] in ("display_data", "update_display_data"):
            cell.metadata.setdefault("shown", []).append(message["content"]["data"]["text/html"])
        return super().process_message(message, cell, cell_index)


@pytest.fixture(scope="module")
def cells(tmp_path_factory):
    notebook = nbformat.read(ROOT / "examples" / "messages.ipynb", as_version=4)
    nbformat.validate(notebook)
    notebook.cells += map(nbformat.v4.new_code_cell, CHECKS)
    folder = tmp_path_factory.mktemp("notebook")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.setenv("IPYTHONDIR", str(folder))
        Watcher(notebook, timeout=300, resources={"metadata": {"path": folder}}).execute()
    return [cell for cell in notebook.cells if cell.cell_type == "code"]


def cell_with(cells, code):
    return next(cell for cell in cells if code in cell.source)


def printed(cell):
    return "".join(output.text for output in cell.outputs if output.output_type == "stream")


def result(cell):
    return cell.outputs[-1].data


@pytest.mark.parametrize(
    ("code", "element"),
    [
        ("capstext.inspect(", "<table"),
        ("model.evaluate(", "<table"),
        ("annotate_frame(", "predicted_label"),
        ("model.explain(", "background"),
        ("capstext.audit(", "<table"),
    ],
)
def test_the_example_runs_and_shows_its_results(cells, code, element):
    assert element in result(cell_with(cells, code))["text/html"]


def test_training_shows_the_columns_then_progress_then_the_result(cells):
    cell = cell_with(cells, "capstext.train(")
    lines = printed(cell).splitlines()
    assert "column text" in lines[0] and "column label" in lines[0] and len(lines) < 15
    assert result(cell)["text/plain"].split()[-1].rstrip(">") in lines[-1]  # the held-out score
    assert "<progress" in cell.metadata.shown[0] and cell.metadata.shown[-1] == ""


def test_quiet_training_shows_nothing(cells):
    assert cell_with(cells, "quiet=True").outputs == []


def test_a_long_prediction_shows_the_time_left_and_then_nothing(cells):
    cell = cell_with(cells, "SILENT_SECONDS")
    assert "left" in cell.metadata.shown[0] and cell.metadata.shown[-1] == "" == printed(cell)
    assert cell_with(cells, "annotate_frame(").metadata.get("shown") is None  # it is short
