"""Pictures of data, models and training. Each takes a matplotlib `Axes`, or makes one, and returns it."""

from nn.plots.bars import accuracy_bars
from nn.plots.curves import fitted_curve, learning_curves, loss_curves
from nn.plots.descent import descent_path
from nn.plots.heat import heat_map
from nn.plots.images import image_grid
from nn.plots.lift import separating_plane
from nn.plots.regions import decision_regions
from nn.plots.scatter import points
from nn.plots.slopes import function_and_slope

__all__ = [
    "accuracy_bars",
    "decision_regions",
    "descent_path",
    "fitted_curve",
    "function_and_slope",
    "heat_map",
    "image_grid",
    "learning_curves",
    "loss_curves",
    "points",
    "separating_plane",
]
