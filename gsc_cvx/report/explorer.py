"""A soft-margin problem in the plane, with controls, for a notebook."""

import base64
import io
import math
import warnings
from typing import Any

import numpy as np

from gsc_cvx import conic
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput, MissingExtra
from gsc_cvx.problem import BoxCost, NormCost, SoftMarginProblem, StandardForm, standard_form
from gsc_cvx.problem.losses import LOSSES
from gsc_cvx.report import canvas
from gsc_cvx.report.canvas import GREEN, ORANGE
from gsc_cvx.report.context import describe, largest_budget
from gsc_cvx.report.landscape import draw_objectives
from gsc_cvx.report.rays import best_along
from gsc_cvx.report.users import draw_users
from gsc_cvx.responses.preferences import respond_in

try:
    import ipywidgets
except ModuleNotFoundError as error:
    raise MissingExtra("The explorer", "notebooks") from error

_DEGREES = np.linspace(-180, 180, 97)
_MOST_ROWS = 10_000
_VALLEYS = 3
_ACCURACIES = 1e-3, 1e-4, 1e-5  # of the whole circle, and of each closer look at its valleys
_EXACT = 1e-3  # the relative distance at which the relaxation is said to meet the best classifier
_LEAST_SPAN = 0.1  # of the objective, for its axis; less would magnify the noise of a flat curve
_KEYED = "Shifted", "Margin", "True", "Support", "Mislabelled"  # the other marks need no key
_KEPT = "fit_intercept", "sample_weight", "penalty", "constraints"
_COSTS: dict[str, NormCost | BoxCost] = {
    "2-norm": NormCost(2),
    "1-norm": NormCost(1),
    "∞-norm": NormCost(math.inf),
    "box, upwards only": BoxCost(up=1),
}


class Explorer(ipywidgets.VBox):
    """Controls above a picture. `shown` is the problem that they state, and `model` its answer."""

    def __init__(self, problem: SoftMarginProblem) -> None:
        rows, features = check.require_kind("problem", problem, SoftMarginProblem).X.shape
        if features != 2 or rows > _MOST_ROWS:
            raise InvalidInput(
                f"the explorer takes two features and at most {_MOST_ROWS:,} rows, but the problem "
                f"has {features:,} and {rows:,}"
            )
        self._problem, self._words = problem, describe(problem)
        self.controls = _controls(problem)
        self._picture = ipywidgets.Image(format="png", layout={"max_width": "100%"})
        self._caption = ipywidgets.Label().add_class("mathjax_ignore")
        self._figure = canvas.Figure(figsize=(10, 4.6), dpi=90)
        spacing = {"left": 0.06, "right": 0.98, "bottom": 0.13, "top": 0.87, "wspace": 0.2}
        self._axes = self._figure.subplots(1, 2, gridspec_kw=spacing)
        for ax in self._axes:  # measuring and drawing text would take most of an update
            ax.locator_params(nbins=5)
            ax.set_title("", y=1)
            ax.xaxis.set_label_coords(0.5, -0.1)
            ax.yaxis.set_label_coords(-0.1, 0.5)
        row = ipywidgets.Box([*self.controls.values()], layout={"flex_flow": "row wrap"})
        super().__init__([row, self._picture, self._caption])
        self._update()
        for control in self.controls.values():
            control.observe(self._update, "value")

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        """A viewer that has no kernel shows the picture as it stands."""
        still = base64.b64encode(self._picture.value).decode("ascii")
        return super()._repr_mimebundle_(**options) | {"text/plain": repr(self), "image/png": still}

    def __repr__(self) -> str:
        return f"<Explorer: {self._caption.value}>"

    def _update(self, _: object = None) -> None:
        for ax in self._axes:
            for artist in (*ax.lines, *ax.collections, *ax.patches, *ax.texts):
                artist.remove()  # several times quicker than clearing the axes
            ax.relim()
            ax.set(autoscale_on=True, aspect="auto", anchor="N")
        try:
            self.shown = self._stated()
            self._caption.value = self._draw(self.shown)
        except InvalidInput as error:
            self._caption.value = f"No picture: {error}."
        self._figure.savefig(file := io.BytesIO(), format="png", pil_kwargs={"compress_level": 1})
        self._picture.value = file.getvalue()

    def _stated(self) -> SoftMarginProblem:
        given, chosen = self._problem, {name: one.value for name, one in self.controls.items()}
        wishes = {"gaming": 1, "adversarial": -given.y, "aligned": given.y}
        return SoftMarginProblem(
            check.NamedMatrix(check.dense(given.X), given.feature_names),  # which a cost may name
            given.y,
            wishes.get(chosen.pop("users"), given.z),
            cost=_COSTS.get(chosen.pop("cost"), given.cost),
            **{name: getattr(given, name) for name in _KEPT},
            **chosen,
        )

    def _draw(self, problem: SoftMarginProblem) -> str:
        form, (left, right) = standard_form(problem), self._axes
        values, degrees, objective, coef, intercept = _scan(form)
        self.model = coef, intercept
        draw_users(problem, coef, intercept, self._words, left)
        canvas.prepare(right, "Direction of the weights, in degrees", "Objective")
        draw_objectives(right, _DEGREES, values)
        right.plot(degrees, objective, "o", color=ORANGE, zorder=3, label="Best classifier")
        right.set(xlim=_DEGREES[[0, -1]], xticks=_DEGREES[::24])
        remark = self._draw_relaxation(problem, objective)
        low, high = right.get_ylim()
        if (lacking := _LEAST_SPAN * objective - (high - low)) > 0:
            right.set_ylim(low - lacking / 2, high + lacking / 2)
        if not coef.any():
            remark = f"w = 0 is best: all get one label, so there is no boundary. {remark}"
        key = dict(zip(*left.get_legend_handles_labels()[::-1], strict=True))
        key = {name: artist for name, artist in key.items() if name.startswith(_KEYED)}
        place = {"loc": "lower left", "bbox_to_anchor": (0, 1), "ncols": 3, "columnspacing": 0.5}
        canvas.add_legend(left, [*key.values()], [*key], **place)
        canvas.add_key(right, 2)
        movers = np.count_nonzero(respond_in(problem, coef, intercept).moved)
        return f"Best objective {objective:.4g}; {movers} of {len(problem.y)} users move. {remark}"

    def _draw_relaxation(self, problem: SoftMarginProblem, objective: float) -> str:
        relaxation, right = conic.soft_margin_form(problem), self._axes[1]
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            bound = relaxation.program.solve(solver="CLARABEL")
        if not math.isfinite(bound):
            return "The cone relaxation has no answer."
        coef = np.asarray(relaxation.coef.value)
        actual = problem.objective(coef, relaxation.intercept.value)
        right.axhline(bound, color=GREEN, linestyle="--", label="The relaxation's value")
        if np.ptp(problem.X @ coef) > _EXACT:  # else w is 0, and has no direction
            degrees = math.degrees(math.atan2(coef[1], coef[0]))
            right.plot(degrees, actual, "x", color=GREEN, ms=9, zorder=4, label="Its own w")
        if bound >= (1 - _EXACT) * objective:
            return "The cone relaxation is exact."
        return f"The cone relaxation claims {bound:.4g}, but its own w scores {actual:.4g}."


