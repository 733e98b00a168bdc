"""Plots are checked by what ends up on them: the colour at a point, and where lines and markers lie."""

import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.contour import ContourSet
from sklearn.datasets import make_blobs, make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import nn
from autograd import Value
from nn import plots
from nn.plots import lift, style

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")

X, Y = make_blobs(40, centers=[[0, 0], [4, 2]], cluster_std=0.7, random_state=0)
X3, Y3 = make_blobs(45, centers=[[0, 0], [4, 1], [1, 4]], cluster_std=0.7, random_state=0)


@pytest.fixture(autouse=True)
def headless():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def tints(ax, places):
    """The number of the class whose colour shows at each place."""
    for artist in [ax.get_legend(), *(each for each in ax.collections if not isinstance(each, ContourSet))]:
        artist.set_visible(False)
    ax.figure.canvas.draw()
    image = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, :3] / 255
    columns, rows = ax.transData.transform(places).astype(int).T
    palette = 0.8 + 0.2 * np.array([to_rgb(color) for color in style.COLORS])
    return np.linalg.norm(image[rows, columns, None] - palette, axis=2).argmin(axis=1)


def contours(ax):
    """The points of each contour line, by level."""
    sets = [each for each in ax.collections if isinstance(each, ContourSet) and not each.filled]
    return {level: path.vertices for each in sets for level, path in zip(each.levels, each.get_paths(), strict=True)}


def labelled(ax, label):
    return next(artist for artist in [*ax.collections, *ax.lines] if artist.get_label() == label)


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def neuron(w, b, activation=None):
    model = nn.Neuron(len(w), activation)
    model.w, model.b = w, b
    return model


def test_an_svm_gets_its_three_planes_and_its_support_vectors():
    model = SVC(kernel="linear", C=100).fit(X, Y)
    ax = plots.decision_regions(model, X, Y)
    lines = contours(ax)
    assert sorted(lines) == [-1, 0, 1]
    for level, line in lines.items():
        np.testing.assert_allclose(line @ model.coef_[0] + model.intercept_, level, atol=1e-9)
    np.testing.assert_array_equal(labelled(ax, "support vector").get_offsets(), model.support_vectors_)
    assert legend(ax) == ["0", "1", "support vector", "margin"] and ax.get_aspect() == 1
    assert legend(plots.decision_regions(model, X, Y, support_vectors=False)) == ["0", "1", "margin"]


def test_support_vectors_in_a_search_over_a_pipeline_are_circled_where_the_data_is():
    frame = pd.DataFrame(X * [1, 50], columns=["age", "pay"])
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [1]}, cv=2).fit(frame, Y)
    ax = plots.decision_regions(search, frame, Y, resolution=40)
    expected = frame.to_numpy()[np.sort(search.best_estimator_[-1].support_)]
    np.testing.assert_array_equal(labelled(ax, "support vector").get_offsets(), expected)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("age", "pay") and "margin" in legend(ax)


@pytest.mark.parametrize("model", [LogisticRegression(), SVC(decision_function_shape="ovo"), KNeighborsClassifier()])
def test_each_region_has_the_colour_of_its_class(model):
    names = np.array(["c", "a", "b"])[Y3]
    ax = plots.decision_regions(model.fit(X3, names), X3, names, resolution=60)
    assert legend(ax)[:3] == ["a", "b", "c"]
    np.testing.assert_array_equal(labelled(ax, "a").get_offsets(), X3[Y3 == 1])
    assert tuple(labelled(ax, "a").get_facecolor()[0, :3]) == to_rgb(style.COLORS[0])
    assert tints(ax, [[0, 0], [4, 1], [1, 4]]).tolist() == [2, 0, 1]


def test_regions_follow_predict_where_it_overrules_the_score():
    model = FixedThresholdClassifier(LogisticRegression(), threshold=0.9).fit(X, Y)
    lines = contours(plots.decision_regions(model, X, Y, probabilities=True))
    np.testing.assert_allclose(model.predict_proba(lines[0])[:, 1], 0.9, atol=0.01)
    np.testing.assert_allclose(model.predict_proba(lines[0.3])[:, 1], 0.3, atol=1e-3)


