"""Checks member types, then a node's inputs, members and results, then their shapes and expressions."""

from __future__ import annotations

import ast
import re
from collections import ChainMap
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypedDict

from .._spec import MEMBER_ROWS, Annotations
from ._check_annotations import check_annotations
from ._check_calls import case_named
from ._check_expressions import Scope, check_expression, node_scope
from ._drafts import UNKNOWN_RULE, Draft, Given, Namespace, Options, by_name, find_cycle
from ._model_nodes import (
    Enum,
    Expression,
    Input,
    Member,
    Named,
    Node,
    PlainItem,
    Result,
    ShapeItem,
    UserType,
    item_type,
    plain_item,
)
from ._model_notation import Builtin, MemberOrImplied, OwnDim, OwnField, Resolved
from ._names import (
    ALL_RUNTIME_NAMES,
    ELEM_KINDS,
    RESERVED_FIELDS,
    enum_name,
    field_name,
    is_identifier,
    upper_snake_case,
)
from ._source import Position, Report, Text, did_you_mean, fail, locate

FUSED_ACTIVATION = "FusedActivation"
_ACTIVATIONS = ("NONE", "RELU", "CLIP", "TANH", "SIGMOID", "LEAKY_RELU")

# A class body names these, so a field would hide them.
_NOT_A_FIELD = (
    RESERVED_FIELDS
    | {"Mode", "InputIndex", "ResultIndex"}
    | {name for name in ALL_RUNTIME_NAMES if name[0].isupper()}
)

_DOTS = "..."
_NUMBER = re.compile(r"[-+]?\d{1,18}", re.ASCII)
# References and derivatives give these a meaning.
_NOT_A_DIM = ("numpy", "grad", "self", "Mode", "Any")


def enum_cases(cases: Sequence[Given], report: Report) -> tuple[Named, ...]:
    names = Namespace(report, "rename one")
    drafts = by_name((Draft(*given) for given in cases), "case", report)
    checked = tuple(
        Named(
            name=name,
            python_name=upper_snake_case(name),
            position=draft.position,
        )
        for name, draft in drafts.items()
    )
    for case in checked:
        names.reserve(case.python_name, f"the case '{case.name}'", case.position)
    return checked


def _enum(options: Options) -> Enum:
    cases = options.listed("cases")
    if not cases:
        options.report.error(options.position, f"the enum '{options.name}' has no case")
    return Enum(
        name=options.name,
        python_name=enum_name(options.name),
        position=options.position,
        cases=enum_cases(cases, options.report),
    )


def default_activations(at: Position) -> Enum:
    cases = tuple(
        Named(name=name, python_name=name, position=at) for name in _ACTIVATIONS
    )
    return Enum(
        name=FUSED_ACTIVATION, python_name=FUSED_ACTIVATION, position=at, cases=cases
    )


def _user_type(options: Options) -> UserType:
    options.require("python")
    paths = {key: options.path(key) for key in ("equal", "hash", "encode", "decode")}
    if paths["encode"] or paths["decode"]:
        options.require("encode", "decode")
    return UserType(
        name=options.name,
        python_name=enum_name(options.name),
        position=options.position,
        python=options.path("python") or "object",
        functions={key: path for key, path in paths.items() if path},
    )


def check_types(
    enums: Sequence[Draft], types: Sequence[Draft], report: Report
) -> dict[str, Enum | UserType]:
    enum_ids = set(map(id, enums))
    checked: dict[str, Enum | UserType] = {}
    for name, draft in sorted(by_name([*enums, *types], "type", report).items()):
        if name in MEMBER_ROWS:
            report.error(draft.position, f"'{name}' is a built-in member type")
        if id(draft) in enum_ids:
            checked[name] = _enum(Options(draft, report))
        else:
            checked[name] = _user_type(Options(draft, report))
    return checked


class _Common(TypedDict):
    """The attributes that every field has."""

    name: str
    python_name: str
    position: Position
    doc: str
    optional: bool
    since: int | None
    until: int | None
    annotations: Annotations


def versions(options: Options) -> tuple[int | None, int | None]:
    """Returns `since` and `until`."""
    since, until = options.version("since"), options.version("until")
    if until is not None and until <= (since or 1):
        options.report.error(options.at("until"), "'until' must be later than 'since'")
    return since, until


