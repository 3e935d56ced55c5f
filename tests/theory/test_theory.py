import math

import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx import responses, theory


@pytest.mark.parametrize(
    ("options", "k", "spread"),
    [
        ({}, 8, 10),
        ({"setting": "preferences"}, 4, 7),
        ({"setting": "noisy-labels", "noise": 0.25}, 4, 4),
    ],
)
def test_the_three_bounds_by_hand(options, k, spread):
    # δ = 8/e⁸ makes the square root 4/100.
    sample = {"radius": 5, "samples": 10_000, "delta": 8 / math.e**8}
    bound = theory.generalization_bound(0.1, norm=2, **sample, **options)
    assert bound == pytest.approx(0.1 + k * 0.1 + (1 + 4 * spread) * 0.04)


def test_a_norm_below_one_counts_as_one():
    bounds = {
        theory.generalization_bound(0, norm=norm, radius=2, samples=9) for norm in (0, 0.5, 1)
    }
    assert len(bounds) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"radius": 1}, "radius must be at least 2"),
        ({"delta": 0}, "delta must be positive"),
        ({"setting": "noisy-labels"}, "give noise"),
        ({"setting": "other"}, "setting must be"),
    ],
)
def test_the_bounds_refuse_what_the_theorem_excludes(change, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        theory.generalization_bound(0, **{"norm": 1, "radius": 2, "samples": 9} | change)


@pytest.mark.parametrize("noise", [0.05, 0.3])
def test_the_decomposition_and_lemma_3_agree_with_simulated_users(noise):
    rng = np.random.default_rng(0)
    X = 3 * rng.normal(size=(100_000, 2))
    y = np.sign(X[:, 0] + 4 * rng.normal(size=len(X)))
    parts = theory.error_decomposition(X, [2, 0], 0, y, noise)
    error = 1 - responses.noisy_labels(X, [2, 0], 0, y, noise).accuracy(y)
    assert parts.within_reach == np.mean(np.abs(X[:, 0]) <= 2)
    assert parts.total == pytest.approx(error, abs=0.004)
    assert parts.beats_own_guess == (error <= noise) == (noise == 0.3)


def test_lemma_3_holds_where_everyone_is_within_reach():
    assert theory.error_decomposition([[0], [1]], [1], 0, [-1, -1], 0.0).beats_own_guess


def test_aligned_users_separate_what_no_threshold_can():
    y = np.array([1, -1, 1])
    found = theory.alignment(gsc.SoftMarginProblem([[0], [1], [3]], y, y, lam=0.1))
    assert (found.strategic_error, found.unmoved_error, found.aligned) == (0, 1 / 3, True)


def test_adversaries_spoil_what_a_threshold_separates():
    y = np.array([-1, 1])
    found = theory.alignment(gsc.SoftMarginProblem([[-1], [1]], y, -y, lam=0.1))
    assert found.strategic_error >= 0.5
    assert (found.unmoved_error, found.aligned) == (0, False)
