import numpy as np
import pytest

import gsc_cvx as gsc
from gsc_cvx.files import read_data

TRAIN = "id,pay,town,BAD,w\n1,$10,a,1,1\n2,,b,0,2\n3,$30,a,0,1\n4,$-9,b,1,1\n"
OPTIONS = {"drop": "id", "weight": "w", "fill_missing": True, "missing": "$-9"}


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "data").write_text(content)
        return tmp_path / "data"

    return write


def test_named_columns_and_roles(file):
    data = read_data(file(TRAIN), "bad", users="adversarial", **OPTIONS)
    assert data.X.to_dict("list") == {
        "pay": [10, 20, 30, 20],
        "pay was missing": [0, 1, 0, 1],
        "town=a": [1, 0, 1, 0],
        "town=b": [0, 1, 0, 1],
    }
    assert (data.y.tolist(), data.z.tolist()) == ([1, -1, -1, 1], [-1, 1, 1, -1])
    assert (data.sample_weight.tolist(), data.immutable) == ([1, 2, 1, 1], list(data.X)[1:])
    problem = gsc.SoftMarginProblem(data.X, data.y, data.z, lam=0.1)
    assert list(problem.feature_names) == data.feature_names == list(data.X)


def test_a_later_file_is_prepared_like_the_first(file):
    train = read_data(file(TRAIN), "BAD", standardize=True, **OPTIONS)
    later = read_data(file("town,pay\nb,$-9\n,$5\n"), like=train)
    np.testing.assert_allclose(
        later.X * train.spread + train.centre, [[20, 1, 0, 1], [5, 0, 0, 0]], atol=1e-12
    )
    assert (train.z, later.y, later.sample_weight) == (None, None, None)
    with pytest.raises(
        gsc.InvalidInput, match=r"the unit is '€', and the model was fitted on '\$'"
    ):
        read_data(file("town,pay\nb,5 €\n"), like=train)
    with pytest.raises(gsc.InvalidInput, match="like decides"):
        read_data(file(TRAIN), like=train, standardize=True)


def test_a_regression_without_a_header(file):
    data = read_data(file("7 2.5 3\n4 5.5 6\n"), 2, target=3, header=False)
    assert (data.X.to_dict("list"), data.y.tolist(), data.z.tolist()) == (
        {"1": [7, 4]},
        [2.5, 5.5],
        [3, 6],
    )
    with pytest.raises(gsc.InvalidInput, match="has 2 columns, and there are 3 names"):
        read_data(file("7 3\n"), like=data)


def test_libsvm_stays_sparse(file):
    data = read_data(file("1 2:3\n-1 1:4\n"))
    assert (data.X.toarray().tolist(), data.feature_names) == ([[0, 3], [4, 0]], ["1", "2"])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Pass fill_missing=True"),
        ({"format": "xml"}, "'xml' - at `format`"),
        ({"users": "all"}, "'all' - at `users`"),
        ({"users": "gaming", "side": "w"}, "exclude each other"),
        ({"positive": 1, "threshold": 1}, "positive or threshold"),
    ],
)
def test_errors_name_pythons_options(file, options, message):
    with pytest.raises(gsc.InvalidInput, match=message):
        read_data(file(TRAIN), "BAD", **options)
