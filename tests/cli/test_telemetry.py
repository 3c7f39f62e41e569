"""ONNX Runtime's telemetry is off before the runtime starts, unless the user has chosen."""

import os
from pathlib import Path

import pytest
import toy

# The native code runs a fast model without the runtime.
WITH_A_GRAPH = Path(__file__).parents[1] / "saved/format-1/accurate"

# It stops before the import, so that no test ever starts the runtime with telemetry on.
WATCH = """
import os, runpy, sys
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
"""


@pytest.fixture(scope="module")
def programs(classifier_folder, tmp_path_factory):
    kit = tmp_path_factory.mktemp("export") / "kit"
    toy.run("export", classifier_folder, "--out", kit, check=True)
    return {
        "library": f"import capstext; capstext.load({str(WITH_A_GRAPH)!r})",
        "kit": f"runpy.run_path({str(kit / 'predict.py')!r})",
        "benchmarks": "import benchmarks.peers.int8_encoder",
    }


@pytest.mark.parametrize("program", ["library", "kit", "benchmarks"])
@pytest.mark.parametrize(("chosen", "expected"), [(None, "1"), ("0", "0")])
def test_the_variable_is_set_before_the_import(programs, program, chosen, expected, pytestconfig):
    given = os.environ | {"ORT_DISABLE_TELEMETRY": chosen}
    given = {name: value for name, value in given.items() if value is not None}
    result = toy.python(WATCH + programs[program], env=given, cwd=pytestconfig.rootpath)
    assert result.stdout == f"{expected}\n", result.stderr
