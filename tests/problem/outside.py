"""A loss that is defined outside the package."""

import cvxpy as cp
import numpy as np

from gsc_cvx.problem import Loss


class HuberHinge(Loss):
    """r²/2 up to r = 1, and r − ½ from there on."""

    name, title, level, limit = "huber_hinge", "Huber hinge", 1.0, 1.0

    def value(self, r):
        slope = self.slope(r)
        return slope * (r - slope / 2)

    def slope(self, r):
        return np.clip(r, 0, 1)

    def curvature(self, r):
        return 1.0 * ((r > 0) & (r < 1))

    def conjugate(self, s):
        return s * s / 2

    def conjugate_derivatives(self, s, rest):
        return s, np.ones_like(s)

    def expression(self, r):
        return cp.huber(cp.pos(r), 1) / 2
