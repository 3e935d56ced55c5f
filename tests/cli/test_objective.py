import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

LINE = "svm d --label y --users gaming --positive 1 --budget 0"


@pytest.fixture
def rows(run):
    """The label rises with a and falls with b; c is noise."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"))
    y = (X["a"] - X["b"] + rng.normal(size=80) > 0.8).astype(int)
    X.assign(y=y).to_csv("d", index=False)
    return X, y


@pytest.mark.parametrize("weights", [None, "balanced"])
def test_a_logistic_regression_is_optimal_for_its_own_objective(run, rows, weights):
    fitted = LogisticRegression(class_weight=weights, tol=1e-10).fit(*rows)
    model = {"coef": fitted.coef_[0].tolist(), "intercept": fitted.intercept_[0]}
    Path("m").write_text(json.dumps(model))
    line = f"{LINE} --loss logistic --lam 0 --ridge {1 / 160} {'--balanced' if weights else ''}"
    audit = run(f"certify m {line} --out r --json").json
    assert list(audit["best"]["coef"].values()) == pytest.approx(model["coef"], rel=1e-3)
    assert run("verify r d --json").json["bound"] == pytest.approx(audit["objective"], rel=1e-4)


def test_a_lasso_gives_exact_zeros(run, rows):
    coef = run(f"{LINE} --loss squared_hinge --lam 0 --lasso 0.2 --json").json["coef"]
    assert coef["a"] > coef["c"] == 0 > coef["b"]


def test_a_sign_that_binds_is_like_dropping_the_column(run, rows):
    signed = run(
        f"{LINE} --nonnegative B --nonpositive c --nonnegative c --standardize --json"
    ).json
    dropped = run(f"{LINE} --features a --standardize --json").json
    assert signed["coef"] == {"a": pytest.approx(dropped["coef"]["a"], rel=1e-3), "b": 0, "c": 0}


def test_a_model_that_breaks_a_sign_is_refused_by_name(run, rows):
    Path("m").write_text('{"coef": [1, -1, 0], "intercept": 0}')
    assert "'b' may not be negative" in run(f"certify m {LINE} --nonnegative b", 2).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--hard --loss logistic", "--hard and --loss exclude"),
        ("--hard --balanced", "--hard and --balanced exclude"),
        ("--lam 0", "--lam 0 needs --ridge or --lasso"),
        ("--nonnegative y", "--nonnegative names 'y', which is not used as a feature"),
        ("--hard --nonnegative a,b,c --nonpositive a,b,c", "constraints"),
    ],
)
def test_faults(run, rows, flags, message):
    assert message in run(f"{LINE} {flags}", 2).stderr
