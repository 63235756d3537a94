"""Builds the graph of an instance."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from enum import Enum
from importlib import import_module
from math import prod
from traceback import walk_tb

import numpy

from ..defs._internal import variables_in
from ..graph import (
    ElemKind,
    Function,
    GraphError,
    InputDef,
    MemberDef,
    Module,
    Node,
    NodeValue,
    ResultDef,
)
from ..graph._internal import UserType
from ._instances import (
    Body,
    Call,
    Instance,
    Same,
    Tensor,
    is_list,
    map_tensors,
    named_sizes,
    parts,
)
from ._outcomes import Refused, Unfit, Unsupported
from ._subjects import Made, Slot, Source, Step, Subject
from ._trees import evaluate
from ._worker import TOO_LARGE

# No result of an instance that is run has more.
_MOST_ELEMENTS, _MOST_DIMS = 20_000, 8


def reason(error: BaseException) -> str:
    """An error's message, on one line."""
    text = " ".join(str(error).split())
    if isinstance(error, GraphError | Unfit):
        return text
    return f"{type(error).__name__}: {text}"


def refusal_of(error: Exception) -> Unfit:
    """For an error of an expansion or a derivative, while it builds its nodes.

    A helper that raises a plain GraphError says what it does not cover, which is fair.
    """
    if type(error.__cause__) is GraphError and _is_from_helper(error.__cause__):
        return Unsupported(reason(error))
    return Refused(reason(error))


def _is_from_helper(error: BaseException) -> bool:
    *_, (frame, _) = walk_tb(error.__traceback__)
    return not frame.f_globals["__name__"].startswith(("nodegen.graph", "nodegen._"))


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


def _member(field: MemberDef, value: object, module: Module) -> object:
    """What the constructor takes for a member's value in an instance."""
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


def _named(instance: Instance) -> Iterator[tuple[str, Tensor]]:
    """Each tensor, with its name in the graph."""
    for name, value in instance.items():
        for index, part in enumerate(parts(value)):
            if isinstance(part, Tensor):
                yield f"{name}[{index}]" if is_list(value) else name, part


def feeds_of(instance: Instance) -> dict[str, object]:
    """What a run of the instance's graph is given."""
    return {name: t.feed for name, t in _named(instance) if not t.is_constant}


class Graph:
    """A function with the nodes of a subject's steps, or of the first few."""

    def __init__(self, subject: Subject, instance: Instance) -> None:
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
            return _member(slot.field, given, self.module)
        if isinstance(slot.field, ResultDef):
            return given
        if isinstance(given, Same):
            return self.value(self.subject.slots[given.slot])
        if not slot.is_list:
            return self._operand(slot.name, given, slot)
        names = (f"{slot.name}[{index}]" for index in range(len(parts(given))))
        pairs = zip(names, parts(given), strict=True)
        return tuple(self._operand(name, part, slot) for name, part in pairs)

    def value(self, source: Source | list[Source]) -> object:
        """What stands in the graph for a slot, or for a step's result."""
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
        for step, node in self.nodes.items():
            names |= {name: node.results[at] for name, at in step.names.items()}
        for variable in variables_in(tree):
            if variable.name in self.subject.slots:
                names[variable.name] = self.value(self.subject.slots[variable.name])
        return _member(field, evaluate(tree, names), self.module)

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
        """Raises Refused if the constructor does."""
        try:
            construct: Callable[..., Node] = step.definition.node_class
            node = construct(**self._arguments(step))
            self.nodes[step] = self.function.add(node)
        # The class of a user's type may raise anything.
        except Exception as error:
            raise Refused(reason(error)) from None
        return node

    def extend(self, instance: Instance, step: Step) -> Node:
        """As `add`, for an instance that has gained the step's slots."""
        self.instance = instance
        return self.add(step)

    def save(self, values: Sequence[NodeValue | None]) -> None:
        """Makes outputs of those that exist."""
        for value in filter(None, values):
            self.function.create_save(f"output {len(self.function.saves)}", value)

    def has_open_sizes(self) -> bool:
        """Whether the types leave the size of some result open."""
        results = (v for node in self.nodes.values() for v in node.results if v)
        return any(size_of(value) is None for value in results)


def size_of(value: NodeValue) -> int | None:
    """How many elements it has, if that is known."""
    if value.dims is None or not all(isinstance(dim, int) for dim in value.dims):
        return None
    return int(prod(value.dims))


def check_node(node: Node) -> None:
    """Raises Unfit for a node that is not valid, or too large to be worth running."""
    try:
        node.verify()
    except GraphError as error:
        raise Refused(reason(error)) from None
    for value in filter(None, node.results):
        if (size_of(value) or 0) > _MOST_ELEMENTS or len(value.dims or ()) > _MOST_DIMS:
            raise Unfit(TOO_LARGE)


def build(subject: Subject, instance: Instance, verifies: bool = True) -> Graph:
    """The whole graph, without outputs. Raises Unfit if it is not valid."""
    if named_sizes(instance) is None:
        raise Unfit("a named dim has two sizes")
    graph = Graph(subject, instance)
    for step in subject.steps:
        node = graph.add(step)
        if verifies:
            check_node(node)
    return graph


def fully_known(instance: Instance) -> Instance:
    """With every tensor constant, so that types say all that they can."""
    return map_tensors(instance, lambda t: replace(t, is_constant=not t.is_sequence))


def operand_slots(subject: Subject) -> list[tuple[Slot, InputDef]]:
    """The slots that hold operands, each with its field."""
    slots = subject.slots.values()
    return [(slot, slot.field) for slot in slots if isinstance(slot.field, InputDef)]
