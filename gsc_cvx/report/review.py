"""Whether a classifier is better than what one would otherwise use."""

from dataclasses import replace
from functools import cached_property

from gsc_cvx.certificate import Status
from gsc_cvx.control.settings import Settings
from gsc_cvx.evaluation.classifier import Evaluation, evaluate_sample
from gsc_cvx.evaluation.comparison import Comparison, compare_samples
from gsc_cvx.evaluation.sample import Sample as Responses
from gsc_cvx.evaluation.text import amount, percent
from gsc_cvx.report.alternatives import (
    AUDITED,
    PRODUCTION,
    Contender,
    Production,
    on_other_columns,
    on_own_rows,
    plain_models,
)
from gsc_cvx.report.context import some_rows
from gsc_cvx.report.summary import Summary

_MOST_FITTED_ROWS = 30_000  # to compare on; more would cost much memory, and tell little more


class Review:
    """Our classifier and its alternatives, on the held-out rows if there are any.

    Args:
        summary: The result or the audit.
        production: The model that is in use, if there is one.
        limits: The time, threads and memory for fitting the plain alternatives.
        balanced: Whether the fit gave the two classes equal weight.

    Attributes:
        ours: The name of our model among `contenders`.
        contenders: Each model by its name, ours first.
        judged: The rows on which they are compared.
        comparison: Their figures, unless ours is the only one.
    """

    def __init__(
        self, summary: Summary, production: Production | None, limits: Settings, *, balanced: bool
    ) -> None:
        self.summary, self.ours = summary, "the best model" if summary.audit else "this model"
        self.contenders = {self.ours: on_own_rows(summary, summary.result)}
        if audit := summary.audit:
            self.contenders[AUDITED] = on_own_rows(summary, (audit.coef, audit.intercept))
        if production:
            self.contenders[PRODUCTION] = on_other_columns(summary, production)
        self._left_out: list[str] = []
        if summary.result.status is not Status.INTERRUPTED:
            for name, status, model in plain_models(summary.classification, limits):
                if status is Status.OPTIMAL:
                    self.contenders[name] = on_own_rows(summary, model)
                else:
                    self._left_out.append(f"{name}, whose fit ended with the status {status}")
        if summary.rows > _MOST_FITTED_ROWS:
            self.contenders = {name: self._thinned(each) for name, each in self.contenders.items()}
        self.judged = self.contenders[self.ours].judged
        self._judged = {name: each.respond(each.judged) for name, each in self.contenders.items()}
        self.comparison: Comparison | None = None
        if len(self.contenders) > 1:
            pairs = {
                name: (each.respond(each.training), self._judged[name])
                for name, each in self.contenders.items()
            }
            self.comparison = compare_samples(pairs, self.ours, summary.rule, balanced)

    def _thinned(self, contender: Contender) -> Contender:
        """With a sample of the fit's rows, wherever that leaves the deployed cut-off as it is."""
        rows = some_rows(self.summary.rows, _MOST_FITTED_ROWS)
        training, judged = contender.training, contender.judged
        if not judged.is_held_out:
            judged = judged.take(rows)
        if self.summary.rule is None:
            training = training.take(rows) if judged.is_held_out else judged
        return replace(contender, training=training, judged=judged)

    @cached_property
    def deployed(self) -> Responses:
        """The judged users in front of our model, at the cut-off that `predict` uses."""
        return self._judged[self.ours].at_cutoff(self.summary.cutoff)

    @property
    def in_use(self) -> dict[str, Responses]:
        """The judged users in front of any model that is in use, at its cut-off of today."""
        names = (name for name in (AUDITED, PRODUCTION) if name in self.contenders)
        return {name: self._judged[name] for name in names}

    @cached_property
    def evaluations(self) -> dict[str, Evaluation]:
        """What becomes of the users under our model as deployed, and under any that is in use."""
        samples, groups = {self.ours: self.deployed} | self.in_use, self.judged.groups
        return {name: evaluate_sample(sample, groups) for name, sample in samples.items()}

    @property
    def samples(self) -> dict[str, Responses]:
        """The judged users in front of each model, at the cut-off with which it is compared."""
        return dict(self.comparison.samples) if self.comparison else {self.ours: self.deployed}

    @property
    def outcome(self) -> str:
        """`"better"`, `"worse"` or `"unclear"` against the best alternative, or `"alone"`."""
        return self.comparison.outcome if self.comparison else "alone"

    @property
    def headline(self) -> str:
        """The verdict in a few words."""
        if self.comparison is None:
            return "No alternative to compare with"
        relation = {"better": "Better than", "worse": "Worse than", "unclear": "No clear gain over"}
        return f"{relation[self.outcome]} {self.comparison.best_alternative}"

    @property
    def verdict(self) -> str:
        """The verdict in sentences, for the terminal and the page alike."""
        rows = f"These figures are for {self.judged.in_words()}."
        if self._left_out:
            rows += f" Not compared: {'; '.join(self._left_out)}."
        if self.comparison is None:
            after = self.deployed.after()
            return (
                f"Once users respond, {self.ours} decides rightly for {percent(after.accuracy)} of "
                f"them, and its balanced accuracy is {percent(after.balanced_accuracy)}. {rows}"
            )
        if self.summary.rule is not None:
            return f"{self.comparison.verdict} {rows}"
        tuned, after = self.comparison.cutoffs[self.ours], self.deployed.after()
        value = getattr(after, self.comparison.measure.replace(" ", "_"))
        return (
            f"{self.comparison.verdict} {rows} Each model is compared at its best cut-off, here "
            f"{amount(tuned)}. None was asked for, so {self.ours} is deployed with its own "
            f"intercept, at which it has {percent(value)}."
        )
