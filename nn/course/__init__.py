"""The furniture of the notebooks: panels, sliders, and the check under each exercise."""

from nn.course import check
from nn.course.figures import panels, sliders

__all__ = ["check", "panels", "sliders"]
