"""Descend from many starts, tighten the root box, and branch on the boxes of least bound."""

from functools import partial
from itertools import islice

import numpy as np
from threadpoolctl import threadpool_limits

from gsc_cvx.branching.secant import chord_excess, misses_sphere, secant
from gsc_cvx.certificate.margin.format import MAX_DENSE_ENTRIES, MAX_DUAL_ENTRIES, MarginCertificate
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.data.blocks import row_slices
from gsc_cvx.margin.heuristics.descent import onto_sphere
from gsc_cvx.margin.heuristics.spectral_starts import starting_directions
from gsc_cvx.margin.smooth.nodes import CUT, LOWER, UPPER, Nodes, NodeSolver
from gsc_cvx.margin.smooth.tree import Tree
from gsc_cvx.margin.state import SolverState
from gsc_cvx.problem.validation import Array

_NEWTON_STEPS = 12
_SLACK = 3.0  # a box is cut once its gap is within this many times its distance from the cutoff
_MOST_STARTS = 24
_TANGENT_STEPS = 100
_BISECTIONS, _TIGHTENINGS = 7, 3
_ROUND_FLOPS = 2e9
_ON_SPHERE = 1e-9
_LEAF_SECONDS, _ROW_SECONDS = 3e-6, 3e-8  # to check a leaf, and each row in it, on a 2 GHz core


def search_smooth(state: SolverState, executor: Executor, inside: Array, prove: bool) -> None:
    """Find the best classifier and, if asked, prove it. `inside` is the relaxation's optimum."""
    program, settings = state.scaling.program, state.control.settings
    state.control.require_memory(8 * program.count * program.size * min(3 + program.size, 16))
    with threadpool_limits(1), np.errstate(over="ignore", invalid="ignore"):
        search = _Search(state, executor, inside, np.eye(program.movable))
        count = min(2 * program.movable, _MOST_STARTS)
        starts = list(islice(starting_directions(program, settings.seed), count))
        search.descend(np.array([search.best_point()[: program.movable], *starts]))
        if prove and not state.is_closed:
            earlier = settings.resume and settings.resume.certificate
            tree = earlier if earlier and earlier.points.size else None
            basis = tree.basis if tree and tree.basis.size else search.best_basis()
            _Search(state, executor, inside, basis).prove(tree)


