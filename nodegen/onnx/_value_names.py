"""Gives each value of a graph its name in the file."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from ..graph import Function, GraphError, Node, NodeValue, SaveNode, Storage
from ..graph._bodies import captures, nested_functions
from ..graph._names import unique_name
from ._residue import GraphResidue, residue_of
from ._tensors import DensePayload


class _NewNames:
    """The names of a scope that its file did not have."""

    def __init__(self, scope: dict[str, Any]) -> None:
        self._scope = scope

    def __contains__(self, name: str) -> bool:
        if name not in self._scope:
            return False
        node = self._scope[name].node
        return not (node._extra and node._extra.residue) and not isinstance(
            getattr(node, "_payload", None), DensePayload
        )


class ValueNames(dict[Any, str]):
    """Value -> name, for a function and its bodies. Inputs and outputs choose first."""

    def __init__(self, root: Function) -> None:
        super().__init__({None: ""})
        self._root = root
        self._counters: dict[str, int] = {}
        self._everywhere: set[str] | None = None
        self._scopes: list[dict[str, Any]] = []

    def __missing__(self, value: NodeValue) -> str:
        raise GraphError(
            f"it reads {value!r}, which is not in the function; run verify()"
        )

    def _used_anywhere(self) -> set[str]:
        """A made-up name must not be one that any graph asks for, inside or out."""
        if self._everywhere is None:
            names = self._everywhere = set(self._root.module._storage.by_name)
            for function in nested_functions([self._root]):
                names.update(function._locals.by_name, function._outputs.by_name)
                names.update(
                    r._name for node in function for r in node._results if r and r._name
                )
                residue = residue_of(function, GraphResidue)
                names.update(residue.stale if residue else ())
        return self._everywhere

    def _fresh(self, base: str) -> str:
        name = unique_name(base, self._used_anywhere(), self._counters)
        self._used_anywhere().add(name)
        return name

    def enter(
        self,
        function: Function,
        inputs: Sequence[Storage],
        constants: Iterable[Storage],
        nodes: Sequence[Node],
        explicit_saves: Iterable[SaveNode],
    ) -> dict[SaveNode, str]:
        """Names what a graph defines. Gives the name of each save's output."""
        taken: dict[str, Any] = {}
        barred = self._barred(function)
        for storage in inputs:
            self._claim(storage.result, storage._name, taken, barred)
        outputs = self._name_outputs(function, set(explicit_saves), taken, barred)
        for storage in constants:
            if storage.result not in self:
                self._claim(storage.result, storage._name, taken, barred)
        for node in nodes:
            for value in node._results:
                if value is not None and value not in self:
                    self._claim(value, value._name, taken, barred)
        self._scopes.append(taken)
        return outputs

    def leave(self) -> None:
        self._scopes.pop()

    def _barred(self, function: Function) -> list[Any]:
        """The outer names that a body may not reuse. A loaded one keeps what it can."""
        if self._scopes and residue_of(function, GraphResidue) is not None:
            read = {self.get(value) for value in captures([function])}
            return [read, *map(_NewNames, self._scopes)]
        return list(self._scopes)

    def _claim(
        self, value: Any, wanted: str | None, taken: dict[str, Any], barred: list[Any]
    ) -> str:
        if (
            not wanted
            or wanted in taken
            or (barred and any(wanted in names for names in barred))
        ):
            wanted = self._fresh(wanted or value.name)
        taken[wanted] = value
        self[value] = wanted
        return wanted

    def _name_outputs(
        self,
        function: Function,
        explicit: set[SaveNode],
        taken: dict[str, Any],
        barred: list[Any],
    ) -> dict[SaveNode, str]:
        outputs = {}
        # Values that already have their output's name go first, and keep it.
        for save in sorted(
            function._saves, key=lambda s: s.input.name != s.placeholder.name
        ):
            value, name = save.input, save.placeholder.name
            is_own = value.node._function is function and not value.node._is_storage
            may_take_name = value not in self and (is_own or value.name == name)
            is_loaded_or_local = (
                name in taken or residue_of(function, GraphResidue) is not None
            )
            if save not in explicit and self.get(value) == name and is_loaded_or_local:
                outputs[save] = self[save.output] = name
                continue
            if (
                name in taken
                and not self._scopes
                and taken[name].node in function.inputs
            ):
                raise GraphError(
                    f"'{name}' names both an input and an output with another value"
                )
            holder = value if may_take_name and save not in explicit else save.output
            outputs[save] = self[save.output] = self._claim(holder, name, taken, barred)
        return outputs