def _controls(problem: SoftMarginProblem) -> dict[str, Any]:
    budget, slider = largest_budget(problem), {"continuous_update": False}
    lams = sorted({problem.lam, 1e-4, 3e-4, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0})
    most = 2 * budget or 2.0
    return {
        "budget": ipywidgets.FloatSlider(
            budget, min=0, max=most, step=most / 40, description="Budget", **slider
        ),
        "lam": ipywidgets.SelectionSlider(
            options=lams, value=problem.lam, description="λ", **slider
        ),
        "loss": ipywidgets.Dropdown(
            options=[loss.name for loss in LOSSES], value=problem.loss, description="Loss"
        ),
        "cost": ipywidgets.Dropdown(options=["as given", *_COSTS], description="Cost"),
        "users": ipywidgets.Dropdown(
            options=["as given", "gaming", "adversarial", "aligned"], description="Users"
        ),
    }


def _scan(form: StandardForm) -> tuple[Array, float, float, Array, float]:
    """The objectives at `_DEGREES`, and the angle, objective and model of the best direction."""

    def at(degrees: Array, accuracy: float) -> tuple[Array, Array, Array]:
        angles = np.radians(degrees.ravel())
        directions = np.column_stack([np.cos(angles), np.sin(angles)]).round(15)
        return best_along(form, directions, 4.0, accuracy)

    values = at(_DEGREES, _ACCURACIES[0])[0]
    ring = np.nan_to_num(values[:-1], nan=np.inf)
    if np.isinf(ring).all():
        raise InvalidInput("the constraints rule out almost the whole circle of directions")
    valleys = np.flatnonzero((ring <= np.roll(ring, 1)) & (ring <= np.roll(ring, -1)))
    centres = _DEGREES[valleys[np.argsort(ring[valleys])[:_VALLEYS]]]
    step = _DEGREES[1] - _DEGREES[0]
    for accuracy in _ACCURACIES[1:]:
        step /= 9
        near = centres[:, None] + step * np.arange(-8, 9)
        objectives, coefs, intercepts = at(near, accuracy)
        objectives = np.nan_to_num(objectives, nan=np.inf)
        centres = near[np.arange(len(near)), objectives.reshape(near.shape).argmin(axis=1)]
    best = objectives.argmin()
    coef, intercept = coefs[best], intercepts[best]
    constant = form.objective(0 * coef, intercept, form.margins(0 * coef, intercept))
    is_allowed = not form.constraints.violation(0 * coef, intercept)
    if is_allowed and constant <= (1 + 1e-5) * objectives[best]:
        return values, math.nan, constant, 0 * coef, intercept
    return values, (near.flat[best] + 180) % 360 - 180, objectives[best], coef, intercept
