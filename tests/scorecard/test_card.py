"""A card written by hand: its scores, points, table and reasons."""

import json
import math

import numpy as np
import pandas as pd
import pytest

import gsc_cvx as gsc

DOUBLING = math.log(2)  # the score of 20 points
CONTENT = {
    "intercept": -DOUBLING,
    "classes": ["deny", "grant"],
    "base_odds": 1.0,
    "columns": [
        {
            "name": "income",
            "edges": [10, 20, 30.5],
            "special": [-9],
            "has_empty": True,
            "scores": [DOUBLING * times for times in (0, 1, 1, 2.01, -1, 0.5)],
        },
        {"name": "job", "categories": ["10", "clerk"], "scores": [0, -1.5 * DOUBLING]},
    ],
}
ROWS = pd.DataFrame(
    {
        "job": [10.0, "clerk", " clerk ", "pilot", None],
        "other": "ignored",
        "income": [10, 30.5, -9, np.nan, 9.99],
    }
)


@pytest.fixture
def card():
    return gsc.Scorecard.from_dict(CONTENT)


def test_a_row_gets_the_points_of_its_bins_and_the_worst_for_an_unseen_one(card):
    assert card.points(ROWS).tolist() == [600, 590.2, 530, 560, 550]
    assert card.decision_function(ROWS) / DOUBLING == pytest.approx([0, -0.49, -3.5, -2, -2.5])
    assert card.predict(ROWS).tolist() == ["grant", "deny", "deny", "deny", "deny"]
    assert card.cutoff_points == 600


def test_the_table_merges_equal_neighbours_and_starts_each_column_at_zero(card):
    assert card.to_frame().to_numpy().tolist() == [
        ["(base)", "", 530],
        ["income", "< 10", 20],
        ["income", "10 to < 30.5", 40],
        ["income", ">= 30.5", 60.2],
        ["income", "code -9", 0],
        ["income", "(empty)", 30],
        ["job", "10", 30],
        ["job", "clerk", 0],
    ]


def test_points_rise_towards_the_label_that_users_want():
    card = gsc.Scorecard.from_dict(CONTENT | {"wanted": -1})
    # The unseen jobs now get the highest score, which is the least welcome.
    assert card.points(ROWS).tolist() == [600, 609.8, 670, 610, 620]


def test_rounding_makes_whole_points(card):
    rounded = card.on_scale(points_to_double=15, base_score=500.3, base_odds=1).rounded()
    points = rounded.to_frame()["points"]
    assert (points == points.round()).all()
    assert rounded.points(ROWS)[:2].tolist() == [448 + 30 + 22, 448 + 45]


def test_reasons_are_the_columns_that_lost_most(card):
    assert card.reasons(ROWS, top=2)[:3] == [["income"], ["job"], ["income", "job"]]
    assert card.reasons(ROWS, top=1)[2] == ["income"]


def test_having_filled_in_a_cell_is_no_reason():
    column = {"name": "arrears", "edges": [1], "has_empty": True, "scores": [1, 0, 5]}
    card = gsc.Scorecard.from_dict({"intercept": -9, "columns": [column]})
    assert card.reasons([[0], [1], [np.nan]]) == [[], ["arrears"], []]


def test_a_card_survives_json(card):
    again = gsc.Scorecard.from_dict(json.loads(json.dumps(card.to_dict())))
    assert again.points(ROWS).tolist() == card.points(ROWS).tolist()
    assert again.classes == ("deny", "grant")


def test_a_name_stays_text_in_a_notebook():
    column = {"name": "<b>", "categories": ["<script>"], "scores": [0]}
    page = gsc.Scorecard.from_dict({"intercept": 0, "columns": [column]})._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<b>" not in page


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ({"name": "a", "edges": [2, 1], "scores": [0, 0, 0]}, "must rise"),
        ({"name": "a", "edges": [1], "scores": [0]}, "needs 2"),
        ({"name": "a", "scores": [0]}, "lacks the entry 'edges'"),
        ({"name": "a", "categories": ["x", "x"], "scores": [0, 1]}, "twice"),
        ({"name": "a", "edges": [1], "scores": [0, math.nan]}, "NaN"),
    ],
)
def test_a_malformed_card_is_refused(column, cause):
    with pytest.raises(gsc.InvalidInput, match=cause):
        gsc.Scorecard.from_dict({"intercept": 0, "columns": [column]})


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        (ROWS.drop(columns="job"), "no column named 'job'"),
        (ROWS.assign(income="high"), "'income' must hold numbers"),
        (ROWS.assign(income=np.inf), "'income' is inf in row 0"),
        ([[1.0]], "1 columns, but the card has 2"),
    ],
)
def test_rows_that_do_not_fit_are_refused(card, rows, cause):
    with pytest.raises(gsc.InvalidInput, match=cause):
        card.predict(rows)
