"""Check that an earlier result is for this problem, before its search goes on."""

import math
import os
from typing import Any

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.checking import margin as check_margin
from gsc_cvx.control.settings import EarlierSearch
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidCertificate, InvalidInput, option
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import Problem, ScorecardForm, StandardForm, prepare

_OTHER_DATA = "the result is for other data or settings"
_SAME = 1e-7  # a relative difference that another machine's rounding may cause


def earlier_search(problem: Problem, resume: Any) -> EarlierSearch:
    """The model and the certificate of a `Result` or of a loaded result file."""
    form, name = prepare(problem), option("resume")
    if not isinstance(form, StandardForm | ScorecardForm):
        raise InvalidInput(f"{name} is for the strategic SVM; this problem needs no search")
    if not (isinstance(resume, Result) or hasattr(resume, "verify")):
        hint = "; use gsc_cvx.files.load_result" * isinstance(resume, str | os.PathLike)
        kind = type(resume).__name__
        raise InvalidInput(f"{name} must be a Result or a SavedResult, not {kind}{hint}")
    try:
        result = resume if isinstance(resume, Result) else resume.verify(problem)
        return _checked(problem, form, result)
    except (InvalidCertificate, InvalidInput) as error:
        cause = str(error).removeprefix(_OTHER_DATA).lstrip(": ")
        raise InvalidInput(f"{name}: {_OTHER_DATA}: {cause}") from None


def _checked(problem: Problem, form: Any, result: Result) -> EarlierSearch:
    if not isinstance(result.certificate, MarginCertificate):
        raise InvalidCertificate("it is not that of a strategic SVM")
    model = checked_model(problem, result)
    bounds, seconds = check_margin.recalled_leaf_bounds(form, result.certificate)
    objective = check_margin.evaluate(form, *model)[0]
    floor = check_margin.floor(form) if form.is_hard else 0.0
    for name, here, claimed in (
        ("objective", objective, result.objective),
        ("bound", bounds.max() if form.is_hard else bounds.min(), result.bound),
    ):
        if not math.isclose(here, claimed, rel_tol=_SAME, abs_tol=floor + _SAME * abs(objective)):
            raise InvalidCertificate(f"its {name} is {claimed:.8g}, but here it is {here:.8g}")
    return EarlierSearch(model, result.certificate, bounds, seconds)