@pytest.mark.parametrize(
    ("model", "y", "options"),
    [
        (neuron([3, 0], -6), Y, {}),
        (neuron([3, 0], -6), 2 * Y - 1, {}),
        (neuron([3, 0], -6, "sigmoid"), Y[:, None], {}),
        (neuron([0.25, 0], 0), Y, {}),  # as squared error fits the labels 0 and 1
        (neuron([5, 0], 0), Y, {"threshold": 10}),
        (lambda x: x[0] - 2, Y.astype(bool), {}),
        (lambda a, b: Value(a) - 2, list(Y), {}),
        (lambda x: [2, x[0]], np.eye(2)[Y], {}),
    ],
)
def test_a_raw_output_is_cut_where_its_class_changes(model, y, options):
    ax = plots.decision_regions(model, X, y, resolution=30, **options)
    np.testing.assert_allclose(contours(ax)[0][:, 0], 2, atol=0.01)
    assert tints(ax, [[1, 1], [3, 1]]).tolist() == [0, 1]


def test_outputs_keep_their_class_numbers_when_a_class_has_no_points():
    layer = nn.Layer(2, 3, None)
    layer.weight, layer.bias = [[0, 0], [1, 0], [0, 1]], [2, 0, 0]
    ax = plots.decision_regions(layer, X3[Y3 != 1], Y3[Y3 != 1], resolution=30, classes=["x", "y", "z"])
    assert tints(ax, [[0, 0], [2.4, 0], [0, 4]]).tolist() == [0, 1, 2] and legend(ax) == ["x", "y", "z"]


def test_functions_that_give_a_label_or_a_constant():
    ax = plots.decision_regions(lambda a, b: 2 if b > 2.5 else int(a > 2), X3, Y3, resolution=30)
    assert tints(ax, [[0, 0], [4, 1], [1, 4]]).tolist() == [0, 1, 2]
    for constant, expected in ((0.0, 0), (0.5, 0), (3.0, 1)):
        ax = plots.decision_regions(lambda x, c=constant: c, X, Y, resolution=5)
        assert tints(ax, [[0, 0], [4, 2]]).tolist() == [expected] * 2 and not contours(ax)


def test_a_weak_score_for_labels_of_plus_and_minus_one_is_not_taken_for_a_probability():
    ax = plots.decision_regions(lambda x: 0.2, X, 2 * Y - 1, resolution=5)
    assert tints(ax, [[0, 0]]).tolist() == [1]


@pytest.mark.parametrize("loss", [nn.squared_error, nn.binary_cross_entropy_with_logits])
def test_a_network_trained_on_xor_is_drawn_as_xor(loss):
    corners, y, model = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0], nn.MLP(2, [4, 1], "tanh", seed=0)
    nn.fit(model, corners, y, loss, nn.Adam(model.parameters(), 0.03), epochs=300, seed=0, progress=False)
    assert tints(plots.decision_regions(model, corners, y), corners).tolist() == y


def test_names_are_shown_as_typed():
    names = ["_low", r"$\oops$"]
    ax = plots.points(pd.DataFrame(X, columns=[r"$\a$", "b"]), Y, classes=names)
    ax.figure.savefig(io.BytesIO())  # matplotlib would fail on these as mathematics
    assert [text.strip().replace(r"\$", "$") for text in legend(ax)] == names


def test_the_lifted_plane_is_the_models_and_parts_the_classes():
    flat, y = make_circles(60, noise=0.05, factor=0.4, random_state=0)
    lifted = np.column_stack([flat[:, 0] ** 2, 2**0.5 * flat.prod(axis=1), flat[:, 1] ** 2])
    model = make_pipeline(StandardScaler(), SVC(kernel="linear", C=100)).fit(lifted, y)
    ax = plots.separating_plane(model, lifted, y, features=["a", "b", "c"])
    assert legend(ax) == ["0", "1", "support vector", "separating plane"] and ax.get_zlabel() == "c"
    box = np.array([ax.get_xlim(), ax.get_ylim(), ax.get_zlim()])
    corners = lift._cut(*lift._plane(model.decision_function, lifted, box), box)
    assert len(corners) >= 4
    np.testing.assert_allclose(model.decision_function(corners), 0, atol=1e-9)
    with pytest.raises(ValueError, match="not linear"):
        plots.separating_plane(SVC().fit(lifted, y), lifted, y)


def test_a_plane_cuts_a_cube_in_a_hexagon_or_stands_upright_or_misses():
    cube = np.array([[-1.0, 1.0]] * 3)
    hexagon = lift._cut(np.ones(3), 0.0, cube)
    np.testing.assert_allclose(np.linalg.norm(hexagon - np.roll(hexagon, 1, axis=0), axis=1), [2**0.5] * 6)
    assert lift._cut(np.array([1.0, 0, 0]), -0.5, cube)[:, 0].tolist() == [0.5] * 4
    assert legend(plots.separating_plane(neuron([1, 1, 1], 9), cube.T, [0, 1])) == ["0", "1"]


