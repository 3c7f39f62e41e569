"""Fused routing on the CPU, compiled by Numba.

The kernel works on tiles of rows, one row in each lane of a vector register, so that every
shape vectorises equally well. The algorithms are in `shared` and `per_pair`; their backward
passes recompute couplings in place of storing them.

`launch`, `job` and `threads` are ordinary Python; only the other modules import Numba.
"""
