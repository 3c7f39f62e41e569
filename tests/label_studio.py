"""What Label Studio does with imported tasks, as its import checks and its converter define it."""

import csv
import json
from collections import defaultdict

EXPORTS = "full.json", "min.json", "flat.csv"


def imported(text):
    """Take tasks as a project does, whose database holds strict JSON alone."""

    def refuse(constant):
        raise ValueError(f"{constant} is not JSON")

    tasks = json.loads(text, parse_constant=refuse)
    for task in tasks:
        (prediction,) = task["predictions"]
        assert 0 <= prediction.get("score", 0) <= 1
        for result in prediction["result"]:
            assert {"id", "from_name", "to_name", "type", "value"} <= set(result)
            assert result["type"] in result["value"]
    return tasks


def drafts(task):
    return task["predictions"][0]["result"]


def export(path, tasks, unopened=2):
    """Submit each task's draft as it now stands, but for the first few, and write the export."""
    whole = []
    for number, task in enumerate(tasks, 1):
        annotation = {
            "id": 100 + number,
            "completed_by": 1,
            "result": [result | {"origin": "prediction"} for result in drafts(task)],
            "was_cancelled": False,
            "ground_truth": False,
            "lead_time": 4.25,
            "prediction": task["predictions"][0],
            "parent_prediction": number,
        }
        annotations = [annotation] if number > unopened else []
        # An export names the predictions by their ids.
        own = {"annotations": annotations, "drafts": [], "predictions": [number], "meta": {}}
        whole.append({"id": number, "data": task["data"], **own})
    if path.name == "full.json":
        path.write_text(json.dumps(whole))
    elif path.name == "min.json":
        rows = [task["data"] | {"id": task["id"]} | _answers(task) | _who(task) for task in whole]
        path.write_text(json.dumps(rows))
    else:
        # Here the task's own data comes last, and so replaces an answer of the same name.
        rows = [{"id": task["id"]} | _answers(task) | task["data"] | _who(task) for task in whole]
        with path.open("w", newline="", encoding="utf-8") as file:
            names = sorted(set().union(*rows))
            writer = csv.DictWriter(file, names, quoting=csv.QUOTE_NONNUMERIC)
            writer.writeheader()
            writer.writerows({name: _as_cell(row[name]) for name in row} for row in rows)
    return path


def _answers(task):
    """Give a list of each control's values, except that choices stand alone."""
    answers = defaultdict(list)
    for result in (each for annotation in task["annotations"] for each in annotation["result"]):
        name, value = result["from_name"], result["value"]
        if result["type"] == "choices":
            answers[name] = value["choices"][0] if len(value["choices"]) == 1 else value
        else:
            answers[name].append(value)
    return answers


def _who(task):
    if not task["annotations"]:
        return dict.fromkeys(["annotator", "annotation_id", "created_at", "lead_time"])
    (annotation,) = task["annotations"]
    when = {"created_at": "2025-03-09T22:16:08.728353Z", "lead_time": annotation["lead_time"]}
    return {"annotator": 1, "annotation_id": annotation["id"], **when}


def _as_cell(value):
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value
