"""How a table becomes bins, and what a card's objective is."""

import itertools
import pickle

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc
from gsc_cvx import files
from tests.scorecard import enumeration


def plain(X, **options):
    y = np.resize([0, 1], len(X))
    return gsc.ScorecardProblem(X, y, 1, **{"budget": 0, "cost": gsc.BoxCost()} | options)


def edges(values, **options):
    return plain(np.reshape(values, (-1, 1)), **options).column_bins[0].edges


def test_edges_divide_the_rows_equally():
    assert edges(np.arange(100), bins=4) == (25, 50, 75)


def test_edges_are_round_numbers_near_the_quantiles():
    assert edges(1.2345 * np.arange(1000), bins=3) == (410, 820)
    assert edges(0.99 + 1e-5 * np.pi * np.arange(100), bins=2) == (0.9916,)


def test_a_common_least_value_has_a_bin_of_its_own():
    assert edges([0] * 70 + list(range(1, 31)), bins=4) == (1, 11, 21)


def test_few_values_have_a_bin_each():
    assert edges([0] * 47 + [1, 2, 5], bins=4) == (1, 2, 5)


def test_a_weight_counts_as_repeated_rows_and_zero_as_none():
    values, counts = np.arange(30.0), np.resize([3, 1, 0, 2], 30)
    assert edges(values, bins=5, sample_weight=counts) == edges(values.repeat(counts), bins=5)


def test_special_codes_and_empty_cells_are_no_amounts():
    assert edges([-9] * 50 + [np.nan] * 10 + list(range(40)), bins=2, special=[-9]) == (20,)


def test_given_edges_may_come_in_any_order_and_with_infinite_ends():
    assert edges(np.arange(10), bins={0: [np.inf, 7, 2.5, -np.inf]}) == (2.5, 7)


def test_each_kind_of_column_is_read_as_it_is():
    X = pd.DataFrame(
        {
            "flag": [True, False, True, False],
            "count": pd.array([1, None, 3, 3], dtype="Int64"),
            "code": pd.Categorical([10, 20, 10, None]),
            "town": ["B", "", "A", "B "],
        }
    )
    assert [bins.labels() for bins in plain(X).column_bins] == [
        ["< 1", ">= 1"],
        ["< 3", ">= 3", "(empty)"],
        ["10", "20", "(empty)"],
        ["A", "B", "(empty)"],
    ]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"bins": {"town": 3}}, "holds text"),
        ({"bins": {"agee": 3}}, "did you mean 'age'"),
        ({"bins": 0}, "from 1 up"),
        ({"bins": {"age": [1, np.nan]}}, "NaN"),
        ({"directions": {"age": "up"}}, "must be \\+1, -1 or 'either'"),
        ({"cost": gsc.NormCost()}, "must be a BoxCost"),
        ({"cost": gsc.BoxCost(up={"town": 1})}, "town"),
        ({"penalty": gsc.Penalty(intercept_ridge=1)}, "a ridge and a lasso"),
        ({"lam": 0}, "lam must be positive"),
        ({"sample_weight": [1, 0, 1, 0]}, "one class"),
        ({"bins": {"age": np.arange(5000)}}, "limit is 4,000; the column 'age'"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(gsc.InvalidInput, match=cause):
        plain(pd.DataFrame({"age": [1, 2, 3, 4], "town": list("ABAB")}), **options)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ([2**60, 2**60 + 1], "common offset"),
        ([1, "n/a"], "mixes text and numbers"),
        (pd.to_datetime(["2024", "2025"]), "such as days"),
    ],
)
def test_a_column_that_cannot_be_read_rightly_is_refused(cells, cause):
    with pytest.raises(gsc.InvalidInput, match=cause):
        plain(pd.DataFrame({"a": cells}))


def test_users_who_want_different_labels_cannot_switch():
    with pytest.raises(gsc.InvalidInput, match="all want the same label"):
        enumeration.case(1, "aligned", price=0.5).problem()


