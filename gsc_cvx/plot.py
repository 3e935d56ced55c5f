"""Pictures. Each function draws on the matplotlib axes `ax`, or on a new figure, and returns them.

This module needs the extra `plot`.
"""

from gsc_cvx.report.curves import losses, path
from gsc_cvx.report.landscape import directions
from gsc_cvx.report.regression import secular
from gsc_cvx.report.trace import trace
from gsc_cvx.report.users import boundary

__all__ = ["boundary", "directions", "losses", "path", "secular", "trace"]
