"""A result or an audit as a page for a reviewer. Writing one needs the extra `plot`."""

from gsc_cvx.report.writing import write_report

__all__ = ["write_report"]
