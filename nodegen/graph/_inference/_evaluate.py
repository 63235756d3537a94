"""Works out the types and contents of one node, whose operands have theirs."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from operator import attrgetter
from typing import Any, NamedTuple, cast

from ..._collections import items
from .._ir._bodies import noting_inlined
from .._ir._function import Function
from .._ir._layout import field_inputs, result_field_at, result_span
from .._ir._ledger import Facts, Record
from .._ir._module import Module
from .._ir._node import Node, shell
from .._ir._opaque import unknown_meaning
from .._ir._storage import constant_payload, constant_value, is_constant
from .._ir._value import NodeValue
from .._typesystem._dims import LeastSizes, joined_sizes, simplest
from .._typesystem._partial import (
    MOST_ELEMENTS,
    NotKnown,
    array_content,
    as_content,
    fitted,
    is_integer,
    least_sizes,
)
from .._typesystem._payload import as_payload, elem_kind_of
from .._typesystem._types import (
    UNKNOWN,
    Dim,
    SequenceType,
    TensorType,
    Type,
    has_rank,
    merged,
)
from ._dependencies import sources
from ._provider import provider_for

# The classes whose expansions are being asked. One that contains its own class ends there.
_expanding: set[type[Node]] = set()
_class_of, _is_static = type, attrgetter("is_static")


class _Expression(NamedTuple):
    field: int
    is_variadic: bool
    evaluate: Callable[[Node], Any]


@cache
def _expressions(cls: Any, *prefixes: str) -> tuple[_Expression, ...]:
    found = []
    for position, field in enumerate(cls.definition.results):
        methods = [
            getattr(cls, prefix + field.python_name, None) for prefix in prefixes
        ]
        if method := next(filter(None, methods), None):
            found.append(_Expression(position, field.variadic, method))
    return tuple(found)


def _evaluated(node: Node, expression: _Expression) -> Iterable[tuple[Any, Any]]:
    """Pairs each result of a field with what the expression gives for it."""
    values = node._results[result_span(node, expression.field)]
    if not any(values):
        return ()
    found = expression.evaluate(node)
    if not expression.is_variadic:
        found = [found]
    return zip(values, found if isinstance(found, Iterable) else (), strict=False)


def hold(node: Node, facts: Sequence[Facts], module: Module | None) -> None:
    """Makes the node show these facts, whatever is edited, until it gets another record."""
    record = node._derived = Record(facts, module)
    record.stamp = record
    for value in filter(None, node._results):
        value._type = facts[value.index].type


def stand_in(
    node: Node, facts: Mapping[NodeValue, Facts], module: Module | None
) -> Node:
    """Returns a detached copy, through whose operands nothing in the graph is reached."""
    twin = shell(node, {})
    inputs = list(twin._inputs)
    for index, value in enumerate(inputs):
        if value is not None:
            producer = shell(value.node, {})
            hold(producer, [facts[value]] * len(producer._results), module)
            inputs[index] = producer._results[value.index]
    twin._inputs = tuple(inputs)
    return twin


def facts_at(value: NodeValue) -> Facts:
    """Returns the facts of a value whose node has its record."""
    record = value.node._derived
    assert record is not None
    return record.facts[value.index]


def _types_in(built: object) -> list[Type | None]:
    if isinstance(built, NodeValue):
        return [built.type]
    if isinstance(built, Node):
        return _types_in(built._results)
    if isinstance(built, list | tuple):
        return [type for item in built for type in _types_in(item)]
    return [None]


def _expansion_types(node: Node, module: Module | None) -> list[Type | None]:
    dialect, cls = node.definition.dialect, type(node)
    if dialect is None or cls in _expanding:
        return []
    twin = stand_in(node, {v: facts_at(v) for v in node._inputs if v}, module)
    twin._derived = node._derived
    _expanding.add(cls)
    try:
        with noting_inlined():
            built = dialect.expansions[node.kind](twin)
        return _types_in(built)
    except Exception:
        return []  # `lower` says what is wrong with it
    finally:
        _expanding.remove(cls)


def _shared_kind(value: NodeValue) -> Type:
    """Returns what the inputs with the same `type_var` say of a result."""
    node = value.node
    type_var = result_field_at(node, value.index).type_var
    for field, group in zip(node.definition.inputs, field_inputs(node), strict=True):
        if type_var is None or field.type_var != type_var:
            continue
        for operand in filter(None, items(group)):
            if isinstance(operand.type, TensorType) and operand.elem_kind is not None:
                return TensorType(operand.elem_kind, None)
    return UNKNOWN


def _simplest(type: Type) -> Type:
    least = least_sizes.get()
    if not least or not isinstance(type, TensorType) or type.dims is None:
        return type
    dims = tuple([simplest(dim, least) for dim in type.dims])
    if dims == type.dims:
        return type
    return TensorType(type.elem_kind, dims, type.scale, type.offset, type.strides)


def derive_types(
    node: Node, known: Sequence[Type], module: Module | None
) -> tuple[list[Type], str | None]:
    """Asks the node's expressions, then its expansion, then its provider.

    Returns a type for each result, and why the operands do not fit, if they do not.
    Meanwhile each result shows what is `known` of it, with what has been found so far.
    """
    results = [value for value in node._results if value is not None]
    types: list[Type] = [UNKNOWN] * len(known)
    hold(node, [Facts(type) for type in known], module)

    def learn(pairs: Iterable[tuple[NodeValue | None, object]]) -> None:
        for value, type in pairs:
            if value is not None and isinstance(type, Type):
                types[value.index] = merged(types[value.index], _simplest(type))
                value._type = merged(known[value.index], types[value.index])

    def is_left_to_expansion(value: NodeValue) -> bool:
        return types[value.index] == UNKNOWN and (
            value._declaration is None
            or not result_field_at(node, value.index).needs_type
        )

    if unknown_meaning(node):
        return types, None
    try:
        for expression in _expressions(
            cast(Hashable, type(node)), "_infer_", "_type_of_"
        ):
            with contextlib.suppress(NotKnown):
                learn(_evaluated(node, expression))
        if node.definition.expands and any(map(is_left_to_expansion, results)):
            learn(zip(node._results, _expansion_types(node, module), strict=False))
        if not all(has_rank(types[v.index]) for v in results):
            provider = provider_for(node, module)
            with contextlib.suppress(NotKnown):
                learn(zip(node._results, provider.infer(node, module), strict=False))
    except Exception as error:
        return (
            types,
            f"its type cannot be derived: {str(error) or type(error).__name__}",
        )
    learn((v, _shared_kind(v)) for v in results if types[v.index].elem_kind is None)
    return types, None


def parameter_types(owner: Node, body: Function) -> Iterable[object] | None:
    """Returns what a definition says of a body's parameters; None if it never runs."""
    for field, member in zip(owner.definition.members, owner._members, strict=True):
        rule = getattr(owner, f"_parameters_of_{field.python_name}", None)
        if member is body and rule is not None:
            types: Iterable[object] | None = rule()
            return types
    return ()


