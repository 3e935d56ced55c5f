"""Which solvers each `method=` runs. This is the only place that combines solver packages.

Each family here has `names(form)` and `run(form, method, control)`, and imports its
solvers on first use, so that importing the package stays quick.
"""

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.driver.methods import gradient, margin, scorecard, sphere
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import Form, StandardForm


def run(form: Form, method: str, control: Control) -> Attempt:
    """Run `method`, or say which methods this problem has."""
    families = {
        name: one for one in (margin, scorecard, sphere, gradient) for name in one.names(form)
    }
    if not isinstance(method, str) or method not in families:
        raise InvalidInput(
            f"method {method!r} does not solve this problem; choose from {', '.join(families)}"
        )
    if method != "auto" and isinstance(form, StandardForm):
        form = form.in_memory(f"method {method!r}")
    return families[method].run(form, method, control)
