"""scikit-learn's multilayer perceptrons, set to do the same arithmetic as the others."""

import warnings
from functools import partial

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier, MLPRegressor

from benchmarks.contenders import Form
from benchmarks.networks import layers


def warm_up():
    warnings.simplefilter("ignore", ConvergenceWarning)


def _set_weights(model, weights):
    model.coefs_ = [weight.T.copy() for weight, _ in layers(weights)]
    model.intercepts_ = [bias.copy() for _, bias in layers(weights)]


def fit(network, start, X, y):
    model = (MLPClassifier if network.classifies else MLPRegressor)(
        hidden_layer_sizes=network.widths[1:-1],
        activation=network.activation,
        solver=network.optimizer,
        learning_rate_init=network.lr,
        batch_size=network.batch,
        alpha=0,
        momentum=0,
        nesterovs_momentum=False,
        shuffle=False,
        n_iter_no_change=np.inf,
        warm_start=True,
        max_iter=1,
    )
    # Weights can be set only on a fitted model. These rows hold every class.
    few = np.union1d(np.unique(y, return_index=True)[1] if network.classifies else [0], np.arange(network.batch))
    model.fit(X[few], y[few]).set_params(max_iter=network.epochs)

    def run():
        _set_weights(model, start)
        return model.fit(X, y).loss_curve_[-network.epochs :]

    def answer(losses):
        return [losses, *(array.T for pair in zip(model.coefs_, model.intercepts_, strict=True) for array in pair)]

    yield Form("fit", run, answer)


def predict(network, weights, X):
    """A regressor, because a classifier would add a softmax that the others are spared."""
    model = MLPRegressor(hidden_layer_sizes=network.widths[1:-1], activation=network.activation, max_iter=1)
    _set_weights(model.fit(X[:2], np.zeros((2, network.widths[-1]), X.dtype)), weights)
    yield Form("predict", partial(model.predict, X), lambda outputs: [outputs])
