"""The exact methods of the strategic SVM."""

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.problem import Form, StandardForm


def names(form: Form) -> tuple[str, ...]:
    """The methods here that take `form`."""
    return ("auto", "clarabel", "ecos", "scs") if isinstance(form, StandardForm) else ()


def run(form: StandardForm, method: str, control: Control) -> Attempt:
    """Search globally, or solve the cone program and make a classifier of its answer."""
    from gsc_cvx.margin import solver

    if method == "auto":
        return solver.solve_globally(form, control)
    from gsc_cvx.conic.margin import solve_relaxation

    return solver.round_relaxation(form, control, *solve_relaxation(form, method, control))
