import io
import math
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from matplotlib import pyplot
from matplotlib.quiver import Quiver

import gsc_cvx as gsc
from gsc_cvx import plot
from gsc_cvx.gradient import Training

X = np.array([[-3.0, 0], [-1, 1], [0.5, 2], [4, 3]])
Y = np.array([-1, -1, 1, 1])
COSTS = {
    "euclidean": None,
    "p=1": gsc.NormCost(1),
    "p=inf": gsc.NormCost(math.inf),
    "scaled": gsc.NormCost(scale=[1, 3]),
}


def drawn(ax, label):
    (artist,) = [child for child in ax.get_children() if str(child.get_label()).startswith(label)]
    return artist


def moves(ax):
    (arrows,) = [child for child in ax.collections if isinstance(child, Quiver)]
    return np.column_stack([arrows.X, arrows.Y, arrows.U, arrows.V])


def clouds(features=2):
    rng = np.random.default_rng(0)
    y = np.tile([-1, 1], 10)
    return rng.normal(size=(20, features)) * 1.5, y, np.where(np.arange(20) < 2, -y, y)


@pytest.mark.parametrize("store", [np.array, sp.csr_array])
def test_a_move_in_the_plane_ends_on_the_boundary(ax, store):
    assert plot.boundary(gsc.SoftMarginProblem(store(X), Y, 1), ([2, 0], 0), ax=ax) is ax
    assert moves(ax) == pytest.approx(np.array([[-1, 1, 1, 0]]))
    assert drawn(ax, "Mislabelled").get_offsets().tolist() == [[-1, 1]]


@pytest.mark.parametrize("more", [0, 1], ids=["plane", "strips"])
def test_the_margin_is_about_the_shifted_boundary(ax, more):
    points = np.pad([[-5, 0], [-3, 1], [3, 2], [6, 3]], [(0, 0), (0, more)])
    plot.boundary(gsc.HardMarginProblem(points, Y, 1), ([1, 0] + [0] * more, 0), ax=ax)
    places = sorted((line.get_gid(), line.get_xdata()[0]) for line in ax.lines if line.get_gid())
    # The user at −3 can come to −1, so the s-margin is 1.
    assert places == [("Boundary", 0), ("Margin", -3), ("Margin", -1), ("Shifted boundary", -2)]
    assert drawn(ax, "Support").get_offsets()[:, 0].tolist() == [-3]


def test_a_boundary_is_drawn_for_any_model(ax):
    problem = gsc.SoftMarginProblem(pd.DataFrame(X, columns=["a", "b"]), Y, 1)
    estimator = SimpleNamespace(coef_=[[0, 2]], intercept_=[0], feature_names_in_=["b", "a"])
    for model in estimator, pd.Series({"b": 0, "a": 2}), {"coef": {"b": 0, "a": 2}}:
        ax.clear()
        plot.boundary(problem, model, ax=ax)
        assert moves(ax) == pytest.approx(np.array([[-1, 1, 1, 0]]))


def test_other_dimensions_are_drawn_as_the_cost_of_reaching_the_boundary(ax):
    problem = gsc.SoftMarginProblem(
        np.column_stack([X, Y]), Y, 1, cost=gsc.NormCost(scale=[1.5, 1, 1])
    )
    plot.boundary(problem, [2, 0, 0], ax=ax)
    assert drawn(ax, "True −1").get_offsets()[:, 0].tolist() == pytest.approx([-4.5, -1.5])
    assert moves(ax)[:, [0, 2, 3]] == pytest.approx(np.array([[-1.5, 1.5, 0]]))


@pytest.mark.parametrize("features", [1, 2, 3])
def test_a_model_without_weights_moves_nobody(ax, features):
    plot.boundary(gsc.SoftMarginProblem(*clouds(features)), (np.zeros(features), 1), ax=ax)
    assert len(drawn(ax, "Mislabelled").get_offsets()) == 10
    assert not any(isinstance(child, Quiver) for child in ax.collections)


@pytest.mark.parametrize(
    ("aligned", "s_hinge", "naive"),
    [(True, [2, 0, 0, 0], [4, 1, 0, 0]), (False, [6, 4, 1.5, 0], [4, 2, 1, 0])],
)
def test_losses_match_a_hand_calculation(ax, aligned, s_hinge, naive):
    plot.losses(aligned=aligned, ax=ax)
    for label, expected in ("s-hinge", s_hinge), ("Naive", naive):
        curve = drawn(ax, label).get_data()
        assert np.interp([-3, -1, 1.5, 3.5], *curve) == pytest.approx(expected, abs=1e-9)


