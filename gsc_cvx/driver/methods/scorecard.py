"""The scorecard's one method."""

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.problem import Form
from gsc_cvx.problem.scorecard.form import ScorecardForm


def names(form: Form) -> tuple[str, ...]:
    """The methods here that take `form`."""
    return ("auto",) if isinstance(form, ScorecardForm) else ()


def run(form: ScorecardForm, method: str, control: Control) -> Attempt:
    """Search the columns' options."""
    from gsc_cvx.margin.scorecard.solver import solve_scorecard

    return solve_scorecard(form, control)
