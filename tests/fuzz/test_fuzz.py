import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limit on a process's memory")
def test_damaged_files_give_results_or_clear_errors():
    command = [sys.executable, Path(__file__).with_name("fuzz.py"), "--cases", "15"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "results" in result.stdout and "clear errors" in result.stdout
