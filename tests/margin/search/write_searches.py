"""Pickle an unfinished search of each kind. Run with a released commit to make its fixture:

python tests/margin/search/write_searches.py tests/margin/search/fixtures/COMMIT.pickle
"""

import pickle
import sys
import warnings
from pathlib import Path

import numpy as np

import gsc_cvx as gsc

BOX, SCALED = gsc.BoxCost(0.8, 0.8), gsc.NormCost(scale=[1, 1.2, 0.9, 1, 1.1])
KINDS = {
    "hinge": {"sample_weight": np.arange(24) % 4},
    "intercept ridge": {"penalty": gsc.Penalty(intercept_ridge=0.01)},
    "scaled ridge": {"penalty": gsc.Penalty(ridge=0.01), "cost": SCALED},
    "logistic": {"loss": "logistic", "penalty": gsc.Penalty(lasso=0.001)},
    "squared hinge, p = ∞": {"loss": "squared_hinge", "cost": gsc.NormCost(np.inf), "budget": 1},
    "box": {"cost": BOX, "budget": 1},
    "logistic, box": {"loss": "logistic", "cost": BOX, "budget": 1},
    "p = 1": {"cost": gsc.NormCost(1), "budget": 3},
}


def make_problem(kind):
    X, y = np.random.default_rng(0).normal(size=(24, 5)), np.tile([-1.0, 1.0], 12)
    return gsc.SoftMarginProblem(X, y, y, **KINDS[kind])


def unfinished(problem):
    """A checkpoint from the middle of a rough search, or its end if none has a tree."""
    saved = []
    final = gsc.solve(problem, tol=0.05, checkpoint=saved.append, checkpoint_interval=0)
    trees = [result for result in saved if len(result.certificate.leaf_dual) > 1]
    return trees[len(trees) // 2] if trees else final


if __name__ == "__main__":
    warnings.simplefilter("ignore", gsc.UnprovenWarning)
    problems = {kind: make_problem(kind) for kind in KINDS}
    searches = {kind: (problem, unfinished(problem)) for kind, problem in problems.items()}
    Path(sys.argv[1]).write_bytes(pickle.dumps(searches))
