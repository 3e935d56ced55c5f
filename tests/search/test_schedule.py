"""Forecasts of a proof's work."""

import pytest

from gsc_cvx.search.schedule import Forecast


def after_trivial_trials():
    forecast = Forecast()
    for share in (0.25, 0.5, 0.75):
        forecast.learn(share, 1e6, finished=True)
    return forecast


def test_trivial_trials_alone_suggest_that_the_proof_is_near():
    assert after_trivial_trials().is_near


def test_work_that_did_not_finish_the_proof_is_never_forecast_to_finish_it():
    forecast = after_trivial_trials()
    forecast.learn_of_full_proof(3e9)
    assert not forecast.is_near
    assert 0.75 < forecast.next_trial()[0] < forecast.reach(3e9) < 1
    assert forecast.reach(4 * 3e9) == pytest.approx(1)


def test_a_little_work_on_the_full_proof_leaves_a_long_forecast_as_it_is():
    forecast = Forecast()
    forecast.learn(0.25, 1e10, finished=True)
    before = forecast.reach(1e12)
    forecast.learn_of_full_proof(3e9)
    assert forecast.reach(1e12) == before
