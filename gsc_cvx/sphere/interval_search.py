"""Branch and bound over s = t², for a regression with several prices or a ridge."""

import math

import numpy as np
from scipy.optimize import minimize_scalar

from gsc_cvx.certificate import MixtureCertificate
from gsc_cvx.certificate.mixture.form import Mixture
from gsc_cvx.certificate.mixture.format import MOST_EDGES, MOST_KNOTS
from gsc_cvx.certificate.mixture.intervals import Cut, cut_at, interval_bounds
from gsc_cvx.certificate.mixture.limit import FAR, limit_of
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.data.validation import Array
from gsc_cvx.sphere.slices import Slice, Slicer

_STRIDE = 16.0  # of a split in the first interval or the last
_RANGE = 1e-100, 1e100  # of s
_RAISES = 10.0 ** np.arange(-7, -1)  # of a multiplier, as the share of the bound that they cost


class IntervalSearch:
    """An interval whose bound is too low is split if its width is to blame, else it gets a knot.

    A split costs a few flops, and a knot a factorisation. A new knot can lower the bound for a
    while, so a search that stops early has its `best` model and its `strongest` certificate.
    """

    def __init__(self, form: Mixture, control: Control) -> None:
        self._form, self._control, self._slicer = form, control, Slicer(form)
        self._knots: dict[float, float] = {}  # the multiplier at each
        self._tol, self._edges, self._polished = control.settings.tol, np.zeros(1), math.nan
        self._provable = math.inf  # the least bound at a knot, which rounding may hold down
        self.best = self._slicer.at(self._slicer.least_squares_norm())
        self._bound, self.strongest = 0.0, self.certificate

    @property
    def certificate(self) -> MixtureCertificate:
        """The intervals so far."""
        knots = sorted(self._knots) or [0.0]
        multipliers = [self._knots[s] for s in knots] if self._knots else [0.0]
        edges = np.setdiff1d(self._edges, [0.0, *knots])
        return MixtureCertificate(np.array(knots), np.array(multipliers), edges)

    def run(self) -> None:
        """Close the gap as far as rounding allows, or raise `Stop`."""
        if not self._form.movable:
            return
        prices = self._form.finite_prices
        self._add_knots([self.best.s or prices[0], prices[0], prices[-1]])
        self._consider(self._slicer.at(0.0))
        limit = limit_of(self._form)
        if limit is not None:
            self._approach(limit)
        while self._refine(math.inf, min(self.best.objective, self._provable), self._tol / 2):
            pass
        if limit is not None and limit * (1 - 1e-6) <= self.best.objective:
            # To show that no model attains the limit, nearer intervals must be above it.
            reach, rounds = FAR * self._form.finite_prices[0], 0
            self._edges = np.union1d(self._edges, [reach])
            while limit > self.best.noise and rounds < 30:
                rounds = rounds + 1 if self._refine(reach, limit * (1 + 2e-7), 1e-7) else 30

    def _approach(self, limit: float) -> None:
        """Take knots ever further out, until one is as good as the limit."""
        s, near = FAR * self._form.finite_prices[0], min(1e-7, self._tol / 100) * limit
        for _ in range(12):
            self._add_knots([s])
            far, s = self._slicer.at(s), s * _STRIDE
            if far.objective <= limit + near + far.noise:
                break
        self._consider(far)

    def _refine(self, reach: float, level: float, tol: float) -> bool:
        """One round on the intervals below `reach`. False once none is `tol` below `level`."""
        self._control.check()
        starts = self._edges = np.union1d(self._edges, list(self._knots))
        ends = np.append(starts[1:], math.inf)
        bounds = self._bounds(starts, ends)
        if bounds.min() >= self._bound:
            self._bound, self.strongest = float(bounds.min()), self.certificate
        if self._control.report(self.best.objective, self._bound, len(starts)):
            raise Stop(Reason.INTERRUPTED)
        if self._polish():
            return True
        is_low = (bounds < (1 - tol) * level - self.best.noise) & (starts < reach)
        starts, ends = starts[is_low], ends[is_low]
        middles = _middles(starts, ends)
        middles = middles[(starts < middles) & (middles < ends)]
        if not len(middles):
            return False
        if len(self._edges) + len(middles) > MOST_EDGES:
            raise Stop(Reason.CERTIFICATE_LIMIT)
        knots = np.array([0.0, *sorted(self._knots), math.inf])
        needy = middles[self._bounds(middles, middles) < (1 - tol / 2) * level]
        if not math.isfinite(ends[-1]):  # only a knot further out can help the last interval
            needy = np.append(needy, knots[-2])
        places = np.unique(knots.searchsorted(needy, side="right"))
        count = len(self._knots)
        self._add_knots(_middles(knots[places - 1], knots[places]).tolist())
        if len(places) and (count == len(self._knots) or self._provable < (1 - tol / 2) * level):
            return math.isinf(reach) and count < len(self._knots)  # on to a lower level
        self._edges = np.union1d(self._edges, middles)
        return True

    def _bounds(self, starts: Array, ends: Array) -> Array:
        knots = np.array(sorted(self._knots))
        multipliers = np.array([self._knots[s] for s in knots])
        return interval_bounds(self._form, knots, multipliers, starts, ends)

    def _polish(self) -> bool:
        """Brent's method between the knots around the best one, if that is new."""
        s, knots = self.best.s, sorted(self._knots)
        if s == self._polished or not knots[0] < s < knots[-1]:
            return False

        around = max(k for k in knots if k < s), min(k for k in knots if k > s)
        self._descend(np.log(np.divide(around, s)), 1e-7)
        if self._form.beta:  # z all but fits y at one s, in a valley that may be very narrow
            self._descend(np.array([-1e-6, 1e-6]), 1e-13)
        self._polished = self.best.s
        self._add_knots([self.best.s])
        return True

    def _descend(self, bounds: Array, accuracy: float) -> None:
        """Minimise over the logarithm of s, within `bounds` of the best one's."""
        s = self.best.s

        def objective(step: float) -> float:
            self._control.check()
            return self._consider(self._slicer.at(s * math.exp(step))).objective

        minimize_scalar(objective, bounds=bounds, options={"xatol": accuracy})

    def _consider(self, found: Slice) -> Slice:
        if found.objective < self.best.objective - max(found.noise, self.best.noise):
            self.best = found
        return found

    def _add_knots(self, values: list[float]) -> None:
        fresh = sorted({float(np.clip(s, *_RANGE)) for s in values} - self._knots.keys())
        if len(self._knots) + len(fresh) > MOST_KNOTS:
            raise Stop(Reason.CERTIFICATE_LIMIT)
        for s in fresh:
            self._control.check()
            found = self._consider(self._slicer.at(s))
            bound, multiplier = self._choose_multiplier(found)
            self._knots[s], self._provable = multiplier, min(self._provable, bound)

    def _choose_multiplier(self, found: Slice) -> tuple[float, float]:
        """Near the hard case a cut is poor away from its knot, or not proven at all.

        So μ backs off, by more where the objective is far above the best. It keeps a negative
        sign, which the last interval needs if some providers never move.
        """
        form, exact, point = self._form, found.multiplier, np.array([found.s])
        least = min(self._tol / 100, 1e-7) * found.objective
        spare = (found.objective - self.best.objective) / 4 + least
        backed_off = max(exact, spare / found.sensitivity - found.lowest)
        candidates = [min(backed_off, exact / 2) if exact < 0 else backed_off]
        if not form.ridge and max(exact, found.lowest) <= self._slicer.noise:
            candidates.insert(0, 0.0)
        candidates += (exact + _RAISES * found.objective / found.sensitivity).tolist()
        tried = []
        for multiplier in candidates:
            bound = interval_bounds(form, point, np.array([multiplier]), point, point)[0]
            tried.append((float(bound), multiplier))
            is_proven = cut_at(form, found.s, multiplier) != Cut()
            if is_proven and (bound >= found.objective - 2 * spare or max(tried)[0] > bound):
                break
        return max(tried)


def _middles(starts: Array, ends: Array) -> Array:
    """Geometric means, with a stride in from an end at 0 or infinity."""
    means = np.sqrt(starts) * np.sqrt(np.minimum(ends, 1e300))
    middles = np.where(starts > 0, means, ends / _STRIDE)
    return np.clip(np.where(np.isfinite(ends), middles, starts * _STRIDE), *_RANGE)
