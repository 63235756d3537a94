"""Derives every type at once, and has a save declare them."""

from __future__ import annotations

from collections.abc import Iterator

from ..graph import Module, Node, NodeValue, Type
from ..graph._internal import (
    derive_all,
    functions_in,
    is_changed,
    is_given,
    residue,
    set_provider,
    set_residue,
    state,
    stated_type,
)
from ._residue import InfoResidue, NodeResidue, signature
from ._versions import PROVIDER


def _nodes(module: Module) -> Iterator[Node]:
    """Those whose types can be derived."""
    for function in functions_in(module.functions):
        if function.owner is not None:
            yield from function.inputs
        yield from function
        yield from function.outputs


def _count_as_loaded(value: NodeValue, type: Type) -> None:
    """Inferring is no edit: what the file says of an unchanged value stays as it is."""
    node, index, loaded = value.node, value.index, value._type
    kept = residue(node)
    if isinstance(kept, NodeResidue) and kept.types[index : index + 1] == (loaded,):
        types = (*kept.types[:index], type, *kept.types[index + 1 :])
        set_residue(node, kept._replace(types=types))
    elif isinstance(kept, InfoResidue) and kept.type == loaded:
        set_residue(node, kept._replace(type=type))


def _is_unchanged_custom_node(node: Node) -> bool:
    kept = residue(node)
    if not isinstance(kept, NodeResidue) or kept.signature is None:
        return False
    return kept.signature == signature(node)


def _state(value: NodeValue, type: Type) -> None:
    is_as_it_was = not is_changed(value) and stated_type(value) is value._type
    if is_as_it_was and not is_given(value):
        _count_as_loaded(value, type)
    state(value, type)


def infer_types(module: Module) -> None:
    """Derives every type now, and makes a save declare those of new and changed values.

    Reading a type does not need this: it is derived on demand.
    """
    set_provider(module, PROVIDER)
    nodes = list(_nodes(module))
    unchanged = list(filter(_is_unchanged_custom_node, nodes))
    derive_all(nodes)
    for node in nodes:
        for value in filter(None, node._results):
            if (type := value.type) != value._type:
                _state(value, type)
    for node in unchanged:
        kept = residue(node)
        assert isinstance(kept, NodeResidue)
        set_residue(node, kept._replace(signature=signature(node)))
