"""Store a point in place of a multiplier for every row, where that proves as much."""

from dataclasses import replace
from typing import Any

import numpy as np

from gsc_cvx.certificate import Certificate, MarginCertificate
from gsc_cvx.checking import verify
from gsc_cvx.driver.result import Result
from gsc_cvx.errors import InvalidCertificate
from gsc_cvx.problem import SoftMarginProblem, as_loss, standard_form

_LOSS_OF_BOUND = 1e-8  # relative; a tenth of what a file's claims may be off by


def shortest_certificate(problem: Any, result: Result) -> Certificate:
    """The result's certificate, or one that takes its only α from the model itself.

    At the optimum of a smooth loss, each row's α is the slope of its loss. The file then stores
    nothing for the rows, and does not grow with them.
    """
    given = result.certificate
    is_smooth = isinstance(problem, SoftMarginProblem) and as_loss(problem.loss).is_smooth
    if not (is_smooth and isinstance(given, MarginCertificate)):
        return given
    if given.points.size or len(given.starts) != 2:
        return given
    form = standard_form(problem)
    is_term = given.rows >= len(form.labels)  # of a penalty or a constraint, and not of a user
    point = np.concatenate([result.coef, [result.intercept], form.cost.phi(result.coef)])
    terms = {"rows": given.rows[is_term], "values": given.values[is_term]}
    short = replace(given, starts=np.array([0, is_term.sum()]), points=point[None], **terms)
    try:
        is_as_good = verify(problem, short) >= result.bound - _LOSS_OF_BOUND * abs(result.bound)
    except InvalidCertificate:  # the result is another problem's, which a check will say
        return given
    return short if is_as_good else given
