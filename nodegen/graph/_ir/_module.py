"""Modules: the owners of functions, placeholders and constants."""

from __future__ import annotations

from ..._collections import unique_name
from .._typesystem._errors import ArgumentError, GraphError
from .._typesystem._types import Type
from ._function import Function
from ._ledger import Ledger
from ._node_list import ERASED
from ._storage import Constant, Placeholder, Storage, StorageTable


def function_of(x: Function | Module) -> Function:
    """A module stands for its `main`."""
    if isinstance(x, Module):
        return x.main
    if not isinstance(x, Function):
        raise ArgumentError(f"expected a Function or a Module, not {type(x).__name__}")
    return x


class Module:
    """A model: functions, and the placeholders and constants that they share.

    `opsets` maps each domain to the version of it that the module uses.
    """

    __slots__ = ("_counters", "_functions", "_ledger", "_residue", "_storage", "opsets")

    def __init__(self) -> None:
        self._functions: dict[str, Function] = {}
        self._counters: dict[str, int] = {}
        self._storage = StorageTable(self)
        self._ledger = Ledger(self)
        self._residue: object = None
        self.opsets: dict[str, int] = {}

    @property
    def functions(self) -> tuple[Function, ...]:
        """The module's functions, in the order of their creation. Bodies are left out."""
        return tuple(self._functions.values())

    @property
    def main(self) -> Function:
        """The module's first function. Raises GraphError if it has none."""
        for function in self._functions.values():
            return function
        raise GraphError("the module has no function")

    @property
    def placeholders(self) -> tuple[Placeholder, ...]:
        """The inputs of all functions. An output belongs to its function alone."""
        return tuple(s for s in self._storage.in_order() if isinstance(s, Placeholder))

    @property
    def constants(self) -> tuple[Constant, ...]:
        """The module's constants, in the order of their creation.

        Constants that belong to a body are left out.
        """
        return tuple(s for s in self._storage.in_order() if isinstance(s, Constant))

    def create_function(self, name: str) -> Function:
        """Adds an empty function and returns it. A name that is taken gets a number."""
        function = Function(self, unique_name(name, self._functions, self._counters))
        self._functions[function.name] = function
        return function

    def create_body(self, name: str) -> Function:
        """Returns an empty body: a function for a node to hold in a `function` member.

        Add its parameters with `Function.create_input`.
        """
        return Function(self, name)

    def create_placeholder(
        self, name: str, type: Type, default: object = None
    ) -> Placeholder:
        """Adds an input that the module's functions can read, and returns it.

        It keeps its name: a constant that has the same one is renamed.
        """
        placeholder = Placeholder(name, type, default)
        self._storage.enter(placeholder)
        return placeholder

    def create_constant(
        self, name: str, payload: object, type: Type | None = None
    ) -> Constant:
        """Adds a constant that holds a copy of `payload`, and returns it.

        Give `type` for a quantised constant.
        """
        constant = Constant(name, payload, type)
        self._storage.enter(constant)
        return constant

    def erase(self, item: Function | Storage) -> None:
        """Removes a function with its nodes, a placeholder or a constant.

        Raises GraphError if the item is not this module's, or if a node still reads it.
        """
        if isinstance(item, Function) and item._module is self and item._is_listed:
            item._dissolve()
            del self._functions[item.name]
        elif isinstance(item, Storage) and self._owns(item):
            self._erase_storage(item)
        else:
            raise GraphError(f"{item!r} does not belong to this module")

    def _owns(self, storage: Storage) -> bool:
        if isinstance(storage, Constant) and storage._table is not None:
            return storage._table.module is self  # a body's too
        return storage._table is self._storage

    def _erase_storage(self, storage: Storage) -> None:
        if storage.result._uses:
            user = storage.users[0]._label
            raise GraphError(f"cannot erase {storage._label}: it is used by {user}")
        assert storage._table is not None
        del storage._table.by_name[storage._name]
        storage._table, storage._function, storage._next = None, None, ERASED
        if isinstance(storage, Placeholder):
            for function in self._functions.values():
                function._read_inputs.pop(storage, None)
                function._declared = [p for p in function._declared if p is not storage]

    def clone(self) -> Module:
        """Returns an independent copy. Constants' data is immutable, so it is shared."""
        from .._clone import clone_module

        return clone_module(self)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.functions))

    def __repr__(self) -> str:
        return f"<Module with {', '.join(map(repr, self._functions)) or 'no function'}>"

    def __deepcopy__(self, memo: object) -> Module:
        return self.clone()

    def __reduce__(self) -> tuple[object, ...]:
        from .._pickles import reduce_whole

        return reduce_whole(self)
