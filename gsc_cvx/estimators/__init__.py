"""The models as scikit-learn estimators, and what else needs scikit-learn."""

from gsc_cvx.estimators.classifier import StrategicSVC, StrategicSVCCV
from gsc_cvx.estimators.like import model_like, problem_like
from gsc_cvx.estimators.regressor import StackelbergRegressor, StackelbergRegressorCV
from gsc_cvx.estimators.scorecard import StrategicScorecard
from gsc_cvx.estimators.scoring import scorer
