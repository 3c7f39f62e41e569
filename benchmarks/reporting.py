"""What both benchmarks record about the machine, and how they print tables."""

import argparse
import os
import platform
import re
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

RESULTS = Path(__file__).parent / "results"

_PACKAGES = {
    "capstext",
    "fasttext-community",
    "model2vec",
    "numba",
    "numpy",
    "onnxruntime",
    "python-crfsuite",
    "scikit-learn",
    "sentence-transformers",
    "setfit",
    "spacy",
    "tokenizers",
    "torch",
    "transformers",
}


def environment() -> dict[str, Any]:
    cpu_info = Path("/proc/cpuinfo")
    cpu = re.search(r"model name\s*: (.+)", cpu_info.read_text()) if cpu_info.exists() else None
    installed = {each.name: each.version for each in metadata.distributions()}
    versions = {name: installed[name] for name in sorted(_PACKAGES & installed.keys())}
    return {
        "hardware": {
            "cpu": cpu[1] if cpu else platform.processor(),
            "cores": os.cpu_count(),
            "thread_limit": os.environ.get("OMP_NUM_THREADS"),
            "system": f"{platform.system()} {platform.machine()}",
        },
        "versions": {"python": platform.python_version(), **versions},
    }


def megabytes_of_max_rss(max_rss: int) -> float:
    """`getrusage` counts bytes on macOS and kibibytes elsewhere."""
    return max_rss * (1 if platform.system() == "Darwin" else 1024) / 1e6


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def add_work_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--work",
        type=Path,
        default=Path.home() / ".cache" / "capstext-benchmarks",
        help="where trained models are kept; delete one to retrain it (default: %(default)s)",
    )
