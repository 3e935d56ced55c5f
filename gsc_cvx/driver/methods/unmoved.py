"""The warning that a regression relies on its providers' moves."""

from dataclasses import replace
from typing import Any

import numpy as np

from gsc_cvx.control.attempt import Attempt
from gsc_cvx.errors import names_flags, option
from gsc_cvx.problem.reduction.mixture import Mixture
from gsc_cvx.problem.reduction.scls import Scls, error_columns

_FAR_ABOVE = 4.0  # times the constant's error


def with_warning(form: object, attempt: Attempt) -> Attempt:
    """`attempt`, with a note if it is far worse than a constant where providers do not move."""
    certificate: Any = attempt.certificate
    if isinstance(form, Mixture):
        form, alpha = form.scls, 0.0
        v = error_columns(form.design, attempt.coef, alpha, attempt.intercept)
    elif isinstance(form, Scls) and certificate.point[-1] < 1:  # the pole has its own message
        # The checker needs this residual too, so the warning costs no pass over X.
        alpha, v = form.alpha(attempt.coef), form.point_columns(certificate.point)[0]
        if np.abs(certificate.point - form.point(attempt.coef)).max() > 1e-12:
            v = error_columns(form.design, attempt.coef, alpha, attempt.intercept)
    else:
        return attempt
    if form.size == 1:
        return attempt
    design, at, towards_z = form.design, form.residual(v), form.disagreement_columns()
    total, disagreement, _ = design.extra_squares(towards_z)
    constant = design.extra_squares(np.eye(1, design.width, form.y)[0])[2]
    # The unmoved residual is (1 + α) times the moved one, less α(z − y).
    terms = (1 + alpha) ** 2 * at.value, alpha * alpha * disagreement
    unmoved = sum(terms) - 2 * alpha * (1 + alpha) * at.gradient @ towards_z
    if not (constant and unmoved > _FAR_ABOVE * constant + 1e-6 * sum(terms)):
        return attempt
    example = "" if names_flags.get() else ": Prices([0.1, 1, math.inf]), say"
    sentence = (
        f"The model relies on providers' moves: if they do not move, its mean squared error is "
        f"{unmoved / total:,.4g}, against {constant / total:,.4g} for a constant. Unless γ is "
        f"known, give {option('gamma')} several prices, with inf among them{example}."
    )
    details = {**attempt.details, "warnings": (sentence,)}
    return replace(attempt, notes=(*attempt.notes, sentence), details=details)