def derive_parameters(
    owner: Node, body: Function, module: Module | None
) -> tuple[list[Type], str | None]:
    """Does for a body's parameters what `derive_types` does for results."""
    found: list[object] = []
    misfit = None
    try:
        found += parameter_types(owner, body) or ()
        if not found:
            found += provider_for(owner, module).parameters(owner, body)
    except NotKnown:
        pass
    except Exception as error:
        misfit = f"its type cannot be derived: {str(error) or type(error).__name__}"
    found += [None] * len(body._declared)
    return [type if isinstance(type, Type) else UNKNOWN for type in found], misfit


def small_size(type: Type) -> int | None:
    """Returns the number of elements, if that is known and small."""
    if type.__class__ is not TensorType or type.dims is None:
        return None
    for dim in type.dims:
        if dim.__class__ is not int:
            return None
    size: int = math.prod(type.dims)
    # The other dims of an empty tensor may be huge, and content rules walk along them.
    if not size and math.prod(filter(None, type.dims)) > MOST_ELEMENTS**2:
        return None
    return size if size <= MOST_ELEMENTS else None


def _contents(node: Node, module: Module | None) -> dict[NodeValue | None, Any]:
    """Asks the definition, or else the provider, for the elements of the results."""
    found: dict[NodeValue | None, Any] = {}
    expressions = _expressions(cast(Hashable, type(node)), "_content_of_")
    for expression in expressions:
        with contextlib.suppress(Exception):  # the type is right all the same
            found.update((v, c and list(c)) for v, c in _evaluated(node, expression))
    if not expressions:
        provider = provider_for(node, module)
        with contextlib.suppress(Exception):
            contents = provider.contents(node, module)
            found.update(zip(node._results, contents, strict=False))
    return found


