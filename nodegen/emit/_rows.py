"""How the def table is spelt. Templates see this as `rows`."""

from __future__ import annotations

from typing import Any

from .._spec import FLAGS
from ..defs._internal import (
    Declared,
    Dialect,
    Enum,
    Field,
    Input,
    Member,
    Node,
    Result,
    UserType,
)
from ._layout import Group, call, literal, tuple_of
from ._spelling import default


def _keywords(**values: Any) -> list[str | Group]:
    """Those of `values` that differ from the runtime's defaults, which are all empty."""
    return [
        (
            tuple_of(map(literal, value), f"{key}=")
            if isinstance(value, tuple)
            else f"{key}={literal(value)}"
        )
        for key, value in values.items()
        if value is not None and value is not False and value not in ((), {})
    ]


def _field(cls: str, field: Field, *first: str, **values: Any) -> Group:
    common = {"optional": field.optional, "since": field.since, "until": field.until}
    names = [literal(field.name), literal(field.python_name)]
    return call(cls, [*names, *first, *_keywords(**values, **common)])


def _input(field: Input, node: Node) -> Group:
    return _field(
        "InputDef",
        field,
        variadic=field.variadic,
        type_var=field.type_var,
        elem_kinds=" ".join(field.elem_kinds) or None,
        overwritten=field.name in node.overwrites,
    )


def _member(member: Member) -> Group:
    if isinstance(member.type, Enum):
        type = f"_enums.{member.type.python_name}"
    elif isinstance(member.type, UserType):
        type = f"USER_TYPES[{literal(member.type.name)}]"
    else:
        type = literal(member.type)
    given = [] if member.default is None else [f"default={default(member)}"]
    return _field(
        "MemberDef",
        member,
        type,
        *given,
        setter=member.setter,
        by_number=member.by_number,
    )


def _result(result: Result, node: Node) -> Group:
    inputs = [field.name for field in node.inputs]
    return _field(
        "ResultDef",
        result,
        variadic=result.variadic,
        type_var=result.type_var,
        aliases=None if result.aliases is None else inputs.index(result.aliases),
        needs_type=result.needs_type,
    )


def node_row(node: Node, dialect: Dialect) -> Group:
    groups = {
        "inputs": [_input(field, node) for field in node.inputs],
        "members": [_member(member) for member in node.members],
        "results": [_result(result, node) for result in node.results],
    }
    wire = _keywords(
        class_name=None if node.python_name == f"{node.name}Node" else node.python_name,
        op=None if node.op == dialect.op_prefix + node.name else node.op,
        domain=None if node.domain == dialect.domain else node.domain,
        since=node.since,
        until=node.until,
    )
    traits = _keywords(
        **{flag: flag in node.flags for flag in FLAGS},
        role=node.role,
        grad_of=node.grad_of and node.grad_of.name,
        expands=node.name in dialect.rewrites.expansions,
        has_derivative=node.name in dialect.rewrites.derivatives,
    )
    return call(
        f"{node.kind}_DEF = NodeDef",
        [
            *(literal(node.name), f"kind=Kind.{node.kind}", "dialect=DIALECT", *wire),
            *(tuple_of(rows, f"{name}=") for name, rows in groups.items() if rows),
            *traits,
            *([] if node.serialize else ["serialize=False"]),
        ],
    )


def declared_row(node: Declared) -> Group:
    names = [literal(node.name), literal(node.python_name)]
    return call(
        f"{node.kind}_DEF = DeclaredDef",
        [*names, f"kind=Kind.{node.kind}", "dialect=DIALECT"],
    )


def user_type_row(type: UserType) -> Group:
    arguments = [literal(type.name), literal(type.python), *_keywords(**type.functions)]
    return call(f"{literal(type.name)}: UserType", arguments)


def dialect_row(dialect: Dialect) -> Group:
    settings = _keywords(
        name=dialect.name,
        domain=dialect.domain,
        version=dialect.version,
        versions=dict(dialect.versions),
        op_prefix=dialect.op_prefix or None,
        standard=dialect.standard,
        codec=dialect.codec,
        verification=dialect.verification,
        uses=tuple(use.package for use in dialect.uses),
        gradients_since=(
            dialect.rewrites.gradients_since if dialect.rewrites.gradients else None
        ),
    )
    return call("DIALECT = Dialect", ['package=__name__.rpartition(".")[0]', *settings])
