"""`capstext export`: a model as one ONNX graph and plain files, for any language."""
