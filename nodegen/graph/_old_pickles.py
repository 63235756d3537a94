"""All that it takes to open a pickle of format 1.

Such a pickle names classes by the modules that they were in, and pickle imports those
itself. So each old name is registered as a module that looks its contents up on demand.
"""

from __future__ import annotations

import sys
from importlib import import_module
from types import ModuleType
from typing import Any

from ._dialect import find_dialects
from ._ir._layout import Extra
from ._ir._ledger import Declared, Ledger
from ._ir._module import Module
from ._ir._node import Node
from ._ir._node_list import DETACHED, ERASED, End
from ._ir._value import NodeValue, as_declaration
from ._pickles import State, Unpickler
from ._typesystem._types import UNKNOWN

# For each module of nodegen that a pickle may name, the one that has its classes now.
_MOVED = {
    "_spec._annotations": "nodegen._spec",
    "graph._copying": "nodegen.graph",
    "graph._copying._hook": "nodegen.graph._hook",
    "graph._copying._pickling": "nodegen.graph._pickles",
    "graph._definition": "nodegen.graph._node_def",
    "graph._elem_kind": "nodegen._spec",
    "graph._errors": "nodegen.graph._typesystem._errors",
    "graph._function": "nodegen.graph._ir._function",
    "graph._ir._names": "nodegen.graph._ir._node_list",
    "graph._ir._ring": "nodegen.graph._ir._node_list",
    "graph._ir._undefined": "nodegen.graph._ir._opaque",
    "graph._layout": "nodegen.graph._ir._layout",
    "graph._members": "nodegen.graph._node_def",
    "graph._module": "nodegen.graph._ir._module",
    "graph._names": "nodegen.graph._ir._node_list",
    "graph._node": "nodegen.graph._ir._node",
    "graph._opaque": "nodegen.graph._ir._opaque",
    "graph._payload": "nodegen.graph._typesystem._payload",
    "graph._pickling": "nodegen.graph._pickles",
    "graph._schema": "nodegen.graph",
    "graph._schema._definition": "nodegen.graph._node_def",
    "graph._schema._dialect": "nodegen.graph._dialect",
    "graph._schema._members": "nodegen.graph._node_def",
    "graph._storage": "nodegen.graph._ir._storage",
    "graph._types": "nodegen.graph._typesystem._types",
    "graph._value": "nodegen.graph._ir._value",
    # Older scaffolds and their packages name these too, as their `provider`.
    "support.aten_provider": "nodegen_ops.aten.helpers.provider",
    "support.onnx_provider": "nodegen_ops.onnx.helpers.provider",
}
_SLOTS = {"_claim": "_declaration", "_claimed": "_is_used", "_claims": "_read_inputs"}


class _OldExtra:
    """Takes the slots that `Extra` had."""

    def upgraded(self) -> Extra:
        extra = Extra()
        for name, value in vars(self).items():
            if name != "origin":
                setattr(extra, name, value)
        return extra


def _old_ledger(
    module: Module,
    has_declared: bool = True,
    is_edited: bool = False,
    provider: str | None = None,
) -> Ledger:
    ledger = Ledger(module)
    ledger.has_declared, ledger.provider, ledger.has_writes = (
        has_declared,
        provider,
        True,
    )
    ledger.is_edited = ledger.has_user_edits = is_edited
    return ledger


def _upgrade_results(node: Node) -> None:
    """Whether a declared type was trusted was not recorded. Only ONNX's own were not."""
    residue = node._extra and node._extra.residue
    is_onnx = type(residue).__module__.startswith("nodegen.onnx")
    signature = getattr(residue, "signature", None)
    for value in filter(None, node._results):
        if isinstance(value._declaration, Declared):
            value._declaration = Declared(
                value._declaration.type, not is_onnx or bool(signature)
            )
        elif value._declaration is None and value._type != UNKNOWN and residue is None:
            value._declaration = None if node._is_storage else Declared(UNKNOWN)
    if signature and node._extra:
        # It held types, which stood for edits upstream.
        is_edited = node._ledger is None or node._ledger.is_edited
        kept = None if is_edited else (signature[1], *signature[3:])
        types = tuple(
            getattr(v and v._declaration, "type", UNKNOWN) for v in node._results
        )
        node._extra.residue = residue._replace(signature=kept, types=types)  # type: ignore[attr-defined]


def _in_first_version(module: str) -> str:
    """Such a pickle is older than any history, so its classes are the first frozen ones."""
    package = module
    while (package := package.rpartition(".")[0]) and not module.startswith("nodegen"):
        if hasattr(import_module(package), "NODE_DEFS"):
            first = find_dialects([package], installed=False)[0].at(1)
            return first.package + module.removeprefix(package)
    return module


class OldUnpickler(Unpickler):
    """Brings the objects of an old pickle up to date."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(_in_first_version(module), name)
        return {Extra: _OldExtra, Ledger: _old_ledger}.get(found, found)

    def state_of(self, item: object) -> State:
        old = super().state_of(item)
        state = {_SLOTS.get(slot, slot): value for slot, value in old.items()}
        if isinstance(item, Node):
            state["_derived"] = None
            if isinstance(extra := state["_extra"], _OldExtra):
                state["_extra"] = extra.upgraded()
            if state.get("_next", False) is None:
                state["_next"] = DETACHED
            elif state.get("_next") is True:
                state["_next"] = state["_prev"] = ERASED
        elif isinstance(item, NodeValue) and "_declaration" not in state:
            # Who gave a type was not recorded.
            type = as_declaration(state["_type"])
            state["_declaration"] = None if type is None else Declared(type)
        elif isinstance(item, Module):
            state.setdefault("_ledger", _old_ledger(item))
        return state

    def restore(self) -> object:
        root = super().restore()
        for item in self.objects:
            if isinstance(item, Node):
                _upgrade_results(item)
        return root


def _restore(root: type, data: bytes) -> object:
    return OldUnpickler(data, root).restore()


_RENAMED = {"_End": End, "_restore": _restore, "restore": _restore}


class _OldModule(ModuleType):
    def __getattr__(self, name: str) -> object:
        if name.startswith("__"):
            raise AttributeError(name)
        if name in _RENAMED:
            return _RENAMED[name]
        moved = _MOVED[self.__name__.removeprefix("nodegen.")]
        return getattr(import_module(moved), name)


def register_old_modules() -> None:
    """Makes the old names importable."""
    for name in _MOVED:
        sys.modules.setdefault(f"nodegen.{name}", _OldModule(f"nodegen.{name}"))
