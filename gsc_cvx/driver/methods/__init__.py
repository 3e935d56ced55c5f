"""Which solvers each `method=` runs. This is the only place that combines solver packages.

Each module here has `names(problem)` and `run(problem, method, settings)`, and imports its
solvers on first use, so that importing the package stays quick.
"""

from gsc_cvx.control.attempt import Attempt, Settings
from gsc_cvx.driver.methods import gradient, margin, sphere
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import Problem


def run(problem: Problem, method: str, settings: Settings) -> Attempt:
    """Run `method`, or say which methods this problem has."""
    families = {
        name: family for family in (margin, sphere, gradient) for name in family.names(problem)
    }
    if not isinstance(method, str) or method not in families:
        raise InvalidInput(
            f"method {method!r} does not solve a {type(problem).__name__}; "
            f"choose from {', '.join(families)}"
        )
    return families[method].run(problem, method, settings)