def _python_name(options: Options) -> str:
    name = options.text("python_name")
    if name is None:
        return field_name(options.name)
    if not is_identifier(name) or name[0] == "_" or name in _NOT_A_FIELD:
        reason = "it is reserved, private or no identifier"
        message = f"'{name}' cannot name a field: {reason}"
        options.report.error(options.at("python_name"), message)
    return name


def _common(options: Options) -> _Common:
    since, until = versions(options)
    owner = f"the field '{options.name}' (at {options.position})"
    return _Common(
        name=options.name,
        python_name=_python_name(options),
        position=options.position,
        doc=options.text("doc", ""),
        optional=options.flag("optional"),
        since=since,
        until=until,
        annotations=check_annotations(options, owner),
    )


def check_input(options: Options) -> Input:
    kinds = [getattr(kind, "value", kind) for kind in options.items("elem_kinds")]
    for kind in kinds:
        if kind not in ELEM_KINDS:
            options.report.unknown(options.position, "element kind", kind, ELEM_KINDS)
    return Input(
        **_common(options),
        variadic=options.flag("variadic"),
        type_var=options.text("type_var"),
        elem_kinds=tuple(map(str, kinds)),
    )


def check_result(options: Options) -> Result:
    """Checks a result, but for its expressions, which need all the node's fields."""
    result = Result(
        **_common(options),
        variadic=options.flag("variadic"),
        type_var=options.text("type_var"),
        aliases=options.text("aliases"),
    )
    needs_type = options.raw("type") is None and not result.may_be_none
    return replace(result, needs_type=needs_type)


def check_member(options: Options, types: Mapping[str, Enum | UserType]) -> Member:
    type = _member_type(options, types)
    wire = options.choice("wire", ("name", "number"))
    if wire and type and not isinstance(type, Enum):
        message = "'wire' is only for a member that is an enum"
        options.report.error(options.at("wire"), message)
    default = None
    if type is not None:
        with options.report.collecting():
            default = _default(options, type)
    return Member(
        **_common(options),
        # After a fault, any type lets the checks go on.
        type=type or "int",
        default=default,
        setter=options.flag("setter"),
        by_number=wire == "number",
    )


def _member_type(
    options: Options, types: Mapping[str, Enum | UserType]
) -> str | Enum | UserType | None:
    options.require("type")
    name = options.text("type")
    if name is None or name in MEMBER_ROWS:
        return name
    if name not in types:
        known = [*MEMBER_ROWS, *types]
        hint = did_you_mean(name, known) or f"; the types are {', '.join(known)}"
        options.report.error(
            locate(name, options.at("type")), f"unknown member type '{name}'{hint}"
        )
    return types.get(name)


def _default(
    options: Options, type: str | Enum | UserType
) -> PlainItem | tuple[PlainItem, ...] | Named | None:
    value, at = options.raw("default"), options.at("default")
    is_null = isinstance(value, Text) and value.is_null
    if value is None or (is_null and options.flag("optional")):
        return None
    if isinstance(type, Enum):
        return _enum_case(type, value, at)
    if isinstance(type, UserType) or MEMBER_ROWS[type].convert is None:
        message = "a member of this type cannot have a default; make it 'optional'"
        raise fail(at, message)
    if not MEMBER_ROWS[type].is_list:
        return _item(type, value, at)
    if isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable):
        raise fail(at, f"the default of a '{type}' member is a list, such as []")
    return tuple(_item(type, item, locate(item, at)) for item in value)


def _item(type: str, value: object, at: Position) -> PlainItem:
    if isinstance(value, Text) and value.is_plain and not value:
        raise fail(at, "the default is missing")
    try:
        if isinstance(value, Text):
            return plain_item(type, MEMBER_ROWS[type].parse(value))
        return plain_item(type, value)
    except ValueError:
        raise fail(at, f"{value!r:.60} is not a valid {item_type(type)}") from None


def _enum_case(enum: Enum, value: object, at: Position) -> Named:
    if case := case_named(enum, value):
        return case
    hint = did_you_mean(value, [case.name for case in enum.cases])
    raise fail(at, f"'{value}' is not a case of {enum.name}{hint}")