def test_the_curve_over_directions_passes_through_the_result(ax):
    problem = gsc.SoftMarginProblem(*clouds(), lam=0.1)
    result = gsc.solve(problem)
    degrees, values = drawn(plot.directions(problem, result, ax=ax), "Best").get_data()
    assert [values.min(), *values[degrees == 0]] == pytest.approx([result.objective] * 2, rel=1e-4)


@pytest.mark.parametrize(
    "settings",
    [
        {"loss": "logistic", "lam": 0, "penalty": gsc.Penalty(lasso=0.01, intercept_ridge=0.1)},
        {"loss": "squared_hinge", "budget": gsc.Budgets([1, 4])},
        {"constraints": gsc.Constraints(nonnegative=0), "budget": gsc.Budgets.between(3, 4)},
        {"cost": gsc.BoxCost(1, 2, lower=-2, integer=0), "budget": gsc.Budgets([1, 3])},
    ],
    ids=["logistic", "squared", "signs", "box"],
)
def test_the_pictures_hold_under_other_terms(ax, settings):
    features, y, _ = clouds()
    problem = gsc.SoftMarginProblem(features, y, y, **{"budget": 4} | settings)
    result = gsc.solve(problem)
    degrees, values = drawn(plot.directions(problem, result, ax=ax), "Best").get_data()
    assert np.nanmin(values) == pytest.approx(result.objective, rel=2e-4)
    assert np.isnan(values).any() == ("constraints" in settings)
    for (left, level), (right, _) in filter(
        np.size, drawn(ax, ("Leaves", "The one")).get_segments()
    ):
        assert not (values[(left <= degrees) & (degrees < right)] < level - 1e-9).any()
    ax.clear()
    arrows = moves(plot.boundary(problem, result, ax=ax))
    scores = [
        (arrows[:, :2] + share * arrows[:, 2:]) @ result.coef + result.intercept for share in (0, 1)
    ]
    assert (scores[0] * scores[1] <= 1e-12).all()  # every arrow crosses the boundary


@pytest.mark.parametrize("kind", [gsc.SoftMarginProblem, gsc.HardMarginProblem])
@pytest.mark.parametrize("cost", [*COSTS, "immutable"])
def test_each_leaf_lies_between_the_objective_and_the_proven_bound(ax, kind, cost):
    features, y, _ = clouds(2 if cost in COSTS else 4)
    problem = kind(features, y, y, budget=4, cost=COSTS.get(cost, gsc.NormCost(immutable=[0])))
    result = gsc.solve(problem)
    plot.directions(problem, result, ax=ax)
    sign = 1 if kind is gsc.SoftMarginProblem else -1
    degrees, values = drawn(ax, "Best").get_data()
    leaves = drawn(ax, "Leaves").get_segments()
    assert len(leaves) > 1
    for (left, level), (right, _) in leaves:
        assert sign * (level - result.bound) >= -1e-9
        assert (sign * (values[(left <= degrees) & (degrees < right)] - level) >= -1e-9).all()


def test_a_columns_shape_is_in_points_beside_the_plain_cards(ax):
    def card(*scores):
        column = {"name": "debt", "edges": [5], "scores": np.log(scores)}
        return gsc.Scorecard.from_dict({"columns": [column], "intercept": 0})

    plot.shape(card(2, 1), "debt", plain=card(8, 1), ax=ax)
    drawn = {line.get_label(): line.get_xdata() for line in ax.lines}
    assert [*drawn["This card"], *drawn["Plain card"]] == pytest.approx([20, 0, 60, 0])


def test_the_secular_function_matches_its_formula(ax):
    problem = gsc.SphereProblem(np.diag([1, 2]), [1.2, 2])
    plot.secular(problem, gsc.solve(problem), ax=ax)
    mu, norms = drawn(ax, "‖x").get_data()
    assert norms == pytest.approx(np.hypot(1.2 / (1 + mu), 4 / (4 + mu)))
    assert np.ravel(drawn(ax, "Result").get_data()) == pytest.approx([1, 1])


