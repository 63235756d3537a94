"""The hand-written nodes (placeholders, constants and saves), and the data of constants."""

from __future__ import annotations

from enum import StrEnum
from operator import attrgetter
from typing import TYPE_CHECKING, Any

from .._node_def import InputDef, NodeDef, ResultDef
from .._typesystem._errors import ArgumentError, GraphError
from .._typesystem._payload import (
    CHUNK,
    Array,
    Payload,
    as_payload,
    byte_size,
    dtype_of,
)
from .._typesystem._types import Type, as_input, types_agree
from ._fields import input_field, result_field
from ._layout import Extra
from ._ledger import Ledger, clock, note_edit
from ._node import Conditions, Node, Operand
from ._node_list import NameTable
from ._value import NodeValue, checked_value

if TYPE_CHECKING:
    from ._module import Module


class CoreKind(StrEnum):
    """The values are class paths, so each equals the kind of a `declare` of its class."""

    STORAGE = "nodegen.graph.Storage"
    PLACEHOLDER = "nodegen.graph.Placeholder"
    CONSTANT = "nodegen.graph.Constant"
    SAVE = "nodegen.graph.SaveNode"
    OPAQUE = "nodegen.graph.OpaqueNode"


_OUTPUT = InputDef("Output", "output", overwritten=True)
_RESULT = (ResultDef("Result", "result", needs_type=True),)


class Storage(Node):
    """The base of `Placeholder` and `Constant`, whose values are not computed.

    Storage belongs to a module, or to one body.
    """

    __slots__ = ("_is_used", "_table")

    _is_used: bool  # whether any function has ever read or listed it
    _table: StorageTable | None
    _is_storage = True

    definition = NodeDef("Storage", kind=CoreKind.STORAGE, results=_RESULT)
    result = result_field(0)

    def __init__(self, name: str, type: Type) -> None:
        self._inputs = self._members = ()
        self._finish(name, type)
        self._extra = Extra()
        self._is_used = False
        self._table = None

    @property
    def type(self) -> Type:
        """The type of the value that this holds."""
        return self.result.type

    @property
    def _ledger(self) -> Ledger | None:
        if self._table is None:
            return super()._ledger
        return self._table.module._ledger

    def _rename(self, name: str) -> None:
        if self._table is None:
            self._name = name
        else:
            self._table.rename(self, name)


class Placeholder(Storage):
    """An input or an output of a function."""

    __slots__ = ("_default",)

    definition = NodeDef("Placeholder", kind=CoreKind.PLACEHOLDER, results=_RESULT)

    def __init__(self, name: str, type: Type, default: object = None) -> None:
        super().__init__(name, type)
        self._default: Payload | None = None
        self.result._type, self._derived = as_input(self.result._type), clock.now
        if default is not None:
            self._default = as_payload(default)

    @property
    def default(self) -> Array | None:
        """The value of this input when it is not fed."""
        if self._default is None:
            return None
        return self._default.array


class Constant(Storage):
    """A tensor that is fixed when the graph is built."""

    __slots__ = ("_payload",)

    _has_fixed_type = True

    definition = NodeDef("Constant", kind=CoreKind.CONSTANT, results=_RESULT)

    def __init__(self, name: str, payload: object, type: Type | None = None) -> None:
        self._payload = as_payload(payload, type)
        super().__init__(name, self._payload.type)

    @property
    def payload(self) -> Array:
        """The constant's data, as a read-only array.

        It is loaded on demand, and shared by clones.
        """
        return self._payload.array

    @payload.setter
    def payload(self, array: object) -> None:
        payload = as_payload(array, self.type)
        note_edit(self)
        self._payload = payload