def test_loss_curves():
    ax = nn.History([4.0, 2.0, 1.0], [5.0, 3.0, 3.5]).plot()
    assert labelled(ax, "training").get_xydata().tolist() == [[1, 4], [2, 2], [3, 1]]
    assert labelled(ax, "validation").get_ydata().tolist() == [5, 3, 3.5] and ax.get_yscale() == "linear"
    ax = plots.loss_curves({"SGD": nn.History([1.0, np.inf]), "Adam": [Value(1), Value(1e-3)]})
    assert legend(ax) == ["SGD", "Adam"] and ax.get_yscale() == "log"
    assert plots.loss_curves([1.0, 1e-3, 0.0]).get_yscale() == plots.loss_curves(nn.History()).get_yscale() == "linear"
    assert len({line.get_color() for line in plots.loss_curves([1.0], ax).lines}) == 3


def test_learning_curves_and_fitted_curves():
    ax = plots.learning_curves([10, 100], {"SVM": [[0.5, 0.7], [0.9, 0.9]], "MLP": [0.4, 0.95]})
    np.testing.assert_allclose(labelled(ax, "SVM").get_xydata(), [[10, 0.6], [100, 0.9]])
    ax = plots.fitted_curve({"line": neuron([2], 1), "sine": np.sin}, [0, 1, 2], [1, 3, 5])
    for name, f in (("line", lambda x: 2 * x + 1), ("sine", np.sin)):
        x, y = labelled(ax, name).get_data()
        np.testing.assert_allclose(y, f(x), atol=1e-12)


@pytest.mark.parametrize(
    "f",
    [
        lambda w: w[0] ** 2 + 4 * w[1] ** 2,
        lambda a, b: Value(a) ** 2 + 4 * b**2,
        lambda w: (w[0] ** 2 + 4 * w[1] ** 2, np.zeros(2)),
    ],
)
def test_a_descent_path_lies_on_the_contours_of_its_function(f):
    path = [[2, 1], [1, -0.5], [0.5, 0.25]]
    ax = plots.descent_path(f, {"SGD": path}, resolution=40)
    assert labelled(ax, "SGD").get_xydata().tolist() == path
    level, line = sorted(contours(ax).items())[9]
    np.testing.assert_allclose(np.median(line**2 @ [1, 4]), level, rtol=0.01)


def test_a_descent_path_in_one_three_and_many_dimensions():
    ax = plots.descent_path(lambda w: w[0] ** 2, {"p": [2, -1, 0.5]})
    assert labelled(ax, "p").get_xydata().tolist() == [[2, 4], [-1, 1], [0.5, 0.25]]
    space = plt.figure().add_subplot(projection="3d")
    plots.descent_path(lambda w: w @ w, {"p": [[2, 1], [1, 0]]}, space, resolution=10)
    assert labelled(space, "p").get_data_3d()[2].tolist() == [5, 1]
    path = np.array([[3, 0, 0, 1], [1, 0, 1, 1], [0, 0, 0, 1]])  # in one plane, so its distances are kept
    shown = labelled(plots.descent_path(lambda w: w @ w, {"p": path}, resolution=10), "p").get_xydata()
    np.testing.assert_allclose(np.linalg.norm(shown, axis=1), [3, 2**0.5, 0], atol=1e-12)


def test_a_path_that_blows_up_leaves_the_picture():
    path = [[(-2.0) ** i, 0.5**i] for i in range(900)] + [[np.inf, np.nan]]
    ax = plots.descent_path(lambda w: w @ w, {"p": path}, resolution=10)
    assert np.abs(ax.get_xlim()).max() < 10 and len(labelled(ax, "p").get_xydata()) == 4


def test_an_image_grid_marks_wrong_predictions():
    images = np.random.default_rng(0).random((3, 16))
    ax = plots.image_grid(images, [0, 1, 1], predicted=[0.0, 0.0, 1.0], classes=["cat", "dog"], columns=2)
    assert [text.get_text() for text in ax.texts] == ["cat", "✗ cat\n(is dog)", "dog"]
    np.testing.assert_array_equal([image.get_array() for image in ax.images], images.reshape(3, 4, 4))
    assert [image.get_extent()[0] for image in ax.images] == [0, 1.1, 0]
    assert plots.image_grid([[[-1, 3]]]).images[0].get_clim() == (-3, 3)
    assert plots.image_grid(np.full((1, 2, 2, 3), 51, np.uint8)).images[0].get_array().max() == 0.2
    assert not plots.image_grid(images[:0], []).images  # the mistakes of a model that made none


