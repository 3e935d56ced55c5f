"""Strategic SVMs and Stackelberg regression, solved to a proven global optimum."""

from typing import TYPE_CHECKING, Any

from gsc_cvx.certificate import (
    MarginCertificate,
    MixtureCertificate,
    SphereCertificate,
    Status,
)
from gsc_cvx.checking import verify
from gsc_cvx.control.settings import Progress
from gsc_cvx.driver.audit import Audit, Verdict, certify
from gsc_cvx.driver.benchmark import benchmark
from gsc_cvx.driver.gamma_path import GammaSelection, cross_validate_gamma, solve_gamma_path
from gsc_cvx.driver.margin_path import solve_budget_path, solve_lam_path
from gsc_cvx.driver.old_pickles import forward_old_modules
from gsc_cvx.driver.result import Result
from gsc_cvx.driver.retraining import Retraining, retrain
from gsc_cvx.driver.scorecard_selection import LamSelection, cross_validate_lam
from gsc_cvx.driver.solve import solve
from gsc_cvx.errors import (
    GscError,
    InvalidCertificate,
    InvalidInput,
    MissingExtra,
    ModelWarning,
    UnprovenWarning,
)
from gsc_cvx.evaluation.classifier import Evaluation
from gsc_cvx.evaluation.comparison import Comparison, compare
from gsc_cvx.evaluation.cutoff import Cutoff
from gsc_cvx.evaluation.entry import choose_cutoff, evaluate, tune_threshold
from gsc_cvx.evaluation.regression import RegressionEvaluation
from gsc_cvx.problem import (
    BoxCost,
    Budgets,
    Constraints,
    Cost,
    FittedCost,
    HardMarginProblem,
    Loss,
    NormCost,
    Penalty,
    QuadraticCost,
    Scorecard,
    ScorecardProblem,
    SoftMarginProblem,
    SphereProblem,
    StackelbergProblem,
)
from gsc_cvx.problem.prices import Prices

if TYPE_CHECKING:
    from gsc_cvx.estimators import (
        StackelbergRegressor,
        StackelbergRegressorCV,
        StrategicScorecard,
        StrategicSVC,
        StrategicSVCCV,
        model_like,
        problem_like,
        scorer,
    )

__version__ = "0.1.0"

forward_old_modules()

__all__ = [
    "Audit",
    "BoxCost",
    "Budgets",
    "Comparison",
    "Constraints",
    "Cost",
    "Cutoff",
    "Evaluation",
    "FittedCost",
    "GammaSelection",
    "GscError",
    "HardMarginProblem",
    "InvalidCertificate",
    "InvalidInput",
    "LamSelection",
    "Loss",
    "MarginCertificate",
    "MissingExtra",
    "MixtureCertificate",
    "ModelWarning",
    "NormCost",
    "Penalty",
    "Prices",
    "Progress",
    "QuadraticCost",
    "RegressionEvaluation",
    "Result",
    "Retraining",
    "Scorecard",
    "ScorecardProblem",
    "SoftMarginProblem",
    "SphereCertificate",
    "SphereProblem",
    "StackelbergProblem",
    "StackelbergRegressor",
    "StackelbergRegressorCV",
    "Status",
    "StrategicSVC",
    "StrategicSVCCV",
    "StrategicScorecard",
    "UnprovenWarning",
    "Verdict",
    "benchmark",
    "certify",
    "choose_cutoff",
    "compare",
    "cross_validate_gamma",
    "cross_validate_lam",
    "evaluate",
    "model_like",
    "problem_like",
    "retrain",
    "scorer",
    "solve",
    "solve_budget_path",
    "solve_gamma_path",
    "solve_lam_path",
    "tune_threshold",
    "verify",
]


def __getattr__(name: str) -> Any:
    """The estimators and `problem_like`, which load scikit-learn on first use."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from gsc_cvx import estimators

    return getattr(estimators, name)
