"""A trained network as ONNX graphs, written for speed in ONNX Runtime."""
