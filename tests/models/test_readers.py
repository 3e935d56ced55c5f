import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVC

import gsc_cvx as gsc
from gsc_cvx import catalogue, certify
from gsc_cvx.models import weights

TABLE = pd.DataFrame({"debt": [0.0, 1, 4, 5], "income": [3.0, 1, 2, 0]})
Y = [1, 1, -1, -1]
PROBLEM = gsc.SoftMarginProblem(TABLE, Y, 1)


class Tensor:
    """Like a tensor that needs gradients, which NumPy cannot read."""

    def __init__(self, values):
        self.tolist = lambda: values

    def detach(self): ...


@pytest.mark.parametrize(
    "model",
    [
        {"coef": [-1, 2], "intercept": 3},
        {"coef": {"income": 2, "debt": -1}, "intercept": 3},
        {"weight": Tensor([[-1, 2]]), "bias": Tensor([3])},
        SimpleNamespace(weight=Tensor([[-1, 2]]), bias=Tensor([3])),
        (Tensor([-1, 2]), Tensor(3)),
        (SimpleNamespace(weight=Tensor([[-1, 2]]), bias=None), 3),
        (pd.Series({"income": 2, "debt": -1}), 3),
        (pd.Series([-1, 2]), 3),
    ],
)
def test_every_holder_gives_the_same_model(model):
    audit = certify(PROBLEM, *(model if isinstance(model, tuple) else [model]))
    assert (*audit.coef, audit.intercept) == (-1, 2, 3)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_json_file(tmp_path, encoding):
    path = tmp_path / "model.json"
    path.write_text(json.dumps({"coef": {"income": 2, "debt": -1}, "intercept": 3}), encoding)
    assert certify(PROBLEM, str(path)).objective == PROBLEM.objective([-1, 2], 3)


@pytest.mark.parametrize("sparse", [False, True])
def test_scikit_learn_weights_are_matched_by_name(sparse):
    model = LogisticRegression().fit(TABLE[["income", "debt"]], Y)
    expected = model.decision_function(TABLE[["income", "debt"]])
    audit = certify(PROBLEM, model.sparsify() if sparse else model)
    assert TABLE.to_numpy() @ audit.coef + audit.intercept == pytest.approx(expected)


def test_an_ordinary_svm_is_optimal_only_for_users_who_cannot_move():
    heart = catalogue.load("heart-budget2-noise30").problem
    model = SVC(kernel="linear", C=1 / (2 * heart.lam * len(heart.y)), tol=1e-8).fit(
        heart.X, heart.y
    )
    assert certify(gsc.SoftMarginProblem(heart.X, heart.y, 1, budget=0), model).verdict == "optimal"
    assert certify(heart, model).verdict == "suboptimal"


@pytest.mark.parametrize(
    ("model", "message"),
    [
        ((Ridge(),), "Ridge instance is not fitted"),
        ((SVC().fit(TABLE, Y),), "SVC are not a linear function"),
        ((LogisticRegression().fit(TABLE, [0, 1, 2, 2]),), "single output"),
        ((Ridge().fit(TABLE, Y), 1.0), "intercept is given twice"),
        (({"w": [1, 2]},), "needs the key \"coef\".*its keys are 'w'"),
        (({"coef": {"debt": 1}},), "no entry for the column 'income'"),
        (({"coef": {"debt": 1, "income": 1, "age": 1}},), "'age', which is not a column"),
        ((np.eye(2),), "single output"),
    ],
)
def test_what_is_not_one_linear_model_is_refused(model, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        certify(PROBLEM, *model)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "cannot read the model"),
        (b"\x80\x04", "not a JSON file"),
        (b"[" * 100_000, "not a JSON file"),
        (b" " * (2**20 + 1), "larger than 1 MiB"),
        (b"[1, 2]", "must hold"),
        (b'{"coef": [1, NaN]}', "coef is NaN"),
        (b'{"coef": [1, "a"]}', "coef must be"),
        (b'{"coef": [1, 2], "b": 3}', "has no \"intercept\", but has 'b'"),
    ],
    ids=range(8),
)
def test_bad_files_are_refused(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(weights, "LARGEST_FILE", 2**20)
    path = tmp_path / "model.json"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(gsc.InvalidInput, match=message):
        certify(PROBLEM, path)
