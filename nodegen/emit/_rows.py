"""How the def table is spelt. Templates see this as `rows`."""

from __future__ import annotations

from .._spec import DEFAULT_OPSETS, FLAGS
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
from ._helper_modules import path_literal
from ._layout import Group, call, literal, tuple_of
from ._spelling import default


def _keywords(**values: object) -> list[str | Group]:
    """Those of `values` that differ from the runtime's defaults, which are all empty."""
    keywords: list[str | Group] = []
    for key, value in values.items():
        if value is None or value is False or value in ((), {}):
            continue
        if isinstance(value, tuple):
            keywords.append(tuple_of(map(literal, value), f"{key}="))
        else:
            keywords.append(f"{key}={literal(value)}")
    return keywords


def _unless(usual: str, value: str) -> str | None:
    """None in place of a value that the runtime derives by itself."""
    return None if value == usual else value


def _field(cls: str, field: Field, *first: str, **values: object) -> Group:
    common = {"optional": field.optional, "since": field.since, "until": field.until}
    names = [literal(field.name), literal(field.python_name)]
    keywords = _keywords(**values, **common, annotations=field.annotations)
    return call(cls, [*names, *first, *keywords])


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
    arguments = [type]
    if member.default is not None:
        arguments.append(f"default={default(member)}")
    return _field(
        "MemberDef",
        member,
        *arguments,
        setter=member.setter,
        by_number=member.by_number,
    )


def _result(result: Result, node: Node) -> Group:
    inputs: dict[str | None, int] = {f.name: i for i, f in enumerate(node.inputs)}
    return _field(
        "ResultDef",
        result,
        variadic=result.variadic,
        type_var=result.type_var,
        aliases=inputs.get(result.aliases),
        needs_type=result.needs_type,
    )


def node_row(node: Node, dialect: Dialect) -> Group:
    groups = {
        "inputs": [_input(field, node) for field in node.inputs],
        "members": [_member(member) for member in node.members],
        "results": [_result(result, node) for result in node.results],
    }
    wire = _keywords(
        class_name=_unless(f"{node.name}Node", node.python_name),
        op=_unless(dialect.op_prefix + node.name, node.op),
        domain=_unless(dialect.domain, node.domain),
        since=node.since,
        until=node.until,
    )
    arguments = [literal(node.name), f"kind=Kind.{node.kind}", "dialect=DIALECT", *wire]
    arguments += [tuple_of(rows, f"{name}=") for name, rows in groups.items() if rows]
    arguments += _keywords(
        **{flag: flag in node.flags for flag in FLAGS}, role=node.role
    )
    if node.grad_of is not None:
        arguments += _keywords(grad_of=node.grad_of.name)
    arguments += _keywords(
        expands=node.name in dialect.rewrites.expansions,
        has_derivative=node.name in dialect.rewrites.derivatives,
        has_reference=node.name in dialect.references,
        annotations=node.annotations,
    )
    if not node.serialize:
        arguments.append("serialize=False")
    return call(f"{node.kind}_DEF = NodeDef", arguments)


def _paths(**paths: str | None) -> list[str]:
    return [f"{key}={path_literal(path)}" for key, path in paths.items() if path]


def declared_row(node: Declared) -> Group:
    names = [literal(node.name), path_literal(node.python_name)]
    return call(
        f"{node.kind}_DEF = DeclaredDef",
        [*names, f"kind=Kind.{node.kind}", "dialect=DIALECT"],
    )


def user_type_row(type: UserType) -> Group:
    arguments = [
        literal(type.name),
        path_literal(type.python),
        *_paths(**type.functions),
    ]
    return call(f"{literal(type.name)}: UserType", arguments)


def _default_versions(dialect: Dialect) -> dict[str, int]:
    """For those of its domains in which a new module is not at the dialect's version."""
    domains = {node.domain for node in dialect.nodes}
    return {
        domain: version
        for domain, version in DEFAULT_OPSETS.items()
        if domain in domains
        and version != dialect.versions.get(domain, dialect.version)
    }


def dialect_row(dialect: Dialect) -> Group:
    settings = _keywords(
        name=dialect.name,
        domain=dialect.domain,
        version=dialect.version,
        versions=dict(dialect.versions),
        default_versions=_default_versions(dialect),
        op_prefix=dialect.op_prefix or None,
        standard=dialect.standard,
    )
    settings += _paths(
        codec=dialect.codec,
        provider=dialect.provider,
        verification=dialect.verification,
    )
    settings += _keywords(
        uses=tuple(use.package for use in dialect.uses),
        annotations=dialect.annotations,
    )
    if dialect.rewrites.gradients:
        settings += _keywords(gradients_since=dialect.rewrites.gradients_since)
    return call("DIALECT = Dialect", ['package=__name__.rpartition(".")[0]', *settings])
