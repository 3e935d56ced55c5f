"""Random strategic SVMs, and their optimum by brute force over directions.

Only `Case.problem` touches the package. The rest works in the user's own coordinates.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

import gsc_cvx as gsc
from tests.margin.cones import optimum_by_cones

USERS = ("aligned", "noisy", "mixed", "gaming", "fleeing", "adversarial")
LOSSES = {
    "hinge": lambda margins: np.maximum(1 - margins, 0),
    "squared_hinge": lambda margins: np.maximum(1 - margins, 0) ** 2,
    "logistic": lambda margins: np.logaddexp(0, -margins),
}


@dataclass(frozen=True, eq=False)
class Case:
    X: np.ndarray
    y: np.ndarray
    z: np.ndarray
    budget: float | np.ndarray = 2.0
    lam: float | None = None  # None makes it a hard-margin problem
    fit_intercept: bool = True
    weights: np.ndarray | None = None
    p: float = 2
    scale: np.ndarray | None = None
    metric: np.ndarray | None = None
    immutable: tuple = ()
    loss_name: str = "hinge"
    penalty: dict = field(default_factory=dict)  # the arguments of Penalty
    constraints: dict = field(default_factory=dict)  # of Constraints
    box: dict = field(default_factory=dict)  # of BoxCost, with an entry for every column
    shares: np.ndarray | str | None = None  # makes `budget` a mixture; "range" for its two ends
    feasible: np.ndarray | None = None  # some (w, b) that meets the constraints

    @property
    def is_hard(self):
        return self.lam is None

    @property
    def movable(self):
        can_move = self.box["up"] + self.box["down"] if self.box else np.ones(self.X.shape[1])
        return [j for j in np.flatnonzero(can_move) if j not in self.immutable]

    def problem(self):
        cost = gsc.NormCost(self.p, scale=self.scale, metric=self.metric, immutable=self.immutable)
        budget = self.budget
        if isinstance(self.shares, str):
            budget = gsc.Budgets.between(*budget)
        elif self.shares is not None:
            budget = gsc.Budgets(budget, self.shares)
        options = {"budget": budget, "fit_intercept": self.fit_intercept}
        options["cost"] = gsc.BoxCost(**self.box) if self.box else cost
        options["constraints"] = gsc.Constraints(**self.constraints) if self.constraints else None
        if self.is_hard:
            return gsc.HardMarginProblem(self.X, self.y, self.z, **options)
        options |= {"lam": self.lam, "sample_weight": self.weights, "loss": self.loss_name}
        options["penalty"] = gsc.Penalty(**self.penalty)
        return gsc.SoftMarginProblem(self.X, self.y, self.z, **options)

    def scenarios(self):
        """Pairs of a share and a budget."""
        if self.shares is None:
            return [(1, self.budget)]
        if isinstance(self.shares, str):
            return [(1, np.where(self.y == self.z, *self.budget))]
        return [pair for pair in zip(self.shares / sum(self.shares), self.budget) if pair[0]]  # noqa: B905

    def corners(self, budget):
        """Under a box cost, the least and the most that each user can report of each feature."""
        box, budget = self.box, np.reshape(budget, (-1, 1))
        down = np.minimum(budget * box["down"], np.maximum(self.X - box["lower"], 0))
        up = np.minimum(budget * box["up"], np.maximum(box["upper"] - self.X, 0))
        for room in (down, up):
            room[:, box["integer"]] = np.floor(room[:, box["integer"]] + 1e-9)
        return self.X - down, self.X + up

    def objective(self, coef, intercept):
        coef, parts = np.asarray(coef, dtype=float), []
        for share, budget in self.scenarios():
            margins, (size,) = self._margins(np.atleast_2d(coef), budget)
            parts.append((share, margins[0] + self.y * intercept))
        if self.is_hard:
            return min(margins.min() for _, margins in parts) / size
        losses = sum(share * LOSSES[self.loss_name](margins) for share, margins in parts)
        sizes = {"ridge": coef @ coef, "lasso": abs(coef).sum(), "norm": np.linalg.norm(coef)}
        sizes |= {"intercept_ridge": intercept**2, "intercept_lasso": abs(intercept)}
        penalty = sum(weight * sizes[name] for name, weight in self.penalty.items())
        return self.lam * size**2 + np.average(losses, weights=self.weights) + penalty

    def is_feasible(self, coef, intercept):
        rules, model = self.constraints, np.append(coef, intercept)
        signs = np.r_[coef[rules.get("nonnegative", [])], -coef[rules.get("nonpositive", [])]]
        matrix = rules.get("matrix", np.empty((0, len(model))))
        values, slack = matrix @ model, 1e-9 * abs(matrix) @ abs(model)
        lower, upper = rules.get("lower", -np.inf) - slack, rules.get("upper", np.inf) + slack
        return (signs >= 0).all() and ((lower <= values) & (values <= upper)).all()

    def loss(self, objective):
        """Less is better, for both problems."""
        return -objective if self.is_hard else objective

    def optimum(self):
        """The objective of the best model on a grid of directions, refined around its best few."""
        has_terms = self.loss_name != "hinge" or self.penalty or self.constraints
        if has_terms or self.box or self.shares is not None:
            return optimum_by_cones(self)
        rng, d = np.random.default_rng(0), self.X.shape[1]
        corners = np.stack(np.meshgrid(*[[-1.0, 0.0, 1.0]] * d), axis=-1).reshape(-1, d)
        grid = np.vstack([corners[corners.any(axis=1)], rng.normal(size=(60 * (d - 1) ** 3, d))])
        grid /= np.linalg.norm(grid, axis=1, keepdims=True)
        losses = self._losses_along(grid)
        best = grid[np.argsort(losses)[:4]]
        for radius in 0.2 * 0.6 ** np.arange(16 if d > 1 else 0):
            near = best[:, None] + radius * rng.normal(size=(len(best), 8 * d, d))
            near[:, 0] = best
            losses = self._losses_along(near.reshape(-1, d)).reshape(len(best), -1)
            best = near[np.arange(len(best)), losses.argmin(axis=1)]
        return self.loss(losses.min())

    def _margins(self, W, budget):
        """Each row's margin without the intercept, and the size, for each row of weights."""
        if self.box:
            ends = np.stack(self.corners(budget)) * W[:, None, None] * np.reshape(self.z, (-1, 1))
            return self.y * self.z * ends.max(axis=1).sum(axis=2), np.linalg.norm(W, axis=1)
        fixed = list(self.immutable)
        free = [j for j in range(W.shape[1]) if j not in fixed]
        moving = W[:, free] if self.scale is None else W[:, free] / self.scale[free]
        if not free:
            reach = np.zeros(len(W))
        elif self.metric is None:
            reach = np.linalg.norm(moving, {1: math.inf, 2: 2, math.inf: 1}[self.p], axis=1)
        else:
            inverse = np.linalg.inv(self.metric[np.ix_(free, free)])
            reach = np.sqrt(((moving @ inverse) * moving).sum(axis=1))
        margins = self.y * (W @ self.X.T + self.z * budget * reach[:, None])
        return margins, np.hypot(reach, np.linalg.norm(W[:, fixed], axis=1))

    def _losses_along(self, directions):
        """The exact least loss along each direction, over its length and the intercept."""
        margins, size = self._margins(directions, self.budget)
        margins, y = margins / size[:, None], self.y
        if self.is_hard and self.fit_intercept:
            return -(margins[:, y > 0].min(axis=1) + margins[:, y < 0].min(axis=1)) / 2
        if self.is_hard:
            return -margins.min(axis=1)
        if not self.fit_intercept:
            return self._least_on_ray(np.ones(len(y)), margins)
        # Some best intercept puts a row on its kink, so try each row there.
        agree = np.outer(y, y)
        slopes = margins[:, None, :] - agree * margins[:, :, None]
        return self._least_on_ray(1 - agree, slopes).min(axis=1)

    def _least_on_ray(self, heights, slopes):
        """The minimum over s ≥ 0 of λs² + Σ C max(0, height − s·slope), summed on the last axis."""
        caps = np.ones(len(self.y)) if self.weights is None else self.weights
        caps = caps / caps.sum()
        kinks = heights / np.where(slopes == 0, 1, slopes)
        order = np.argsort(kinks, axis=-1)
        steps = np.take_along_axis(caps * np.abs(slopes), order, axis=-1)
        steepest = (np.maximum(slopes, 0) @ caps)[..., None]
        stationary = (steepest - steps.cumsum(axis=-1) + steps) / (2 * self.lam)
        s = np.minimum(stationary, np.take_along_axis(kinks, order, axis=-1)).max(axis=-1)
        s = np.maximum(s, 0)
        return self.lam * s**2 + np.maximum(heights - s[..., None] * slopes, 0) @ caps


