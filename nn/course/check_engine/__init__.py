"""A check for each piece of the engine that the student builds in the last notebook. It gives the answers away.

The student's node has `data`, `grad`, `operands` and `local_gradients`. Each piece is tried apart from the later ones,
and the pieces of the sweep on nodes of our own, so that a hint is about the piece in hand.
"""

from nn.course.check_engine.nodes import add, multiply, power, tanh, value
from nn.course.check_engine.sweeps import backward, pass_back, topological_order
from nn.course.check_engine.whole import engine, step

__all__ = ["add", "backward", "engine", "multiply", "pass_back", "power", "step", "tanh", "topological_order", "value"]