def with_shapes(
    node: Node, own: Sequence[Options], members: Sequence[Options], outer: Scope
) -> Node:
    """Adds `shape` to the node's last inputs, which `own` defines.

    `members` are the options of its own members, whose `implied` is not checked yet.
    """
    if not any("shape" in options.given for options in own):
        return node
    first = len(node.inputs) - len(own)
    names = node_scope(node)
    implied = {options.name for options in members if "implied" in options.given}
    names |= {
        m.python_name: MemberOrImplied(m) for m in node.members if m.name in implied
    }
    # An expression may read a name that a later dim binds.
    written = [_written_items(options) for options in own]
    refused = set()
    for options, items in zip(own, written, strict=True):
        for (text, at), is_many in items:
            if text != "_" and is_identifier(text):
                refused.add(at)
                with options.report.collecting():
                    _bind(text, is_many, at, names, outer)
                    refused.remove(at)
    for result in node.results:
        names.pop(result.python_name, None)
    scope = ChainMap(names, dict(outer))
    inputs = list(node.inputs)
    for index, (options, items) in enumerate(zip(own, written, strict=True), first):
        shape = []
        for given, is_many in items:
            if given.position not in refused:
                with options.report.collecting():
                    shape.append(ShapeItem(_size(given, is_many, scope), is_many))
        if "shape" in options.given:
            inputs[index] = replace(inputs[index], shape=tuple(shape))
    return replace(node, inputs=tuple(inputs))


def check_inherited_dims(node: Node, report: Report) -> None:
    """Refuses a field with the name of a dim that a base binds."""
    if node.base is None:
        return
    for field in node.fields:
        if field.python_name in node.base.dims:
            clash = f"'{field.python_name}' names a dim of '{node.base.name}'"
            report.error(field.position, f"{clash}; give the field a 'python_name'")


def _written_items(options: Options) -> list[tuple[Given, bool]]:
    """Returns the text of each item without its dots, and whether it had them."""
    items: list[tuple[Given, bool]] = []
    for value, at in options.listed("shape"):
        if getattr(value, "was_split", False):
            continue
        if not (value is ... or type(value) is int or isinstance(value, str)):
            message = f"a dim is a name, a number or an expression, not {value!r:.60}"
            options.report.error(at, message)
            continue
        text = _DOTS if value is ... else str(value).strip()
        is_many = text.endswith(_DOTS)
        if is_many and any(earlier for _, earlier in items):
            options.report.error(at, "a shape may have only one '...'")
            continue
        text = text.removesuffix(_DOTS).rstrip()
        if isinstance(value, Text):
            text = Text(text, at)
        items.append((Given(text, at), is_many))
    return items


def _bind(
    name: str, is_many: bool, at: Position, names: dict[str, Resolved], outer: Scope
) -> None:
    """Adds a new name to `names`, and refuses one that cannot stand for these dims."""
    meaning = names.get(name) or outer.get(name)
    match meaning:
        case OwnDim() if meaning.is_many != is_many:
            raise fail(at, f"'{name}' is written both with '...' and without")
        case OwnDim():
            return
        case OwnField(Member() as member):
            row = MEMBER_ROWS.get(member.type) if isinstance(member.type, str) else None
            if row is None or row.item != "int":
                message = f"the member '{name}' is of type {member.type_name}"
                raise fail(at, f"{message}, so it is no size")
            if row.is_list != is_many:
                form = name + _DOTS if row.is_list else name
                message = f"the member '{name}' is of type {member.type_name}"
                raise fail(at, f"{message}; write '{form}'")
            return
        case OwnField(field):
            kind = "input" if isinstance(field, Input) else "result"
            owner = f"the {kind} '{field.name}'"
        case Builtin():
            owner = "a builtin of Python's"
        case _ if name in _NOT_A_DIM or name.startswith("_"):
            owner = "reserved"
        case None:
            names[name] = OwnDim(name, is_many)
            return
        case _:
            owner = "a helper, an import or an enum"
    raise fail(at, f"'{name}' cannot name a dim: it is {owner}")


def _size(given: Given, is_many: bool, scope: Scope) -> int | str | Expression | None:
    text = str(given.value)
    if text == "_" or (is_many and not text):
        return None
    if isinstance(scope.get(text), OwnDim):
        return text
    if not _NUMBER.fullmatch(text):
        return check_expression(given, scope)
    if is_many or int(text) < 0:
        message = "a number is one size from 0 up; write '_' for a dim of any size"
        raise fail(given.position, message)
    return int(text)


