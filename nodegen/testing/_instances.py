"""An instance, which has plain values for all that a subject leaves open, and its graph."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from importlib import import_module
from itertools import count, starmap
from math import prod
from traceback import walk_tb
from typing import ClassVar, NamedTuple, TypeAlias

import numpy

from .._collections import items, map_items
from .._spec import is_real
from ..defs._internal import variables_in
from ..graph import (
    ElemKind,
    Function,
    GraphError,
    InputDef,
    MemberDef,
    Module,
    Node,
    NodeDef,
    NodeValue,
    ResultDef,
    SequenceType,
    TensorType,
    Type,
    VerificationError,
)
from ..graph._internal import elem_kind_problems
from ..graph.abi import Array, UserType
from ..graph.dims import Dim
from ..graph.queries import conditions, dtype_of, elem_kind_of, shape_problems
from ._outcomes import Refused, SkipInstance, Slip, Unsupported, reason, slip_in
from ._subjects import Made, Slot, Source, Step, Subject, evaluate
from ._worker import TOO_LARGE, note_progress

# By the names of a subject's slots. A variadic field has a tuple; None is omitted.
Instance: TypeAlias = Mapping[str, object]

_LETTERS = "nmkpqrstuvw"

# No result of an instance that is run has more.
_MOST_ELEMENTS, _MOST_DIMS = 20_000, 8


@dataclass(frozen=True, eq=False)
class Tensor:
    """An operand with its data.

    `labels` are the dims that the graph is told, if those are not just the sizes. The
    data of an index is a part of the instance's structure, as a shape's or an axis's is.
    A sequence holds the array twice. New data for it lies within `bounds`. One that
    `is_from_model` may be of any size.
    """

    array: Array
    is_constant: bool = False
    labels: tuple[Dim, ...] | None = None
    is_index: bool = False
    is_sequence: bool = False
    bounds: tuple[float, float] | None = None
    is_from_model: bool = False

    @property
    def kind(self) -> ElemKind:
        """The kind of its elements."""
        return elem_kind_of(self.array.dtype)

    @property
    def dims(self) -> tuple[Dim, ...]:
        """Its dims, as the graph knows them."""
        if self.labels is None or self.is_constant:
            return self.array.shape
        return self.labels

    @property
    def type(self) -> Type:
        """Its type, as the graph knows it."""
        type = TensorType(self.kind, self.dims)
        return SequenceType(type) if self.is_sequence else type

    @property
    def feed(self) -> object:
        """What a run is given for it."""
        return [self.array, self.array] if self.is_sequence else self.array

    def holding(self, array: Array) -> Tensor:
        """Returns a copy with other data. Labels go if the shape changes."""
        if array.shape != self.array.shape:
            return replace(self, array=array, labels=None)
        return replace(self, array=array)

    def resized(self, shape: Sequence[int]) -> Tensor:
        """Returns a copy in which its data repeats, or ends early."""
        return self.holding(numpy.resize(self.array, shape))

    def of_kind(self, kind: ElemKind) -> Tensor:
        """Returns a copy with its data converted."""
        return self.holding(self.array.astype(dtype_of(kind)))


class Same(NamedTuple):
    """The very value that another slot has."""

    slot: str


@dataclass(frozen=True)
class Call:
    """A value of a user's type, as the arguments of its class."""

    arguments: tuple[object, ...]


@dataclass(frozen=True)
class Body:
    """A function member. An output is a parameter's index, or a constant."""

    parameters: tuple[Type, ...]
    outputs: tuple[int | Tensor, ...]


def is_list(value: object) -> bool:
    """Whether it is the value of a variadic field, or of a list member."""
    return type(value) is tuple


def tensors(instance: Instance) -> Iterator[Tensor]:
    """Yields each tensor of the instance, in order."""
    for value in instance.values():
        yield from (part for part in items(value) if isinstance(part, Tensor))


def data_tensors(instance: Instance) -> list[Tensor]:
    """Returns the tensors that hold data, and not a shape, axes or indices."""
    return [tensor for tensor in tensors(instance) if not tensor.is_index]


def map_tensors(instance: Instance, change: Callable[[Tensor], Tensor]) -> Instance:
    """Returns the instance with `change` applied to each tensor."""

    def changed(value: object) -> object:
        if isinstance(value, Tensor):
            return change(value)
        return map_items(value, changed) if is_list(value) else value

    return {name: changed(value) for name, value in instance.items()}


def map_data(instance: Instance, change: Callable[[Tensor], Tensor]) -> Instance:
    """Returns the instance with `change` applied to each of its `data_tensors`."""
    return map_tensors(instance, lambda t: t if t.is_index else change(t))


