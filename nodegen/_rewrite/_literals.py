"""Turns literals into constants of the element kind that their users call for."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Hashable, Iterator, Sequence

from .._spec import is_real
from ..graph import (
    ElemKind,
    GraphError,
    InputDef,
    Module,
    Node,
    NodeValue,
    Storage,
    TensorType,
)
from ..graph._internal import (
    Array,
    Literal,
    NumberPayload,
    Payload,
    claim,
    dtype_of,
    field_inputs,
    find_dialects,
    input_field_at,
    items,
    rewire,
)
from ._opsets import version_for

# By numpy's letter for the data. Any other is a float.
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
            values = filter(None, items(group))
            yield from (v for v in values if not isinstance(v.node, Literal))


def _natural_kind(data: object) -> ElemKind:
    import numpy

    return _NATURAL.get(numpy.asarray(data).dtype.kind, ElemKind.FLOAT32)


def _allowed_kind(data: object, allowed: Sequence[ElemKind]) -> ElemKind:
    natural = _natural_kind(data)
    if natural in allowed or not allowed:
        return natural
    fitting = (kind for kind in allowed if is_real(kind) or not is_real(natural))
    return next(fitting, allowed[0])


def _converted(data: object, kind: ElemKind) -> Array:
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
        self._constants: dict[Hashable, NodeValue] = {}

    def resolve_inputs(self, user: Node) -> None:
        """Makes a detached node read constants, or detached casts, for its literals."""
        for index, value in enumerate(user.inputs):
            if value is None or not isinstance(value.node, Literal):
                continue
            field = input_field_at(user, index)
            if isinstance(field, InputDef):
                peers = list(_sharing(user, field.type_var))
                resolved = self._resolve(value.node, peers, field.elem_kinds, user)
            else:
                resolved = self._resolve(value.node, [], (), user)
            rewire(user, index, resolved)

    def like(
        self, literal: Literal, peer: NodeValue | None, user: Node | None
    ) -> NodeValue:
        """What stands for a literal that must have the element kind of `peer`."""
        return self._resolve(literal, [peer] if peer else [], (), user)

    def erase_constants(self) -> None:
        """Takes back the constants that were made. Only detached nodes may read them."""
        while self._constants:
            _, value = self._constants.popitem()
            assert isinstance(value.node, Storage)
            self.module.erase(value.node)

    def _resolve(
        self,
        literal: Literal,
        peers: Sequence[NodeValue],
        allowed: Sequence[ElemKind],
        user: Node | None,
    ) -> NodeValue:
        data, [like], [result] = literal.data, literal.inputs, literal.results
        if like is None and result.elem_kind is not None:
            return self._constant(data, result.elem_kind)
        if like is not None:
            return self._in_the_kind_of([like], data, user)
        if peers and len(allowed) != 1:
            return self._in_the_kind_of(peers, data, user)
        return self._constant(data, _allowed_kind(data, allowed), is_free=not allowed)

    def _in_the_kind_of(
        self, peers: Sequence[NodeValue], data: object, user: Node | None
    ) -> NodeValue:
        kind = next(filter(None, (peer.elem_kind for peer in peers)), None)
        if kind is not None and not self.generic:
            return self._constant(data, kind)
        cast = self._cast_class(user or peers[0].node)
        if cast is None:
            if kind is not None:
                return self._constant(data, kind)
            raise GraphError(
                f"the constant {data!r} needs the element kind of {peers[0]!r}, which is "
                "not known; give its type, or load the model with a later opset="
            )
        if kind is not None:
            # The cast would round in silence what this refuses.
            _converted(data, kind)
        widest = _natural_kind(data)
        if is_real(widest):
            widest = ElemKind.FLOAT64
        return cast(self._constant(data, widest), peers[0]).results[0]

    def _cast_class(self, user: Node) -> Callable[..., Node] | None:
        dialect = user.definition.dialect
        if dialect is None:
            return None
        for candidate in find_dialects([dialect.package], installed=False):
            row = candidate.by_role.get("cast_like")
            if row is not None and row.exists_at(version_for(self.module, row)):
                return row.node_class
        return None

    def _constant(
        self, data: object, kind: ElemKind, is_free: bool = False
    ) -> NodeValue:
        """`is_free`: nothing asks for a kind, so a format may keep a Python number as one."""
        import numpy

        exact, array = numpy.asarray(data), _converted(data, kind)
        is_number = is_free and type(data) in (bool, int, float, complex)
        # A rule may make whole weights, so their bytes are not kept as keys.
        digest = hashlib.sha256(exact.tobytes()).digest()
        key = kind, array.shape, exact.dtype, digest, is_number
        if key not in self._constants:
            payload = Payload(TensorType(kind, array.shape), array)
            if is_number:
                payload = NumberPayload(data, payload.type, array)
            constant = self.module.create_constant("literal", payload)
            claim(constant)
            self._constants[key] = constant.result
        return self._constants[key]
