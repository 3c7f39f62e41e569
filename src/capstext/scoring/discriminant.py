"""What the two linear discriminant analyses of a frozen encoder's states have in common.

`nn/linear_votes.py` is part of a network: it is in torch and ONNX, and can learn more later.
`labelling/auditing/leave_one_out.py` must take each text out again exactly, so it keeps the whole
scatter in NumPy, and gives a label's mean a prior for when its only text is out. Their arithmetic
is therefore apart, but both take vectors of length 1, which is what the shrinkage is measured on.
"""

SHRINKAGE = 1.5  # added to the scatter, so it counts for less as the data grows
