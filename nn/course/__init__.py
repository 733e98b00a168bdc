"""The furniture of the notebooks: panels, sliders, and the check under each exercise."""

from nn.course import check, check_engine
from nn.course.figures import panels, sliders

__all__ = ["check", "check_engine", "panels", "sliders"]
