"""The best point and the best certificate of a solve, ready to be handed over at any time."""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.certificate.margin import check as check_margin
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.margin.heuristics.incumbent import Incumbent
from gsc_cvx.margin.scaling import Scaling
from gsc_cvx.problem.validation import Array

_SHARE_OF_TOL = 0.9  # the rest is for the checker's rounding
_EXACT = 1e-9  # a relative gap
_PROMPT_SECONDS = 0.25


class SolverState:
    """Where a solve stands, in the program's values and in the user's terms."""

    def __init__(self, scaling: Scaling, control: Control) -> None:
        form = scaling.form
        self.scaling, self.control = scaling, control
        self.best = Incumbent(form)
        self.nodes = 0
        self.notes: list[str] = []
        self.lower = -math.inf  # the value that `certificate` is thought to prove
        self._build: Callable[[], MarginCertificate]
        self._build = self._build_quick = lambda: MarginCertificate.from_dual(np.zeros(0))
        self._floor = check_margin.floor(form) if self.scaling.is_hard else 0.0
        self._untried_start = control.settings.start
        self.checking_seconds = 0.0  # for `certificate`
        self._checking_pace = 1.0  # beside that of `checking_time_for`'s core
        self.resumed_values = np.zeros(0)  # of the leaves of `settings.resume.certificate`
        if (earlier := control.settings.resume) is not None:
            if self.checking_time(earlier.certificate) > _PROMPT_SECONDS:
                self._checking_pace = earlier.seconds / self.checking_time(earlier.certificate)
            self.resumed_values = scaling.values(earlier.bounds)
            self.take(earlier.certificate, float(self.resumed_values.min()))
            self.offer_start()

    @property
    def certificate(self) -> MarginCertificate:
        """The best certificate."""
        return self._build()

    @property
    def upper(self) -> float:
        """The value of the best point."""
        return self.scaling.value(self.best.objective)

    @property
    def cutoff(self) -> float:
        """The value that a proof must reach."""
        objective, allowed = self.best.objective, _SHARE_OF_TOL * self.control.settings.tol
        if not self.scaling.is_hard:
            return objective * (1 - allowed)
        # Aiming just below zero leaves the checker room to show that no margin is positive.
        aim = objective * (1 + allowed) if objective > 0 else objective * 1e-2
        return self.scaling.value(aim + self._floor / 2)

    @property
    def warm_start_value(self) -> float:
        """Where a root program may stop: at the relaxation's optimum, most rows can be tied."""
        return self.lower - 1e-3 * abs(self.lower)

    @property
    def is_closed(self) -> bool:
        """Whether the certificate should prove the best point."""
        not_separable = self._floor and self.lower >= self.scaling.value(0.9 * self._floor)
        return bool(not_separable or self.lower >= self.cutoff)

    @property
    def is_exact(self) -> bool:
        """Whether point and bound are so close that nothing is left to gain."""
        return self.upper - self.lower <= _EXACT * abs(self.upper)

    def offer_start(self) -> None:
        """Consider the user's start, once."""
        if self._untried_start is not None:
            coef, intercept = self._untried_start
            self.best.offer(coef, self.scaling.form.centred.score_at_centre(coef, intercept))
            self._untried_start = None

    def offer(self, x: Array) -> bool:
        """Consider the weights of a point of the program; True if they are the best so far."""
        scaling = self.scaling
        offset = x[scaling.program.b] if scaling.form.has_intercept else 0.0
        return self.best.offer(scaling.coef(x), offset)

    def take_dual(self, alpha: Array, value: float) -> None:
        """Consider a certificate of one α for all directions."""
        self.take(self.scaling.certificate(alpha), value)

    def take(self, certificate: MarginCertificate, value: float) -> None:
        """Consider a certificate that is thought to prove `value`."""
        if value >= self.lower:
            self.take_tree(lambda: certificate, value, self.checking_time(certificate))

    def take_tree(
        self, build: Callable[[], MarginCertificate], value: float, seconds: float
    ) -> None:
        """The same for one that is built only if needed, and checked in about `seconds`.

        It wins a near tie, since a search can be resumed from it.
        """
        if value >= self.lower - _EXACT * abs(self.lower):
            self._build, self.lower = cache(build), max(value, self.lower)
            self.checking_seconds = seconds
            if seconds < _PROMPT_SECONDS:
                self._build_quick = self._build

    def checking_time(self, certificate: MarginCertificate) -> float:
        """Roughly the seconds that the checker needs for a certificate."""
        changes = len(certificate.rows) + len(certificate.points) * self.scaling.program.count // 6
        return self.checking_time_for(changes, len(certificate.leaf_dual))

    def checking_time_for(self, changes: int, leaves: int) -> float:
        """The same from a certificate's size, as measured on a 2 GHz core."""
        size = self.scaling.program.size
        nanoseconds = changes * (100 + 2 * size) + leaves * 100 * size
        return 1e-9 * self._checking_pace * nanoseconds * (leaves > 1)

    def report(self, pending: float = -math.inf) -> None:
        """Tell the callback, and stop if it says so. `pending` is an unfinished tree's value."""
        if not math.isfinite(self.best.objective):
            return
        if not self.is_closed:
            self.control.checkpoint(lambda: self.attempt(Stop(Reason.INTERRUPTED)))
        bound = self.scaling.objective(max(self.lower, pending, -1e300 * self.scaling.is_hard))
        if self.control.report(self.best.objective, bound, self.nodes) and not self.is_closed:
            raise Stop(Reason.INTERRUPTED)

    def attempt(self, stop: Stop) -> Attempt:
        """Hand over. Unless it is to be resumed, an interrupted solve has a quick certificate."""
        if not self.is_exact:
            self.offer_start()
        if not math.isfinite(self.best.objective):
            self.best.offer(np.ones(len(self.best.coef)))
        if self.scaling.form.terms:
            self.best.drop_residues()
        best, quick, details = self.best, self._build_quick(), {"nodes": self.nodes}
        settings = self.control.settings
        is_to_resume = settings.resume is not None or settings.checkpoint is not None
        is_hurried = stop.reason is Reason.INTERRUPTED and not is_to_resume
        certificate = quick if is_hurried else self.certificate
        notes = tuple(self.notes)
        return Attempt(best.coef, best.intercept, certificate, stop, notes, details, quick)