def with_tensor(instance: Instance, old: Tensor, new: Tensor) -> Instance:
    """Returns the instance with `new` in the place of `old`."""
    return map_tensors(instance, lambda tensor: new if tensor is old else tensor)


def with_part(instance: Instance, name: str, at: int, new: object) -> Instance:
    """Returns the instance with `new` for one item of a slot."""
    listed = list(items(instance[name]))
    listed[at] = new
    return {**instance, name: tuple(listed) if is_list(instance[name]) else new}


def without_labels(instance: Instance) -> Instance:
    """Returns the instance with each dim a fixed size."""
    if all(tensor.labels is None for tensor in tensors(instance)):
        return instance
    return map_tensors(instance, lambda tensor: replace(tensor, labels=None))


def labelled(instance: Instance, label: Callable[[int, int], Dim]) -> Instance:
    """Gives each dim of the tensors that are not constant the label `label(axis, size)`."""

    def change(tensor: Tensor) -> Tensor:
        labels = starmap(label, enumerate(tensor.array.shape))
        return tensor if tensor.is_constant else replace(tensor, labels=tuple(labels))

    return map_tensors(instance, change)


def named_sizes(instance: Instance) -> dict[str, int] | None:
    """Returns the size of each named dim, or None if one name has two."""
    sizes: dict[str, int] = {}
    for tensor in tensors(instance):
        for dim, size in zip(tensor.dims, tensor.array.shape, strict=True):
            if isinstance(dim, str) and sizes.setdefault(dim, size) != size:
                return None
    return sizes


def has_labels(instance: Instance) -> bool:
    """Whether the graph lacks some size."""
    return any(tensor.dims != tensor.array.shape for tensor in tensors(instance))


def has_empty(instance: Instance) -> bool:
    """Whether some tensor of data has no elements."""
    return any(tensor.array.size == 0 for tensor in data_tensors(instance))


def widened(instance: Instance, kind: ElemKind = ElemKind.FLOAT64) -> Instance:
    """Returns the instance with its floats in a wider kind."""
    return map_data(instance, lambda t: t.of_kind(kind) if is_real(t.kind) else t)


def structure(instance: Instance) -> Hashable:
    """Returns a key that is equal for instances with the same graph, whatever they feed to it."""

    def key(value: object) -> Hashable:
        if not isinstance(value, Tensor):
            return tuple(map(key, items(value))) if is_list(value) else repr(value)
        data = value.array.tobytes() if value.is_constant else None
        return value.array.dtype, value.dims, value.is_sequence, data

    return (*instance, *map(key, instance.values()))


def _dim_name(number: int) -> str:
    return _LETTERS[number] if number < len(_LETTERS) else f"d{number}"


def each_dim_named(instance: Instance) -> Instance:
    """Gives every dim a name of its own."""
    numbers = count()
    return labelled(instance, lambda axis, size: _dim_name(next(numbers)))


def each_size_named(instance: Instance) -> Instance:
    """Gives the dims of one size one name."""
    names: dict[int, str] = {}
    return labelled(
        instance, lambda _, size: names.setdefault(size, _dim_name(len(names)))
    )


def refusal_of(error: Exception) -> SkipInstance:
    """Sorts an error that an expansion or a derivative raised while it built its nodes.

    A helper that raises a plain GraphError says what it does not cover, which is fair.
    """
    if type(error.__cause__) is GraphError:
        *_, (frame, _) = walk_tb(error.__cause__.__traceback__)
        if not frame.f_globals["__name__"].startswith(("nodegen.graph", "nodegen._")):
            return Unsupported(reason(error))
    return Refused(error)


def _body(module: Module, name: str, given: Body) -> Function:
    body = module.create_body(name)
    parameters = [
        body.create_input(f"{name}_in{index}", type)
        for index, type in enumerate(given.parameters)
    ]
    for index, output in enumerate(given.outputs):
        if isinstance(output, Tensor):
            constant = module.create_constant(f"{name}_data", output.array)
            body.create_save(f"{name}_out{index}", constant)
        else:
            body.create_save(f"{name}_out{index}", parameters[output])
    return body


def _member_argument(field: MemberDef, value: object, module: Module) -> object:
    """Converts a member's value in an instance to what the constructor takes."""
    match value:
        case Tensor():
            return value.array
        case Body():
            return _body(module, field.python_name, value)
        case Call(arguments):
            assert isinstance(field.type, UserType)
            assert callable(field.type.python)
            return field.type.python(*arguments)
        case str() if field.is_enum and not isinstance(value, Enum):
            return field.type(value)
        case str() if field.type == "elem_kind":
            return ElemKind(value)
    return value


