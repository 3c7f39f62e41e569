"""`make` takes torch's CPU build where that fits, from a mock of PyTorch's index."""

import os
import shlex
import socket
import subprocess
import sys
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from manual import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="elsewhere torch is small anyway")

PINNED = (ROOT / "constraints.txt").read_text().partition("torch==")[2].split()[0]


@pytest.fixture
def index(tmp_path):
    """Return a function that serves empty wheels of torch, and gives the index's address."""
    folder = tmp_path / "index" / "torch"
    folder.mkdir(parents=True)
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder.parent)
    )
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()

    def serve(*versions):
        for version in versions:
            with zipfile.ZipFile(folder / f"torch-{version}-py3-none-any.whl", "w") as wheel:
                info = f"torch-{version}.dist-info"
                facts = f"Metadata-Version: 2.1\nName: torch\nVersion: {version}\n"
                wheel.writestr(f"{info}/METADATA", facts + "Requires-Dist: not-on-this-index\n")
                wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
                wheel.writestr(f"{info}/RECORD", "")
        return f"http://127.0.0.1:{server.server_port}"

    yield serve
    server.shutdown()
    server.server_close()


def installed(tmp_path, address, *options):
    """Run the step that `make demo` would, and list what it installed."""
    make = ["make", "--dry-run", "--always-make", "demo", f"TORCH_INDEX={address}"]
    plain = {"PATH": os.environ["PATH"]}
    steps = subprocess.check_output(make, cwd=ROOT, env=plain, text=True).splitlines()
    (step,) = (number for number, line in enumerate(steps) if "install_cpu_torch" in line)
    assert "--editable ." in steps[step + 1]
    # pip then knows no other index, and leaves this environment alone.
    target = tmp_path / "installed"
    alone = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_CACHE_DIR": "1", "PIP_TARGET": str(target)}
    command = [sys.executable, *shlex.split(steps[step])[1:], *options]
    subprocess.run(command, cwd=ROOT, env=alone | {"PATH": str(tmp_path)}, check=True, timeout=60)
    return [path.name.removesuffix(".dist-info") for path in target.glob("*.dist-info")]


def test_without_a_gpu_the_pinned_cpu_build_is_taken(index, tmp_path):
    address = index(f"{PINNED}+cpu", "99.0+cpu")
    assert installed(tmp_path, address) == [f"torch-{PINNED}+cpu"]


def test_with_a_gpu_the_usual_build_is_left_to_pip(index, tmp_path):
    (program := tmp_path / "nvidia-smi").write_text("#!/bin/sh\necho 'GPU 0: NVIDIA T4'\n")
    program.chmod(0o755)
    assert installed(tmp_path, index(f"{PINNED}+cpu")) == []


def test_an_index_without_the_pinned_build_is_no_failure(index, tmp_path):
    assert installed(tmp_path, index("1.0+cpu")) == []


@pytest.mark.parametrize("hangs", [False, True])
def test_an_index_that_refuses_or_hangs_is_given_up(hangs, tmp_path, capfd):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if hangs:
            port.listen()
        address = f"http://127.0.0.1:{port.getsockname()[1]}"
        assert installed(tmp_path, address, *["--timeout", "2"] * hangs) == []
    assert address in capfd.readouterr().out
