"""Derives every type at once, and has a save declare them."""

from __future__ import annotations

from ..graph import Module
from ..graph._internal import (
    functions_in,
    has_changed,
    mark_for_saving,
    record_of,
    set_provider,
)
from ._residue import NodeResidue, residue_of
from ._versions import PROVIDER


def infer_types(module: Module) -> None:
    """Derives every type now, and makes a save declare those of new and changed values.

    Reading a type does not need this: it is derived on demand.
    """
    set_provider(module, PROVIDER)
    for function in functions_in(module.functions):
        for node in function:
            record_of(node)
            if residue_of(node, NodeResidue) is None or has_changed(node):
                for value in filter(None, node._results):
                    mark_for_saving(value)
