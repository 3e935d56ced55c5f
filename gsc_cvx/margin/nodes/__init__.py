"""Solvers of the relaxation over one region of weights, which is a node of the search."""
