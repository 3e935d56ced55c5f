"""One self-contained HTML page about a solve or an audit."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass

import gsc_cvx
from gsc_cvx.driver.verdict import Verdict
from gsc_cvx.errors import MissingExtra
from gsc_cvx.evaluation.text import printable
from gsc_cvx.problem import StackelbergProblem
from gsc_cvx.report import sections
from gsc_cvx.report.context import Fact
from gsc_cvx.report.price_curves import PriceComparison
from gsc_cvx.report.review import Review
from gsc_cvx.report.summary import Summary

try:
    import jinja2
except ModuleNotFoundError as error:
    raise MissingExtra("A report", "plot") from error

_TONES = {"better": "good", "worse": "bad"}


@dataclass(frozen=True)
class Origin:
    """Where a result came from, and how to check it."""

    data: str  # the data's name
    made_by: str  # the command or the call
    facts: Sequence[Fact] = ()  # the data's hash, and the columns that were left out
    verifier: str = ""  # the command that verifies the result file, if the shell made it
    is_saved: bool = False
    notes: Sequence[str] = ()


def as_html(summary: Summary, review: Review | None, origin: Origin) -> str:
    """The page. A classifier has a review, and a regression has none."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("gsc_cvx.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    if review is not None:
        headline, verdict, outcome = review.headline, review.verdict, review.outcome
        body = sections.classifier_sections(review)
    else:
        assert isinstance(summary.problem, StackelbergProblem)
        prices = PriceComparison(summary.problem, summary)
        headline, verdict, outcome = "Beside least squares", prices.lead(), "unclear"
        body = sections.regression_sections(summary, prices)
    result, audit = summary.result, summary.audit
    status = audit.verdict if audit else result.status
    is_proven = status is Verdict.OPTIMAL if audit else result.status.is_proven
    return environment.get_template("page.html").render(
        summary=summary,
        origin=origin,
        version=gsc_cvx.__version__,
        date=datetime.datetime.now(datetime.UTC).date().isoformat(),
        audit=audit,
        headline=headline,
        verdict=verdict,
        tone=_TONES.get(outcome, "open"),
        sections=list(body),
        status=str(status).replace("_", " ").capitalize(),
        proof_tone="good" if is_proven else "bad" if status is Verdict.SUBOPTIMAL else "open",
        proof_pictures=sections.proof_pictures(summary),
    )
