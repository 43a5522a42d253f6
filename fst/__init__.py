"""Finite-state machinery: n-grams, arcs as flat arrays, beam search and lattices."""
