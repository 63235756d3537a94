"""Derives every type at once, and has a save declare them."""

from __future__ import annotations

from collections.abc import Iterator

from ..graph import Constant, Module, Node, NodeValue, Type
from ..graph._internal import (
    functions_in,
    is_changed,
    is_given,
    set_provider,
    set_residue,
    state,
    stated_type,
)
from ._residue import InfoResidue, NodeResidue, residue_of, signature
from ._versions import PROVIDER


def _values(module: Module) -> Iterator[NodeValue]:
    for function in functions_in(module.functions):
        parameters = function.inputs if function.owner else ()
        for node in (*parameters, *function, *function.outputs):
            if not isinstance(node, Constant):
                yield from filter(None, node._results)


def _count_as_loaded(value: NodeValue, type: Type) -> None:
    """Inferring is no edit: what the file says of an unchanged value stays as it is."""
    node, index, loaded = value.node, value.index, value._type
    residue, info = residue_of(node, NodeResidue), residue_of(node, InfoResidue)
    if residue is not None and residue.types[index : index + 1] == (loaded,):
        types = (*residue.types[:index], type, *residue.types[index + 1 :])
        set_residue(node, residue._replace(types=types))
    elif info is not None and info.type == loaded:
        set_residue(node, info._replace(type=type))


def _unchanged_custom_nodes(module: Module) -> list[Node]:
    found = []
    for function in functions_in(module.functions):
        for node in function:
            residue = residue_of(node, NodeResidue)
            if residue and residue.signature and residue.signature == signature(node):
                found.append(node)
    return found


def infer_types(module: Module) -> None:
    """Derives every type now, and makes a save declare those of new and changed values.

    Reading a type does not need this: it is derived on demand.
    """
    set_provider(module, PROVIDER)
    unchanged = _unchanged_custom_nodes(module)
    for value in _values(module):
        type = value.type
        if type == value._type:
            continue
        is_as_it_was = not is_changed(value) and stated_type(value) is value._type
        if is_as_it_was and not is_given(value):
            _count_as_loaded(value, type)
        state(value, type)
    for node in unchanged:
        residue = residue_of(node, NodeResidue)
        assert residue is not None
        set_residue(node, residue._replace(signature=signature(node)))
