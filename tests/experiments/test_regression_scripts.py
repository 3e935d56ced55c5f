import runpy
from pathlib import Path

import numpy as np
import pytest

from benchmarks import regression, regression_prices

FOLDER = Path(__file__).parents[2] / "examples" / "experiments"


def run_quickly(script, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    figure = tmp_path / "figure.png"
    results = runpy.run_path(str(FOLDER / script))["main"](["--quick", "--out", str(figure)])
    assert figure.read_bytes().startswith(b"\x89PNG")
    return results


def test_the_error_vanishes_only_as_the_data_gets_taller(tmp_path, monkeypatch):
    errors = run_quickly("stackelberg_error.py", tmp_path, monkeypatch)
    assert errors["d = n/2"].mean(axis=0) == pytest.approx([0.11, 0.11], rel=0.15)
    assert errors["d = 50"].mean(axis=0) == pytest.approx([0.11, 0.11 / np.sqrt(7)], rel=0.15)


def test_the_published_errors_are_reproduced(tmp_path, monkeypatch):
    errors = np.array([*run_quickly("stackelberg_published.py", tmp_path, monkeypatch).values()])
    published = np.array([[0.3666, 0.3472], [0.6505, 0.5995], [158.90, 32.97], [638.01, 202.34]])
    assert errors[:, 0] == pytest.approx(published, rel=0.02)
    assert (errors[:, 0] < errors[:, 1:].min(axis=1)).all()


@pytest.mark.filterwarnings("ignore:The requested solver is unavailable")
def test_the_benchmark_runs_and_counts_wrong_answers():
    table = regression.main(["--quick"])
    assert {result.status for result in table.results} == {"optimal"}
    assert table.wrong["SciPy trust-exact"] > 0
    assert table.wrong["SOCP, Clarabel"] == 0


def test_a_fit_for_the_mixture_has_the_least_held_out_error():
    errors = np.mean(regression_prices.main(splits=2), axis=1)
    assert (errors.argmin(axis=1) == 2).all()
    assert errors[:, 2] == pytest.approx([0.518, 0.652, 0.509], rel=0.1)
