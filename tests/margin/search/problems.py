"""Problems whose proofs need a tree, and a cluster on this machine to search them on."""

import numpy as np
import pytest

import gsc_cvx as gsc

KINDS = ["soft", "hard", "weights", "terms", "immutable"]


def round_problem(kind="soft", seed=0):
    """Little structure, so that the tree has some thousands of nodes."""
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(60, 9)) * np.linspace(1, 1.3, 9), np.tile([-1.0, 1.0], 30)
    if kind == "hard":
        return gsc.HardMarginProblem(X, y, y, budget=4.0)
    options = {
        "weights": {"sample_weight": np.arange(60) % 5},
        "terms": {
            "penalty": gsc.Penalty(lasso=1e-3),
            "constraints": gsc.Constraints(nonnegative=[0]),
        },
        "immutable": {"cost": gsc.NormCost(immutable=[0])},
    }
    return gsc.SoftMarginProblem(X, y, y, **options.get(kind, {}))


def leaves(result):
    return len(result.certificate.leaf_dual)


def local_client(n_workers=2, **options):
    return pytest.importorskip("distributed").Client(
        n_workers=n_workers,
        threads_per_worker=1,
        host="127.0.0.1",
        protocol="tcp",
        set_as_default=False,
        dashboard_address="127.0.0.1:0",
        **options,
    )
