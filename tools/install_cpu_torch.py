"""Install torch's CPU build on Linux without an NVIDIA GPU, as the usual build takes gigabytes.

`make` runs this before it installs capstext. If this installs nothing, that takes the usual build.
"""

import argparse
import shutil
import subprocess
import sys

PIP = [sys.executable, "-m", "pip", "--disable-pip-version-check"]


def has_nvidia_gpu() -> bool:
    program = shutil.which("nvidia-smi")  # which comes with the driver
    return bool(program) and b"GPU 0" in subprocess.run([program, "-L"], capture_output=True).stdout


def offers_cpu_build(index: str, seconds: float) -> bool:
    """Ask through pip, which knows the user's proxy and certificates, and would wait for long."""
    command = [*PIP, "index", "versions", "torch", "--index-url", index, "--retries", "0"]
    try:
        listing = subprocess.run(command, capture_output=True, timeout=seconds).stdout
    except subprocess.TimeoutExpired:
        return False
    return b"+cpu" in listing


def install(index: str, constraints: str) -> bool:
    # Its dependencies then come with capstext's, from the user's usual index.
    options = ["--quiet", "--no-deps", "--index-url", index, "--constraint", constraints]
    return subprocess.run([*PIP, "install", *options, "torch"], capture_output=True).returncode == 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--index", required=True, help="of CPU builds; if empty, nothing is done")
    parser.add_argument("--constraint", required=True, help="the file that pins torch's version")
    parser.add_argument("--timeout", type=float, default=10, help="seconds to wait for the index")
    given = parser.parse_args()
    if not given.index or sys.platform != "linux" or has_nvidia_gpu():
        return
    if offers_cpu_build(given.index, given.timeout):
        print("There is no NVIDIA GPU, so torch's CPU build is installed.", flush=True)
        if install(given.index, given.constraint):
            return
    print(f"torch's CPU build cannot be had from {given.index}, so the usual one is installed.")


if __name__ == "__main__":
    main()