def hand_card(income=(0, 0.2, 0.2, 0.9, 1), debts=(1, 0.5, 0), debt_edges=(1, 3)):
    columns = [
        {"name": "purpose", "categories": ["car", "house"], "scores": [0.7, 0.1]},
        {"name": "debts", "edges": debt_edges, "scores": debts},
        {"name": "income", "edges": enumeration.EDGES["income"], "scores": [*income, 0.4]}
        | {"special": [enumeration.CODE]},
    ]
    return gsc.Scorecard.from_dict({"intercept": -1.5, "columns": columns})


@pytest.mark.parametrize("users", ["gaming", "hiding"])
def test_the_objective_is_that_of_the_best_of_all_moves(users):
    case, card = enumeration.case(1, users, price=0.5), hand_card()
    problem, losses = case.problem(), []
    for budget in case.budgets:
        is_coded = case.X["income"] == enumeration.CODE
        incomes = [case.X["income"].where(is_coded, end) for end in case.reach("income", budget)]
        purposes = [case.X["purpose"], *(enumeration.PURPOSES if budget >= 0.5 else ())]
        moves = itertools.product(incomes, case.reach("debts", budget), purposes)
        rows = [case.X.assign(income=a, debts=b, purpose=c) for a, b, c in moves]
        best = case.z * np.max([case.z * card.decision_function(each) for each in rows], axis=0)
        losses.append(np.average(np.log1p(np.exp(-case.y * best)), weights=case.weights))
    purposes = [0, 0.6, 0.6, 0.6] if users == "gaming" else [0.6, 0, 0, 0]
    size = sum(weight**2 for weight in (0.2, 0.7, 0.1, 0.4, 0.5, 0.5, *purposes))
    assert problem.objective(card) == pytest.approx(np.mean(losses) + 0.01 * size, rel=1e-12)
    assert pickle.loads(pickle.dumps(problem)).objective(card) == problem.objective(card)


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        (hand_card(debts=(0, 1, 0)), "'debts' must be monotone"),
        (hand_card(debt_edges=(1, 2.5)), "bins=card.edges"),
    ],
)
def test_a_card_that_the_problem_cannot_express_is_refused(card, cause):
    with pytest.raises(gsc.InvalidInput, match=cause):
        enumeration.case(1).problem().objective(card)


def with_rare_cells(towns):
    amounts = np.resize([0.0, 1, 2], 120)
    amounts[:4] = 7, -9, -9, np.nan
    return pd.DataFrame({"amount": amounts, "town": [*towns, *"AAB" * 40][:120]})


@pytest.mark.parametrize(("towns", "alike"), [("XY", "AXY"), ("XXXYYY", "XY")])
def test_no_weight_belongs_to_a_few_rows_alone(towns, alike, tmp_path):
    cost = gsc.BoxCost(up={"amount": 1}, switch={"town": 1})
    problem = plain(with_rare_cells(towns), special=[-9], budget=gsc.Budgets([0, 1]), cost=cost)
    result = gsc.solve(problem)
    assert result.status == "optimal"
    assert gsc.verify(problem, result.certificate, exact=True) == pytest.approx(result.bound)
    files.save_result(tmp_path / "card.gsc", problem, result)
    saved = files.load_result(tmp_path / "card.gsc")
    card = saved.scorecard
    assert saved.verify(problem).objective == pytest.approx(problem.objective(card))
    assert card.edges == {"amount": (1, 2)}
    assert card.bin_scores[0][[0, 3, 4]].tolist() == [0, 0, 0]
    scores = dict(zip(card.bins[1].labels(), card.bin_scores[1], strict=True))
    assert len({scores[town] for town in alike}) == 1
    assert len(result.coef) == 2 + 5 - len(alike)


def test_a_card_that_tells_pooled_categories_apart_is_refused():
    town = {"name": "town", "categories": list("ABXY"), "scores": [0, 1, 2, 3]}
    with pytest.raises(gsc.InvalidInput, match=r"problem pools.*'X', 'Y'"):
        plain(with_rare_cells("XXXYYY")).objective(
            gsc.Scorecard.from_dict({"intercept": 0, "columns": [town]})
        )


def test_a_column_that_can_move_is_monotone_whatever_its_direction_says():
    problem = enumeration.case(1).problem().replace(directions={"debts": None})
    with pytest.raises(gsc.InvalidInput, match="'debts' must be monotone"):
        problem.objective(hand_card(debts=(0, 1, 0)))
