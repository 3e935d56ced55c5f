"""The theorems of Levanon and Rosenfeld (ICML 2022), as functions."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import require_same_rows
from gsc_cvx.driver.solve import solve
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.entry import sample_in
from gsc_cvx.evaluation.thresholds import best_threshold
from gsc_cvx.problem import Cost, SoftMarginProblem, cost_of
from gsc_cvx.responses.preferences import as_probability
from gsc_cvx.responses.response import label
from gsc_cvx.responses.scene import Scene

__all__ = [
    "Alignment",
    "ErrorDecomposition",
    "alignment",
    "error_decomposition",
    "generalization_bound",
]


def generalization_bound(
    loss: float,
    *,
    norm: float,
    radius: float,
    samples: int,
    delta: float = 0.05,
    setting: str = "general",
    noise: float | None = None,
) -> float:
    """Theorem 1: the paper's bound on the strategic error, said to hold with probability 1 − δ.

    It is stated for a budget of 2 and no intercept. The paper's proof of the two narrower
    settings drops a positive term, so those are its claims, not proven bounds.

    Args:
        loss: The mean gs-hinge on the training sample.
        norm: ‖w‖. The proof's classes start at norm 1, so a smaller one counts as 1.
        radius: r ≥ 2, a bound on ‖x‖ for the whole population.
        samples: The size of the training sample.
        delta: δ.
        setting: `"general"` for any response; `"preferences"` for gaming, adversarial users and
            general preferences; `"noisy-labels"` for those.
        noise: The probability ε of a flipped label, for `"noisy-labels"`.
    """
    loss, norm = check.as_nonnegative("loss", loss), max(check.as_nonnegative("norm", norm), 1.0)
    radius, samples = check.as_number("radius", radius), check.as_count("samples", samples, least=1)
    delta = as_probability("delta", check.as_positive("delta", delta))
    if radius < 2:
        raise InvalidInput(f"radius must be at least 2, the budget, not {radius:g}")
    factor, spread = _constants(setting, radius, noise)
    confidence = math.sqrt(2 * math.log(4 * norm / delta) / samples)
    return loss + factor * radius * norm / math.sqrt(samples) + (1 + 2 * spread * norm) * confidence


@dataclass(frozen=True)
class ErrorDecomposition:
    """Theorem 2 on a sample. Φ is the set of points within the budget of the boundary.

    Attributes:
        within_reach: P(x ∈ Φ). These users get the label that they want.
        model_error: P(x ∉ Φ and h(x) ≠ y).
        noise: ε, the probability that a user wants the wrong label.
    """

    within_reach: float
    model_error: float
    noise: float

    @property
    def noise_error(self) -> float:
        """ε·P(x ∈ Φ)."""
        return self.noise * self.within_reach

    @property
    def total(self) -> float:
        """The strategic error, averaged over the label noise."""
        return self.model_error + self.noise_error

    @property
    def beats_own_guess(self) -> bool:
        """Lemma 3: P(h(x) ≠ y | x ∉ Φ) ≤ ε, so the labels are right as often as users' own z."""
        allowed = self.noise * (1 - self.within_reach)
        return self.model_error <= allowed or math.isclose(self.model_error, allowed)


def error_decomposition(
    X: Any,
    coef: Any,
    intercept: Any = 0.0,
    y: Any = None,
    noise: float | None = None,
    *,
    budget: Any = 2.0,
    cost: Cost | None = None,
) -> ErrorDecomposition:
    """Split a classifier's error on the users of `responses.noisy_labels` into its two causes.

    Args:
        X: The users' features before they move.
        coef: The classifier's weights, or a whole linear model as `certify` takes it.
        intercept: Its intercept, unless the model has its own.
        y: The true labels.
        noise: The chance that a user is wrong about their own label.
        budget: The most that a user spends on moving: one number, one per row, or `Budgets`.
        cost: What moving costs; Euclidean distance by default.
    """
    require_same_rows(X=X, y=y)
    scene = Scene.read(X, coef, intercept, budget, cost)
    labels = label(scene.scores)
    crossing, wrong = scene.moves(-labels), labels != scene.signs("y", y)
    budgets = scene.budgets(-labels)
    reachable = np.sum([share * (crossing.labels(each) != labels) for share, each in budgets], 0)
    return ErrorDecomposition(
        within_reach=float(np.mean(reachable)),
        model_error=float(np.mean(wrong * (1 - reachable))),
        noise=as_probability("noise", noise),
    )


@dataclass(frozen=True)
class Alignment:
    """Whether users' moves help or harm learning, on a sample.

    Attributes:
        strategic_error: The error of the optimal strategic SVM on responding users.
        unmoved_error: The lowest error found on users who do not move.
    """

    strategic_error: float
    unmoved_error: float

    @property
    def aligned(self) -> bool:
        """Whether the strategic error is at most the unmoved one."""
        return self.strategic_error <= self.unmoved_error + 1e-12  # for the order of their sums


def alignment(problem: SoftMarginProblem, **options: Any) -> Alignment:
    """Test whether some classifier does as well on responding users as any does on unmoved ones.

    The lowest possible error is NP-hard to find, so this is evidence, not proof. The unmoved
    error is that of the best threshold along the weights of the plain SVM, or of the strategic
    one.

    Args:
        problem: The users, and the objective of both fits.
        **options: Those of `solve`.
    """
    check.require_kind("problem", problem, SoftMarginProblem)
    penalty = problem.penalty
    unmoved = SoftMarginProblem(
        cost_of(problem).plain_features(problem.X),
        problem.y,
        problem.z,
        lam=problem.lam or max(penalty.ridge, penalty.lasso, penalty.norm, penalty.dual_norm),
        loss=problem.loss,
        budget=0,
        fit_intercept=problem.fit_intercept,
        sample_weight=problem.sample_weight,
    )
    strategic, plain = solve(problem, **options), solve(unmoved, **options)
    directions = (problem.X @ strategic.coef, unmoved.X @ plain.coef)
    total = float(problem.sample_weight.sum())
    return Alignment(
        strategic_error=max(1 - sample_in(problem, strategic).accuracy(), 0.0),
        unmoved_error=min(_fewest_errors(problem, scores) for scores in directions) / total,
    )


def _fewest_errors(problem: SoftMarginProblem, scores: check.Array) -> float:
    """The weight of the rows that the best threshold on `scores` gets wrong."""
    weights, y = problem.sample_weight, problem.y
    threshold = best_threshold(scores, y, weights) if problem.fit_intercept else 0.0
    return float(weights @ (label(scores - threshold) != y))


def _constants(setting: str, radius: float, noise: float | None) -> tuple[float, float]:
    """The theorem's k and ϱ."""
    if (noise is not None) != (setting == "noisy-labels"):
        raise InvalidInput("give noise if, and only if, the setting is 'noisy-labels'")
    if noise is not None:
        return 4, radius - 2 + 4 * as_probability("noise", noise)
    if setting not in ("general", "preferences"):
        raise InvalidInput(f"setting must be general, preferences or noisy-labels, not {setting!r}")
    return (8, 2 * radius) if setting == "general" else (4, radius + 2)