def checked_or_none(source: Given, scope: Scope, report: Report) -> Expression | None:
    """The expression, or None once its fault has been reported."""
    if getattr(source.value, "was_split", False):
        return None
    with report.collecting():
        return check_expression(source, scope)
    return None


def _expression(options: Options, key: str, scope: Scope) -> Expression | None:
    if key not in options.given:
        return None
    return checked_or_none(options.given[key], scope, options.report)


def _scope_before(node: Node, first_hidden: int, outer: dict[str, Resolved]) -> Scope:
    """Returns a scope without the results from `first_hidden` on."""
    hidden = {result.python_name for result in node.results[first_hidden:]}
    visible = {k: v for k, v in node_scope(node).items() if k not in hidden}
    return ChainMap(visible, outer)


def with_member_expressions(
    node: Node, own: Sequence[Options], outer: dict[str, Resolved]
) -> Node:
    """Adds `implied` and `parameters` to the node's last members, which `own` defines."""
    first = len(node.members) - len(own)
    pairs = list(zip(node.members[first:], own, strict=True))
    if not any(options.given.keys() & {"implied", "parameters"} for options in own):
        return node
    # One `implied` may read another, which is not checked yet.
    implied = {
        member.python_name: MemberOrImplied(member)
        for member, options in pairs
        if "implied" in options.given
    }
    scope = {**_scope_before(node, 0, outer), **implied}
    members = [_member(member, options, scope) for member, options in pairs]
    _refuse_cycle(members, own)
    return replace(node, members=(*node.members[:first], *members))


def _member(member: Member, options: Options, scope: Scope) -> Member:
    if "implied" in options.given and not member.may_be_none:
        message = "'implied' is only for a member that may be None; make it 'optional'"
        options.report.error(options.at("implied"), message)
    if "parameters" in options.given and options.raw("type") != "function":
        message = "'parameters' is only for a member of type function"
        options.report.error(options.at("parameters"), message)
    return replace(
        member,
        implied=_expression(options, "implied", scope),
        parameters=_expression(options, "parameters", scope),
    )


def _implied_members_in(expression: Expression) -> list[str]:
    parts = ast.walk(expression.tree)
    return [part.field.name for part in parts if isinstance(part, MemberOrImplied)]


def _refuse_cycle(members: Sequence[Member], own: Sequence[Options]) -> None:
    """Refuses a cycle of `implied`. A base cannot name these members, so it lies here."""
    reads = {m.name: _implied_members_in(m.implied) for m in members if m.implied}
    if cycle := find_cycle(reads):
        options = next(options for options in own if options.name == cycle[0])
        message = (
            f"'implied' forms a cycle: {' -> '.join(cycle)}; "
            "write 'self.' before a member to read it as it was given"
        )
        options.report.error(options.at("implied"), message)


def with_result_expressions(
    node: Node, own: Sequence[Options], outer: dict[str, Resolved]
) -> Node:
    """Adds `type`, `infer` and `content` to the last results, which `own` defines."""
    first = len(node.results) - len(own)
    results = [
        _result(node, index, options, outer) for index, options in enumerate(own, first)
    ]
    return replace(node, results=(*node.results[:first], *results))


def _result(
    node: Node, index: int, options: Options, outer: dict[str, Resolved]
) -> Result:
    result = node.results[index]
    has_real_type = options.raw("type") not in (None, UNKNOWN_RULE)
    if has_real_type and "infer" in options.given:
        message = (
            f"'infer' goes with 'type: {UNKNOWN_RULE}' or with no 'type'; keep one"
        )
        options.report.error(options.at("infer"), message)
    # A result's own type, and those of later ones, do not exist yet.
    scope = _scope_before(node, index, outer)
    rule = None
    # Where the result may be absent, even `unknown()` says something: that it exists.
    if has_real_type or result.variadic or result.may_be_none:
        rule = _expression(options, "type", scope)
    return replace(
        result,
        rule=rule,
        infer=_expression(options, "infer", scope),
        content=_expression(options, "content", _scope_before(node, index + 1, outer)),
    )
