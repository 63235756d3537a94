"""Pickles a graph as a flat list of objects, since pickle itself recurses along edges.

A node or function of a module is pickled as the module and a way to find it there,
so that several of them, pickled together, stay parts of one graph. It also notes
the version of each dialect, whose classes may since have moved into its history.
"""

from __future__ import annotations

import io
import pickle
import re
from collections.abc import Mapping
from operator import attrgetter
from typing import Any

from ._dialect import find_dialects
from ._ir._construct import next_serial
from ._ir._function import Function
from ._ir._module import Module
from ._ir._node import Node, all_slots
from ._ir._node_list import End
from ._ir._storage import Storage
from ._ir._value import NodeValue
from ._typesystem._errors import GraphError

State = dict[str, object]

_LINKED = (Node, NodeValue, Function, Module, End)


def _state(item: object) -> State:
    slots = all_slots(type(item))
    state = {slot: getattr(item, slot) for slot in slots if hasattr(item, slot)}
    if isinstance(item, Node):
        state["_derived"] = None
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


class Unpickler(pickle.Unpickler):
    """Reads what `reduce_whole` wrote."""

    def __init__(
        self, data: bytes, root: type | tuple[str, str], moved: Mapping[str, str] = {}
    ) -> None:
        super().__init__(io.BytesIO(data))
        self._moved = moved
        cls = root if isinstance(root, type) else self.find_class(*root)
        self.objects: list[object] = [object.__new__(cls)]

    def find_class(self, module: str, name: str) -> Any:
        """Finds a class, in the package that has its dialect's version by now."""
        for old, new in self._moved.items():
            if re.match(rf"{re.escape(old)}\.(?!v\d+\.)", module):
                module = new + module.removeprefix(old)
        return super().find_class(module, name)

    def persistent_load(self, reference: tuple[int, type]) -> object:
        number, cls = reference
        if number == len(self.objects):
            self.objects.append(object.__new__(cls))
        return self.objects[number]

    def state_of(self, item: object) -> State:
        """Reads the slots of the next object."""
        state: State = self.load()
        return state

    def restore(self) -> object:
        """Fills all the objects, and returns the first."""
        for item in self.objects:  # grows as references are met
            for name, value in self.state_of(item).items():
                object.__setattr__(item, name, value)
        nodes = [item for item in self.objects if isinstance(item, Node)]
        for node in sorted(nodes, key=attrgetter("_serial")):
            node._serial = next_serial()
        return self.objects[0]


def reduce_whole(root: object) -> tuple[object, ...]:
    """The `__reduce__` of an object that is no part of another."""
    file = io.BytesIO()
    pickler = _Pickler(file, root)
    for item in pickler.objects:  # grows as references are met
        pickler.dump(_state(item))
    kinds = {item.definition for item in pickler.objects if isinstance(item, Node)}
    dialects = {kind.dialect for kind in kinds if kind.dialect}
    versions = {
        d.package: d.version for d in dialects if not (d.standard or d.is_frozen)
    }
    # The root's class is named as text, since it may have moved too.
    name = type(root).__module__, type(root).__qualname__
    return unpickle, (name, file.getvalue(), dict(sorted(versions.items())))


def unpickle(
    root: type | tuple[str, str], data: bytes, versions: Mapping[str, int] = {}
) -> object:
    """The inverse of `reduce_whole`."""
    moved = {}
    for package, version in versions.items():
        dialect = find_dialects([package], installed=False)[0]
        if version > dialect.version or dialect.skips(version):
            raise GraphError(
                f"the pickle has version {version} of {package}, which this one lacks"
            )
        moved[package] = dialect.at(version).package
    return Unpickler(data, root, moved).restore()


def _find(owner: object, path: str, key: int | str) -> object:
    return attrgetter(path)(owner)[key]


def reduce_function(function: Function) -> tuple[object, ...]:
    if function._is_listed:
        return _find, (function._module, "_functions", function.name)
    if function._owner is not None and function in function._owner.bodies:
        index = function._owner.bodies.index(function)
        return _find, (function._owner, "bodies", index)
    return reduce_whole(function)


def reduce_node(node: Node) -> tuple[object, ...]:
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
