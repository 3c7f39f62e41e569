"""Time the whole commands on 2,000 short texts, with nothing kept from other trials."""

import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.no_labels.workbench import Workbench

TEXTS = 2000


def cost(bench: Workbench, name: str, command: str) -> dict[str, float]:
    task = bench.task(name)
    texts = [*task.pool.inputs, *task.rows.inputs][:TEXTS]
    assert len(texts) == TEXTS
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "texts.txt").write_text("\n".join(texts), "utf-8")
        Path(folder, "labels.txt").write_text("\n".join(task.descriptions), "utf-8")
        arguments = {
            "train": ["--descriptions", "labels.txt", "--out", "model"],
            "themes": ["--out", "themes.csv"],
        }[command]
        started, cpu_before = time.perf_counter(), _cpu_seconds()
        whole = [sys.executable, "-m", "capstext", command, "texts.txt", *arguments]
        subprocess.run(whole, cwd=folder, check=True, capture_output=True)
    return {"CPU seconds": _cpu_seconds() - cpu_before, "seconds": time.perf_counter() - started}


def _cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime
