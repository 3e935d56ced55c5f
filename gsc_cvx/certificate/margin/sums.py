"""MOVED: only for the old smooth search."""

from .duals import Changes, _in_full


def in_full(alpha, count, duals, rows, values):
    return _in_full(alpha, Changes(count, duals, rows, values))
