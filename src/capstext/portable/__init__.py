"""`capstext export`: a model as an ONNX graph for each part and plain files, for any language."""
