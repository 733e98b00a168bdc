"""`gradcheck`: the engine's derivatives beside finite differences."""

from autograd.transforms.checking.check import gradcheck
from autograd.transforms.checking.table import GradcheckError, Row, Table

__all__ = ["GradcheckError", "Row", "Table", "gradcheck"]
