"""The two models as scikit-learn estimators."""

from gsc_cvx.estimators.classifier import StrategicSVC, StrategicSVCCV
from gsc_cvx.estimators.like import problem_like
from gsc_cvx.estimators.regressor import StackelbergRegressor, StackelbergRegressorCV
