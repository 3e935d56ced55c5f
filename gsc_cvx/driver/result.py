"""The checked outcome of a solve."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from gsc_cvx.certificate import Certificate, Status
from gsc_cvx.data.validation import Array
from gsc_cvx.problem.display import html_models, html_table


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """A model, and what the checker has proven about it.

    Attributes:
        status: How the solve ended; `status.is_proven` says whether that is a proof.
        coef: The weights w, or the point x of a sphere problem.
        intercept: The intercept b; zero where the problem has none.
        objective: The objective of this model, computed from the data.
        bound: No model is better than this.
        gap: The relative distance between `objective` and `bound`.
        certificate: The evidence for `bound`, which `verify` checks again.
        message: The status in words, and anything else to know about the model.
        method: The method that was asked for.
        seconds: The time taken, check included.
        details: Unchecked figures from the method, such as `nodes` or `trace`.
        feature_names: The names of the weights, if X had any.
        classes: A classifier's labels for −1 and +1, as the problem was given them.
        support_vectors: For a classifier, the indices of the rows on or inside their margin,
            to 1e-4 of its width. The logistic loss has no margin, so there every row counts.
        transformation: If the weights are for columns that a pipeline or `standardize=True` made,
            a mark of that transformation. Calls that take raw rows then refuse the result.
    """

    status: Status
    coef: Array
    intercept: float
    objective: float
    bound: float
    gap: float
    certificate: Certificate
    message: str = ""
    method: str = "auto"
    seconds: float = 0.0
    details: Mapping[str, Any] = field(default_factory=dict, repr=False)
    feature_names: tuple[str, ...] | None = field(default=None, repr=False)
    classes: tuple[Any, ...] | None = field(default=None, repr=False)
    support_vectors: Array | None = field(default=None, repr=False)
    transformation: str | None = field(default=None, repr=False)

    def _repr_html_(self) -> str:
        names = ("status", "objective", "bound", "gap", "seconds", "message")
        figures = html_table((name, getattr(self, name)) for name in names)
        return figures + html_models(self.feature_names, {"Weight": self})
