"""The quadratic cost, under which a margin gains cᵢ·s, with s = t² = ‖v‖².

The relaxation allows s ≥ ‖v‖². Replacing t² by its tangent at some t₀ makes that a problem under
the Euclidean norm, which the convex solvers take. Its optimum is the relaxation's once t = t₀.
Where the relaxation is loose, a search over boxes of the weights v follows.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.data.validation import Array, dense
from gsc_cvx.margin.effort import Effort
from gsc_cvx.margin.heuristics.spectral_starts import starting_directions
from gsc_cvx.margin.multipliers import Multipliers
from gsc_cvx.margin.nodes.paraboloid import ParaboloidSolver
from gsc_cvx.margin.program import MOST_DENSE_FEATURES, Program, Solution
from gsc_cvx.margin.relaxation.solvers import load_kernels, relax
from gsc_cvx.margin.relaxation.squared_newton import solve_by_newton
from gsc_cvx.margin.scaling import Scaling, scaling_for
from gsc_cvx.margin.state import MarginState
from gsc_cvx.problem import Geometry, Quadratic, StandardForm
from gsc_cvx.search.descent import LocalSearch
from gsc_cvx.search.solver import SubtreeSolver
from gsc_cvx.search.strategy import search
from gsc_cvx.search.subtree import Subtree

_MOST_TANGENTS = 40
_SAME_T = 1e-6  # as a share of t; the gap is about its square
_ROOM = 1.01  # the radius is this much larger than the bound on t, for the checker's rounding


class QuadraticScaling(Scaling):
    """The scaled program whose entry t stands for s, the squared length of the movable weights.

    Its rows are right as they stand. Its regulariser is not, which has s where a `Program` has t².
    """

    is_homogeneous = False
    radius = math.inf  # of the ball of plain weights that a certificate's tree divides

    def __init__(self, form: StandardForm) -> None:
        cost = form.cost
        norm = Geometry(2.0, cost.movable, cost.immutable, cost.factor)
        super().__init__(replace(form, cost=norm).with_shifts(0 * form.shift_matrix))
        self.form, shifts = form, np.zeros(self.program.count)
        counted = form.weights > 0
        shifts[: self.program.users] = form.shift_matrix[counted, 0] / self.scale**2
        self.program = replace(self.program, tail=np.vstack([shifts, dense(self.program.tail)[1:]]))

    def tangent(self, t: float) -> Program:
        """The program under the Euclidean norm in which 2·t₀·t − t₀² stands for t², at t₀ = `t`."""
        program, shifts = self.program, self.program.tail[0]
        tail = np.vstack([2 * t * shifts, dense(program.tail)[1:]])
        return replace(program, tail=tail, levels=program.levels + t * t * shifts)

    def point(self, coef: Array, intercept: float) -> Array:
        x = super().point(coef, intercept)
        x[self.program.t] **= 2
        return x

    def prepare_search(self, objective: float, earlier: MarginCertificate | None) -> None:
        """Set the radius: the earlier one, or one beyond which the penalties exceed `objective`."""
        form = self.form
        by_lam = math.sqrt(objective / form.lam) if form.lam else math.inf
        self.radius = _ROOM * min(by_lam, float(form.size_limit(np.array(objective))))
        if earlier is not None:
            self.radius = float(earlier.radius[0])

    def certificate(self, alpha: Array) -> MarginCertificate:
        return self.one_leaf(alpha)[0]

    def one_leaf(self, alpha: Array) -> tuple[MarginCertificate, float]:
        """The certificate of one α for the whole ball, and the bound that it proves.

        With κ = λ − c·α, the movable weights add the least κ‖v‖² − g·v within the ball. Where that
        is on its edge, the certificate needs the radius and its multiplier μ.
        """
        program, radius = self.program, self.radius * self.scale
        aggregate, lam = program.combine(alpha), program.curvature / 2
        g, fixed = aggregate[: program.movable], aggregate[program.movable : program.t]
        # The program may have raised a λ of 0, which the checker does not.
        kappa, length = self.form.lam / self.scale**2 - aggregate[program.t], math.sqrt(g @ g)
        curvature = max(kappa, length / (2 * radius))
        mu = curvature - kappa
        value = program.dual_value(alpha) - fixed @ fixed / (4 * lam) - mu * radius**2
        value -= length**2 / (4 * curvature) if length else 0.0
        certificate = super().certificate(alpha)
        if mu or not kappa > 0:
            edge = {"radius": np.array([self.radius]), "leaf_mu": np.array([mu * self.scale**2])}
            certificate = replace(certificate, **edge)
        return certificate, float(value)

    def plain_solver(self, program: Program) -> ParaboloidSolver:
        return ParaboloidSolver(program, self.radius * self.scale)

    def tree_certificate(
        self, tree: Subtree, multipliers: Multipliers, basis: Array | None
    ) -> MarginCertificate:
        certificate = super().tree_certificate(tree, multipliers, basis)
        return replace(certificate, radius=np.array([self.radius]))


class QuadraticState(MarginState):
    """The best classifier under a quadratic cost, and the best certificate."""

    scaling: QuadraticScaling

    def take_dual(self, alpha: Array, value: float = math.inf) -> None:
        """Consider one α for all weights. Its bound is worked out here, and is at most `value`."""
        self.scaling.prepare_search(self.best.objective, None)
        certificate, bound = self.scaling.one_leaf(alpha)
        self.take(certificate, min(bound, value))

    def certificate_of(self, solver: SubtreeSolver, tree: Subtree) -> MarginCertificate:
        return self.scaling.tree_certificate(tree, Multipliers.of_dense(tree.duals.duals), None)


@scaling_for.register
def _scaling(cost: Quadratic, form: StandardForm) -> Scaling:
    return QuadraticScaling(form)


def solve(cost: Quadratic, form: StandardForm, control: Control, effort: Effort) -> Attempt:
    """The best classifier under a `QuadraticCost`, and its proof."""
    state = QuadraticState(QuadraticScaling(form), control)

    def steps(executor: Executor) -> None:
        relaxed = _relax(state, executor)
        if not state.is_closed and effort is not Effort.RELAX:
            with threadpool_limits(1):  # jobs run side by side
                _go_beyond(state, executor, relaxed, effort)

    return state.run(steps)


def _relax(state: QuadraticState, executor: Executor) -> Solution:
    """The optimum with s ≥ ‖v‖², as that of the last tangent's program."""
    scaling, start = state.scaling, state.control.settings.start
    program = scaling.program
    work = program.count * program.size**2
    tried: list[tuple[float, float]] = []
    guess = scaling.point(*start) if start and start[0].any() else None
    t = 0.0 if guess is None else math.sqrt(guess[program.t])
    if guess is not None:
        guess[program.t] = t
    for _ in range(_MOST_TANGENTS):
        tangent = scaling.tangent(t)
        load_kernels(tangent, state.control)
        found = executor.run_anytime(partial(relax, tangent, guess), work)
        _take(state, found)
        if not (tried or state.is_exact):
            # A tangent lacks the curvature of t², so under a smooth loss this needs fewer steps.
            local = executor.run_anytime(partial(solve_by_newton, program, found.x), work)
            if local is not None:
                _take(state, local)
        tried.append((t, found.x[program.t] - t))
        if state.is_exact or abs(tried[-1][1]) <= _SAME_T * t:
            break
        state.control.check()
        guess, t = found.x, _next_tangent(tried)
    return found


