import json

from benchmarks import trade_off
from benchmarks.reporting import RESULTS


def test_each_point_is_its_rate_and_the_mean_of_its_seeds(tmp_path, capsys):
    records = [json.loads(x) for x in (RESULTS / "accuracy-test.jsonl").read_text().splitlines()]
    trial = {"data_set": trade_off.DATA_SET, "system": "svm"}
    records = [record for record in records if record["trial"]["system"] != "svm"]
    records += [{"trial": trial, "accuracy": accuracy} for accuracy in (0.5, 0.7)]
    records.append({"trial": trial | {"data_set": "sst2"}, "accuracy": 0.9})
    (accuracies := tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))

    trade_off.main(["--accuracies", str(accuracies), "--picture", str(tmp_path / "a.png")])
    figures = json.loads((RESULTS / "speed.json").read_text())["peers"]["figures"]
    (rate,) = (figure["capstext"]["median"] for figure in figures if figure["title"] == "SVM")
    assert f"| TF-IDF, SVM | {rate:,.0f} | 60.0 |" in capsys.readouterr().out
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