def feeds_of(instance: Instance) -> dict[str, object]:
    """Returns what a run of the instance's graph is given."""
    feeds = {}
    for name, value in instance.items():
        for index, part in enumerate(items(value)):
            if isinstance(part, Tensor) and not part.is_constant:
                feeds[f"{name}[{index}]" if is_list(value) else name] = part.feed
    return feeds


class Graph:
    """A function with the nodes of a subject's steps, or of the first few."""

    # The last one that was handed on.
    spare: ClassVar[Graph | None] = None

    def __init__(self, subject: Subject, instance: Instance) -> None:
        note_progress()
        self.subject, self.instance = subject, instance
        self.module = Module()
        self.module.opsets.update(subject.opsets)
        self.function = self.module.create_function("main")
        self.nodes: dict[Step, Node] = {}
        # Where each of the instance's operands came from.
        self.tensors: dict[NodeValue, Tensor] = {}
        self._values: dict[str, object] = {}

    @property
    def root(self) -> Node:
        """The last node."""
        return next(reversed(self.nodes.values()))

    def _operand(self, name: str, tensor: object, slot: Slot) -> NodeValue | None:
        if not isinstance(tensor, Tensor):
            return None
        if slot.literal is not None:
            # Rounded for this kind, which need not be the one that was drawn.
            tensor = tensor.holding(numpy.array(slot.literal, tensor.array.dtype))
        if tensor.is_constant:
            value = self.module.create_constant(name, tensor.array).result
        else:
            value = self.module.create_placeholder(name, tensor.type).result
        self.tensors[value] = tensor
        return value

    def _make(self, slot: Slot) -> object:
        given = self.instance[slot.name]
        if isinstance(slot.field, MemberDef):
            return _member_argument(slot.field, given, self.module)
        if isinstance(slot.field, ResultDef):
            return given
        if isinstance(given, Same):
            return self.value(self.subject.slots[given.slot])
        if not slot.is_list:
            return self._operand(slot.name, given, slot)
        listed = enumerate(items(given))
        return tuple(self._operand(f"{slot.name}[{at}]", p, slot) for at, p in listed)

    def value(self, source: Source | list[Source]) -> object:
        """Returns what stands in the graph for a slot, or for a step's result."""
        if isinstance(source, list):
            return list(map(self.value, source))
        if source is None:
            return None
        if isinstance(source, Made):
            return self.nodes[source.step].results[source.place]
        if source.name not in self._values:
            self._values[source.name] = self._make(source)
        return self._values[source.name]

    def _computed(self, tree: ast.expr, field: MemberDef) -> object:
        package = self.subject.library.package
        names = dict(vars(import_module(f"{package.__name__}._rewrites")))
        if self.subject.library.dialect.previous is not None:
            names |= vars(import_module(f"{package.__name__}._migrations"))
        for step, node in self.nodes.items():
            names |= {name: node.results[at] for name, at in step.names.items()}
        for variable in variables_in(tree):
            if variable.name in self.subject.slots:
                names[variable.name] = self.value(self.subject.slots[variable.name])
        return _member_argument(field, evaluate(tree, names), self.module)

    def _arguments(self, step: Step) -> dict[str, object]:
        arguments = {name: self.value(s) for name, s in step.operands.items()}
        for field in step.definition.members:
            source = step.members.get(field.python_name)
            if isinstance(source, Slot):
                arguments[field.python_name] = self.value(source)
            elif source is not None:
                arguments[field.python_name] = self._computed(source, field)
        for slot in step.results.values():
            assert isinstance(slot.field, ResultDef)
            arguments[slot.field.keyword] = self.value(slot)
        return arguments

    def add(self, step: Step) -> Node:
        """Adds a step's node. Raises Refused if the constructor refuses."""
        try:
            construct: Callable[..., Node] = step.definition.node_class
            node = construct(**self._arguments(step))
            self.nodes[step] = self.function.add(node)
        # The class of a user's type may raise anything.
        except Exception as error:
            slip = slip_in(error)
            if slip and not has_labels(self.instance):
                _blame_constructor(step.definition, slip)
            raise Refused(error) from None
        return node

    def hand_on(self) -> None:
        """Gives this whole, verified and unchanged graph to the next `build` of its instance."""
        Graph.spare = self

    def outputs(self) -> list[NodeValue]:
        """Returns the values that a pattern lists, or else the results of the last node."""
        values = list(map(self.value, self.subject.listed)) or self.root.results
        return [value for value in values if isinstance(value, NodeValue)]

    def save(self, values: Sequence[NodeValue | None]) -> None:
        """Makes outputs of the values that are present."""
        for value in filter(None, values):
            self.function.create_save(f"output {len(self.function.saves)}", value)

    def has_open_sizes(self) -> bool:
        """Whether the types leave the size of some result open."""
        results = (v for node in self.nodes.values() for v in node.results if v)
        return any(_size_of(value) is None for value in results)


