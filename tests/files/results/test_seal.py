"""A result file tells nobody a row's label, and opens for anyone who has the data."""

import itertools
import json
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from cryptography.exceptions import InvalidTag

import gsc_cvx as gsc
from gsc_cvx.files import load_result, save_result
from gsc_cvx.files.results.hashes import digest
from gsc_cvx.files.results.seal import Seal

RNG = np.random.default_rng(0)
X = RNG.normal(size=(60, 3))
Y = np.where(X[:, 0] + RNG.normal(size=60) > 0.7, 1.0, -1.0)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge", "logistic"])
def test_nothing_in_the_open_follows_the_rows(tmp_path, take_apart, loss):
    by_class = {"sample_weight": np.where(Y > 0, 3, 1), "budget": np.where(Y > 0, 0.1, 0.2)}
    problem = gsc.SoftMarginProblem(X, Y, -Y, loss=loss, **by_class)
    result = gsc.solve(problem)
    save_result(tmp_path / "r", problem, result)
    parts = take_apart(tmp_path / "r")
    assert {len(array) for name, array in parts.arrays.items() if name != "sealed"} == {3}
    assert (parts.content["claims"], parts.content["problem"]["hashes"]) == (None, {})
    assert parts.unseal(X, Y).content["claims"]["objective"] == result.objective
    saved = pickle.loads(pickle.dumps(load_result(tmp_path / "r")))
    assert saved.verify(problem).status == "optimal"
    for features, labels in (X, np.append(-Y[0], Y[1:])), (X[::-1], Y):
        with pytest.raises(InvalidTag):
            parts.unseal(features, labels)


def test_the_same_result_is_never_sealed_under_the_same_key(tmp_path, take_apart):
    problem = gsc.SoftMarginProblem(X, Y, 1)
    result = gsc.solve(problem)
    for name in "ab":
        save_result(tmp_path / name, problem, result)
    assert len({take_apart(tmp_path / name).content["seal"]["salt"] for name in "ab"}) == 2


def test_no_hash_confirms_a_guess_of_a_small_regressions_labels(tmp_path, take_apart):
    problem = gsc.StackelbergProblem(X[:6], [1, 0, 0, 1, 1, 0], 1)
    save_result(tmp_path / "r", problem, gsc.solve(problem))
    header = json.dumps(take_apart(tmp_path / "r").content)
    guesses = itertools.product([0.0, 1.0], repeat=6)
    assert not any(digest(np.array(guess)) in header for guess in guesses)


@pytest.mark.parametrize(
    "rows",
    [X * [1, 1e6, 1e-6] + [0, 0, 5], RNG.integers(0, 2, (500, 8)) * 0.1, np.zeros((3, 2))],
    ids=["units", "flags", "zeros"],
)
def test_rounded_or_sparse_data_gives_the_same_key(rows):
    y, seal = np.resize([1, -1], len(rows)), Seal.new(rows)
    sealed = seal.close(b"proof", rows, y)
    printed = np.vectorize(lambda value: float(f"{value:.6g}"))(rows)
    for same in (printed, sp.csr_array(rows.astype(np.float32))):
        assert seal.open(sealed, same, y) == b"proof"


def test_a_changed_seal_is_refuted(tmp_path, take_apart):
    problem, path = gsc.SoftMarginProblem(X, Y, 1), tmp_path / "r"
    save_result(path, problem, gsc.solve(problem))
    parts = take_apart(path)
    parts.arrays["sealed"][20] ^= 1
    path.write_bytes(parts.join())
    with pytest.raises(gsc.InvalidCertificate, match="opens only with"):
        load_result(path).verify(problem)
    parts.seal(b"no proof", X, Y)
    path.write_bytes(parts.join())
    with pytest.raises(gsc.InvalidCertificate, match="cannot be read"):
        load_result(path).verify(problem)


@pytest.mark.parametrize("penalty", [None, gsc.Penalty(lasso=0.01)])
def test_a_point_takes_the_place_of_the_rows_multipliers(tmp_path, take_apart, penalty):
    problem = gsc.SoftMarginProblem(X, Y, -Y, budget=0.1, loss="logistic", penalty=penalty)
    save_result(tmp_path / "r", problem, gsc.solve(problem))
    arrays = take_apart(tmp_path / "r").unseal(X, Y).arrays
    assert (arrays["certificate.rows"] >= len(Y)).all()
    saved = load_result(tmp_path / "r")
    assert saved.verify(problem).status == gsc.solve(problem, resume=saved).status == "optimal"


def test_rows_that_stay_with_dask_open_the_seal(tmp_path, monkeypatch):
    dask_array = pytest.importorskip("dask.array")
    monkeypatch.setattr("gsc_cvx.data.chunked_rows._SMALL_ENTRIES", 0)
    chunked = gsc.SoftMarginProblem(dask_array.from_array(X, (20, 3)), Y, -Y, budget=0.1)
    assert not isinstance(chunked.X, np.ndarray)
    save_result(tmp_path / "r", chunked, gsc.solve(chunked), cutoff=0.5)
    for problem in chunked, gsc.SoftMarginProblem(X, Y, -Y, budget=0.1):
        assert load_result(tmp_path / "r").verify(problem).status == "optimal"
