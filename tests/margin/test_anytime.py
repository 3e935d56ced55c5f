"""However a search ends, it returns a real classifier and a true bound, and says so."""

import _thread
import warnings

import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.checking import margin as check_margin
from tests.margin.brute import Case, random_case


@pytest.fixture
def endless(hard):
    """Round data in 30 dimensions, where no proof is in reach."""
    rng = np.random.default_rng(0)
    y = np.tile([-1.0, 1.0], 150)
    return Case(rng.normal(size=(300, 30)), y, y, budget=4.0, lam=None if hard else 0.01)


def cut_short(case, status, advice, **options):
    with pytest.warns(gsc.UnprovenWarning, match=advice) as warnings:
        result = gsc.solve(case.problem(), **options)
    assert {warning.filename for warning in warnings} == {__file__}
    assert result.status == status
    assert result.objective == pytest.approx(case.objective(result.coef, result.intercept))
    assert result.bound == gsc.verify(case.problem(), result.certificate)
    assert case.loss(result.bound) < case.loss(result.objective)
    assert result.gap == pytest.approx(abs(1 - result.bound / result.objective))
    return result


@pytest.mark.parametrize("seconds", [0, 0.3])
def test_a_time_limit(endless, seconds):
    cut_short(endless, "time_limit", "time_limit", time_limit=seconds)


@pytest.mark.filterwarnings("ignore::gsc_cvx.UnprovenWarning")
@pytest.mark.parametrize("cost", ["", "p1", "pinf", "metric immutable"])
@pytest.mark.parametrize("method", ["auto", "clarabel", "scs"])
def test_no_time_at_all_still_gives_a_model_and_a_true_bound(method, cost, hard):
    case = random_case(1, hard, users="aligned", features=3, cost=cost.split())
    result = gsc.solve(case.problem(), method, time_limit=0)
    assert result.objective == pytest.approx(case.objective(result.coef, result.intercept))
    assert case.loss(result.bound) <= case.loss(case.optimum())


@pytest.mark.parametrize("allowed", [0, 1e6])
def test_a_memory_limit(endless, allowed):
    cut_short(endless, "unproven", "max_memory", max_memory=allowed)


@pytest.mark.parametrize("nodes", [0, 1])
def test_a_callback_stops_the_search_and_keeps_what_it_saw(endless, nodes):
    seen = []

    def watch(progress):
        seen.append(progress)
        return progress.nodes >= nodes

    result = cut_short(endless, "interrupted", "interrupted", callback=watch)
    assert sum(progress.nodes >= nodes for progress in seen) == 1
    losses = [endless.loss(step.objective) for step in (*seen, result)]
    assert (np.diff(losses) <= 1e-9).all()


def test_ctrl_c(endless):
    def press(progress):
        if progress.nodes:
            _thread.interrupt_main()

    result = cut_short(endless, "interrupted", "interrupted", callback=press)
    assert result.details["nodes"] > 0


def test_ctrl_c_during_the_check_keeps_the_model(wine, monkeypatch):
    def press_once(*arguments):
        monkeypatch.undo()
        raise KeyboardInterrupt

    monkeypatch.setattr(check_margin, "examine", press_once)
    with warnings.catch_warnings(action="ignore", category=gsc.UnprovenWarning):
        result = gsc.solve(wine.problem)
    assert result.objective == pytest.approx(wine.best_known, rel=1e-4)
    assert gsc.verify(wine.problem, result.certificate) == result.bound


def test_a_callbacks_own_error_reaches_the_caller(endless):
    with pytest.raises(ZeroDivisionError):
        gsc.solve(endless.problem(), callback=lambda progress: 1 / (progress.nodes == 0) < 0)


@pytest.mark.parametrize("form", ["result", "pair"])
def test_a_start_is_never_made_worse(form, hard):
    case = random_case(2, hard, users="aligned", features=3)
    best = gsc.solve(case.problem())
    start = best if form == "result" else (best.coef.tolist(), best.intercept)
    with pytest.warns(gsc.UnprovenWarning):
        result = gsc.solve(case.problem(), start=start, time_limit=0, tol=1e-14)
    assert case.loss(result.objective) <= case.loss(best.objective) + 1e-12


@pytest.mark.parametrize("start", [[-1.0], [0.0], ([1e50], -1e50), ([1e-200], 0.0)])
def test_a_poor_start_does_not_hold_the_search(start, hard):
    y = np.array([-1.0, 1.0])
    result = gsc.solve(Case(y[:, None], y, y, lam=None if hard else 0.1).problem(), start=start)
    assert (result.status, result.objective) == ("optimal", pytest.approx(3 if hard else 1 / 90))


def test_a_wide_tolerance_ends_the_search_early(wine):
    rough, fine = (gsc.solve(wine.problem, tol=tol) for tol in (0.05, 1e-4))
    assert rough.status == fine.status == "optimal"
    assert rough.details["nodes"] < fine.details["nodes"]
    assert 0.95 * rough.objective <= rough.bound <= wine.best_known


def test_the_table_ends_with_the_checked_figures(wine, capsys):
    seen = []
    result = gsc.solve(wine.problem, verbose=True, callback=seen.append)
    title, header, *rows, verdict = capsys.readouterr().out.splitlines()
    assert "1599 rows, 11 features" in title
    assert header.split() == ["nodes", "objective", "bound", "gap", "time"]
    assert 1 < len(rows) <= len(seen) + 1
    nodes, objective, bound = (float(cell.replace(",", "")) for cell in rows[-1].split()[:3])
    assert nodes == result.details["nodes"] > 0
    assert (objective, bound) == pytest.approx((result.objective, result.bound))
    assert verdict.startswith("optimal")


@pytest.mark.filterwarnings("error")
def test_a_proven_solve_is_silent(hard, capfd):
    assert gsc.solve(random_case(2, hard, users="aligned", features=3).problem()).status.is_proven
    assert capfd.readouterr() == ("", "")
