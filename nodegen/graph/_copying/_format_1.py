"""All that it takes to open a pickle of format 1.

Such a pickle names classes by the modules that they were in, and pickle imports those
itself. So each old name is registered as a module that looks its contents up on demand.
"""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType

from .._ir._layout import Extra
from .._ir._ledger import Declared, Ledger
from .._ir._module import Module
from .._ir._node import Node
from .._ir._ring import DETACHED, ERASED, End
from .._ir._value import NodeValue, as_claim

_GRAPH = "nodegen.graph"
# By the old module in nodegen.graph, the one that has its classes now.
_MOVED = {
    "_definition": "._schema._definition",
    "_elem_kind": ".._spec",
    "_errors": "._typesystem._errors",
    "_function": "._ir._function",
    "_hook": "._copying._hook",
    "_layout": "._ir._layout",
    "_members": "._schema._members",
    "_module": "._ir._module",
    "_names": "._ir._names",
    "_node": "._ir._node",
    "_opaque": "._ir._opaque",
    "_payload": "._typesystem._payload",
    "_pickling": "._copying._pickling",
    "_storage": "._ir._storage",
    "_types": "._typesystem._types",
    "_value": "._ir._value",
}


def _upgrade(item: object, state: dict[str, object]) -> None:
    """Brings the slots of one object up to date."""
    if isinstance(item, Node):
        _upgrade_node(state)
    elif isinstance(item, NodeValue):
        # Who gave a type was not recorded.
        type = as_claim(state["_type"])
        state["_claim"] = None if type is None else Declared(type)
    elif isinstance(item, Module):
        state["_ledger"] = Ledger(item, has_claims=True)


def _upgrade_node(state: dict[str, object]) -> None:
    state["_derived"] = None
    if isinstance(extra := state["_extra"], Extra):
        extra.origin = None
    if state.get("_next", False) is None:
        state["_next"] = DETACHED
    elif state.get("_next") is True:
        state["_next"] = state["_prev"] = ERASED


def _restore(root: type, data: bytes) -> object:
    from ._pickling import restore

    return restore(root, data, _upgrade)


_RENAMED = {"_End": End, "_restore": _restore}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in _RENAMED:
            return _RENAMED[name]
        moved = _MOVED[self.__name__.removeprefix(f"{_GRAPH}.")]
        return getattr(import_module(moved, _GRAPH), name)


def register_old_modules() -> None:
    """Makes the old names importable."""
    for name in _MOVED:
        sys.modules.setdefault(f"{_GRAPH}.{name}", _OldModule(f"{_GRAPH}.{name}"))
