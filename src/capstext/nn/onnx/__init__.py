"""What the `to_onnx` methods are written with: a graph builder, layers and routing."""
