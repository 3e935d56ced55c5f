"""Replay a certificate's sequence of α, and sum each over the classes of rows."""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from gsc_cvx.certificate.margin.format import MarginCertificate
from gsc_cvx.problem import StandardForm
from gsc_cvx.problem.losses import Loss
from gsc_cvx.problem.penalty import Terms
from gsc_cvx.problem.validation import Array, dense

EPS = float(np.finfo(np.float64).eps)  # twice the unit roundoff, which covers second-order terms
TINY = 1e-150  # underflow cannot add up to this
# The columns of a sum: Σ|yᵢ|αᵢ, the value, and from SHIFTS on c·α and then g.
MASS, VALUE, SHIFTS = range(3)
_CLASSES = np.array([[-1.0], [1.0], [0.0]])  # the sign of a row's coefficient of b
_LEAST_UNIT = 2.0**-16  # as a share of the largest


@dataclass(frozen=True)
class ClassSums:
    """By dual and class. In units of its column, each sum is at most `size`, and off by `drift`."""

    sums: Array
    size: Array
    drift: Array

    def plus(self, other: "ClassSums") -> "ClassSums":
        """The sums over both sets of rows. `other` may have fewer classes."""
        parts = [self.sums.copy(), self.size.copy(), self.drift.copy()]
        for part, more in zip(parts, (other.sums, other.size, other.drift), strict=True):
            part[:, : more.shape[1]] += more
        return ClassSums(parts[0], parts[1], parts[2] + EPS * np.abs(parts[1]))


class Replay:
    """α as it stands between runs of duals."""

    def __init__(self, form: StandardForm, certificate: MarginCertificate) -> None:
        self._form, self._certificate = form, certificate
        self._ends = np.cumsum([len(form.labels), *(len(terms.levels) for terms in form.terms)])
        self._alpha = np.zeros(self._ends[-1])
        self._in_class = form.labels == _CLASSES[:2]
        self.dense_rows = max(int(self._ends[-1] - self._ends[0] * (not form.loss.is_smooth)), 1)
        # The units of the columns. Terms have entries where the data has next to none.
        radius = form.centred.radius
        units = np.append(radius, max(form.largest_shift, radius.max() * bool(form.penalty.norm)))
        units = np.maximum(units, _LEAST_UNIT * units.max() or 1.0) if form.terms else units
        self.radius, self.shift_size = units[:-1], float(units[-1])
        if len(certificate.starts) > 2 and not form.loss.is_smooth:
            features = form.centred.whole()
            self._features = features if sp.issparse(features) else np.ascontiguousarray(features)

    def advance(self, run: slice) -> tuple[ClassSums, ClassSums | None]:
        """The sums of the next duals over the users' rows, and over the terms."""
        form, certificate, users = self._form, self._certificate, self._ends[0]
        edges = certificate.starts[run.start : run.stop + 1]
        changes, count = slice(edges[0], edges[-1]), len(edges) - 1
        rows, values = certificate.rows[changes], certificate.values[changes]
        duals = np.repeat(np.arange(count), np.diff(edges))
        total = None
        for terms, first, end in zip(form.terms, self._ends, self._ends[1:], strict=False):
            own, alpha = (first <= rows) & (rows < end), self._alpha[first:end]
            alphas = in_full(alpha, count, duals[own], rows[own] - first, values[own])
            sums = self._term_sums(terms, within_limits(terms.loss, terms.weight, alphas))
            total = sums if total is None else total.plus(sums)
        if form.terms:
            duals, rows, values = duals[rows < users], rows[rows < users], values[rows < users]
        if certificate.points.size:
            alphas = form.weights * form.loss.slope(self._residuals(certificate.points[run]))
        elif form.loss.is_smooth:
            alphas = in_full(self._alpha[:users], count, duals, rows, values)
        else:
            values = within_limits(form.loss, form.weights[rows], values)
            return self._hinge_sums(count, duals, rows, values), total
        return self._smooth_sums(within_limits(form.loss, form.weights, alphas)), total

    def _user_sums(self, alphas: Array) -> Array:
        """By dual and class, summed afresh, with Σαᵢ for the value."""
        form, count = self._form, len(alphas)
        parts = (alphas[:, None] * self._in_class).reshape(2 * count, -1)
        mass = parts.sum(axis=1, keepdims=True)
        repeats = parts.reshape(2 * count, form.repeats, -1)
        folded = repeats.sum(axis=1) if form.repeats > 1 else parts
        aggregate = np.tile(_CLASSES[:2], (count, 1)) * form.centred.combine(folded)
        return np.hstack([mass, mass, parts @ form.shift_matrix, aggregate]).reshape(count, 2, -1)

    def _sparse_sums(self, count: int, duals: Array, rows: Array, values: Array) -> ClassSums:
        """By dual and class, the sums of just these entries, which may have either sign."""
        form, y = self._form, self._form.labels
        group, groups = 2 * duals + (y[rows] > 0), 2 * count
        mass = np.bincount(group, values, groups)[:, None]
        shifts = sp.coo_array((values, (group, rows)), (groups, len(y))) @ form.shift_matrix
        places, shape = (group, rows % form.X.shape[0]), (groups, form.X.shape[0])
        aggregate = dense(sp.coo_array((values * y[rows], places), shape) @ self._features)
        sums = np.hstack([mass, mass, shifts, aggregate]).reshape(count, 2, -1)
        size = np.bincount(group, np.abs(values), groups).reshape(count, 2)
        return self._with_drift(sums, size, np.bincount(duals, minlength=count)[:, None])

    def _with_drift(self, sums: Array, size: Array, entries: Array | int) -> ClassSums:
        return ClassSums(sums, size, EPS * (entries + 2 + self._form.repeats) * size)

    def _hinge_sums(self, count: int, duals: Array, rows: Array, values: Array) -> ClassSums:
        """The first dual summed afresh, and the rest as differences, which are few."""
        alpha, first = self._alpha[: self._ends[0]], np.searchsorted(duals, 1)
        alpha[rows[:first]] = values[:first]
        duals, rows, values = duals[first:], rows[first:], values[first:]
        # A hard margin's α has few entries, and most change each time, so differences save nothing.
        if count > 1 and self._form.is_hard:
            entries = _nonzero_entries(alpha, count, duals, rows, values)
            if entries:
                alpha[rows] = values
                return self._sparse_sums(count, *entries)
        sums = self._user_sums(alpha[None])
        start = self._with_drift(sums, sums[:, :, MASS], int(np.count_nonzero(alpha > 0)))
        steps = start
        if count > 1:
            earlier, later = _overwrites(rows, len(alpha))
            previous = alpha[rows]
            previous[later], alpha[rows] = values[earlier], values
            steps = self._sparse_sums(count, duals, rows, values - previous)
            steps.sums[0], steps.drift[0] = start.sums[0], start.drift[0]
        sums = np.cumsum(steps.sums, axis=0)
        size = np.abs(sums[:, :, MASS])
        return ClassSums(sums, size, np.cumsum(steps.drift + EPS * size, axis=0))

    def _smooth_sums(self, alphas: Array) -> ClassSums:
        form, sums = self._form, self._user_sums(alphas)
        conjugates = _conjugates(form.loss, form.weights, alphas) @ self._in_class.T
        sums[:, :, VALUE] = form.loss.level * sums[:, :, MASS] - conjugates
        size = sums[:, :, MASS] + np.abs(conjugates)
        return ClassSums(sums, size, (len(form.labels) + 16) * EPS * size)

    def _residuals(self, points: Array) -> Array:
        """The users' residuals at each point (w, b, t). Their rounding only changes which α."""
        form = self._form
        coefs, intercepts, norms = np.split(points, [form.features, form.features + 1], axis=1)
        scores = form.centred.times(coefs.T).T + (intercepts + coefs @ form.centred.centre[:, None])
        margins = (form.labels.reshape(form.repeats, -1) * scores[:, None]).reshape(len(points), -1)
        return form.loss.level - margins - norms @ form.shift_matrix.T

    def _term_sums(self, terms: Terms, alphas: Array) -> ClassSums:
        form, count = self._form, len(alphas)
        in_class = np.sign(terms.matrix[:, [form.features]].toarray().T) == _CLASSES
        parts = (alphas[:, None] * in_class).reshape(3 * count, -1)
        conjugates = (_conjugates(terms.loss, terms.weight, alphas) @ in_class.T).reshape(-1, 1)
        signed, sizes = parts @ terms.matrix, parts @ abs(terms.matrix)
        aggregate, intercept, shift = np.split(signed, [-2, -1], axis=1)
        value = parts @ terms.levels[:, None] - conjugates
        shifts = np.repeat(shift, form.shift_matrix.shape[1], axis=1)  # 0 under a box cost
        sums = np.hstack([np.abs(intercept), value, shifts, aggregate])
        size = (sizes / np.append(self.radius, [1, self.shift_size])).max(axis=1)
        size = (size + parts @ np.abs(terms.levels) + np.abs(conjugates[:, 0])).reshape(count, 3)
        drift = (len(terms.levels) + 16) * EPS * size + TINY
        return ClassSums(sums.reshape(count, 3, -1), size, drift)