def _take(state: QuadraticState, found: Solution) -> None:
    state.offer_start()
    state.offer(found.x)
    # A solve that was cut short may have an α that the checker has yet to balance.
    state.take_dual(found.alpha, found.value if state.control.should_stop() else math.inf)
    state.report()


def _next_tangent(tried: list[tuple[float, float]]) -> float:
    """The secant method for t − t₀ = 0, from pairs of t₀ and that, kept within their bracket."""
    t, miss = tried[-1]
    low = max((each for each, error in tried if error > 0), default=0.0)
    high = min((each for each, error in tried if error < 0), default=math.inf)
    proposals = [t + miss]
    if len(tried) > 1 and tried[-2][1] != miss:
        earlier, earlier_miss = tried[-2]
        proposals.insert(0, t - miss * (t - earlier) / (miss - earlier_miss))
    return next((each for each in proposals if low < each < high), min((low + high) / 2, 2 * t))


def _go_beyond(
    state: QuadraticState, executor: Executor, relaxed: Solution, effort: Effort
) -> None:
    """Descend from several starts and then, if asked, search the ball of possible weights."""
    scaling, settings = state.scaling, state.control.settings
    state.control.check()
    if scaling.program.t > MOST_DENSE_FEATURES:
        raise Stop(Reason.FEATURE_LIMIT, features=MOST_DENSE_FEATURES)
    scaling.regularise(state.best.objective, settings.tol / 50)
    program, earlier = scaling.program, state.earlier_tree
    state.control.require_memory(8 * 4 * program.count * (program.size + program.movable))
    starts = _starts(scaling, relaxed, settings.seed)
    local = LocalSearch(state, executor, scaling.plain_solver(program), starts)
    local.descend_from([state.best_point()])
    local.explore(program.movable // 2, 0 if earlier else 2 * program.movable)
    if effort is Effort.PROVE and not state.is_closed:
        scaling.prepare_search(state.best.objective, earlier.certificate if earlier else None)
        solver = scaling.plain_solver(program)
        cube = np.outer([-1.0, 1.0], np.ones(program.movable))
        tree = solver.first_tree(cube, np.zeros(program.count), 0.0)
        if earlier:
            outline = scaling.outline(earlier.certificate, earlier.bounds)
            alphas = scaling.multipliers(earlier.certificate).dense(0, program.count)
            duals = solver.pack(alphas[outline.duals])
            tree = Subtree(cube, outline.kinds, outline.numbers, outline.bounds, duals)
        search(state, executor, solver, tree, local)


def _starts(scaling: QuadraticScaling, relaxed: Solution, seed: int) -> Iterator[Array]:
    """Points with the relaxation's t for the length of their weights, in likely directions."""
    program, t = scaling.program, relaxed.x[scaling.program.t]
    for direction in starting_directions(scaling.tangent(t), seed):
        x = relaxed.x.copy()
        x[: program.movable], x[program.t] = direction * t / np.linalg.norm(direction), t * t
        yield x