def random_case(seed, hard, *, users=None, features=None, cost=()):
    """`cost` names what to add: "p1", "pinf", "scale", "metric", "immutable" or "budgets"."""
    rng = np.random.default_rng([seed, hard])
    rows, d = rng.integers(3, 13), features or rng.choice([1, 2, 2, 3, 3])
    y = rng.permutation(np.r_[-1.0, 1.0, rng.choice([-1.0, 1.0], rows - 2)])
    X = rng.normal(size=(rows, d)) * rng.uniform(0.3, 2, d) + rng.normal(size=d)
    X += rng.choice([0, 0.5, 3]) * np.outer(y, rng.normal(size=d))
    if rng.random() < 0.25:
        X = X.round()  # ties, repeated rows and constant columns
    z = {
        "aligned": y,
        "noisy": np.where(rng.random(rows) < 0.2, -y, y),
        "mixed": rng.choice([-1.0, 1.0], rows),
        "gaming": np.ones(rows),
        "fleeing": -np.ones(rows),
        "adversarial": -y,
    }[users or rng.choice(USERS, p=[0.4, 0.2, 0.1, 0.1, 0.1, 0.1])]
    weights = rng.uniform(0.1, 3, rows)
    square = rng.normal(size=(d, d))
    return Case(
        X,
        y,
        z,
        budget=rng.uniform(0, 3, rows) if "budgets" in cost else rng.choice([0.3, 1.0, 2.0, 4.0]),
        lam=None if hard else 10 ** rng.uniform(-3, 0.5),
        fit_intercept=rng.random() < 0.6,
        weights=weights if not hard and rng.random() < 0.5 else None,
        p=1 if "p1" in cost else math.inf if "pinf" in cost else 2,
        scale=rng.uniform(0.3, 3, d) if "scale" in cost else None,
        metric=square @ square.T + 0.3 * np.eye(d) if "metric" in cost else None,
        immutable=tuple(rng.permutation(d)[: rng.choice([1, 1, 1, 2]) * ("immutable" in cost)]),
    )


