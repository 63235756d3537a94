"""PyTorch programs as modules of typed nodes, and FX graphs as plain data."""

from ._api import load, register, save, serialize, to_graph_module
from ._wrapper import FXIRWrapper

__all__ = ["FXIRWrapper", "load", "register", "save", "serialize", "to_graph_module"]
