"""Pickle one of each public object. Run with a released commit to make its fixture:

python tests/released/write_pickles.py tests/released/fixtures/COMMIT.pickle
"""

import pickle
import sys
import tempfile
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator

import gsc_cvx as gsc
from gsc_cvx import catalogue, files, gradient, responses, theory

random = np.random.default_rng(0)
X = random.normal(size=(24, 3)) + np.array([0, 0, 50])
y = np.where(X[:, 0] + X[:, 1] + random.normal(size=24) > 0, 1, -1)
target = X[:, 0] - X[:, 1] + random.normal(size=24)
wish, weights = np.maximum(target, 0), random.uniform(0, 2, 24)
box = gsc.BoxCost(up={0: 1}, down={1: 0.5}, upper={0: 2})
mixture, prices = gsc.Budgets([0, 0.5, 1]), gsc.Prices([0.5, 2])
penalty, signs = gsc.Penalty(lasso=0.01), gsc.Constraints(nonnegative=[0])


def problems():
    scaled = gsc.NormCost(1, scale=[1, 2, 3], immutable=[2])
    metric = gsc.NormCost(metric=np.eye(3) + 0.2)
    fixed = gsc.NormCost(immutable=[2])
    return {
        "soft": gsc.SoftMarginProblem(X, y, y, lam=0.1, sample_weight=weights),
        "soft_scaled": gsc.SoftMarginProblem(sp.csr_array(X), y, 1, budget=weights, cost=scaled),
        "hard": gsc.HardMarginProblem(X, y, y, budget=3, cost=metric),
        "stackelberg": gsc.StackelbergProblem(X, target, wish, cost=fixed, sample_weight=weights),
        "stackelberg_sparse": gsc.StackelbergProblem(sp.csr_array(X), target, wish, gamma=1.0),
        "sphere": gsc.SphereProblem(X, target, radius=2.0),
        "sphere_operator": gsc.SphereProblem(aslinearoperator(X), target),
        "soft_box": gsc.SoftMarginProblem(X, y, y, budget=mixture, cost=box, loss="logistic"),
        "soft_terms": gsc.SoftMarginProblem(
            X, y, y, budget=gsc.Budgets.between(0, 1), penalty=penalty, constraints=signs
        ),
        "stackelberg_prices": gsc.StackelbergProblem(X, target, wish, gamma=prices, ridge=0.1),
    }


def estimators():
    return {
        "svc": gsc.StrategicSVC(budget=2, wants=1, cost=gsc.NormCost(immutable=[2])).fit(X, y),
        "svc_cv": gsc.StrategicSVCCV(lams=[0.1, 0.01], cv=2, budget=2, wants=1).fit(X, y),
        "svc_box": gsc.StrategicSVC(budget=mixture, wants=1, cost=box, loss="logistic").fit(X, y),
        "regressor": gsc.StackelbergRegressor(gamma=0.1).fit(X, target, z=wish),
        "regressor_cv": gsc.StackelbergRegressorCV(gammas=[0.1, 1], provider_gamma=0.1, cv=2).fit(
            X, target, z=wish
        ),
    }


def others(soft, regression):
    with tempfile.TemporaryDirectory() as folder:
        files.save_result(Path(folder, "soft.gsc"), soft, gsc.solve(soft))
        saved = files.load_result(Path(folder, "soft.gsc"))
        table = Path(folder, "table.csv")
        table.write_text("income,town,repaid\n1,A,0\n,B,1\n3,A,1\n4,B,0\n", encoding="utf-8")
        data = files.read_data(
            table, "repaid", users="aligned", standardize=True, fill_missing=True
        )
    errors = 0.1 * np.cos(X)
    return {
        "audit": gsc.certify(soft, [1, 1, 0], 0.5),
        "selection": gsc.cross_validate_gamma(regression, [0.1, 1], folds=2),
        "progress": gsc.Progress(3, 2.0, 1.0, 0.5),
        "training": gradient.train(soft, epochs=2),
        "response": responses.gaming(X, [1, 1, 0], 0.5),
        "misinformed": responses.noisy_parameters(X, [1, 1, 0], 0.5, errors),
        "experience": responses.ppe(X, np.eye(3), errors[:, None], y[:, None], errors[:, None]),
        "instance": catalogue.load(catalogue.names("soft", real=False)[0]),
        "alignment": theory.alignment(soft),
        "saved": saved,
        "data": data,
        "evaluation": gsc.evaluate(([1, 1, 0], 0.5), X, y, 1, budget=1, groups=X[:, 0] > 0),
        "regression_evaluation": gsc.evaluate(([1, -1, 0], 0.0), X, target, wish, gamma=0.5),
        "error": gsc.MissingExtra("A picture", "plot"),
    }


if __name__ == "__main__":
    unsolved, solved, fitted = problems(), problems(), estimators()
    results = {name: gsc.solve(problem) for name, problem in solved.items()}
    gsc.solve_gamma_path(solved["stackelberg"], [0.1, 1])
    objects = {
        "unsolved": unsolved,
        "solved": solved,
        "results": results,
        "estimators": fitted,
        "others": others(solved["soft"], solved["stackelberg"]),
    }
    # Each on its own, so that one that fails to load hides no other.
    pickles = {
        group: {name: pickle.dumps(each, protocol=5) for name, each in members.items()}
        for group, members in objects.items()
    }
    pickles["data"] = {"X": pickle.dumps(X), "y": pickle.dumps(y), "wish": pickle.dumps(wish)}
    pickles["predictions"] = {name: pickle.dumps(each.predict(X)) for name, each in fitted.items()}
    Path(sys.argv[1]).write_bytes(pickle.dumps(pickles, protocol=5))
