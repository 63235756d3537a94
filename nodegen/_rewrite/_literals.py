"""Turns literals into constants of the element kind that their users call for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._spec import is_real
from ..graph import ElemKind, GraphError, Module, Node, NodeValue, TensorType
from ..graph._internal import (
    Literal,
    NumberPayload,
    Payload,
    ValueDef,
    dtype_of,
    field_inputs,
    find_dialects,
    input_field_at,
    items,
    result_field_at,
)
from ..graph.helpers import constant_value, is_constant
from ._opsets import version_for

_NATURAL = {
    "b": ElemKind.BOOL,
    "i": ElemKind.INT64,
    "u": ElemKind.INT64,
    "c": ElemKind.COMPLEX64,
}


def _sharing(node: Node, type_var: str | None) -> Iterator[NodeValue]:
    """The inputs of `node` that have this type variable."""
    if type_var is None:
        return
    for field, group in zip(node.definition.inputs, field_inputs(node), strict=True):
        if field.type_var == type_var:
            values = items(group)
            yield from (
                v for v in values if v is not None and not isinstance(v.node, Literal)
            )


class Kinds:
    """Works out element kinds that are not recorded, by following type variables."""

    def __init__(self) -> None:
        self._known: dict[NodeValue, ElemKind | None] = {}

    def of(self, value: NodeValue) -> ElemKind | None:
        kind: ElemKind | None = value.elem_kind
        reached, seen = [value], {value}
        for current in reached if kind is None else ():
            if (
                kind := current.elem_kind
                or self._known.get(current)
                or _constant_kind(current)
            ):
                break
            if current not in self._known:
                field = result_field_at(current.node, current.index)
                sources = [
                    v for v in _sharing(current.node, field.type_var) if v not in seen
                ]
                seen.update(sources)
                reached += sources
        self._known.update(dict.fromkeys(reached, kind))
        return kind


def _constant_kind(value: NodeValue) -> ElemKind | None:
    return (
        ElemKind.__members__.get(constant_value(value).dtype.name.upper())
        if is_constant(value)
        else None
    )


def _converted(data: Any, kind: ElemKind) -> Any:
    import numpy

    with numpy.errstate(all="ignore"):
        array = numpy.asarray(data).astype(dtype_of(kind))
    if array.dtype.kind in "biu" and (array != numpy.asarray(data)).any():
        raise GraphError(f"the constant {data!r} does not fit in {kind.value}")
    return array


class Literals:
    """With `generic`, a cast is preferred to a known kind, so the graph serves every kind."""

    def __init__(self, module: Module, generic: bool = False) -> None:
        self.module, self.generic = module, generic
        self.kinds = Kinds()
        self._constants: dict[object, NodeValue] = {}

    def for_input(self, user: Node, index: int) -> NodeValue:
        """What stands for the literal at `user.inputs[index]`; perhaps a detached cast."""
        field = input_field_at(user, index)
        peers = (
            list(_sharing(user, field.type_var)) if isinstance(field, ValueDef) else []
        )
        return self.resolve(
            user._inputs[index], peers, getattr(field, "elem_kinds", ()), user
        )

    def resolve(
        self, value: NodeValue, peers: list[NodeValue], allowed: Any, user: Node
    ) -> NodeValue:
        import numpy

        assert isinstance(value.node, Literal)
        data, like = value.node.data, value.node._inputs[0]
        natural = _NATURAL.get(numpy.asarray(data).dtype.kind, ElemKind.FLOAT32)
        peers = [like] if like else peers
        if value.elem_kind or not peers or (len(allowed) == 1 and not like):
            fitting = (k for k in allowed if is_real(k) >= is_real(natural))
            kind = value.elem_kind or (
                natural
                if natural in allowed or not allowed
                else next(fitting, allowed[0])
            )
            return self._constant(data, kind, is_free=not (allowed or value.elem_kind))
        kind = next(filter(None, map(self.kinds.of, peers)), None)
        cast = self._cast_class(user) if self.generic or kind is None else None
        if cast is not None:
            if kind is not None:
                _converted(data, kind)  # the cast would round it in silence
            widest = ElemKind.FLOAT64 if is_real(natural) else natural
            return cast(self._constant(data, widest), peers[0])._results[0]  # type: ignore[no-any-return]
        if kind is None:
            raise GraphError(
                f"the constant {data!r} needs the element kind of {peers[0]!r}, which is not known; "
                "call infer_types first, or load the model with a later opset="
            )
        return self._constant(data, kind)

    def _cast_class(self, user: Node) -> Any:
        dialect = user.definition.dialect
        for candidate in (
            find_dialects([dialect.package], installed=False) if dialect else ()
        ):
            row = candidate.by_role.get("cast_like")
            if row is not None and row.exists_at(version_for(self.module, row)):
                return row.node_class
        return None

    def _constant(self, data: Any, kind: ElemKind, is_free: bool = False) -> NodeValue:
        """`is_free`: nothing asks for a kind, so a format may keep a Python number as one."""
        import numpy

        exact, array = numpy.asarray(data), _converted(data, kind)
        is_number = is_free and type(data) in (bool, int, float, complex)
        key = kind, array.shape, exact.dtype, exact.tobytes(), is_number
        if key not in self._constants:
            type_ = TensorType(kind, array.shape)
            payload = (
                NumberPayload(data, type_, array)
                if is_number
                else Payload(type_, array)
            )
            constant = self.module.create_constant("literal", payload)
            constant._claimed = True  # it is not saved unless something reads it
            self._constants[key] = constant.result
        return self._constants[key]
