"""Weights that are zero but for a solver's last digits, told by their effect on the scores."""

from dataclasses import replace

import numpy as np

from gsc_cvx.certificate import Findings
from gsc_cvx.checking.margin import evaluate
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.data.validation import Array
from gsc_cvx.margin.heuristics.residues import effects_on_margins
from gsc_cvx.problem import Form, StandardForm

NEGLIGIBLE = 1e-7  # as a share of a typical margin


def without_residues(form: StandardForm, coef: Array, intercept: float) -> Array:
    """The weights, with 0 for each that has a negligible effect on every user's margin."""
    effects = effects_on_margins(form, coef)
    # No margin exceeds this sum, so most models are settled without a pass over the data.
    if (effects[coef != 0] > NEGLIGIBLE * (effects.sum() + abs(intercept))).all():
        return coef
    typical = np.median(np.abs(form.margins(coef, intercept)))
    return np.where(effects > NEGLIGIBLE * typical, coef, 0.0)


def drop_residues(
    form: Form, attempt: Attempt, findings: Findings, tol: float
) -> tuple[Attempt, Findings]:
    """A classifier with exact zeros, so that noise ranks no rows, if that costs it no proof."""
    if not isinstance(form, StandardForm) or findings.outcome:
        return attempt, findings
    coef = without_residues(form, attempt.coef, attempt.intercept)
    if np.array_equal(coef, attempt.coef) or (form.is_hard and not coef.any()):
        return attempt, findings
    objective, error = evaluate(form, coef, attempt.intercept)  # infinite if a constraint breaks
    rounded = replace(findings, objective=objective, objective_error=error)
    is_as_good = abs(objective - findings.objective) <= NEGLIGIBLE * abs(findings.objective)
    if is_as_good and rounded.status(tol) is findings.status(tol):
        return replace(attempt, coef=coef), rounded
    return attempt, findings
