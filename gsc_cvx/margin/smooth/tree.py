"""The splits and the closed leaves of a search on batches of boxes, and their certificate."""

import numpy as np

from gsc_cvx.certificate.margin.format import MarginCertificate
from gsc_cvx.certificate.margin.sums import in_full
from gsc_cvx.certificate.margin.tree import leaf_boxes
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.margin.smooth.nodes import LOWER, UPPER, Nodes
from gsc_cvx.problem.validation import Array


class Tree:
    """Of a leaf it keeps only what the checker needs: a point, the terms' α and μ."""

    def __init__(self, scaling: Scaling, rotation: Array) -> None:
        self._scaling, self._rotation = scaling, rotation
        self._splits = [(np.zeros(0, int), np.zeros(0, int), np.zeros(0))]
        self._leaves: list[tuple[Array, ...]] = []
        self.splits = 0
        self.bound = np.inf  # the least of any closed leaf

    def split(self, nodes: Nodes, axes: Array, values: Array) -> Nodes:
        """The two halves of each box, which start with its bound and its iterates."""
        count = len(nodes)
        halves, below = nodes[np.repeat(np.arange(count), 2)], 2 * np.arange(count)
        halves.regions[below, UPPER, axes] = halves.regions[below + 1, LOWER, axes] = values
        halves.links = 2 * self.splits + np.arange(2 * count)
        self._splits.append((nodes.links, axes, values))
        self.splits += count
        return halves

    def close(self, nodes: Nodes) -> None:
        """Keep these boxes as leaves. An infinite bound marks one that misses the sphere."""
        self._leaves.append(self._as_leaves(nodes))
        self.bound = min(self.bound, nodes.bounds.min(initial=np.inf))

    def mark(self) -> tuple[int, int]:
        """What `certificate` needs to leave out all that comes later."""
        return len(self._splits), len(self._leaves)

    def certificate(self, open_nodes: Nodes, mark: tuple[int, int]) -> MarginCertificate:
        """The tree as it stood at `mark`, when these boxes were open."""
        parents, axes, values = map(np.concatenate, zip(*self._splits[: mark[0]], strict=True))
        leaves = [*self._leaves[: mark[1]], self._as_leaves(open_nodes)]
        links, has_dual, mu, points, alpha = map(np.concatenate, zip(*leaves, strict=True))
        children = np.zeros(2 * len(axes) + 1, np.int32)  # the last entry takes the root's link
        children[parents], children[links] = np.arange(len(axes)), -1 - np.arange(len(links))
        scaling = self._scaling
        return scaling.tree_certificate(
            alpha,
            has_dual,
            basis=self._rotation if scaling.q == 2 else np.empty((0, 0)),
            split_axis=axes.astype(np.int32),
            split_value=values,
            children=children[:-1].reshape(-1, 2),
            leaf_mu=mu * scaling.scale,
            points=self._in_users_terms(points),
        )

    def restore(self, tree: MarginCertificate, nodes: Nodes, bounds: Array, cutoff: float) -> Nodes:
        """Take over a tree whose leaves have these bounds, and return those that are open.

        `nodes` has a blank box for each leaf.
        """
        scaling, program, count = self._scaling, self._scaling.program, len(tree.points)
        self.splits, children = len(tree.split_axis), tree.children.ravel()
        parents, slots = np.full(self.splits, -1), np.arange(len(children))
        parents[children[children >= 0]] = slots[children >= 0]
        nodes.links[-1 - children[children < 0]] = slots[children < 0]
        self._splits.append((parents, tree.split_axis, tree.split_value))
        for leaves, lower, upper in leaf_boxes(tree, program.movable, scaling.form.geometry.p):
            nodes.regions[leaves, LOWER, :-1], nodes.regions[leaves, UPPER, :-1] = lower, upper
        duals, first = np.repeat(np.arange(count), np.diff(tree.starts)), len(scaling.form.labels)
        alpha = in_full(np.zeros(program.terms), count, duals, tree.rows - first, tree.values)
        nodes.multipliers[:, : program.terms] = alpha[tree.leaf_dual]
        nodes.points[:] = nodes.latest[:] = self._in_solvers_terms(tree.points)[tree.leaf_dual]
        nodes.mu[:], nodes.bounds[:] = tree.leaf_mu / scaling.scale, bounds
        self.close(nodes[bounds >= cutoff])
        return nodes[bounds < cutoff]

    def _as_leaves(self, nodes: Nodes) -> tuple[Array, ...]:
        has_dual = nodes.bounds < np.inf
        alpha = nodes.multipliers[has_dual, : self._scaling.program.terms]
        return nodes.links, has_dual, nodes.mu, nodes.points[has_dual], alpha

    def _in_users_terms(self, points: Array) -> Array:
        """Rows (w, b, t)."""
        scaling, program, form = self._scaling, self._scaling.program, self._scaling.form
        points[:, : program.movable] = points[:, : program.movable] @ self._rotation.T
        coefs = points[:, : program.t] @ form.geometry.to_user_matrix().T / scaling.scale
        intercepts = points[:, program.b :].sum(axis=1) - coefs @ form.centred.centre
        return np.column_stack([coefs, intercepts, points[:, program.t] / scaling.scale])

    def _in_solvers_terms(self, points: Array) -> Array:
        scaling, form, movable = self._scaling, self._scaling.form, self._scaling.program.movable
        coefs, intercepts, norms = points[:, :-2], points[:, -2:-1], points[:, -1:]
        plain = coefs @ np.linalg.inv(form.geometry.to_user_matrix().toarray()).T * scaling.scale
        plain[:, :movable] = plain[:, :movable] @ self._rotation
        offsets = intercepts + coefs @ form.centred.centre[:, None]
        return np.hstack([plain, norms * scaling.scale, offsets[:, : int(form.has_intercept)]])
