"""Every kind of estimator, and all that a user can see of one.

`tests/fixtures/estimators-0.1.0` holds them as version 0.1.0 stored them. To store those of another release, install
it and call `store(folder)`. The files name the kernels below, so this module must keep its path.
"""

import json
import warnings
from functools import partial
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

import autograd
from nn.estimators import SVC, LinearSVC, LogisticRegression, MLPClassifier, MLPRegressor, circle_map

_STEP = np.arange(18)
CLASSES = _STEP % 3
X = np.column_stack([2 * np.cos(2 * CLASSES) + np.sin(5 * _STEP), 2 * np.sin(2 * CLASSES) + np.cos(7 * _STEP)])
FRAME = pd.DataFrame(X, columns=["width", "height"])
NAMES = np.array(["ash", "elm", "oak"])[CLASSES]
NETWORK = {"hidden_layer_sizes": (3,), "max_iter": 4, "learning_rate_init": 0.1, "random_state": 0}


def of_matrices(A, B):
    return (A @ B.T + 1) ** 2


def of_rows(a, b):
    return (a @ b + 1) ** 2


def _explored(estimator):
    """As it is after a session: with gradients, a label, and neurons that were looked at."""
    estimator.model_.parameters()[0].label = "first"
    autograd.sum(np.ravel(estimator.model_([0.5, -1.0]))).backward()
    for layer in getattr(estimator.model_, "layers", [estimator.model_]):
        getattr(layer, "neurons", None)
    return estimator


def _with_activation(estimator, activation):
    estimator.model_.layers[0].activation = activation
    return estimator


def every_kind():
    two, targets = CLASSES == 0, X[:, 0] * X[:, 1]
    classifiers = {
        "logistic": partial(LogisticRegression, C=2.0, class_weight={0: 2}),
        "linear-svc": partial(LinearSVC, C=2.0),
        "crammer-singer": partial(LinearSVC, multi_class="crammer_singer", fit_intercept=False),
        "svc-linear": partial(SVC, kernel="linear"),
        "svc-poly": partial(SVC, kernel="poly", degree=2, coef0=1.0, decision_function_shape="ovo"),
        "svc-rbf": partial(SVC, class_weight="balanced"),
        "svc-platt": partial(SVC, probability=True, random_state=0),
        "mlp-adam": partial(MLPClassifier, **NETWORK),
    }
    kinds = {f"{name}-two": make().fit(X, two) for name, make in classifiers.items()}
    kinds |= {f"{name}-frame": make().fit(FRAME, CLASSES) for name, make in classifiers.items()}
    kinds |= {f"{name}-explored": _explored(classifiers[name]().fit(X, two)) for name in ("logistic", "svc-rbf")}
    kinds |= {
        f"unfitted-{kind.__name__.lower()}": kind(tol=0.01)
        for kind in (LogisticRegression, LinearSVC, SVC, MLPClassifier, MLPRegressor)
    }
    return kinds | {
        "svc-hard-margin": SVC(C=np.inf).fit(X, NAMES),
        "svc-narrow": SVC(gamma=1e7).fit(X, two),
        "svc-of-matrices": SVC(kernel=of_matrices).fit(X, NAMES),
        "svc-of-rows": SVC(kernel=of_rows).fit(X, two),
        "svc-of-the-engine": SVC(kernel=autograd.dot).fit(X, two),
        "mlp-sgd": MLPClassifier(solver="sgd", activation="logistic", **NETWORK).fit(X, NAMES),
        "mlp-lbfgs": MLPClassifier(solver="lbfgs", activation="tanh", **NETWORK).fit(X, NAMES),
        "mlp-early": MLPClassifier(early_stopping=True, validation_fraction=0.3, **NETWORK).fit(X, NAMES),
        "mlp-explored": _explored(MLPClassifier(**NETWORK).fit(X, NAMES)),
        "regressor": MLPRegressor(activation="identity", **NETWORK).fit(FRAME, targets),
        "regressor-float32": MLPRegressor(**NETWORK).fit(X.astype(np.float32), X),
        "regressor-sine": _with_activation(MLPRegressor(**NETWORK).fit(X, targets), autograd.sin),
        "pipeline": make_pipeline(StandardScaler(), SVC()).fit(FRAME, NAMES),
        "pipeline-lifted": make_pipeline(FunctionTransformer(circle_map), LinearSVC()).fit(X, two),
        "one-against-all": OneVsRestClassifier(SVC(kernel=partial(rbf_kernel, gamma=0.5))).fit(X, NAMES),
        "search": GridSearchCV(LogisticRegression(), {"C": [0.1, 1]}, cv=2).fit(X, NAMES),
    }


def seen(estimator):
    """Its settings, predictions and public attributes, and its model's outputs and slopes, as lists."""
    ours = type(estimator).__module__.startswith("nn.")
    found = {}
    if ours:
        for name, setting in estimator.get_params().items():
            found[f"setting {name}"] = getattr(setting, "__name__", repr(setting))
        for name in dir(estimator):
            if name.endswith("_") and not name.startswith("_") and name not in ("model_", "calibrated_"):
                found[name] = getattr(estimator, name, None)
        if not hasattr(estimator, "model_"):
            return _plain(found)
        model, row = estimator.model_, [0.5, -1.0]
        found |= {
            "model": repr(model).split("functools")[0],
            "weights": model.get_weights(),
            "gradients": model.parameters().grad,
            "labels": [weight.label for weight in model.parameters()],
            "outputs": autograd.numbers(model(row)),
            "slopes": autograd.numbers(autograd.jacobian(model)(row)),
        }
    rows = (FRAME if hasattr(estimator, "feature_names_in_") else X)[:6] + 0.25
    for method in ("predict", "decision_function", "predict_proba") if is_classifier(estimator) else ("predict",):
        if hasattr(estimator, method):
            found[method] = getattr(estimator, method)(rows)
    return _plain(found)


def _plain(found):
    return json.loads(json.dumps(found, default=lambda array: array.tolist()))


def store(folder):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the networks stop early, to stay small
        kinds = every_kind()
    for name, estimator in kinds.items():
        joblib.dump(estimator, Path(folder, f"{name}.joblib"))
    lines = [f"{json.dumps(name)}: {json.dumps(seen(estimator))}" for name, estimator in kinds.items()]
    Path(folder, "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
