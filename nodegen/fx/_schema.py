"""An operator's schema, in nodegen's terms. Scaffolding and both directions use this."""

from __future__ import annotations

import pkgutil
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import torch

from ..graph import ElemKind, GraphError
from ._tensors import DTYPES, KINDS

# `str(type)` prints SymInt as int, so types go by their kind.
_MEMBER_TYPES = {
    "BoolType": "bool",
    "IntType": "int",
    "SymIntType": "size",
    "FloatType": "double",
    "NumberType": "scalar",
    "SymBoolType": "scalar",
    "SymFloatType": "scalar",
    "ScalarTypeType": "elem_kind",
}
# A schema gives these defaults as numbers.
_NUMBERED: dict[str, dict[int, Any]] = {
    "ScalarTypeType": dict(
        enumerate(
            map(
                ElemKind,
                [
                    "uint8",
                    "int8",
                    "int16",
                    "int32",
                    "int64",
                    "float16",
                    "float32",
                    "float64",
                ],
            )
        )
    ),
    "MemoryFormatType": {0: "contiguous_format", 1: "preserve_format"},
    "LayoutType": {0: "strided"},
}
_SPELT_AS_TEXT = (torch.layout, torch.memory_format, torch.device)
_UNDECLARED = tomllib.loads(
    Path(__file__).with_name("undeclared.toml").read_text(encoding="utf-8")
)
PYTHON_DOMAIN = "python"
# FX has no save and no assignment, so these two stand in for them.
CLONE = torch.ops.aten.clone.default
COPY = torch.ops.aten.copy_.default


class Argument(NamedTuple):
    """`member_type` is None for a tensor. `size` is the N of `int[N]`."""

    name: str
    kind: str
    member_type: str | None
    optional: bool
    is_list: bool
    size: int | None
    has_default: bool
    default: Any
    keyword_only: bool
    is_written: bool

    def to_member(self, value: Any) -> Any:
        if isinstance(value, torch.dtype):
            return KINDS.get(value, value)
        if isinstance(value, _SPELT_AS_TEXT):
            return str(value).removeprefix("torch.")
        if self.is_list and value is not None and not isinstance(value, list | tuple):
            return [value] * (self.size or 1)
        return value

    def from_member(self, value: Any) -> Any:
        if isinstance(value, ElemKind):
            if value not in DTYPES:
                raise GraphError(f"PyTorch has no dtype for {value.value}")
            return DTYPES[value]
        if isinstance(value, str) and self.kind == "DeviceObjType":
            return torch.device(value)
        if isinstance(value, str) and self.kind in ("LayoutType", "MemoryFormatType"):
            if not isinstance(getattr(torch, value, None), _SPELT_AS_TEXT):
                raise GraphError(f"{self.name}: PyTorch has no '{value}'")
            return getattr(torch, value)
        return value


def _unwrapped(type: Any) -> tuple[str, bool, bool]:
    """The innermost kind, and whether it lies in an optional and in a list."""
    kinds = [type.kind()]
    while kinds[-1] in ("OptionalType", "ListType"):
        type = type.getElementType()
        kinds.append(type.kind())
    return kinds[-1], "OptionalType" in kinds, "ListType" in kinds


def _argument(argument: Any) -> Argument:
    kind, optional, is_list = _unwrapped(argument.real_type)
    # What has no member type (a generator, say) is text, which only None satisfies.
    member_type = (
        None if kind == "TensorType" else _MEMBER_TYPES.get(kind, "str") + "s" * is_list
    )
    default = argument.default_value
    if kind in _NUMBERED and default is not None:
        default = _NUMBERED[kind].get(default)
    return Argument(
        argument.name,
        kind,
        member_type,
        optional,
        is_list,
        argument.N,
        argument.has_default_value(),
        tuple(default) if isinstance(default, list) else default,
        argument.kwarg_only,
        bool(argument.alias_info and argument.alias_info.is_write),
    )


class Return(NamedTuple):
    name: str
    is_list: bool
    aliases: str | None


def _aliased(result: Any, arguments: Any) -> str | None:
    """A list of views has no set of its own; its source is the one marked `a -> *`."""
    if result.alias_info is None:
        return None
    sets = result.alias_info.before_set or {"*"}
    marked = (a for a in arguments if a.alias_info)
    return next(
        (
            a.name
            for a in marked
            if sets & (a.alias_info.before_set | a.alias_info.after_set)
        ),
        None,
    )


class Schema(NamedTuple):
    domain: str
    op: str
    arguments: tuple[Argument, ...]
    returns: tuple[Return, ...]


def _with_undeclared(schema: Schema) -> Schema:
    """Adds the writes and aliases that PyTorch's own operators do not declare."""
    name = schema.op.partition(".")[0]
    written = _UNDECLARED["writes"].get(name, ())
    aliases = _UNDECLARED["aliases"]
    source = aliases.get(schema.op, aliases.get(name))
    return schema._replace(
        arguments=tuple(
            a._replace(is_written=a.is_written or a.name in written)
            for a in schema.arguments
        ),
        returns=tuple(r._replace(aliases=r.aliases or source) for r in schema.returns),
    )


@cache
def schema_of(target: Any) -> Schema:
    schema = target._schema
    domain, _, name = schema.name.partition("::")
    returns = tuple(
        Return(
            result.name or f"Result{index if len(schema.returns) > 1 else ''}",
            _unwrapped(result.real_type)[2],
            _aliased(result, schema.arguments),
        )
        for index, result in enumerate(schema.returns)
    )
    op = f"{name}.{schema.overload_name}".rstrip(".")
    declared = Schema(domain, op, tuple(map(_argument, schema.arguments)), returns)
    if domain == "aten":
        return _with_undeclared(declared)
    return declared


def is_operator(target: Any) -> bool:
    return isinstance(target, torch._ops.OpOverload)


def wire_name(target: Any) -> tuple[str, str]:
    """The domain and op of any call target."""
    if is_operator(target):
        return schema_of(target)[:2]
    if isinstance(target, torch._ops.HigherOrderOperator):
        return target.namespace, target.__name__
    module = getattr(target, "__module__", None) or ""
    return (
        PYTHON_DOMAIN,
        f"{module.replace('_operator', 'operator')}.{getattr(target, '__name__', target)}",
    )


def find_target(domain: str, op: str) -> Any:
    """The inverse of `wire_name`; None if there is no such thing."""
    try:
        if domain == PYTHON_DOMAIN:
            return pkgutil.resolve_name(op)
        name, _, overload = op.partition(".")
        found = getattr(getattr(torch.ops, domain), name)
        is_packet = isinstance(found, torch._ops.OpOverloadPacket)
        return getattr(found, overload or "default") if is_packet else found
    except (AttributeError, ImportError, ValueError):
        return None
