"""Fused routing on CUDA, in Triton.

As in flash attention, only the softmax's normaliser is stored, and each program recomputes the
couplings that it needs. Every sum belongs to one program, so there are no atomic additions and
results are deterministic.
"""
