"""Accuracy and speed beside the usual small tools. Run from the repository's root."""

import os

# The peers and the timed processes import ONNX Runtime without capstext, which would set this.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
