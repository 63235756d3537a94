"""Works out the types and contents of one node, whose sources have theirs."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

from .._ir._function import Function
from .._ir._layout import field_inputs, items, result_field_at, result_span
from .._ir._ledger import Declared, Facts, Record
from .._ir._module import Module
from .._ir._node import Node
from .._ir._storage import SaveNode
from .._ir._value import NodeValue
from .._schema._definition import ResultDef
from .._typesystem._contents import is_integer
from .._typesystem._merge import (
    has_rank,
    is_precise,
    merged,
    with_names_of,
    without_nameless,
)
from .._typesystem._partial import NotKnown
from .._typesystem._types import UNKNOWN, TensorType, Type
from ._expansion import expansion_types
from ._provider import provider_for
from ._stand_ins import FIXED

_Rule: TypeAlias = Callable[[Node], Any]
# Given a result and its derived type, the claimed type that holds beside it.
Holding: TypeAlias = Callable[[NodeValue, Type], Type]

NO_FACTS = Facts(UNKNOWN)


class _FieldRule(NamedTuple):
    position: int
    field: ResultDef
    rule: _Rule


def _rules_named(cls: type, *prefixes: str) -> Iterator[_FieldRule]:
    assert issubclass(cls, Node)
    for position, field in enumerate(cls.definition.results):
        rules = (getattr(cls, prefix + field.python_name, None) for prefix in prefixes)
        if rule := next(filter(None, rules), None):
            yield _FieldRule(position, field, rule)


@cache
def _type_rules(cls: type) -> tuple[_FieldRule, ...]:
    return tuple(_rules_named(cls, "_infer_", "_type_of_"))


@cache
def _content_rules(cls: type) -> tuple[_FieldRule, ...]:
    return tuple(_rules_named(cls, "_content_of_"))


def _results_of(node: Node, position: int) -> Sequence[NodeValue | None]:
    if node.definition.has_variadic_results:
        return node._results[result_span(node, position)]
    return node._results[position : position + 1]


def _shared_kind(value: NodeValue) -> Type:
    """What the inputs with the same `type_var` say of a result."""
    node = value.node
    type_var = result_field_at(node, value.index).type_var
    if type_var is None:
        return UNKNOWN
    for field, group in zip(node.definition.inputs, field_inputs(node), strict=True):
        if field.type_var != type_var:
            continue
        for operand in filter(None, items(group)):
            if isinstance(operand.type, TensorType) and operand.elem_kind is not None:
                return TensorType(operand.elem_kind, None)
    return UNKNOWN


def parameter_types(owner: Node, body: Function) -> Iterable[object] | None:
    """What a node's definition says of a body's parameters. None if it never runs."""
    for field, member in zip(owner.definition.members, owner._members, strict=True):
        rule = getattr(owner, f"_parameters_of_{field.python_name}", None)
        if member is body and rule is not None:
            types: Iterable[object] | None = rule()
            return types
    return ()


class Parameters:
    """Asks a node once for the types of all the parameters of a body."""

    def __init__(self) -> None:
        self._types: dict[Node, object] = {}

    def type_of(self, parameter: Node, owner: Node, module: Module | None) -> object:
        """None if nothing says. Every call must be about the same body and owner."""
        body = parameter._function
        if body is not None and not self._types:
            types = list(parameter_types(owner, body) or ())
            ask = getattr(provider_for(owner, module), "parameters", None)
            if ask is not None and not types:
                types = list(ask(owner, body))
            self._types = dict.fromkeys(body._declared)
            self._types.update(zip(body._declared, types, strict=False))
        return self._types.get(parameter)


def _note_contents(
    values: Sequence[NodeValue | None], contents: Iterable[Any], found: dict[int, Any]
) -> None:
    for value, content in zip(values, contents, strict=False):
        if value is not None and content is not None:
            found[value.index] = list(content)


class Evaluation:
    """`derived` has what the node alone says of each result, and `claims` what holds too.

    It gives the node a record, which shows each result as far as it is worked out.
    """

    __slots__ = (
        "claims",
        "cls",
        "contents",
        "derived",
        "facts",
        "holding",
        "misfit",
        "module",
        "node",
        "results",
    )

    def __init__(self, node: Node, holding: Holding, module: Module | None) -> None:
        self.node, self.holding, self.module = node, holding, module
        self.cls: type = type(node)
        self.results = node._results
        count = len(self.results)
        self.derived: list[Type] = [UNKNOWN] * count
        self.claims: list[Type] = [UNKNOWN] * count
        self.facts = [NO_FACTS] * count
        # By result, those that one call gave along with another's.
        self.contents: dict[int, Any] | None = None
        self.misfit: str | None = None
        record = node._derived = Record(self.facts, module)
        record.stamp = FIXED
        for value in self.results:
            if value is not None and value._claim is not None:
                self._learn(value, UNKNOWN)

    def result(self, index: int) -> NodeValue:
        """One that the node has."""
        value = self.results[index]
        assert value is not None
        return value

    def _learn(self, value: NodeValue, type: Type) -> None:
        index = value.index
        type = without_nameless(type)
        if self.derived[index] is not UNKNOWN:
            type = merged(self.derived[index], type)
        self.derived[index] = type
        if value._claim is not None:
            claim = self.claims[index] = self.holding(value, type)
            type = merged(claim, type)
            # A file's name would hide from later nodes how a dim relates to the others.
            if isinstance(value._claim, Declared):
                type = with_names_of(type, self.derived[index])
        self.facts[index] = Facts(type)

    def _learn_all(
        self, values: Sequence[NodeValue | None], types: Iterable[object]
    ) -> None:
        for value, type in zip(values, types):  # noqa: B905 - either may be the longer
            if value is not None and isinstance(type, Type):
                self._learn(value, type)

    def _attempt(self, step: Callable[..., None], *arguments: object) -> None:
        try:
            step(*arguments)
        except NotKnown:
            pass
        except Exception as error:
            self.misfit = self.misfit or str(error) or type(error).__name__

    def _apply(self, rule: _FieldRule) -> None:
        values = _results_of(self.node, rule.position)
        if not any(values):
            return
        types = rule.rule(self.node)
        if not rule.field.variadic:
            types = (types,)
        elif not isinstance(types, Iterable):
            return
        self._learn_all(values, types)

    def _open_results(self) -> list[NodeValue]:
        results = filter(None, self.results)
        return [value for value in results if not has_rank(self.derived[value.index])]

    def _is_left_to_expansion(self, value: NodeValue) -> bool:
        if self.derived[value.index] != UNKNOWN:
            return False
        field = result_field_at(self.node, value.index)
        return value._claim is None or not field.needs_type

    def _ask_expansion(self) -> None:
        results = self.results
        if any(map(self._is_left_to_expansion, filter(None, results))):
            self._learn_all(results, expansion_types(self.node, self.module))

    def _is_declared_in_full(self, value: NodeValue) -> bool:
        is_declared = isinstance(value._claim, Declared)
        return is_declared and is_precise(self.claims[value.index])

    def _ask_provider(self) -> None:
        values = self._open_results()
        provider = provider_for(self.node, self.module)
        if not values or provider is None:
            return
        trusts_files = getattr(provider, "trusts_files", False)
        if not (trusts_files and all(map(self._is_declared_in_full, values))):
            self._learn_all(self.results, provider.infer(self.node, self.module))

    def _fill_in_kinds(self) -> None:
        for value in filter(None, self.results):
            if self.derived[value.index].elem_kind is None:
                self._learn(value, _shared_kind(value))

    def _is_done(self) -> bool:
        if self.misfit is not None:
            return True
        for value, type in zip(self.results, self.derived):  # noqa: B905
            if value is not None and (type.dims is None or type.elem_kind is None):
                return False
        return True

    def derive_results(self) -> None:
        """Asks the node's expressions, then its expansion, then its provider."""
        for rule in _type_rules(self.cls):
            self._attempt(self._apply, rule)
        if self._is_done():
            return
        if self.node.definition.expands:
            self._ask_expansion()
        self._attempt(self._ask_provider)
        if self.misfit is None:
            self._fill_in_kinds()

    def follow(self, subject: Node, placeholder: Node, parameters: Parameters) -> None:
        """For an output or a parameter. The node may be a stand-in for `placeholder`."""
        if isinstance(subject, SaveNode):
            self._learn_all(self.results, [subject.input.type])
        else:
            self._attempt(self._ask_owner, subject, placeholder, parameters)

    def _ask_owner(self, owner: Node, parameter: Node, parameters: Parameters) -> None:
        type = parameters.type_of(parameter, owner, self.module)
        self._learn_all(self.results, [type])

    def content(self, value: NodeValue) -> Iterable[object] | None:
        """What the definition, or else the provider, says of a result's elements."""
        if self.contents is None:
            self.contents = {}
        if value.index not in self.contents:
            # The type is right all the same.
            with contextlib.suppress(Exception):
                self._ask_for_contents(value, self.contents)
        return self.contents.get(value.index)

    def _ask_for_contents(self, value: NodeValue, found: dict[int, Any]) -> None:
        """One call may answer for many results, so each is noted, also if it fails."""
        node = self.node
        for rule in _content_rules(self.cls):
            values = _results_of(node, rule.position)
            if value in values:
                found.update(dict.fromkeys(v.index for v in filter(None, values)))
                contents = rule.rule(node)
                _note_contents(
                    values, contents if rule.field.variadic else [contents], found
                )
                return
        ask = getattr(provider_for(node, self.module), "contents", None)
        if ask is not None and is_integer(self.facts[value.index].type.elem_kind):
            _note_contents(node._results, ask(node, self.module), found)
