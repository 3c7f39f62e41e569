"""Implementations of dynamic routing: `plain` PyTorch, and fused kernels for `cpu` and `gpu`.

Each takes `Operands` and gives the class capsules before the last squash, [batch, J, D].
"""
