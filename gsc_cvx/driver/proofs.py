"""Check a proof that a caller brings, once for as long as neither it nor the data changes."""

import hashlib
import pickle
import time
from types import SimpleNamespace
from typing import Any
from weakref import WeakKeyDictionary

from gsc_cvx.certificate import Status
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.stopping import Stop
from gsc_cvx.data.chunked_rows import ChunkedRows
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import judge
from gsc_cvx.errors import InvalidInput
from gsc_cvx.problem import Form, Problem, StandardForm

_NO_PROOF = Stop.for_status(Status.UNPROVEN)
_CHECKED: "WeakKeyDictionary[Any, tuple[bytes | None, Result]]" = WeakKeyDictionary()


class Proof:
    """A result as the checker finds it on this problem; its own claims count for nothing."""

    def __init__(self, holder: Any, problem: Problem, form: Form, tol: float) -> None:
        given = getattr(holder, "best", None) or getattr(holder, "result_", holder)
        if not all(hasattr(given, name) for name in ("coef", "intercept", "certificate")):
            kind = type(holder).__name__
            raise InvalidInput(f"proof must be a Result, an Audit or an estimator, not {kind}")
        self._given, self._problem, self._tol = given, problem, tol
        # The check is short for a regression, and for any data that is not in memory.
        self._has_digest = isinstance(form, StandardForm) and not isinstance(form.X, ChunkedRows)
        digest, best = _CHECKED.get(given, (None, given))
        if digest is None or not self._has_digest or digest != self._digest(best):
            certificate = given.certificate
            if hasattr(certificate, "certificate_for"):  # a result file's, which the data unseals
                certificate = certificate.certificate_for(problem)
            attempt = Attempt(given.coef, given.intercept, certificate, _NO_PROOF)
            best = judge(form, attempt, "auto", tol, time.perf_counter())
            self.remember(best)
        self.best = best

    def remember(self, best: Result) -> None:
        """Let later calls use this checked result in place of the caller's."""
        if self._has_digest:
            _CHECKED[self._given] = self._digest(best), best

    def _digest(self, best: Result) -> bytes | None:
        digest = hashlib.sha256()
        content = self._problem, self._tol, best.coef, best.intercept, best.certificate
        try:
            pickle.dump(content, SimpleNamespace(write=digest.update), protocol=5)
        except (pickle.PicklingError, AttributeError, TypeError):  # the caller's own loss or cost
            return None
        return digest.digest()
