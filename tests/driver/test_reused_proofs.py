import dataclasses

import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx import catalogue, files
from gsc_cvx.driver import audit, proofs


def two_users(X=((-1.0,), (1.0,))):
    """The optimum is 1/90, at w = 1/3."""
    return gsc.SoftMarginProblem(X, [-1, 1], [-1, 1], lam=0.1)


@pytest.fixture
def calls(monkeypatch):
    seen = []
    for module, name in (audit, "solve_quietly"), (proofs, "judge"):
        real = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, f=real: seen.append(f.__name__) or f(*a))
    return seen


def test_many_iterates_cost_one_check_and_no_solve(calls):
    problem = two_users()
    result = gsc.solve(problem)
    for w in 1, 0.5, 1 / 3:
        found = gsc.certify(problem, [w], proof=result)
        assert found.gap == pytest.approx(1 - (1 / 3 / w) ** 2, abs=1e-4)
        assert found.verdict == ("optimal" if w == 1 / 3 else "suboptimal")
    assert calls == ["judge"]


def test_a_proofs_claims_are_not_believed():
    problem = two_users()
    forged = dataclasses.replace(gsc.solve(problem), coef=np.ones(1), objective=0.1, bound=0.1)
    with pytest.warns(gsc.UnprovenWarning):
        assert gsc.certify(problem, [1], proof=forged).bound <= 1 / 90


def test_a_proof_is_checked_again_when_the_data_changes():
    X = np.array([[-1.0], [1.0]])
    problem = two_users(X)
    first = gsc.certify(problem, [1 / 3])
    assert gsc.certify(problem, [1 / 3], proof=first).verdict == "optimal"
    X *= 8  # which makes w = 1/10 the best
    with pytest.warns(gsc.UnprovenWarning):
        assert gsc.certify(problem, [1 / 3], proof=first).bound <= 0.1 / 100


def test_a_regressions_proof(calls):
    problem = gsc.SphereProblem(np.diag([1, 2]), [1.2, 2])
    result = gsc.solve(problem)
    assert gsc.certify(problem, [0.6, 0.8], proof=result).verdict == "optimal"
    assert gsc.certify(problem, [0.8, 0.6], proof=result).excess == pytest.approx(0.8 / 0.52 - 1)
    assert "solve_quietly" not in calls
    with pytest.raises(gsc.InvalidInput, match="proof must be a Result"):
        gsc.certify(problem, [0.6, 0.8], proof=result.certificate)


def test_a_benchmark_keeps_its_failures():
    def optimizer(problem, seed):
        return [[1 / 3], [1.0], [np.nan]][seed]

    table = gsc.benchmark(optimizer, {"two": two_users()}, seeds=4)
    assert table.verdict.tolist() == ["optimal", "suboptimal", "failed", "failed"]
    assert table.gap[:2].tolist() == pytest.approx([0, 8 / 9], abs=1e-4)
    assert table.error[2].startswith("coef is NaN")
    assert table.error[3].startswith("IndexError")


def test_a_benchmark_over_the_catalogue():
    table = gsc.benchmark(lambda problem, seed: gsc.solve(problem), "sphere", seeds=[7])
    best = [catalogue.load(name).best_known for name in catalogue.names("sphere")]
    assert table.objective.tolist() == pytest.approx(best)
    assert set(table.verdict) == {"optimal"}


def test_a_saved_result_is_a_proof_and_a_model_of_the_same_labels(tmp_path):
    X, y = [[0.0], [1], [2], [3], [4], [5]], [0, 0, 1, 0, 1, 1]
    users = {"budget": 1, "cost": gsc.BoxCost(up=1)}
    for kind in gsc.SoftMarginProblem, gsc.ScorecardProblem:
        problem = kind(X, y, 1, **users)
        files.save_result(tmp_path / "result.gsc", problem, gsc.solve(problem))
        saved = files.load_result(tmp_path / "result.gsc")
        audit = gsc.certify(problem, saved, proof=saved)
        assert audit.verdict == "optimal"
        assert gsc.evaluate(saved, X, y, 1, **users).after == audit.evaluation.after
