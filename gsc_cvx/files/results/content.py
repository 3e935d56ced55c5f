"""The header of a result file, and the rules that tie its parts together."""

from typing import Literal

from gsc_cvx.errors import InvalidInput
from gsc_cvx.files.prepare.preparation import Preparation, Users
from gsc_cvx.files.prepare.raw import RawFeatures
from gsc_cvx.files.results.claims import AuditClaims, Claims
from gsc_cvx.files.results.container import Record
from gsc_cvx.files.results.decision import Decision
from gsc_cvx.files.results.hashes import Fingerprint
from gsc_cvx.files.results.sampling import Holdout
from gsc_cvx.files.results.seal import Seal
from gsc_cvx.files.results.settings import Mixture
from gsc_cvx.files.results.statement import Statement


class Content(Record, frozen=True):
    """Everything in a result file but its arrays."""

    written_by: str
    problem: Statement
    preparation: Preparation | None  # None unless the data came from a file
    claims: Claims | None  # None where they are sealed, with `audit` and the problem's hashes
    intercept: float
    audit: AuditClaims | None = None
    feature_names: tuple[str, ...] | None = None  # where there is no preparation to give them
    balanced: bool = False  # whether the classes were given equal weight
    holdout: Holdout | None = None
    file: Fingerprint | None = None
    seal: Seal | None = None
    # Without a preparation, these say how to apply the model to a file.
    classes: tuple[str, str] | None = None  # the labels for −1 and +1
    users: Users | None = None  # if all the wishes were of one kind
    largest_entry: float | None = None  # a round bound on X, if X looked rescaled
    decision: Decision | None = None  # a classifier's, from format 3 on
    texts: list[list[str] | None] | None = None  # what the numbers in a scorecard's data stand for
    multiples: Mixture | None = None  # of a column of budgets
    scale: dict[Literal["base_score", "base_odds", "points_to_double"], float] | None = None

    def require_consistent(self) -> None:
        """Refuse parts that do not fit each other."""
        statement = self.problem
        statement.require_consistent()
        if (self.claims is None) == (self.seal is None) or (self.seal and not statement.is_margin):
            raise InvalidInput("it needs either its claims or, for a classifier, a seal")
        if self.decision is None and statement.kind == "scorecard":
            raise InvalidInput("it is a scorecard, and does not say which label is an approval")
        if self.decision is not None and not statement.is_margin:
            raise InvalidInput("it has a cut-off, and is no classifier")
        if self.feature_names is not None and len(self.feature_names) != statement.width:
            raise InvalidInput("its names are not one for each feature")
        if self.preparation is not None and not self._fits(self.preparation):
            raise InvalidInput("the preparation of the columns does not fit the problem")

    def _fits(self, preparation: Preparation) -> bool:
        statement, roles = self.problem, preparation.roles
        takes = statement.arguments()
        return (
            statement.kind != "sphere"
            and preparation.features.count() == statement.width
            and isinstance(preparation.features, RawFeatures) == (statement.kind == "scorecard")
            and (preparation.classes is not None) == statement.is_margin
            and (statement.is_margin or not (roles.users or self.balanced))
            and ("budget" in takes or roles.budget is None)
            and ("sample_weight" in takes or not (roles.weight or self.balanced))
        )
