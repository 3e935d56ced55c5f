"""Repeated risk minimisation: deploy a model, let users respond, and fit their data afresh."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np

from gsc_cvx.certificate import Status
from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.solve import make_control, solve_quietly, warn_if_unproven
from gsc_cvx.models.readers import checked_model
from gsc_cvx.problem import SoftMarginProblem, standard_form
from gsc_cvx.problem.margin import without_moves
from gsc_cvx.problem.rows import Rows
from gsc_cvx.responses.deployed import rows_after

_SAME_SCORES = 1e-5  # two models whose scores differ by less, relative to their size, are one
_CLOSED_CYCLE = 1e-3  # of the last round's change; a swing that dies down comes back less near
_MOMENT = 1e-3  # seconds for a solve that must give some answer after the time is up


@dataclass(frozen=True, eq=False, kw_only=True)
class Retraining(Sequence[Result]):
    """The course of `retrain`. As a sequence, it holds a `Result` for each round.

    Attributes:
        rounds: Each round's model, with the proof that it is the best for that round's data.
        objectives: The problem's own objective at each of them, once users have responded to it.
        outcome: `"settled"` if the last round gave the model before it again, `"cycles"` if it
            gave an earlier one, and `"unsettled"` if the rounds or the time ran out.
        period: After how many rounds the models repeat: 1 if they settled, and 0 if they do not.
        optimum: The problem's own solution, which anticipates the users.
    """

    rounds: tuple[Result, ...]
    objectives: Array
    outcome: str
    period: int
    optimum: Result

    @property
    def stable(self) -> Result | None:
        """The model that is best for the data that it brings about, if retraining found one."""
        return self.rounds[-1] if self.outcome == "settled" else None

    @property
    def excess(self) -> float:
        """How far the last model's objective is above the optimum's, as a share of that."""
        return float(self.objectives[-1] / self.optimum.objective - 1)

    @property
    def distance(self) -> float:
        """The Euclidean distance from the last model's weights and intercept to the optimum's."""
        return float(np.linalg.norm(_point(self.rounds[-1]) - _point(self.optimum)))

    @property
    def message(self) -> str:
        """The outcome in sentences."""
        count = len(self.rounds)
        course = {
            "settled": f"Retraining settled: round {count} gave the model of the one before again.",
            "cycles": f"Retraining cycles: by round {count} it repeats every {self.period} rounds.",
            "unsettled": f"Retraining had not settled by round {count}.",
        }[self.outcome]
        best = "the proven optimum" if self.optimum.status.is_proven else "the best model found"
        excess = f"{self.excess:.2%} above" if self.excess >= 1e-4 else "within 0.01% of"
        if self.excess < -1e-4:
            excess = f"{-self.excess:.2%} below"
        return (
            f"{course} The {'stable' if self.stable else 'last'} model's objective is "
            f"{self.objectives[-1]:.6g}, which is {excess} "
            f"{self.optimum.objective:.6g}, that of {best}. Their weights are "
            f"{self.distance:.3g} apart."
        )

    def __len__(self) -> int:
        return len(self.rounds)

    @overload
    def __getitem__(self, index: int) -> Result: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Result]: ...
    def __getitem__(self, index: int | slice) -> Result | Sequence[Result]:
        return self.rounds[index]

    def __repr__(self) -> str:
        return f"<Retraining: {self.message}>"

    def __str__(self) -> str:
        return self.message


def retrain(
    problem: SoftMarginProblem,
    rounds: int = 20,
    *,
    start: Any = None,
    tol: float = 1e-4,
    time_limit: float = 60.0,
) -> Retraining:
    """Fit the data as it is, let users respond to that model, fit their new data, and so on.

    Each round solves the problem without moves on the last round's data, and proves its answer.
    Users always move from where they stand in X. It ends as soon as a model repeats.

    Args:
        problem: The users, their cost and budget, and the objective.
        rounds: The most fits to make.
        start: A model that is deployed before the first round, which then sees responses to it.
        tol: The relative gap to which each round and the optimum are proven.
        time_limit: Seconds for all the rounds and the optimum together.
    """
    check.require_kind("problem", problem, SoftMarginProblem)
    rounds = check.as_count("rounds", rounds, least=1)
    clock = make_control(problem, tol=tol, time_limit=time_limit)

    def solved(one: SoftMarginProblem, model: Any) -> Result:
        control = make_control(one, start=model, tol=tol, time_limit=max(clock.remaining, _MOMENT))
        result = solve_quietly(standard_form(one), "auto", control, polish=True)
        if result.status is Status.INTERRUPTED:
            raise KeyboardInterrupt
        return result

    seen = unmoved = Rows(problem.X, problem.y, problem.z, problem.sample_weight)
    if start is not None:
        seen = rows_after(problem, *checked_model(problem, start))
    results: list[Result] = []
    period = 0
    while len(results) < rounds and not period and (clock.remaining > 0 or not results):
        if results:
            seen = rows_after(problem, results[-1].coef, results[-1].intercept)
        # No round starts from the last, so that the same data always gives the same model.
        results.append(solved(without_moves(problem, seen), None))
        if results[-1].status is not Status.TIME_LIMIT:
            period = _period(results, (unmoved, seen))
    objectives = np.array([problem.objective(each.coef, each.intercept) for each in results])
    optimum = solved(problem, results[int(objectives.argmin())])
    warn_if_unproven(*results, optimum)
    return Retraining(
        rounds=tuple(results),
        objectives=objectives,
        outcome={0: "unsettled", 1: "settled"}.get(period, "cycles"),
        period=period,
        optimum=optimum,
    )


def _period(results: list[Result], tables: Sequence[Rows]) -> int:
    """How many rounds ago the last model came before, judged by its scores; 0 if it is new."""
    last = _point(results[-1])
    changes = [
        max(_size(last - _point(earlier), rows) / max(_size(last, rows), 1.0) for rows in tables)
        for earlier in reversed(results[:-1])
    ]
    for ago, change in enumerate(changes, start=1):
        if change <= _SAME_SCORES and (ago == 1 or change <= _CLOSED_CYCLE * changes[0]):
            return ago
    return 0


def _size(point: Array, rows: Rows) -> float:
    """The root mean square of a model's scores."""
    scores = rows.X @ point[:-1] + point[-1]
    return float(np.sqrt(np.average(scores**2, weights=rows.sample_weight)))


def _point(result: Result) -> Array:
    return np.append(result.coef, result.intercept)
