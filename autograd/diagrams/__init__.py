"""Pictures of a computation graph, the chain rule written out, and a page that steps through it."""

from autograd.diagrams.picture import draw
from autograd.diagrams.rendering import Diagram

__all__ = ["Diagram", "draw"]
