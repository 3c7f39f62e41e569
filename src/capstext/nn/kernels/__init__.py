"""Implementations of dynamic routing, one per backend.

Each takes u [batch, positions, I, K], weight [I, J, K, D], activation [batch, positions, I] or
None, bias [J, D] or None and the number of iterations, and gives the class capsules before the
last squash, [batch, J, D]. Per-pair routing is the case of one position.
"""
