"""The cost p = 1, whose directions lie on the 2k flat faces of a cube, each a convex problem."""

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.cones import MAX_NORM, TWO_NORM
from gsc_cvx.margin.costs.base import Rule, SearchCost
from gsc_cvx.margin.regions import LOWER, UPPER, box_regions, whole_regions
from gsc_cvx.search.certificates import Outline
from gsc_cvx.search.nodes import NO_SPLIT
from gsc_cvx.search.subtree import EMPTY, LEAF


class Faces(SearchCost):
    """t = ‖w‖_∞. The first tree cuts off one face after another, and is never split further."""

    rule = Rule.TWO_NORM  # every point of a face has ‖u‖₂ ≥ 1, so that rule cuts and splits nothing
    branches = False

    def __init__(self, movable: int) -> None:
        super().__init__(movable)
        self.cone = TWO_NORM if movable <= 1 else MAX_NORM

    def phi(self, weights: Array) -> Array:
        return MAX_NORM.phi(weights)

    def regions(self, lower: Array, upper: Array) -> tuple[Array, Array]:
        return box_regions(lower, upper), np.zeros(len(lower), bool)

    def tangents(self, weights: Array) -> Array:
        """The face of each row's largest weight."""
        regions, rows = whole_regions(*weights.shape), np.arange(len(weights))
        axes = np.abs(weights).argmax(axis=1)
        signs = np.where(weights[rows, axes] < 0, -1.0, 1.0)
        regions[rows, LOWER, axes] = regions[rows, UPPER, axes] = signs
        return regions

    def splits(
        self, lower: Array, upper: Array, weights: Array, t: Array, is_optimal: bool
    ) -> tuple[Array, Array, Array]:
        return np.full(len(lower), NO_SPLIT), np.zeros(len(lower)), np.zeros(len(lower))

    def starts(self, will_prove: bool) -> int:
        return 0 if will_prove else 2 * self.movable

    def first_splits(self) -> tuple[Array, Array]:
        """uⱼ = −1 and then uⱼ = 1 for each j, as a certificate has them; last, the inside."""
        kinds, numbers = (
            np.full(4 * self.movable + 1, LEAF, np.int32),
            np.zeros(4 * self.movable + 1),
        )
        kinds[:-1:2], kinds[-1] = np.arange(2 * self.movable), EMPTY
        numbers[:-1:2] = np.tile([-1.0, 1.0], self.movable)
        return kinds, numbers

    def certificate_fields(self, kinds: Array, numbers: Array) -> dict[str, Array]:
        faces = 2 * self.movable
        return {"leaf_dual": np.arange(faces, dtype=np.int32), "leaf_mu": np.zeros(faces)}

    def outline(self, certificate: MarginCertificate, leaf_bounds: Array) -> Outline:
        kinds, numbers = self.first_splits()
        bounds = np.full(len(kinds), np.inf)
        bounds[kinds == LEAF] = leaf_bounds
        return Outline(kinds, numbers, bounds, np.asarray(certificate.leaf_dual, int))
