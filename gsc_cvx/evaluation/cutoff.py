"""The rule by which a score's cut-off is chosen, for users who respond to it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from gsc_cvx.data import validation as check
from gsc_cvx.data.validation import Array
from gsc_cvx.errors import InvalidInput
from gsc_cvx.evaluation.sample import Sample, Users
from gsc_cvx.evaluation.thresholds import threshold_for_share


@dataclass(frozen=True, kw_only=True)
class Cutoff:
    """How to choose the score at which a classifier's decision changes. Give one of the three.

    Attributes:
        error_costs: What a false approval costs, and what a false refusal costs. The cut-off has
            the least total cost once users have responded to it.
        approve: The share of users to approve once they have responded. Where scores tie, fewer
            are approved rather than more.
        score: The cut-off itself. Scores from here up get the model's second label.
    """

    error_costs: tuple[float, float] | None = None
    approve: float | None = None
    score: float | None = None

    def __post_init__(self) -> None:
        if sum(value is not None for value in vars(self).values()) != 1:
            raise InvalidInput("Cutoff takes exactly one of error_costs, approve and score")
        if self.error_costs is not None:
            costs = check.as_vector("error_costs", self.error_costs, 2, per="kind of error")
            first, second = (check.as_positive("each of error_costs", cost) for cost in costs)
            vars(self)["error_costs"] = first, second
        elif self.approve is not None:
            share = vars(self)["approve"] = check.as_number("approve", self.approve)
            if not 0 < share < 1:
                raise InvalidInput(f"approve is a share and must be between 0 and 1, not {share:g}")
        else:
            vars(self)["score"] = check.as_number("score", self.score)

    def choose(self, sample: Sample) -> float:
        """The cut-off for these users, on the model's own score.

        Args:
            sample: The users, with their labels and the scores that they can reach.
        """
        if self.error_costs is not None:
            return sample.best_cutoff(self.costs_of_errors(sample))
        if self.approve is not None:
            return cutoff_for_share(sample, self.approve)
        return float(self.score or 0.0)

    def costs_of_errors(self, users: Sample | Users) -> Array:
        """What it costs to give each user the wrong label.

        Args:
            users: The users, with their true labels and the label that is an approval.
        """
        false_approval, false_refusal = self.error_costs or (1.0, 1.0)
        return np.where(users.y == users.positive, false_refusal, false_approval)


def cutoff_for_share(sample: Sample, share: float) -> float:
    """The cut-off that approves this share of responding users, or the most below it."""
    side = sample.positive  # approval is a low score if it is the model's first label

    def towards_approval() -> Iterator[tuple[float, Array]]:
        found = ((chance, side * scores) for chance, scores in sample.reachable_scores())
        if sample.has_one_unknown_budget:  # then under none of them are more approved
            return iter([(1.0, np.max([scores for _, scores in found], axis=0))])
        return found

    return sample.cutoff + side * threshold_for_share(towards_approval, sample.weights, share)


def as_cutoff(cutoff: Any) -> Cutoff:
    """A `Cutoff`, from one or from a score."""
    return cutoff if isinstance(cutoff, Cutoff) else Cutoff(score=check.as_number("cutoff", cutoff))
