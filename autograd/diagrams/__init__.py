"""Pictures of a computation graph, the chain rule written out, and a page that steps through it."""

from autograd.diagrams.chain_rule import explain
from autograd.diagrams.equations import Explanation
from autograd.diagrams.picture import draw
from autograd.diagrams.rendering import Diagram
from autograd.diagrams.stepper import Stepper, step_through

__all__ = ["Diagram", "Explanation", "Stepper", "draw", "explain", "step_through"]