@pytest.mark.parametrize(
    "draw",
    [
        lambda ax: plots.decision_regions(lambda x: x[0], X, Y, ax, resolution=5),
        lambda ax: plots.points(X, Y, ax),
        lambda ax: plots.loss_curves([1, 2], ax),
        lambda ax: plots.learning_curves([1], {"a": [1]}, ax),
        lambda ax: plots.fitted_curve(np.sin, [0], [0], ax),
        lambda ax: plots.descent_path(lambda w: 0, [[1, 1]], ax, resolution=5),
        lambda ax: plots.image_grid(np.zeros((1, 4)), ax=ax),
        lambda ax: plots.heat_map([[1]], ax, key=False),
    ],
)
def test_a_plot_draws_on_the_axes_that_it_is_given_and_nowhere_else(draw):
    figure, (ax, other) = plt.subplots(1, 2)
    settings = dict(plt.rcParams)
    assert draw(ax) is ax and ax.has_data() and not other.has_data()
    assert len(plt.get_fignums()) == 1 and len(figure.axes) == 2 and dict(plt.rcParams) == settings


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.decision_regions(sum, np.ones((5, 4)), [0] * 5), r"2 features but X has shape \(5, 4\)"),
        (lambda: plots.decision_regions(sum, X, Y[1:]), "each of 40 rows"),
        (lambda: plots.decision_regions(sum, X3, Y3, resolution=5), "2 classes apart but y has 3"),
        (lambda: plots.decision_regions(lambda x: np.nan, X, Y, resolution=5), "no finite output"),
        (lambda: plots.decision_regions(SVC().fit(X, Y), X, Y, probabilities=True, resolution=5), "predict_proba"),
        (lambda: plots.decision_regions(SVC(), X, Y), "not fitted"),
        (lambda: plots.points([[0, 0], [1, np.nan]], [0, 1]), "row 1"),
        (lambda: plots.points(X, 2 * Y - 1, classes=["a", "b"]), "no name for the label -1"),
        (lambda: plots.separating_plane(sum, np.eye(3), [0, 1, 1], plt.gca()), 'projection="3d"'),
        (lambda: plots.descent_path(sum, [[0, 0]], limits=(0, 1)), "each of 2 axes"),
        (lambda: plots.learning_curves([1], {"a": [76]}), "percentages"),
        (lambda: plots.image_grid(np.zeros((401, 4))), "up to 400"),
        (lambda: plots.image_grid(np.zeros((2, 5))), "reshape"),
        (lambda: plots.heat_map(np.zeros((2, 3, 3))), "one at a time"),
        (lambda: plots.heat_map(np.zeros((2, 3)), columns="ab"), "2 names but the table has 3 columns"),
    ],
)
def test_bad_input_is_named(draw, message):
    with pytest.raises(ValueError, match=message):
        draw()


def test_function_and_slope_draws_the_closed_form():
    value, slope = plots.function_and_slope(lambda x: x.tanh(), limits=(-2, 3)).lines
    x = value.get_xdata()
    assert (x[0], x[-1]) == (-2, 3)
    assert np.allclose(value.get_ydata(), np.tanh(x)) and np.allclose(slope.get_ydata(), np.cosh(x) ** -2)
    with pytest.raises(ValueError, match="limits"):
        plots.function_and_slope(abs, limits=(1, 1))


def test_accuracy_bars_carry_scipys_wilson_intervals():
    from scipy.stats import binomtest

    ax = plots.accuracy_bars({"some": 0.8, "all": 1.0}, rows=50)
    assert [bar.get_width() for bar in ax.patches] == [0.8, 1.0]
    for whisker, right in zip(ax.collections[0].get_segments(), (40, 50), strict=True):
        assert np.allclose(whisker[:, 0], binomtest(right, 50).proportion_ci(method="wilson"))
    with pytest.raises(ValueError, match="percentages"):
        plots.accuracy_bars({"some": 80})


def test_a_heat_map_has_each_number_where_its_names_meet():
    table = pd.DataFrame([[0, 4, np.nan], [np.inf, 0, 1]], index=["$a", "b"], columns=[*"xyz"])
    ax = plots.heat_map(table)
    assert [label.get_text() for label in ax.get_yticklabels() + ax.get_xticklabels()] == [r"\$a", *"bxyz"]
    ax.figure.canvas.draw()
    image = np.asarray(ax.figure.canvas.buffer_rgba())[::-1, :, 0]
    columns, rows = ax.transData.transform([(0, 0), (2, 0), (2, 1), (1, 0), (0, 1)]).astype(int).T
    zero, nan, one, four, infinity = image[rows, columns]
    assert zero > nan > one > four == infinity
    assert plots.heat_map([[Value(-1), Value(3)]]).images[0].get_clim() == (-3, 3)
