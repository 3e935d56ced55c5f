"""The best model and the best certificate of a solve, ready to be handed over at any time."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cache

import numpy as np

from gsc_cvx.certificate import MarginCertificate
from gsc_cvx.control.attempt import Attempt
from gsc_cvx.control.executor import Executor
from gsc_cvx.control.limits import Control
from gsc_cvx.control.stopping import Reason, Stop
from gsc_cvx.data.validation import Array
from gsc_cvx.search.solver import SubtreeSolver
from gsc_cvx.search.subtree import Subtree
from gsc_cvx.search.tree import Tree

SHARE_OF_TOL = 0.9  # the rest is for the checker's rounding
_EXACT = 1e-9  # a relative gap
_PROMPT_SECONDS = 0.25  # a check that nobody minds waiting for after Ctrl-C
# The pace of writing a certificate and checking it on a 2 GHz core, for a stored multiplier, a row
# under a point, and a leaf.
_ENTRY_SECONDS, _ENTRY_SECONDS_PER_VARIABLE = 1.3e-7, 2.5e-9
_ENTRIES_PER_ROW = 1 / 6
_LEAF_SECONDS_PER_VARIABLE = 6e-8


class State(ABC):
    """Where a minimisation stands. A subclass keeps the best model, and writes certificates.

    Attributes:
        lower: The value that the best certificate is thought to prove.
        nodes: How many boxes the search has added to its trees.
        notes: Sentences for the result's message.
        variables: The number of weights, for estimates of the check's time and memory.
        rows_per_leaf: How many rows the checker must sum afresh for each leaf.
        most_leaves: How many leaves the checker accepts.
    """

    def __init__(
        self,
        control: Control,
        variables: int,
        rows_per_leaf: int = 0,
        most_leaves: float = math.inf,
    ) -> None:
        self.control, self.variables = control, variables
        self.rows_per_leaf, self.most_leaves = rows_per_leaf, most_leaves
        self.lower, self.nodes = -math.inf, 0
        self.notes: list[str] = []
        self.checking_seconds = 0.0  # for the best certificate
        self._checking_pace = 1.0  # of this machine, as a multiple of the estimate
        self._build: Callable[[], MarginCertificate]
        self._build = self._build_quick = lambda: MarginCertificate.from_dual(np.zeros(0))

    @property
    @abstractmethod
    def upper(self) -> float:
        """The value of the best model; infinite if there is none yet."""

    @abstractmethod
    def offer(self, point: Array) -> bool:
        """Consider the model at a solver's point, and say whether it is the best so far."""

    def model(self) -> tuple[Array, float]:
        """The best model's weights and intercept. Only `attempt` needs them."""
        raise NotImplementedError

    def certificate_of(self, solver: SubtreeSolver, tree: Subtree) -> MarginCertificate:
        """The certificate of a tree that `solver` made. Only `attempt` needs it."""
        raise NotImplementedError

    def standing(self) -> tuple[float, float]:
        """The best objective and its bound, as the user knows them."""
        return self.upper, self.lower

    def stop_without_proof(self) -> Stop:
        """What to report if the search has ended, and yet the checker finds a gap."""
        return Stop(Reason.ROUNDING)

    @property
    def cutoff(self) -> float:
        """The value that a proof must reach."""
        if not math.isfinite(self.upper):
            return self.upper
        return self.upper - SHARE_OF_TOL * self.control.settings.tol * abs(self.upper)

    @property
    def is_closed(self) -> bool:
        """Whether the certificate should prove the best model."""
        return self.lower >= self.cutoff

    @property
    def is_exact(self) -> bool:
        """Whether model and bound are so close that nothing is left to gain."""
        return self.upper - self.lower <= _EXACT * abs(self.upper)

    @property
    def warm_start_value(self) -> float:
        """Where a solve of the root may stop: at its very optimum, most rows can be tied."""
        return self.lower - 1e-3 * abs(self.lower)

    @property
    def certificate(self) -> MarginCertificate:
        """The best certificate."""
        return self._build()

    def take(self, certificate: MarginCertificate, value: float) -> None:
        """Consider a certificate that is thought to prove `value`."""
        if value >= self.lower:
            self._take(lambda: certificate, value, self._time_to_check(certificate))

    def take_earlier(self, value: float) -> None:
        """Take the certificate that is being resumed, and learn from how long its check took."""
        earlier = self.control.settings.resume
        assert earlier is not None
        if (expected := self._time_to_check(earlier.certificate)) > _PROMPT_SECONDS:
            self._checking_pace *= earlier.seconds / expected
        self.take(earlier.certificate, value)

    def take_tree(self, tree: Tree) -> None:
        """Consider a tree as it stands. It wins a near tie, as a search can be resumed from it."""
        solver, whole = tree.solver, tree.snapshot()
        seconds = self.checking_time(tree.leaves, tree.entries)
        value = min(tree.bound, self.cutoff)
        self._take(lambda: self.certificate_of(solver, whole()), value, seconds)

    def checking_time(self, leaves: int, entries: int) -> float:
        """Roughly the seconds that the checker needs for a tree whose duals have `entries`."""
        if leaves <= 1:
            return 0.0
        per_entry = _ENTRY_SECONDS + _ENTRY_SECONDS_PER_VARIABLE * self.variables
        per_leaf = _LEAF_SECONDS_PER_VARIABLE * self.variables
        per_leaf += per_entry * _ENTRIES_PER_ROW * self.rows_per_leaf
        return self._checking_pace * (entries * per_entry + leaves * per_leaf)

    def report(self) -> None:
        """Save a checkpoint if one is due, tell the callback, and stop if that says so."""
        objective, bound = self.standing()
        if not math.isfinite(objective):
            return
        if not self.is_closed:
            self.control.checkpoint(lambda: self.attempt(Stop(Reason.INTERRUPTED)))
        if self.control.report(objective, bound, self.nodes) and not self.is_closed:
            raise Stop(Reason.INTERRUPTED)

    def run(self, steps: Callable[[Executor], object]) -> Attempt:
        """Call `steps` with a pool of threads and, however that ends, hand over what there is."""
        try:
            with Executor(self.control) as executor:
                steps(executor)
        except Stop as stop:
            attempt = self.attempt(stop.with_traceback(None))
        except KeyboardInterrupt:
            attempt = self.attempt(Stop(Reason.INTERRUPTED))
        else:
            attempt = self.attempt(self.stop_without_proof())
        # These refer to the state, whose tree and rows would otherwise outlast the check.
        del self._build, self._build_quick
        return attempt

    def attempt(self, stop: Stop) -> Attempt:
        """Hand over. Unless it is to be resumed, an interrupted solve has a quick certificate."""
        coef, intercept = self.model()
        settings, quick = self.control.settings, self._build_quick()
        is_to_resume = settings.resume is not None or settings.checkpoint is not None
        is_hurried = stop.reason is Reason.INTERRUPTED and not is_to_resume
        certificate = quick if is_hurried else self.certificate
        details = {"nodes": self.nodes}
        return Attempt(coef, intercept, certificate, stop, tuple(self.notes), details, quick)

    def _take(self, build: Callable[[], MarginCertificate], value: float, seconds: float) -> None:
        if value >= self.lower - _EXACT * abs(self.lower):
            self._build, self.lower = cache(build), max(value, self.lower)
            self.checking_seconds = seconds
            if seconds < _PROMPT_SECONDS:
                self._build_quick = self._build

    def _time_to_check(self, certificate: MarginCertificate) -> float:
        entries = np.size(certificate.rows) + np.size(certificate.points)
        return self.checking_time(np.size(certificate.leaf_dual), entries)
