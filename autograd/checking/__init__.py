"""`gradcheck`: the engine's derivatives beside finite differences."""

from autograd.checking.check import gradcheck
from autograd.checking.table import GradcheckError, Row, Table

__all__ = ["GradcheckError", "Row", "Table", "gradcheck"]
