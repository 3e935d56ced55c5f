"""Hand a margin problem to its checker, as its user stated it and not as the solvers' rows."""

import math
import time
from typing import Any
from weakref import WeakKeyDictionary, ref

import numpy as np

from gsc_cvx.certificate import Findings, MarginCertificate
from gsc_cvx.certificate.margin.check import MarginChecker
from gsc_cvx.certificate.margin.scope import COST_KINDS
from gsc_cvx.certificate.margin.statement import (
    BudgetStatement,
    ConstraintStatement,
    LinearStatement,
    ScorecardStatement,
    Statement,
)
from gsc_cvx.certificate.margin.validation import validated
from gsc_cvx.checking import estimates
from gsc_cvx.checking.estimates import margin_error as margin_error
from gsc_cvx.checking.refusals import public_errors, require_kind
from gsc_cvx.checking.scorecard import column_statements
from gsc_cvx.data import validation as check
from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.data.validation import Array
from gsc_cvx.problem import (
    LOSSES,
    Budgets,
    MarginProblem,
    ScorecardForm,
    SoftMarginProblem,
    StandardForm,
    constraints_of,
    cost_of,
    standard_form,
)

# A form lives for one call of the public API, during which its data does not change.
_CHECKERS: WeakKeyDictionary[Any, MarginChecker] = WeakKeyDictionary()
# By certificate: the problem that it was last examined for, its leaves' bounds and the seconds.
_EXAMINED: WeakKeyDictionary[MarginCertificate, tuple[ref[Any], Array, float]] = WeakKeyDictionary()


def statement_of(form: Any) -> Statement:
    """The problem behind a form, as plain arrays and numbers."""
    if isinstance(form, ScorecardForm):
        return _scorecard_statement(form)
    return _linear_statement(form.problem, form.X)  # which a method may have fetched from Dask


def _linear_statement(problem: MarginProblem, X: Any) -> LinearStatement:
    rules = constraints_of(problem)
    soft: dict[str, Any] = {}
    if isinstance(problem, SoftMarginProblem):
        soft = {"sample_weight": problem.sample_weight, "loss": problem.loss, "lam": problem.lam}
        soft["penalty"] = dict(vars(problem.penalty))
    return LinearStatement(
        X=X,
        y=problem.y,
        z=problem.z,
        budgets=budget_statement(problem.budget),
        cost=cost_of(problem).statement(),
        has_intercept=problem.fit_intercept,
        constraints=ConstraintStatement(
            rules.nonnegative, rules.nonpositive, rules.matrix, rules.lower, rules.upper
        ),
        **soft,
    )


def _scorecard_statement(form: ScorecardForm) -> Statement:
    return ScorecardStatement(
        columns=column_statements(form),
        y=form.labels,
        z=form.wishes,
        budgets=budget_statement(form.budget),
        sample_weight=form.row_weights,
        loss=form.loss.name if form.loss in LOSSES else form.loss,
        lam=form.lam,
        lasso=form.lasso,
    )


def budget_statement(budget: Array | Budgets) -> BudgetStatement:
    """A problem's budgets as plain arrays."""
    if not isinstance(budget, Budgets):
        return BudgetStatement(budget[None])
    rule = "worst" if budget.is_worst else "range" if budget.is_range else "mixture"
    return BudgetStatement(budget.values.reshape(len(budget.shares), -1), budget.shares, rule)


def verify(problem: MarginProblem, certificate: Any) -> float:
    """The bound that `certificate` proves, found without building the solvers' rows."""
    require_kind(certificate, MarginCertificate)
    if cost_of(problem).statement()["kind"] not in COST_KINDS:
        return proven_bound(standard_form(problem), certificate)
    # The caller may have changed X since the problem was made. Dask's chunks have checksums.
    X = problem.X if isinstance(problem.X, ChunkedRows) else check.as_matrix("X", problem.X)
    return MarginChecker(_linear_statement(problem, X)).proven_bound(certificate)


@public_errors()
def proven_bound(form: Any, certificate: Any) -> float:
    """The bound that `certificate` proves."""
    require_kind(certificate, MarginCertificate)
    return _checker(form).proven_bound(certificate)


@public_errors()
def leaf_bounds(form: Any, certificate: Any) -> Array:
    """The bound over each leaf's models. It is infinite for a leaf that holds none."""
    require_kind(certificate, MarginCertificate)
    return _checker(form).leaf_bounds(certificate)


@public_errors()
def examine(form: Any, coef: Any, intercept: Any, certificate: Any) -> Findings:
    """A classifier's objective beside the certificate's bound."""
    require_kind(certificate, MarginCertificate)
    model = check.as_model(coef, intercept, form.features, getattr(form, "has_intercept", True))
    began, findings = time.perf_counter(), _checker(form).examine(*model, certificate)
    if findings.leaf_bounds is not None:
        seconds = time.perf_counter() - began
        _EXAMINED[certificate] = ref(getattr(form, "problem", form)), findings.leaf_bounds, seconds
    return findings


def recalled_leaf_bounds(form: Any, certificate: MarginCertificate) -> tuple[Array, float]:
    """`leaf_bounds` and the seconds that they take, without a second check if there has been one.

    The data may have changed since that check, so this can guide a search but proves nothing.
    """
    if certificate in _EXAMINED:
        problem, bounds, seconds = _EXAMINED[certificate]
        if problem() is getattr(form, "problem", form):
            well_formed(form, certificate)
            return bounds, seconds
    began = time.perf_counter()
    return leaf_bounds(form, certificate), time.perf_counter() - began


def evaluate(form: Any, coef: Array, intercept: float, margins: Any = None) -> tuple[float, float]:
    """A classifier's objective, and how much worse rounding lets its true objective be.

    A solver that has the `margins` gets an estimate, without a pass over the data.
    """
    if margins is not None:
        return estimates.evaluate(form, coef, intercept, margins)
    return _checker(form).evaluate(coef, intercept)[:2]


def floor(form: Any) -> float:
    """A distance between objective and bound that counts as none. It is 0 for a soft problem."""
    return _checker(form).floor


@public_errors()
def well_formed(form: Any, certificate: MarginCertificate) -> MarginCertificate:
    """The certificate with plain arrays for fields, every index in range and every sign right."""
    checker = _checker(form)
    return (
        validated(checker.problem, certificate)
        if isinstance(checker, MarginChecker)
        else certificate
    )


class _NoProof:
    """Stands in for the checker under a cost from outside the package, or for a sample of rows."""

    floor = 0.0

    def __init__(self, form: StandardForm) -> None:
        self._form, self._bound = form, math.inf if form.is_hard else 0.0

    def proven_bound(self, certificate: MarginCertificate) -> float:
        return self._bound

    def leaf_bounds(self, certificate: MarginCertificate) -> Array:
        return np.full(len(certificate.leaf_dual), self._bound)

    def evaluate(self, coef: Array, intercept: float) -> tuple[float, float]:
        return estimates.evaluate(self._form, coef, intercept, self._form.margins(coef, intercept))

    def examine(self, coef: Array, intercept: float, certificate: MarginCertificate) -> Findings:
        objective, error = self.evaluate(coef, intercept)
        return Findings(objective, self._bound, objective_error=error)


def _checker(form: Any) -> MarginChecker | _NoProof:
    if form not in _CHECKERS:
        statement = statement_of(form)
        if isinstance(statement, LinearStatement) and (
            statement.cost["kind"] not in COST_KINDS or form.X.shape != form.problem.X.shape
        ):
            return _NoProof(form)
        _CHECKERS[form] = MarginChecker(statement)
    return _CHECKERS[form]
