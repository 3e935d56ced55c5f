import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx.evaluation.groups import partitions


def test_several_columns_give_their_groups_and_their_crossing():
    sex, race = np.repeat(["F", "M"], 40), np.tile(np.repeat(["A", "B"], 20), 2)
    x = np.where((sex == "F") & (race == "B"), -1.0, 1.0)
    groups, y = pd.DataFrame({"sex": sex, "race": race}), np.tile([1, 1, 1, -1], 20)
    found = gsc.evaluate([1.0], x[:, None], y, 1, budget=0, groups=groups).to_frame("groups")
    assert found.approval_ratio.to_dict() == {
        **{"sex = F": 0.5, "sex = M": 1, "race = A": 1, "race = B": 0.5},
        **{"sex = F, race = A": 1, "sex = F, race = B": 0},
        **{"sex = M, race = A": 1, "sex = M, race = B": 1},
    }
    rates = found.loc["sex = F", ["false_approval_rate", "false_refusal_rate"]]
    assert rates.tolist() == [0.5, 0.5]


def test_one_small_group_is_pooled_with_the_next():
    (found,) = partitions(np.repeat(["a", "b", "c"], [30, 1, 12]), 43)
    assert {name: len(rows) for name, rows in found.items()} == {"a": 30, "small groups": 13}


@pytest.mark.parametrize("seed", range(20))
def test_no_small_cell_follows_from_the_groups_shown(seed):
    sizes = np.random.default_rng(seed).choice([0, 1, 3, 15, 40], 12, p=[0.1, 0.1, 0.1, 0.4, 0.3])
    cells = np.repeat(np.arange(12), sizes)
    splits = partitions({"a": cells // 4, "b": cells % 4}, len(cells))
    shown = np.array([np.isin(range(12), cells[rows]) for each in splits for rows in each.values()])
    assert (shown @ sizes >= 10).all()
    for small in np.flatnonzero((sizes > 0) & (sizes < 10)):
        with_it = np.vstack([shown, np.arange(12) == small])
        assert np.linalg.matrix_rank(with_it) > np.linalg.matrix_rank(shown)


def test_two_columns_that_differ_in_one_row_do_not_give_that_row_away():
    splits = partitions({"a": np.arange(60) < 30, "b": np.arange(60) < 31}, 60)
    groups = [set(rows) for each in splits for rows in each.values()]
    assert all(not 0 < len(first ^ second) < 10 for first in groups for second in groups)


def test_no_rate_is_about_a_few_of_a_groups_members():
    y = np.repeat([1, -1, 1, -1], [20, 1, 15, 15])
    groups = ["a"] * 21 + [None] * 30
    found = gsc.evaluate([1.0], np.ones((51, 1)), y, 1, budget=0, groups=groups).groups
    assert np.isnan(found["a"].false_approval_rate)
    assert (found["a"].false_refusal_rate, found["(missing)"].false_approval_rate) == (0, 1)
