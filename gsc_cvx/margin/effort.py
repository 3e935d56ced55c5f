"""How far a solve of a margin problem goes."""

from enum import IntEnum


class Effort(IntEnum):
    """Each includes those before it."""

    RELAX = 0  # solve the convex relaxation
    DESCEND = 1  # where that is loose, find a good classifier by local descents
    PROVE = 2  # and search until the best one is proven
