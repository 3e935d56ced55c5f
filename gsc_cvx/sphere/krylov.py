"""The sphere problem by products with L and Lᵀ alone.

This is the generalised Lanczos method of Gould, Lucidi, Roma and Toint (1999), on the boundary.
"""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass

import numpy as np
from scipy.linalg import norm
from threadpoolctl import threadpool_limits

from gsc_cvx.certificate import SphereCertificate
from gsc_cvx.certificate.sphere.design import ROUNDING
from gsc_cvx.certificate.sphere.reduction import Reduction
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Reason
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.reduction.quadratic import evaluate, hessian_times, onto_sphere, preferred
from gsc_cvx.sphere.lanczos import Lanczos
from gsc_cvx.sphere.secular import solve_structured

FAILURE_PROBABILITY = 1e-6

_LEAST_RANDOM_STEPS = 400  # for a useful probabilistic bound


@dataclass(frozen=True)
class _Solution:
    """The minimiser in a subspace."""

    weights: Array
    multiplier: float
    objective: float
    residual: float  # ‖(H + μI)x − Lᵀb‖
    clearance: float = 0.0  # a guess at the lowest eigenvalue of H + μI that can be proven


class KrylovSolver:
    """`solve` searches the Krylov space of Lᵀb, which is enough but for the hard case.

    `solve_hard_case` looks for a lower eigenvector from a random start, and solves again with it.
    """

    def __init__(self, form: Reduction, control: Control, most_steps: int, may_round: bool) -> None:
        self._form, self._control, self._most_steps = form, control, most_steps
        self._constant, gradient = evaluate(form, np.zeros(form.size))
        self._linear = -gradient  # Lᵀb
        entries = min(max(form.design.entries / 2, 2**17), control.max_memory / 16)
        self._room = int(entries // form.size)
        self._accuracy = ROUNDING if form.design.is_cheap else 1e-9
        # Solving the small problem costs about as much as a product with this many entries.
        self._stride = 1 if form.design.entries > 2**16 else 4
        self._gram: Array | None = None
        self._may_round, self.is_rounded = may_round, False
        self._solution: _Solution  # the latest
        self._lowest_bound = 0.0
        self._short_point: Array | None = None  # of wide data: a best fit inside the sphere
        self.reason: Reason | None = None  # for stopping early
        self._threads = ExitStack()
        self.steps = 0
        self.is_converged = True

    def solve(self) -> SphereCertificate:
        """The best point in the Krylov space, which is the optimum if its μ is positive."""
        # A wide L has a null vector. Leaving a place for it keeps μ from going below zero.
        is_wide = self._form.design.rows < self._form.size
        with self._threads:
            found = self._solve_with(0.0 if is_wide else None, None)
            if self.is_rounded:  # the checker's pass over the data, which the form keeps
                self._form.residual(self._form.point_columns(found.point)[0])
        return found

    @property
    def may_be_hard(self) -> bool:
        """Whether the point from `solve` may be a stationary point that is not the optimum."""
        return self._solution.multiplier <= 0 or self._short_point is not None

    @property
    def has_fit_inside(self) -> bool:
        """Whether `solve` found the best fit well inside the sphere, so the case is hard."""
        return self._short_point is not None and bool(0 < norm(self._short_point) < 0.99)

    def solve_hard_case(self, found: SphereCertificate) -> SphereCertificate:
        """`found`, or a better point that uses H's lowest eigenvector."""
        form, first = self._form, self._solution
        start = np.random.default_rng(self._control.settings.seed).standard_normal(form.size)
        if self._short_point is not None:
            null = self._null_part(preferred(form) + 1e-4 * start / norm(start))
            point = self._short_point
            point = point + math.sqrt(max(1 - point @ point, 0)) * null
            better = SphereCertificate(self._refine_fit(point / norm(point), null), 0.0)
        elif pair := self._lowest_pair(start, found.multiplier):
            better = self._solve_with(*pair)
        else:
            return found
        if self.is_converged or evaluate(form, better.point)[0] < evaluate(form, found.point)[0]:
            return better
        self._solution = first
        return found

    def _lowest_pair(self, start: Array, multiplier: float) -> tuple[float, Array] | None:
        """H's lowest eigenvalue and vector, or None once H + μI is all but surely definite."""
        basis = Lanczos(self._times, start, self._room)
        least_steps = 0 if self._form.design.has_gram else _LEAST_RANDOM_STEPS
        lowest, weights, least_residual = 0.0, np.ones(1), math.inf
        for _ in self._grow(basis):
            matrix, beside = basis.tridiagonal()
            pair, settled = matrix.lowest(), 1e-12 * matrix.scale
            self._lowest_bound = self._bound_lowest(basis, pair[0], matrix.highest())
            if self._lowest_bound + multiplier > 0:
                return None
            # Ritz vectors get worse again once the basis is no longer orthogonal.
            if least_residual > max(residual := beside * abs(pair[1][-1]), settled):
                (lowest, weights), least_residual = pair, residual
            if least_residual <= settled and (len(basis) >= least_steps or lowest <= settled):
                break
        vector = basis.combine(weights)
        return lowest, vector / norm(vector)

    def _null_part(self, vector: Array) -> Array:
        """The direction of the part of `vector` that L annuls."""
        for accuracy in (1e-10, 1e-5):
            vector = vector - self._solve_linear(hessian_times(self._form, vector), accuracy)
            vector /= norm(vector)
        return vector

    def _refine_fit(self, point: Array, null: Array) -> Array:
        """Correct an exact fit from its true residual, which products with H resolve poorly."""
        value, slope = evaluate(self._form, point)
        if value > 1e-12 * (self._constant + self._form.norm**2):
            return point
        refined = onto_sphere(point - self._solve_linear(slope, 1e-4), null, self._times, 0.0)
        return refined if evaluate(self._form, refined)[0] < value else point

    def _solve_linear(self, right: Array, accuracy: float) -> Array:
        """H⁺·right. The slight shift keeps rounding in H's null space from growing without end."""
        if not (length := norm(right)):
            return right
        basis = Lanczos(self._times, right / length, self._room)
        for _ in self._grow(basis):
            matrix, beside = basis.tridiagonal()
            weights = matrix.solve(1e-13 * matrix.scale, np.eye(1, len(basis))[0])
            if beside * abs(weights[-1]) <= accuracy:
                break
        return length * basis.combine(weights)

    def probable_bound(self) -> float:
        """A lower bound on the optimum, but for `FAILURE_PROBABILITY` and rounding."""
        solution = self._solution
        clearance = solution.multiplier + self._lowest_bound
        return max(solution.objective - _loss(solution.residual, clearance), 0.0)

    def _bound_lowest(self, basis: Lanczos, lowest: float, highest: float) -> float:
        """Kuczyński and Woźniakowski's bound on Lanczos's error, at both ends of the spectrum.

        It holds for one step count, so the probability is shared among all that may be tried.
        """
        if basis.is_exhausted:
            return max(lowest, 0.0)
        chance = FAILURE_PROBABILITY / (2 * self._most_steps)
        error = (math.log(1.648 * math.sqrt(self._form.size) / chance) / (2 * len(basis) - 1)) ** 2
        return max(lowest - error * highest / (1 - error), 0.0) if error < 1 else 0.0

    def _solve_with(self, value: float | None, vector: Array | None) -> SphereCertificate:
        """Solve in the Krylov space plus an eigenvector, which may be known by its value alone."""
        along = 0.0 if vector is None else float(self._linear @ vector)
        start = self._linear if vector is None else self._linear - along * vector
        if vector is not None:
            start -= (start @ vector) * vector
        length = float(norm(start))
        if length <= ROUNDING * abs(along) or (vector is not None and len(vector) == 1):
            if value is not None and vector is None:
                self._short_point = start
            return self._solve_in_line(preferred(self._form) if vector is None else vector)
        basis = Lanczos(self._times, start / length, self._room, vector)
        solution = self._converge(basis, length, value, along)
        point = basis.combine(solution.weights[value is not None :])
        if vector is not None:
            weight = solution.weights[0]
            if abs(along) <= 1e-13 * length:  # either sign is as good
                weight = math.copysign(weight, vector @ preferred(self._form))
            point += weight * vector
        elif value is not None and solution.multiplier <= 1e-12 * basis.scale:
            self._short_point = point
        return SphereCertificate(point / norm(point), solution.multiplier)

    def _converge(
        self, basis: Lanczos, length: float, value: float | None, along: float
    ) -> _Solution:
        """Grow the basis until the minimiser in it is accurate, or the search must stop."""
        for _ in self._grow(basis):
            self._solution = solution = self._solve_small(basis, length, value, along)
            if self._is_solved(basis, solution):
                break
            if self._gram is None and self._is_gram_worthwhile(basis, solution):
                self._form_gram(basis, solution)
            if self._control.report(solution.objective, nodes=self.steps):
                self.reason = Reason.INTERRUPTED
        return solution

    def _solve_in_line(self, point: Array) -> SphereCertificate:
        """The better of ±`point`, for where Lᵀb gives the Krylov space nothing else."""
        point = math.copysign(1 / norm(point), self._linear @ point) * point
        objective, slope = evaluate(self._form, point)
        multiplier = -float(slope @ point)
        residual = float(norm(slope + multiplier * point))
        self._solution = _Solution(np.ones(1), multiplier, objective, residual)
        return SphereCertificate(point, multiplier)

    def _solve_small(
        self, basis: Lanczos, length: float, value: float | None, along: float
    ) -> _Solution:
        """Lᵀb is `length` times the first basis vector, plus `along` times the eigenvector."""
        (matrix, beside), slope = basis.tridiagonal(value), length * np.eye(1, len(basis))[0]
        slope = slope if value is None else np.append(along, slope)
        weights, multiplier = solve_structured(matrix, slope)
        objective = self._constant + weights @ (matrix.times(weights) - 2 * slope)
        clearance = max(multiplier, 0)
        if self._gram is not None:
            clearance = max(clearance, (multiplier + matrix.lowest()[0]) / 10)
        residual = beside * abs(weights[-1])
        return _Solution(weights, multiplier, float(objective), residual, clearance)

    def _times(self, vector: Array) -> Array:
        return hessian_times(self._form, vector, self._gram)

    def _is_gram_worthwhile(self, basis: Lanczos, solution: _Solution) -> bool:
        """Forming AᵀA costs dozens of steps, and a negative μ needs it for the proof anyway."""
        design = self._form.design
        is_smaller = design.has_gram and design.width**2 < design.entries and not design.is_cheap
        fits = 24 * design.width**2 <= self._control.max_memory and len(basis) + 1 < self._room
        if not (is_smaller and fits and len(basis) >= 3):
            return False
        patience = max(design.width / 40, 10)
        if solution.multiplier < 0:
            # If the best fit in the subspace is well inside the sphere, μ will stay negative.
            fit = basis.tridiagonal()[0].solve(0.0, np.eye(1, len(basis))[0])
            patience = 3 if norm(self._linear) * norm(fit, check_finite=False) < 0.6 else 10
        return len(basis) >= patience and self._form.deadline.allows(design.gram_flops)

    def _form_gram(self, basis: Lanczos, solution: _Solution) -> None:
        """Steps are bound by memory, so single precision is taken where its error looks harmless.

        A negative μ is checked before it is returned, and solved for again if that was wrong.
        """
        form, self._gram = self._form, self._form.design.moments.gram
        noise = 1e-7 * max(basis.scale, form.norms.max() ** 2)
        curvature = basis.tridiagonal()[0].lowest()[0] / 100
        is_harmless = noise * noise <= self._accuracy * solution.objective * curvature
        sizes = np.append(form.design.norms[form.design.norms > 0], np.abs(form.factor).max())
        is_in_range = bool(sizes.min() > 1e-8 and sizes.max() < 1e8)
        if self._may_round and solution.multiplier < 0 and is_harmless and is_in_range:
            self._gram, self.is_rounded = self._gram.astype(np.float32), True
            # NumPy's and SciPy's BLAS each have threads that spin after a call. These steps gain
            # little from theirs, and the checker's factorisation then has the cores to itself.
            self._threads.enter_context(threadpool_limits(1, "blas"))

    def _is_solved(self, basis: Lanczos, solution: _Solution) -> bool:
        if solution.residual <= 32 * ROUNDING * (norm(self._linear) + basis.scale):
            return True
        loss = _loss(solution.residual, solution.clearance)
        return loss <= self._accuracy * solution.objective

    def _grow(self, basis: Lanczos) -> Iterator[None]:
        """Extend the basis, pausing at ever wider intervals, until it is full or time is up."""
        began = time.perf_counter()
        while True:
            try:
                for _ in range(max(self._stride, len(basis) // 12)):
                    basis.extend()
                    self.steps += 1
                    pace = (time.perf_counter() - began) / len(basis)
                    if self._control.remaining < pace * basis.replays:
                        self.reason = Reason.TIME_LIMIT
                    if basis.is_exhausted or self.reason:
                        break
            except KeyboardInterrupt:
                if not len(basis):
                    raise
                self.reason = Reason.INTERRUPTED
            yield
            if basis.is_exhausted:
                return
            if self.reason or len(basis) >= self._most_steps:
                self.is_converged = False
                return


def _loss(residual: float, clearance: float) -> float:
    """How far below a point's objective the optimum can be, if H + μI ⪰ clearance·I."""
    loss = 4 * residual - 4 * min(clearance, 0)
    return min(loss, residual * (residual / clearance)) if clearance > 0 else loss