@lru_cache(maxsize=8192)
def _shared(fields: tuple[Any, ...], spelling: tuple[type, ...]) -> Facts:
    return Facts(*fields)


def shared_facts(
    type: Type,
    content: tuple[Dim, ...] | None = None,
    is_static: bool = False,
    data: Hashable = None,
    doubt: int = 0,
    least: LeastSizes = (),
) -> Facts:
    """Returns one object for equal facts, so that they are quick to compare and hash."""
    # An input's name and an expression may both equal the same plain text.
    spelling = tuple(map(_class_of, (*(type.dims or ()), *(content or ()))))
    return _shared((type, content, is_static, data, doubt, least), spelling)


def constant_facts(value: NodeValue, type: Type) -> Facts:
    """Returns the facts of a constant. Only a small one is read, and from disk only integers."""
    size, payload = small_size(type), constant_payload(value)
    if size is None or (payload is not None and not payload.is_dense):
        return Facts(type, None, True, object())
    # The file with its data may be gone, and only a use of the data should fail.
    try:
        payload = payload or as_payload(constant_value(value))
        if is_integer(type.elem_kind):
            numbers = array_content(payload.array)
            content = numbers and fitted(numbers, type.elem_kind, size)
            return shared_facts(type, content, True, payload.array.tobytes())
        if not payload.is_external:
            return shared_facts(type, None, True, b"".join(payload.chunks()))
    except (OSError, ValueError):
        pass
    return Facts(type, None, True, object())


def result_facts(
    node: Node, types: Sequence[Type], operands: Sequence[Facts], module: Module | None
) -> list[Facts]:
    """Returns the facts of results that have these types."""
    if node.definition.role == "constant" and is_constant(value := node._results[0]):
        assert value is not None
        return [constant_facts(value, types[0])]
    is_static = bool(operands) and all(map(_is_static, operands))
    contents, found, least = None, [], least_sizes.get() or ()
    for value, type in zip(node._results, types, strict=True):
        size, kind, content = small_size(type), type.elem_kind, None
        # Only an integer, such as a size, can be known of what depends on the inputs' data.
        may_be_known = size is not None and (
            is_static or kind is None or is_integer(kind)
        )
        if may_be_known or isinstance(type, SequenceType):
            if contents is None:
                hold(node, [Facts(type) for type in types], module)
                contents = {} if unknown_meaning(node) else _contents(node, module)
            if (elements := contents.get(value)) is not None:
                if size is None:
                    content = as_content(elements) or None
                else:
                    content = fitted(elements, kind, size)
        has_numbers = size is not None and content is not None
        found.append(shared_facts(type, content, is_static or has_numbers, least=least))
    return found


def least_before(node: Node) -> LeastSizes:
    """Returns the least sizes at which all the node's operands can be computed."""
    least: LeastSizes = ()
    # Those of a body's outputs do not count, since the body may not run.
    for value in filter(None, sources(node)[: len(node._inputs)]):
        if (theirs := facts_at(value).least) != least:
            least = joined_sizes(least, theirs)
    return least


def facts_in_a_run(data: object, type: Type) -> Facts:
    """Returns the facts of a value of that type, once it holds `data`."""
    import numpy

    if not isinstance(data, numpy.ndarray):
        return shared_facts(type)
    kind = type.elem_kind or elem_kind_of(data.dtype)
    found = TensorType(kind, data.shape, type.scale, type.offset)
    if data.dtype.kind in "biu" and data.size <= MOST_ELEMENTS:
        return shared_facts(found, tuple(map(int, data.flat)))
    return shared_facts(found)


def as_in_a_run(
    node: Node, operands: Mapping[NodeValue, Facts], results: Mapping[NodeValue, Type]
) -> Node:
    """Returns a detached copy whose types follow from `operands`, and refine `results`."""
    twin = stand_in(node, operands, None)
    module = None if node._function is None else node._function._module
    known = [
        results.get(value, UNKNOWN) if value else UNKNOWN for value in node._results
    ]
    for value in filter(None, twin._results):
        value._declaration = known[value.index]
    derive_types(twin, known, module)
    return twin


def with_open_sizes(node: Node, members: Mapping[int, object]) -> Node:
    """Returns a detached copy with other members, in which a Symbol may be a size."""
    twin = shell(node, {})
    twin._members = tuple(members.get(i, old) for i, old in enumerate(node._members))
    return twin
