"""Models with scikit-learn's interface. A fitted one keeps its `nn` model in `model_`."""

from nn.estimators.feature_maps import circle_map, quadratic_map
from nn.estimators.linear_svc import LinearSVC
from nn.estimators.logistic import LogisticRegression
from nn.estimators.networks import MLPClassifier, MLPRegressor
from nn.estimators.solvers.margins import NotSeparableError
from nn.estimators.svc import SVC

__all__ = [
    "SVC",
    "LinearSVC",
    "LogisticRegression",
    "MLPClassifier",
    "MLPRegressor",
    "NotSeparableError",
    "circle_map",
    "quadratic_map",
]
