"""Pickles a graph as a flat list of objects, since pickle itself recurses along edges.

A node or function of a module is pickled as the module and a way to find it there,
so that several of them, pickled together, stay parts of one graph.
"""

from __future__ import annotations

import copyreg
import io
import pickle
from operator import attrgetter
from typing import Any

from ._function import Function, _End
from ._module import Module
from ._node import Node, next_serial
from ._storage import Storage
from ._value import NodeValue

_LINKED = (Node, NodeValue, Function, Module, _End)


def _state(item: object) -> dict[str, Any]:
    slots = copyreg._slotnames(type(item))  # type: ignore[attr-defined]
    state = {slot: getattr(item, slot) for slot in slots if hasattr(item, slot)}
    return state | getattr(item, "__dict__", {})


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, root: object) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.objects = [root]
        self.numbers = {id(root): 0}

    def persistent_id(self, item: object) -> object:
        if not isinstance(item, _LINKED):
            return None
        number = self.numbers.setdefault(id(item), len(self.objects))
        if number == len(self.objects):
            self.objects.append(item)
        return number, type(item)


class _Unpickler(pickle.Unpickler):
    def __init__(self, data: bytes, root: type) -> None:
        super().__init__(io.BytesIO(data))
        self.objects: list[Any] = [object.__new__(root)]

    def persistent_load(self, reference: Any) -> Any:
        number, cls = reference
        if number == len(self.objects):
            self.objects.append(object.__new__(cls))
        return self.objects[number]


def reduce_whole(root: object) -> tuple[Any, ...]:
    file = io.BytesIO()
    pickler = _Pickler(file, root)
    for item in pickler.objects:  # grows as references are met
        pickler.dump(_state(item))
    return _restore, (type(root), file.getvalue())


def _restore(root: type, data: bytes) -> Any:
    unpickler = _Unpickler(data, root)
    for item in unpickler.objects:
        for name, value in unpickler.load().items():
            object.__setattr__(item, name, value)
    nodes = [item for item in unpickler.objects if isinstance(item, Node)]
    for node in sorted(nodes, key=attrgetter("_serial")):
        node._serial = next_serial()
    return unpickler.objects[0]


def _find(owner: Any, path: str, key: Any) -> Any:
    return attrgetter(path)(owner)[key]


def reduce_function(function: Function) -> tuple[Any, ...]:
    if function._is_listed:
        return _find, (function._module, "_functions", function.name)
    if function._owner is not None and function in function._owner.bodies:
        return _find, (
            function._owner,
            "bodies",
            function._owner.bodies.index(function),
        )
    return reduce_whole(function)


def reduce_node(node: Node) -> tuple[Any, ...]:
    function = node._function
    if not isinstance(node, Storage):
        if function is not None:
            return _find, (function, "_nodes.by_name", node._name)
    elif node._table is not None:
        if function is None:
            return _find, (node._table.module, "_storage.by_name", node._name)
        table = "_locals" if node._table is function._locals else "_outputs"
        return _find, (function, f"{table}.by_name", node._name)
    return reduce_whole(node)
