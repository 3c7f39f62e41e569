"""Optional compiled code. Whatever it does, NumPy and ONNX Runtime do too, more slowly.

Set CAPSTEXT_NATIVE to 0 to leave it out, or to `portable` or `avx2` for narrower instructions.
"""

import os

_CHOICE = os.environ.get("CAPSTEXT_NATIVE", "")

try:
    from capstext.native import _core as core
except ImportError:  # there was no C compiler when capstext was installed
    is_on = False
else:
    is_on = _CHOICE != "0"
    core.instructions(_CHOICE)

__all__ = ["core", "describe", "is_on"]


def describe() -> str:
    """Say which code predicts."""
    return f"native code ({core.instructions()})" if is_on else "no native code"
