"""Print constraints that hold each dependency at its lower bound, unless it is pinned already."""

import re
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]

pinned = re.findall(r"^[\w-]+", (ROOT / "constraints.txt").read_text(), re.MULTILINE)
for requirement in tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]:
    name, version = re.match(r"([\w-]+)>=([\d.]+)", requirement).groups()
    if name not in pinned:
        print(f"{name}=={version}")
