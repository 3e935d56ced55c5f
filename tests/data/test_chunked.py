import os

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc

da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


def test_an_array_is_read_once_and_a_large_mean_costs_nothing(providers):
    X, y, z = providers(rows=2000)
    X = X[np.argsort(X[:, 0])] * [1, 1, 1e-3, 1e3] + [1e6, 0, 1e3, 1e9]
    weights = np.where(np.arange(2000) < 100, 0, np.arange(2000) % 3)
    reads = []
    table = da.from_array(np.column_stack([X, y]), chunks=(100, 5)).map_blocks(
        lambda block: reads.append(None) or block, meta=np.empty((0, 0))
    )
    problem = gsc.StackelbergProblem(table[:, :4], table[:, 4], z, sample_weight=weights)
    result = gsc.solve(problem)
    expected = gsc.solve(gsc.StackelbergProblem(X, y, z, sample_weight=weights))
    assert result.coef == pytest.approx(expected.coef, rel=1e-9)
    assert gsc.verify(problem, expected.certificate) == pytest.approx(expected.bound, rel=1e-8)
    assert len(gsc.solve_gamma_path(problem, [0.1, 1])) == 2
    assert len(reads) == 20


def test_a_data_frame_keeps_its_names_and_may_have_empty_partitions(providers):
    X, y, z = providers(rows=200)
    table = pd.DataFrame(X, columns=list("abcd")).assign(e=1, y=y, z=z, row=range(200))
    frame = dd.from_pandas(table, npartitions=5)
    cost = gsc.NormCost(immutable=["b", "e"])
    result, expected = (
        gsc.solve(gsc.StackelbergProblem(rows[list("abcde")], rows.y, rows.z, cost=cost))
        for rows in (frame[frame.row >= 50], table[50:])
    )
    assert result.status == "optimal"
    assert result.coef == pytest.approx(expected.coef)


def test_predictions_for_a_data_frame_match_those_in_memory(providers):
    X, y, z = providers()
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcd")).assign(y=y, z=z), npartitions=3)
    predictions = gsc.StackelbergProblem(frame[list("abcd")], frame.y, frame.z).predict(X[0], 1)
    assert predictions.compute() == pytest.approx(gsc.StackelbergProblem(X, y, z).predict(X[0], 1))


@pytest.mark.parametrize("method", ["auto", "krylov", "socp"])
def test_a_sphere_problem_may_be_chunked_both_ways(providers, method):
    L, b, _ = providers()
    result = gsc.solve(gsc.SphereProblem(da.from_array(L, chunks=(7, 3)), b), method)
    assert result.objective == pytest.approx(gsc.solve(gsc.SphereProblem(L, b)).objective)


def test_an_exact_fit_is_proven_by_reading_again(providers):
    L, x = providers()[0], np.full(4, 0.5)
    result = gsc.solve(gsc.SphereProblem(da.from_array(L, chunks=20), L @ x))
    assert result.status == "optimal"
    assert result.coef == pytest.approx(x)


def test_bad_input_is_named(providers):
    X, y, z = providers()
    with pytest.raises(gsc.InvalidInput, match="y has 59 entries but needs 60"):
        gsc.StackelbergProblem(da.from_array(X, chunks=20), y[1:], z)
    with pytest.raises(gsc.InvalidInput, match="same partitions"):
        gsc.StackelbergProblem(dd.from_pandas(pd.DataFrame(X), npartitions=3), y, z)
    X[45, 2] = np.nan
    with pytest.raises(gsc.InvalidInput, match="in chunk 2, X is NaN in row 5, column 2"):
        gsc.StackelbergProblem(da.from_array(X, chunks=20), y, z)


@pytest.mark.parametrize(("entry", "weight"), [(np.nan, 1), (np.inf, 1), (1e101, 1e-9), (1e101, 0)])
def test_a_bad_entry_of_a_large_chunk_is_named_whatever_its_weight(providers, entry, weight):
    X, y, z = providers(rows=60_000, columns=10)
    weights = np.ones(len(y))
    X[45, 2], weights[45] = entry, weight
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcdefghij")), npartitions=1)
    with pytest.raises(gsc.InvalidInput, match=r"in chunk 0, X is \S+ in row 45, column 'c'"):
        gsc.StackelbergProblem(frame, y, z, sample_weight=weights)


def test_a_cluster_survives_the_loss_of_a_worker(providers, tmp_path):
    X, y, z = providers(rows=2000)
    X += 1e6
    marker, test_process = tmp_path / "died", os.getpid()

    def die_half_way(block, block_id=None):
        if block_id[0] == 10 and os.getpid() != test_process and not marker.exists():
            marker.touch()
            os._exit(1)
        return block

    chunked = da.from_array(X, chunks=100).map_blocks(die_half_way, meta=np.empty((0, 0)))
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        local_directory=str(tmp_path),
    )
    with cluster, distributed.Client(cluster):
        result = gsc.solve(gsc.StackelbergProblem(chunked, y, z))
        bound = gsc.verify(gsc.StackelbergProblem(chunked, y, z), result.certificate)
    expected = gsc.solve(gsc.StackelbergProblem(X, y, z))
    assert marker.exists()
    assert result.coef == pytest.approx(expected.coef, rel=1e-9)
    assert bound == pytest.approx(expected.bound, rel=1e-8)
