import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import make_circles
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import autograd
from nn.estimators import SVC, LinearSVC, circle_map, quadratic_map


def test_the_circle_map_is_the_square_kernel():
    X, y = make_circles(80, noise=0.1, factor=0.5, random_state=0)
    assert_allclose(circle_map(X) @ circle_map(X).T, (X @ X.T) ** 2, atol=1e-14)
    explicit = make_pipeline(FunctionTransformer(circle_map), LinearSVC()).fit(X, y)
    implicit = SVC(kernel="poly", degree=2, gamma=1).fit(X, y)
    assert_allclose(explicit.decision_function(X), implicit.decision_function(X), atol=2e-3)


def test_the_quadratic_map_separates_circles_about_any_centre():
    X, y = make_circles(80, noise=0.03, factor=0.5, random_state=0)
    lifted = quadratic_map(pd.DataFrame(X + np.array([3, -2])))
    assert LinearSVC(C=np.inf).fit(lifted, y).score(lifted, y) == 1


def test_small_integers_do_not_overflow():
    assert quadratic_map(np.array([[200, 100]], np.uint8)).tolist() == [[40000, 20000, 10000, 200, 100]]


def test_a_map_can_be_differentiated():
    assert_allclose(autograd.jacobian(quadratic_map)([2, 3]), [[4, 0], [3, 2], [0, 6], [1, 0], [0, 1]])


def test_other_widths_are_refused():
    with pytest.raises(ValueError, match=r"two features.*\(4, 3\)"):
        circle_map(np.ones((4, 3)))