class _Search:
    """Points here have their movable weights in the basis `rotation`."""

    def __init__(
        self, state: SolverState, executor: Executor, inside: Array, rotation: Array
    ) -> None:
        self._state, self._executor, self._rotation = state, executor, rotation
        self._program, self._q = state.scaling.program, state.scaling.q
        self._solver = NodeSolver(self._program, self._q, rotation)
        self._inside, self._tree = self._turned(inside, rotation), Tree(state.scaling, rotation)

    def best_point(self) -> Array:
        """The incumbent."""
        best = self._state.best
        return self._turned(self._state.scaling.point(best.coef, best.intercept), self._rotation)

    def best_basis(self) -> Array:
        """The axes of the objective's level sets at the incumbent."""
        program, movable = self._program, self._program.movable
        if self._q != 2:
            return np.eye(movable)
        residuals = program.residuals(self.best_point())
        hessian = program.gram(program.curvatures(residuals))
        others = np.setdiff1d(np.arange(movable, program.size), program.t)
        cross, rest = hessian[others, :movable], hessian[np.ix_(others, others)]
        rest += np.diag(program.quadratic[others])
        profile = hessian[:movable, :movable] - cross.T @ np.linalg.pinv(rest) @ cross
        return np.linalg.eigh(profile)[1]

    def descend(self, directions: Array) -> None:
        """Solve with a tangent plane for the sphere, move the plane, and repeat."""
        movable, t, state = self._program.movable, self._program.t, self._state
        directions = directions[directions.any(axis=1)]
        nodes = self._whole_boxes(len(directions))
        nodes.latest[:, :movable] = directions
        for _ in range(_TANGENT_STEPS):
            weights, before = nodes.latest[:, :movable], nodes.values.copy()
            lengths = np.linalg.norm(weights, axis=1, keepdims=True) + 1e-300
            nodes.regions[:, CUT, :-1] = weights / lengths if self._q == 2 else np.sign(weights)
            nodes.regions[:, CUT, -1] = 1
            if before[0] == np.inf:
                nodes.latest[:] = self.best_point()
            nodes = self._solve(nodes, np.inf, 5 if before[0] == np.inf else 2, -np.inf)
            for x in nodes.latest:
                x[:] = onto_sphere(self._inside, x, movable, t, self._q)
            self._offer(nodes.latest[nodes.values.argmin()])
            state.report()
            gains = before - nodes.values
            may_win = nodes.values - 10 * gains < state.upper
            nodes = nodes[may_win & (gains > 1e-11 * nodes.values)]
            if not len(nodes):
                return

    def prove(self, earlier: MarginCertificate | None) -> None:
        """Return with the proof, or raise `Stop`. It goes on from an `earlier` tree."""
        state, tree = self._state, self._tree
        if earlier is None:
            pool = self._solve(self._with_secants(self._whole_boxes(1)), state.cutoff)
            for _ in range(_TIGHTENINGS):
                pool = self._tighten(pool)
        else:
            boxes = self._whole_boxes(len(earlier.leaf_dual))
            pool = tree.restore(earlier, boxes, state.resumed_values, state.cutoff)
            pool = self._solve(self._with_secants(pool), state.cutoff)
        while True:
            seconds = (tree.splits + 1) * (_ROW_SECONDS * self._program.count + _LEAF_SECONDS)
            bound = min(tree.bound, pool.bounds.min(initial=np.inf))
            state.take_tree(partial(tree.certificate, pool, tree.mark()), bound, seconds)
            state.report()
            if not len(pool):
                return
            state.control.reserve = seconds
            self._keep_within_limits(pool)
            pool = self._branch(pool)

    def _tighten(self, root: Nodes) -> Nodes:
        """Cut off as much of each side as one leaf can close, found by bisection."""
        movable = self._program.movable
        sides, axes = np.divmod(np.arange(2 * movable), movable)
        places = np.arange(2 * movable)
        slabs = root[0 * places]
        closes = root.regions[0, sides, axes]
        incumbent = self._direction(self.best_point()[None])[0]
        fails = np.clip(incumbent, *root.regions[0, :CUT, :-1])[axes]
        ends, best = closes.copy(), [root] * len(places)
        for _ in range(_BISECTIONS):
            slabs.regions[places, 1 - sides, axes] = middles = (closes + fails) / 2
            slabs.bounds[:] = -np.inf
            slabs = self._solve(self._with_secants(slabs), self._state.cutoff)
            is_closed = slabs.bounds >= self._state.cutoff
            closes[is_closed], fails[~is_closed] = middles[is_closed], middles[~is_closed]
            best = [slabs[np.array([i])] if is_closed[i] else best[i] for i in places]
        for i in np.flatnonzero(closes != ends):
            halves = self._tree.split(root, axes[[i]], closes[[i]])
            best[i].links = halves.links[[sides[i]]]
            self._tree.close(best[i])
            root = halves[np.array([1 - sides[i]])]
        return self._solve(self._with_secants(root), self._state.cutoff)

    def _branch(self, pool: Nodes) -> Nodes:
        """Cut the boxes of least bound, and return those that are then open."""
        state = self._state
        most = max(_ROUND_FLOPS // self._solver.flops, len(pool) // 16)
        count = int(np.clip(len(pool) // 4, 32, most))
        is_chosen = np.zeros(len(pool), bool)
        is_chosen[np.argpartition(pool.bounds, min(count, len(pool)) - 1)[:count]] = True
        chosen = pool[is_chosen]
        axes, values, depths = self._splits(chosen)
        # A solution on the sphere is a classifier, and so is no lower than the next incumbent.
        leads = np.flatnonzero((depths <= _ON_SPHERE) & (chosen.values < state.cutoff))
        for lead in leads[np.argsort(chosen.values[leads])[:3]]:
            if chosen.values[lead] < state.cutoff:
                self._offer(chosen.latest[lead])
                self.descend(chosen.latest[[lead], : self._program.movable])
        is_cut = (axes >= 0) & (chosen.bounds < state.cutoff)
        self._tree.close(chosen[~is_cut])
        halves = self._with_secants(self._tree.split(chosen[is_cut], axes[is_cut], values[is_cut]))
        halves = self._solve(halves, state.cutoff)
        is_open = halves.bounds < state.cutoff
        self._tree.close(halves[~is_open])
        return Nodes.joined([pool[~is_chosen], halves[is_open]])

    def _splits(self, nodes: Nodes) -> tuple[Array, Array, Array]:
        """The axis whose chord is furthest above the norm, or −1; the value; and 1 − ‖u‖^q."""
        lower, upper = nodes.regions[:, LOWER, :-1], nodes.regions[:, UPPER, :-1]
        u, boxes = np.clip(self._direction(nodes.latest), lower, upper), np.arange(len(nodes))
        excess = chord_excess(lower, upper, u, self._q)
        # Where the chords are tight, only an unfinished solve or t = 0 keeps the box open.
        widths = upper - lower if self._q == 2 else np.minimum(-lower, upper).clip(0)
        axes = (excess + 1e-6 * widths**2).argmax(axis=1)
        values = (lower + upper)[boxes, axes] / 2 * (self._q == 2)
        is_final = ~(widths[boxes, axes] > 1e-4)
        return np.where(is_final, -1, axes), values, 1 - (np.abs(u) ** self._q).sum(axis=1)

    def _solve(
        self, nodes: Nodes, cutoff: float, steps: int = _NEWTON_STEPS, slack: float = _SLACK
    ) -> Nodes:
        solver, height = self._solver, min(self._solver.block(), max(len(nodes) // 4, 8))
        blocks = [nodes[some] for some in row_slices(len(nodes), height)]
        flops = solver.flops * height / 4
        if flops < 2e6:
            blocks = [nodes] * bool(blocks)

        def solve(block: Nodes) -> None:
            with np.errstate(over="ignore", invalid="ignore"):
                solver.solve(block, cutoff, steps, slack)

        self._executor.map(solve, blocks, flops)
        self._state.nodes += len(nodes)
        return nodes

    def _with_secants(self, nodes: Nodes) -> Nodes:
        lower, upper = nodes.regions[:, LOWER, :-1], nodes.regions[:, UPPER, :-1]
        nodes.bounds[misses_sphere(lower, upper, self._q)] = np.inf
        nodes.regions[:, CUT, :-1], nodes.regions[:, CUT, -1] = secant(lower, upper, self._q)
        return nodes

    def _whole_boxes(self, count: int) -> Nodes:
        regions = np.zeros((count, 3, self._program.movable + 1))
        regions[:, LOWER], regions[:, UPPER] = -1, 1
        return self._solver.start(regions, np.tile(self.best_point(), (count, 1)))

    def _keep_within_limits(self, pool: Nodes) -> None:
        program, control, leaves = self._program, self._state.control, self._tree.splits + 1
        held = sum(array.nbytes for array in vars(pool).values())
        control.require_memory(3 * held + leaves * (64 + 40 * (program.size + program.terms)))
        if 2 * leaves > min(MAX_DENSE_ENTRIES / program.count, MAX_DUAL_ENTRIES / program.size):
            raise Stop(Reason.CERTIFICATE_LIMIT)

    def _direction(self, points: Array) -> Array:
        return points[:, : self._program.movable] / np.maximum(points[:, [self._program.t]], 1e-12)

    def _offer(self, x: Array) -> None:
        on_sphere = onto_sphere(self._inside, x, self._program.movable, self._program.t, self._q)
        self._state.offer(self._turned(on_sphere, self._rotation.T))

    def _turned(self, x: Array, rotation: Array) -> Array:
        return np.append(x[: len(rotation)] @ rotation, x[len(rotation) :])