def wide_case(seed, hard, terms, **options):
    """A random case with what `terms` names, beyond the costs of `random_case`.

    That is a loss; any of `Penalty`'s arguments, and "lam0"; "signs", "rules" or "equality";
    "box"; and "mixture" or "range".
    """
    case = random_case(seed, hard, cost=terms, **options)
    rng, d, changes = np.random.default_rng([seed, hard, 1]), case.X.shape[1], {}
    if not hard:
        changes["loss_name"] = next((name for name in LOSSES if name in terms), "hinge")
        names = "ridge", "lasso", "norm", "intercept_ridge", "intercept_lasso"
        changes["penalty"] = {
            name: 10 ** rng.uniform(-2.5, -0.5) for name in names if name in terms
        }
        changes["lam"] = case.lam * ("lam0" not in terms)
    if "box" in terms:
        up, down = rng.uniform(0.2, 1.2, (2, d)) * (rng.random((2, d)) < 0.7)
        lower = np.where(rng.random(d) < 0.5, -np.inf, np.quantile(case.X, 0.2, axis=0))
        upper = np.where(rng.random(d) < 0.5, np.inf, case.X.max(axis=0))
        integer = np.flatnonzero(rng.random(d) < 0.3).tolist()
        changes["box"] = {
            "up": up,
            "down": down,
            "lower": lower,
            "upper": upper,
            "integer": integer,
        }
    if "mixture" in terms:
        changes |= {"budget": rng.uniform(0, 3, 3) * [0, 1, 1], "shares": rng.uniform(0.2, 2, 3)}
    if "range" in terms:
        changes |= {"budget": np.sort(rng.uniform(0, 3, 2)), "shares": "range"}
    model = rng.normal(size=d + 1) * np.append(np.ones(d), case.fit_intercept)
    rules = _rules_met_by(model, hard, terms, rng)
    return replace(case, constraints=rules, feasible=model, **changes)


def _rules_met_by(model, hard, terms, rng):
    rules, d = {}, len(model) - 1
    if "signs" in terms:
        chosen = rng.permutation(d)[: rng.integers(1, d + 1)]
        rules["nonnegative"] = [j for j in chosen if model[j] > 0]
        rules["nonpositive"] = [j for j in chosen if model[j] < 0]
    if "rules" in terms or "equality" in terms:
        matrix = rng.normal(size=(2, d + 1)) * (rng.random((2, d + 1)) < 0.8)
        matrix[:, -1] *= rng.random() < 0.5
        if hard and "equality" in terms:
            matrix[0] = np.linalg.svd(model[None])[2][-1]
        matrix *= np.where(matrix @ model < 0, -1, 1)[:, None] * [[1], [-1]]
        values, widths = (np.zeros(2), [0, 0]) if hard else (matrix @ model, rng.random(2))
        lower, upper = [values[0] - widths[0], -np.inf], [np.inf, values[1] + widths[1]]
        if "equality" in terms:
            lower[0] = upper[0] = values[0]
        rules |= {"matrix": matrix, "lower": np.array(lower), "upper": np.array(upper)}
    return rules


# Between them, each loss meets each kind of penalty, constraint, cost and budget.
WIDE_SOFT = [
    "lasso lam0 signs",
    "norm intercept_lasso lam0 mixture",
    "ridge intercept_ridge rules scale",
    "ridge lasso lam0 equality p1",
    "lasso signs rules pinf immutable range",
    "ridge lam0 signs metric budgets",
    "box lasso rules mixture",
    "box ridge lam0 signs range",
]
WIDE_HARD = [
    "signs",
    "rules scale immutable mixture",
    "equality metric",
    "signs p1 range",
    "rules pinf",
    "box",
    "box signs rules mixture",
]
WIDE = [(False, f"{loss} {terms}") for loss in LOSSES for terms in WIDE_SOFT]
WIDE += [(True, terms) for terms in WIDE_HARD]
