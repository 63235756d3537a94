"""An operator's schema, in nodegen's terms. Scaffolding and both directions use this."""

from __future__ import annotations

import pkgutil
import tomllib
from enum import Enum
from functools import cache
from pathlib import Path
from typing import NamedTuple, TypeGuard, cast

import torch
from torch._higher_order_ops.wrap import wrap_with_autocast
from torch._ops import OpOverload

from ..graph import ElemKind, GraphError
from ._residue import Target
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
_SCALAR_TYPES = "uint8 int8 int16 int32 int64 float16 float32 float64"
# A schema gives these defaults as numbers.
_NUMBERED: dict[str, dict[int, object]] = {
    "ScalarTypeType": dict(enumerate(map(ElemKind, _SCALAR_TYPES.split()))),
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
# With CLONE, this lays a tensor out anew.
PERMUTE = torch.ops.aten.permute.default
# Its body computes in another dtype than its operators would.
AUTOCAST = wrap_with_autocast


class Argument(NamedTuple):
    """One argument of an operator.

    `member_type` is None for a tensor. `size` is the N of `int[N]`.
    """

    name: str
    kind: str
    member_type: str | None
    optional: bool
    is_list: bool
    size: int | None
    has_default: bool
    default: object
    keyword_only: bool
    is_written: bool

    def to_member(self, value: object) -> object:
        """Converts a value of PyTorch's to what a node holds."""
        if isinstance(value, torch.dtype):
            return KINDS.get(value, value)
        if isinstance(value, _SPELT_AS_TEXT):
            return str(value).removeprefix("torch.")
        if self.is_list and value is not None and not isinstance(value, (list, tuple)):
            return [value] * (self.size or 1)
        return value

    def from_member(self, value: object) -> object:
        """Converts a node's member to what PyTorch takes."""
        if isinstance(value, tuple):
            return list(value)
        if isinstance(value, ElemKind):
            if value not in DTYPES:
                raise GraphError(f"PyTorch has no dtype for {value.value}")
            return DTYPES[value]
        if isinstance(value, Enum):
            return value.value
        if isinstance(value, str) and self.kind == "DeviceObjType":
            return torch.device(value)
        if isinstance(value, str) and self.kind in ("LayoutType", "MemoryFormatType"):
            if not isinstance(getattr(torch, value, None), _SPELT_AS_TEXT):
                raise GraphError(f"{self.name}: PyTorch has no '{value}'")
            return getattr(torch, value)
        return value


def _unwrapped(type: torch._C.JitType) -> tuple[str, bool, bool]:
    """Returns the innermost kind, and whether it lies in an optional and in a list."""
    kinds = [type.kind()]
    while kinds[-1] in ("OptionalType", "ListType"):
        type = type.getElementType()
        kinds.append(type.kind())
    return kinds[-1], "OptionalType" in kinds, "ListType" in kinds


def _argument(argument: torch.Argument) -> Argument:
    kind, optional, is_list = _unwrapped(argument.real_type)
    # What has no member type (a generator, say) is text, which only None satisfies.
    member_type = None
    if kind != "TensorType":
        member_type = _MEMBER_TYPES.get(kind, "str") + "s" * is_list
    default = argument.default_value
    if kind in _NUMBERED and default is not None:
        default = _NUMBERED[kind].get(default)
    if isinstance(default, list):
        default = tuple(default)
    return Argument(
        argument.name,
        kind,
        member_type,
        optional,
        is_list,
        argument.N,  # type: ignore[attr-defined]
        argument.has_default_value(),
        default,
        argument.kwarg_only,
        bool(argument.alias_info and argument.alias_info.is_write),
    )


class Return(NamedTuple):
    """One result of an operator. `aliases` names the argument that it may be a view of."""

    name: str
    is_list: bool
    aliases: str | None


def _aliased(result: torch.Argument, arguments: list[torch.Argument]) -> str | None:
    """Names the argument that a result may be a view of.

    A list of views has no alias set of its own; its source is the one marked `a -> *`.
    """
    if result.alias_info is None:
        return None
    sets = result.alias_info.before_set or {"*"}
    for argument in arguments:
        marks = argument.alias_info
        if marks and sets & (marks.before_set | marks.after_set):
            return argument.name
    return None


def _returns(schema: torch.FunctionSchema) -> tuple[Return, ...]:
    returns = []
    for index, result in enumerate(schema.returns):
        name = result.name or "Result"
        if not result.name and len(schema.returns) > 1:
            name += str(index)
        _, _, is_list = _unwrapped(result.real_type)
        returns.append(Return(name, is_list, _aliased(result, schema.arguments)))
    return tuple(returns)


class Schema(NamedTuple):
    """An operator's signature. `op` ends in any overload's name but `default`."""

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
def schema_of(target: OpOverload) -> Schema:
    """Returns the operator's schema, with the writes and aliases that it leaves out."""
    schema = target._schema
    domain, _, name = schema.name.partition("::")
    op = f"{name}.{schema.overload_name}".rstrip(".")
    arguments = tuple(map(_argument, schema.arguments))
    declared = Schema(domain, op, arguments, _returns(schema))
    if domain == "aten":
        return _with_undeclared(declared)
    return declared


def is_operator(target: object) -> TypeGuard[OpOverload]:
    """Whether a call target has a schema."""
    return isinstance(target, OpOverload)


def wire_name(target: object) -> tuple[str, str]:
    """Returns the domain and op of any call target."""
    if is_operator(target):
        return schema_of(target)[:2]
    if isinstance(target, torch._ops.HigherOrderOperator):
        return target.namespace, target.__name__
    module = getattr(target, "__module__", None) or ""
    name = getattr(target, "__name__", target)
    return PYTHON_DOMAIN, f"{module.replace('_operator', 'operator')}.{name}"


def find_target(domain: str, op: str) -> Target | None:
    """Finds the target that has this `wire_name`, or gives None."""
    name, _, overload = op.partition(".")
    try:
        if domain == PYTHON_DOMAIN:
            return cast(Target, pkgutil.resolve_name(op))
        found = getattr(getattr(torch.ops, domain), name)
        if isinstance(found, torch._ops.OpOverloadPacket):
            found = getattr(found, overload or "default")
    except (AttributeError, ImportError, ValueError):
        return None
    return cast(Target, found)


def _has_trait(target: object, trait: str) -> bool:
    domain, op = wire_name(target)
    return domain == "aten" and op.partition(".")[0] in _UNDECLARED[trait]


def reads_strides(target: object) -> bool:
    """Whether the operator's numbers depend on how its first argument lies in memory."""
    return _has_trait(target, "reads_strides")


def copies_by_strides(target: object) -> bool:
    """Whether the operator gives a view for some strides, and a copy for others."""
    return _has_trait(target, "copies_by_strides")


def reaches_outside(domain: str, op: str) -> bool:
    """Whether the operator may touch files, Python objects or other processes."""
    return not {domain, f"{domain}.{op}"}.isdisjoint(_UNDECLARED["reaches_outside"])


def gives_list(target: object) -> bool:
    """Whether the number of an operator's results may depend on its arguments."""
    return is_operator(target) and any(r.is_list for r in schema_of(target).returns)


def may_give_view(target: object) -> bool:
    """Whether the target is an operator whose result may share an argument's memory."""
    return is_operator(target) and any(r.aliases for r in schema_of(target).returns)


def may_reshape_in_place(target: object) -> bool:
    """Whether the target may change an argument's shape, as `t_` and an `out=` do."""
    if not is_operator(target):
        return False
    has_out = any(a.is_written and a.keyword_only for a in schema_of(target).arguments)
    return has_out or torch.Tag.inplace_view in target.tags