class SaveNode(Node):
    """Writes a value to one of its function's outputs."""

    __slots__ = ()

    definition = NodeDef(
        "Save",
        kind=CoreKind.SAVE,
        inputs=(InputDef("Input", "input"), _OUTPUT),
        side_effects=True,
        data_parallel=True,
        serialize=False,
    )
    input = input_field(0)
    output = input_field(1)

    def __init__(self, input: Operand, output: Operand, *, name: str = "") -> None:
        super().__init__((input, output), name=name)
        if not isinstance(self.output.node, Placeholder):
            raise self._bad_argument(
                "Output", f"expected a placeholder, not {output!r}"
            )

    @property
    def placeholder(self) -> Placeholder:
        """The output that this node writes to."""
        placeholder = self.output.node
        assert isinstance(placeholder, Placeholder)
        return placeholder

    def _is_output_slot(self, index: int) -> bool:
        return index == self.definition.inputs.index(_OUTPUT)

    def _conditions(self) -> Conditions:
        text = "the type of Input agrees with that of Output"
        return [(text, lambda: types_agree(self.input.type, self.output.type))]


class StorageTable(NameTable[Storage]):
    """Placeholders and constants by name. A placeholder's name never yields."""

    __slots__ = ("module",)

    def __init__(self, module: Module) -> None:
        super().__init__()
        self.module = module

    def _check(self, node: Storage, name: str) -> None:
        if not isinstance(node, Placeholder):
            return
        if not name:
            raise ArgumentError("an input or output needs a name")
        holder = self.by_name.get(name)
        if holder is not node and isinstance(holder, Placeholder):
            raise GraphError(f"the name '{name}' is taken by another {self._role}")

    @property
    def _role(self) -> str:
        return "input"

    def enter(self, node: Storage) -> None:
        self._check(node, node._name)
        displaced = None
        if isinstance(node, Placeholder):
            displaced = self.by_name.pop(node._name, None)
        super().enter(node)
        node._table = self
        if displaced is not None:
            super().enter(displaced)

    def rename(self, node: Storage, name: str) -> None:
        self._check(node, name)
        super().rename(node, name)

    def in_order(self) -> list[Storage]:
        """Oldest first."""
        return sorted(self.by_name.values(), key=attrgetter("_serial"))


class OutputTable(StorageTable):
    """The placeholders that one function's saves write to."""

    __slots__ = ()

    @property
    def _role(self) -> str:
        return "output of the function"


def _content(value: Operand | None) -> object:
    """A payload, the plain data in a member, or None."""
    if value is None:
        return None
    if type(value) is not NodeValue:
        value = checked_value(value)
    node = value.node
    if isinstance(node, Constant):
        return node._payload
    if node.definition.role == "constant":
        return next((member for member in node._members if member is not None), None)
    return None


def constant_payload(value: NodeValue) -> Payload | None:
    """Returns the tensor that a constant holds, without reading its data."""
    content = _content(value)
    return content if isinstance(content, Payload) else None


def is_constant(value: Operand | None) -> bool:
    """Whether `value` is a constant, or the result of a node with the role `constant`."""
    return _content(value) is not None


def constant_value(value: Operand | None) -> Array | Any:
    """Returns the array that a constant holds, or None for any other value."""
    content = _content(value)
    if content is None:
        return None
    if isinstance(content, Payload):
        return content.array
    import numpy

    array = numpy.array(content)
    if array.dtype.kind == "f":
        return array.astype("float32")
    return array


def uniform_value(constant: Operand | None) -> Any:
    """Returns the one value that fills a constant.

    Returns None if the elements differ, or if the argument is not a constant.
    """
    content = _content(constant)
    if isinstance(content, Payload) and _varies_at_start(content):
        return None
    array = constant_value(constant)
    if array is None or array.size == 0 or not _is_uniform(array):
        return None
    return array.item(0)


def _is_uniform(array: Array) -> bool:
    if array.size == 1:
        return True
    first = array.flat[0]
    is_nan = first != first
    return bool((array != array if is_nan else array == first).all())


def _varies_at_start(payload: Payload) -> bool:
    """Whether the first chunk of a large weight spares reading the rest."""
    if not payload.is_dense or (byte_size(payload.type) or 0) <= CHUNK:
        return False
    import numpy

    dtype = dtype_of(payload.type.elem_kind)
    # Files pack the narrower kinds, and text has no fixed width.
    if dtype.kind not in "biuf" and dtype.itemsize != 2:
        return False
    return not _is_uniform(numpy.frombuffer(next(payload.chunks()), dtype))
