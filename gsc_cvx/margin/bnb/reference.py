"""The global search in plain NumPy: branch and bound on the direction u = Vᵀw/t.

The compiled search is its fast twin. `branching.tree` has the loop; here are a box's bound, the
choice of a cut, the local descent, and the certificate.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from gsc_cvx.branching.secant import misses_sphere, secant, widest_chord
from gsc_cvx.branching.tree import Node, Tree, tree_arrays
from gsc_cvx.certificate.margin.format import MarginCertificate
from gsc_cvx.margin.heuristics.descent import onto_sphere
from gsc_cvx.margin.heuristics.spectral_starts import principal_axes, starting_directions
from gsc_cvx.margin.program import Solution
from gsc_cvx.margin.relaxation.interior_point import accuracy_for, solve_interior
from gsc_cvx.margin.relaxation.solvers import relax
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

_DESCENT_STEPS = 50
_MANY_ROWS = 4000  # from here on, a working set saves more than stopping at the cutoff
_SETTLED = 1e-10  # a descent's last relative gain


class ReferenceSearch:
    """Improves the point and the certificate of `state`.

    `inside` is the relaxation's optimum. `check` is called often, and raises to end the search.
    """

    def __init__(
        self, state: SolverState, inside: Array, check: Callable[[], Any] | None = None
    ) -> None:
        self.state, self.inside = state, inside
        self.check: Callable[[], Any] = check or state.control.check
        self.program, self.q = state.scaling.program, state.scaling.q
        size = self.program.movable
        # Only the axes along which the data is flat need many cuts.
        self.basis = principal_axes(self.program) if self.q == 2 else np.eye(size)
        self.cube = -np.ones(size), np.ones(size)

    def run(self, prove: bool = True) -> None:
        """Descend from a few starts, then search. However that ends, its tree is a certificate."""
        state = self.state
        if not self.program.movable:
            return
        starts = starting_directions(self.program, state.control.settings.seed)
        for start in islice(starts, 0 if self.q == np.inf else self.program.movable + 1):
            self.descend(start)
            state.report()
        if not prove:
            for face in self._faces() if self.q == np.inf else ():
                self.relax(Node(*face))
            return
        tree = Tree(self._faces() if self.q == np.inf else [self.cube], self.relax, self.branch)
        try:
            while not state.is_closed and tree.step(state.cutoff):
                state.control.require_memory(32 * tree.nodes * self.program.count)
                state.report(tree.bound)
        finally:
            state.take(self.certificate(tree), tree.bound)

    def relax(self, node: Node) -> tuple[float, Solution | None]:
        """Bound a box by the convex program in which its secant stands for ‖w‖ = t."""
        if misses_sphere(node.lower, node.upper, self.q):
            return math.inf, None
        is_face = self.q == np.inf  # which is flat, and so needs no secant
        a, r = (0 * node.lower, -1.0) if is_face else secant(node.lower, node.upper, self.q)
        solution = self._solve(node.lower, node.upper, a, r, self.state.cutoff)
        self.state.nodes += 1
        if solution.value < self.state.cutoff and self._offer(solution.x) and not is_face:
            self.descend(solution.x)
        if solution.value < node.bound:  # the parent's multipliers hold here too
            solution = replace(node.solution, x=solution.x)
        return solution.value, solution

    def branch(self, node: Node) -> tuple[int, float] | None:
        """Cut where the secant is loosest at the box's solution."""
        x = node.solution.x
        if self.q == np.inf or not x[self.program.t] > 0:
            return None
        u = x[: self.program.movable] @ self.basis / x[self.program.t]
        return widest_chord(node.lower, node.upper, u, self.q)

    def descend(self, x: Array) -> None:
        """Put the tangent plane at x in place of the sphere, and repeat while that gains."""
        for _ in range(_DESCENT_STEPS):
            u, before = x[: self.program.movable] @ self.basis, self.state.upper
            tangent = u / np.linalg.norm(u) if self.q == 2 else np.sign(u)
            x = self._solve(*self.cube, tangent, 1.0, before).x
            if not self._offer(x) or before - self.state.upper <= _SETTLED * abs(before):
                return

    def certificate(self, tree: Tree) -> MarginCertificate:
        """The tree, with each leaf's α and the multiplier μ of its secant."""
        scaling, count = self.state.scaling, self.program.count
        splits, leaves = tree.splits_and_leaves()
        has_dual = np.array([leaf.solution is not None for leaf in leaves])
        duals = np.array([leaf.solution.alpha for leaf in leaves if leaf.solution is not None])
        mu = np.zeros(len(leaves))
        mu[has_dual] = duals[:, -1] * scaling.scale * (self.q != np.inf)
        basis = self.basis if self.q == 2 else np.empty((0, 0))
        fields = tree_arrays(splits, leaves) | {"basis": basis, "leaf_mu": mu}
        return scaling.tree_certificate(duals[:, :count], has_dual, **fields)

    def _solve(self, lower: Array, upper: Array, a: Array, r: float, cutoff: float) -> Solution:
        """The program with lower·t ≤ Vᵀw ≤ upper·t and a·Vᵀw ≥ r·t, or its bound `cutoff`."""
        program, axes = self.program, self.basis.T
        normals = np.zeros((2 * len(axes) + 1, program.size))
        normals[:, : program.movable] = np.vstack([axes, -axes, a @ axes])
        normals[:, program.t] = np.concatenate([-lower, upper, [-r]])
        boxed = program.constrained(normals)
        if program.count > _MANY_ROWS:
            return relax(boxed, None, self.check)
        return solve_interior(boxed, accuracy_for(program), self.check, cutoff=cutoff)

    def _offer(self, x: Array) -> bool:
        """Consider a classifier near x. If ‖w‖ > t, one on the way to `inside` is no worse."""
        movable, t, norm = self.program.movable, self.program.t, self.state.scaling.dual_norm(x)
        if 0 < norm < x[t]:
            x = np.append(x[:movable] * (x[t] / norm), x[movable:])
        elif self.q != np.inf:
            x = onto_sphere(self.inside, x, movable, t, self.q)
        return self.state.offer(x)

    def _faces(self) -> list[tuple[Array, Array]]:
        """The unit sphere of the ∞-norm, in a certificate's order: uⱼ = −1, then uⱼ = 1."""
        lower, upper = self.cube
        return [
            (np.where(on_axis, sign, lower), np.where(on_axis, sign, upper))
            for on_axis in np.eye(len(lower), dtype=bool)
            for sign in (-1.0, 1.0)
        ]