def within_limits(loss: Loss, weights: Array | float, alpha: Array) -> Array:
    """α, cut back to the domain of the conjugate."""
    most = weights * loss.limit if loss.limit < np.inf else np.where(weights, np.inf, 0)
    alpha = np.minimum(alpha, most)
    return np.where(alpha >= TINY, alpha, 0.0)


def _conjugates(loss: Loss, weights: Array | float, alpha: Array) -> Array:
    """Cᵢψ*(αᵢ/Cᵢ), which is 0 for a hinge of any weight."""
    if not loss.is_smooth:
        return np.zeros(alpha.shape)
    return weights * loss.conjugate(alpha / np.where(weights, weights, 1))


def in_full(alpha: Array, count: int, duals: Array, rows: Array, values: Array) -> Array:
    """A row for each dual of a run. `alpha` is left as the last."""
    latest = np.tile(np.arange(len(alpha)), (count, 1))
    latest[duals, rows] = len(alpha) + np.arange(len(rows))
    alphas = np.append(alpha, values)[np.maximum.accumulate(latest) if count > 1 else latest]
    alpha[:] = alphas[-1]
    return alphas


def _nonzero_entries(
    alpha: Array, count: int, duals: Array, rows: Array, values: Array
) -> tuple[Array, Array, Array] | None:
    """Every dual's entries, from `alpha` on; None if they far outnumber the changes."""
    held = np.flatnonzero(alpha > 0)
    duals, rows = np.append(np.zeros_like(held), duals), np.append(held, rows)
    values, ends = np.append(alpha[held], values), np.full(len(rows), count)
    earlier, later = _overwrites(rows, len(alpha))
    ends[earlier] = duals[later]
    spans = (ends - duals) * (values > 0)  # how many duals hold each value
    if spans.sum() > 2 * len(rows):
        return None
    which = np.repeat(np.arange(len(rows)), spans)
    return np.arange(len(which)) + (ends - spans.cumsum())[which], rows[which], values[which]


def _overwrites(rows: Array, length: int) -> tuple[Array, Array]:
    """Pairs of assignments to one row, the second of which is the next after the first."""
    order = np.argsort(rows.astype(np.min_scalar_type(length)), kind="stable")
    again = np.diff(rows[order]) == 0
    return order[:-1][again], order[1:][again]
