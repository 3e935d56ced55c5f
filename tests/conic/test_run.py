import numpy as np
import pytest

import gsc_cvx as gsc

pytestmark = pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")

X = np.random.default_rng(0).normal(size=(20, 2))
PROBLEMS = [gsc.SphereProblem(X, X[:, 0] ** 2)]


@pytest.mark.parametrize("problem", PROBLEMS)
@pytest.mark.parametrize(
    ("solver", "field", "code"), [("scs", "status_val", -5), ("ecos", "exitFlag", -4)]
)
def test_ctrl_c_that_the_solver_catches_is_an_interruption(
    monkeypatch, problem, solver, field, code
):
    solve = pytest.importorskip(solver).solve

    def interrupted(*arguments, **options):
        answer = solve(*arguments, **options)
        answer["info"][field] = code
        return answer

    monkeypatch.setattr(f"{solver}.solve", interrupted)
    assert gsc.solve(problem, solver).status == "interrupted"


def test_ecos_says_that_it_has_no_time_limit():
    pytest.importorskip("ecos")
    with pytest.warns(UserWarning, match="ECOS has no time limit"):
        gsc.solve(PROBLEMS[0], "ecos", time_limit=0)