def test_a_trace_is_drawn_above_the_bound(ax):
    best = gsc.solve(gsc.SphereProblem(np.diag([1, 2]), [1.2, 2]))
    plot.trace(Training(best.coef, 0, np.array([9, 2, 0.6])), best, ax=ax)
    assert drawn(ax, "Training").get_ydata().tolist() == [9, 2, 0.6]
    assert drawn(ax, "Proven").get_ydata() == pytest.approx([0.52, 0.52])


def test_runs_of_objectives_and_of_iterates_are_drawn_as_gaps(ax):
    problem = gsc.SoftMarginProblem([[-7], [-4], [6], [9]], Y, [-1, 1, 1, -1], lam=0.1)
    best, optimum = gsc.solve(problem), 0.4 / 81
    iterates = np.array([[0, 0], [1, -1]])  # no margin, and then every margin, is past 1
    runs = {"_$^$": [3, 0.5], "rows": iterates, "pairs": [(w[:1], w[1]) for w in iterates]}
    plot.trace(runs, best, problem=problem, gap=True, ax=ax)
    expected = np.array([[3, 0.5], [1, 0.1], [1, 0.1]]) - optimum
    assert np.array([line.get_ydata() for line in ax.lines]) == pytest.approx(expected)
    assert (ax.get_yscale(), len({line.get_color() for line in ax.lines})) == ("log", 3)
    assert "_$^$" in ax.get_legend().get_texts()[0].get_text()
    ax.figure.savefig(io.BytesIO())
    for cause, run in ("past the proven bound", [1, 0.001]), ("problem=", iterates), ("seq", []):
        with pytest.raises(gsc.InvalidInput, match=cause):
            plot.trace(run, best, gap=True, ax=ax)


def test_the_gap_of_a_margin_is_how_far_it_falls_short(ax):
    best = gsc.solve(gsc.HardMarginProblem([[-7], [-4], [6], [9]], Y, [-1, 1, 1, -1]))
    plot.trace([-1, 4], best, gap=True, ax=ax)
    assert ax.lines[0].get_ydata() == pytest.approx([5.5, 0.5])


def test_names_are_drawn_as_they_are_written(ax):
    names = [r"$\frac$ <b>", "_hidden\x1b"]
    problem = gsc.StackelbergProblem(X, [0, 1, 3, 2], 2)
    results = gsc.solve_gamma_path(problem, [10, 0.1])
    plot.path([10, 0.1], results, names=names, parameter="$^$", ax=ax)
    labels = [text.get_text() for text in ax.get_legend().get_texts()]
    assert sorted(labels) == [names[0], r"_hidden\x1b"]
    line = ax.lines[labels.index(names[0])]
    assert line.get_xydata().tolist() == [[0.1, results[1].coef[0]], [10, results[0].coef[0]]]

    users = gsc.SoftMarginProblem(pd.DataFrame(X, columns=names), Y, 1)
    assert plot.boundary(users, [1, 0], ax=ax.figure.add_subplot()).get_xlabel() == names[0]
    ax.figure.savefig(io.BytesIO())  # neither name would parse as a formula


def test_without_axes_a_new_figure_is_made():
    matplotlib.use("agg")
    figure = plot.losses().figure
    assert pyplot.gcf() is figure
    pyplot.close(figure)


def test_a_picture_without_a_meaning_is_refused(ax):
    sphere, line = gsc.SphereProblem(X, Y), gsc.SoftMarginProblem(X[:, :1], Y, 1)
    on_sphere, on_line = gsc.solve(sphere), gsc.solve(line)
    for cause, picture, *arguments in [
        ("problem must be a HardMarginProblem", plot.boundary, sphere, on_sphere),
        ("coef", plot.boundary, line, [1, 2, 3]),
        ("two movable features", plot.directions, line, on_line),
        ("must be a SphereCertificate", plot.secular, sphere, on_line),
        ("at most 2,000", plot.secular, gsc.SphereProblem(np.ones((1, 2001)), [1]), on_sphere),
        ("no trace", plot.trace, on_line, on_line),
        ("values", plot.path, [1, 2], [on_line]),
    ]:
        with pytest.raises(gsc.InvalidInput, match=cause):
            picture(*arguments, ax=ax)
