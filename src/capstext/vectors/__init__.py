"""Pretrained tables of word or piece vectors."""