def _size_of(value: NodeValue) -> int | None:
    """Counts a value's elements, if its dims are known."""
    if value.dims is None or not all(isinstance(dim, int) for dim in value.dims):
        return None
    return int(prod(value.dims))


def _is_users(definition: NodeDef) -> bool:
    """Whether `verify` is all that limits the node. A standard one also has its specification."""
    return definition.dialect is not None and not definition.dialect.standard


def _type_methods(definition: NodeDef) -> dict[str, str]:
    """Returns the key of each type expression, by the name of its generated method."""
    names = [field.python_name for field in definition.results]
    inferred = {f"_infer_{name}": f"infer.{name}" for name in names}
    return inferred | {f"_type_of_{name}": f"type.{name}" for name in names}


def _blame_constructor(definition: NodeDef, error: BaseException) -> None:
    """Raises Slip for a type expression, unless `verify` may yet refuse what it tripped over."""
    is_number = isinstance(error, KeyError) and type(error.args[0]) in (int, float)
    if is_number or "NoneType" in str(error) or not _is_users(definition):
        return
    for frame, _ in walk_tb(error.__traceback__):
        if key := _type_methods(definition).get(frame.f_code.co_name):
            raise Slip(definition.name, key, {}, error) from None


def _blame_expressions(node: Node) -> None:
    """Raises Slip if a node is invalid only since its expressions raise errors."""
    is_sized = all(_size_of(value) is not None for value in node.inputs if value)
    if not (is_sized and _is_users(node.definition)):
        return
    errors: list[tuple[str, Exception]] = []
    for text, holds in conditions(node):
        try:
            if not holds():
                return
        except Exception as error:
            errors.append((f"verify.{' '.join(text.split())}", error))
    for method, key in _type_methods(node.definition).items():
        try:
            getattr(node, method, lambda: None)()
        except Exception as error:
            errors.append((key, error))
    # The later ones may rely on the first.
    slip = slip_in(errors[0][1]) if errors else None
    if slip and not any(elem_kind_problems(node)) and not any(shape_problems(node)):
        raise Slip(node.definition.name, errors[0][0], {}, slip) from None


def check_node(node: Node, limits_size: bool = True) -> None:
    """Raises SkipInstance for a node that is not valid, or too large to be worth running."""
    try:
        node.verify()
    except VerificationError as error:
        _blame_expressions(node)
        raise Refused(error) from None
    for value in filter(None, node.results if limits_size else ()):
        size, rank = _size_of(value) or 0, len(value.dims or ())
        if size > _MOST_ELEMENTS or rank > _MOST_DIMS:
            raise SkipInstance(TOO_LARGE)


def build(subject: Subject, instance: Instance, verifies: bool = True) -> Graph:
    """Builds the whole graph, without outputs. Raises SkipInstance if it is not valid."""
    if named_sizes(instance) is None:
        raise SkipInstance("a named dim has two sizes")
    spare, Graph.spare = Graph.spare, None
    if spare and spare.instance is instance and spare.subject is subject:
        return spare
    graph = Graph(subject, instance)
    is_from_model = any(tensor.is_from_model for tensor in tensors(instance))
    for step in subject.steps:
        node = graph.add(step)
        if verifies:
            check_node(node, limits_size=not is_from_model)
    return graph


def fully_known(instance: Instance) -> Instance:
    """Makes every tensor constant, so that types say all that they can."""
    return map_tensors(instance, lambda t: replace(t, is_constant=not t.is_sequence))


def operand_slots(subject: Subject) -> list[tuple[Slot, InputDef]]:
    """Returns the slots that hold operands, each with its field."""
    slots = subject.slots.values()
    return [(slot, slot.field) for slot in slots if isinstance(slot.field, InputDef)]


def operands(subject: Subject, instance: Instance) -> Iterator[tuple[InputDef, Tensor]]:
    """Yields each tensor that is an operand, with its field."""
    for slot, field in operand_slots(subject):
        given = items(instance[slot.name])
        yield from ((field, part) for part in given if isinstance(part, Tensor))
