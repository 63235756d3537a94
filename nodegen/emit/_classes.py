"""Spells the node classes and their rows in the def table. Templates see this as `py`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from .._folders import HELPERS_PACKAGE
from .._spec import DEFAULT_OPSETS, FLAGS, MEMBER_ROWS, MemberRow
from ..defs._internal import (
    Declared,
    Dialect,
    Enum,
    Expression,
    Field,
    Input,
    Member,
    Named,
    Node,
    Result,
    UserType,
    Value,
    index_name,
)
from ._expressions import HELPERS_MODULE, Speller, kind_path
from ._layout import WIDTH, Group, call, literal, path_literal, tuple_of


def own(node: Node, group: str) -> list[tuple[int, Field]]:
    """The fields of `group` that the node does not inherit, with their indices."""
    fields = list(enumerate(getattr(node, group)))
    if node.base is None:
        return fields
    return fields[len(getattr(node.base, group)) :]


def indices(node: Node, group: str) -> list[str]:
    """The cases of an index enum; none if the base's enum serves."""
    if not own(node, group):
        return []
    return [index_name(field) for field in getattr(node, group)]


def doc(node: Node) -> str:
    """The class's documentation, with the shapes of its inputs."""
    shaped = [field for field in node.inputs if field.shape is not None]
    if not shaped:
        return node.doc
    lines = "".join(f"\n- {field.name}: {field.shape_text}" for field in shaped)
    return f"{node.doc.rstrip()}\n\nShapes:\n{lines}".lstrip()


def computed_sizes(field: Input) -> list[tuple[int, Expression]]:
    """The expressions in an input's shape, each with its place there."""
    sizes = enumerate(item.size for item in field.shape or ())
    return [(place, size) for place, size in sizes if isinstance(size, Expression)]


def _or_none(annotation: str, may_be_none: bool) -> str:
    return f"{annotation} | None" if may_be_none else annotation


def _member_type(member: Member) -> MemberRow | None:
    """Returns the row of a built-in type, or None for an enum or a user's type."""
    if isinstance(member.type, str):
        return MEMBER_ROWS[member.type]
    return None


def _member_annotation(member: Member, computed: str, list_form: str) -> str:
    """Spells a member's type. `computed` is the class of an item that the graph computes."""
    if isinstance(member.type, UserType):
        text = f"_types.{member.type.python_name}"
    elif isinstance(member.type, Enum) and member.type.is_mode:
        text = "Mode"
    elif isinstance(member.type, Enum):
        text = f"_enums.{member.type.python_name}"
    else:
        row = MEMBER_ROWS[member.type]
        text = row.item
        if row.computable:
            text += f" | {computed}"
        if row.is_list:
            text = list_form.format(text)
    return _or_none(text, member.may_be_none)


def _reads_as(member: Member) -> str:
    return _member_annotation(member, "NodeValue", "tuple[{}, ...]")


def _accepts(member: Member) -> str:
    return _member_annotation(member, "Operand", "Sequence[{}]")


def value_field(index: int, field: Value) -> str:
    if field.variadic and field.optional:
        flavour = "sparse_"
    elif field.variadic:
        flavour = "variadic_"
    elif field.may_be_none:
        flavour = "optional_"
    else:
        flavour = ""
    side = "input" if isinstance(field, Input) else "result"
    return f"{field.python_name} = {flavour}{side}_field({index})"


def member_field(index: int, member: Member) -> Group:
    arguments = [str(index)]
    if member.setter:
        annotation = f"Field[{_reads_as(member)}, {_accepts(member)}]"
        arguments.append("setter=True")
    else:
        annotation = f"Final[ReadOnly[{_reads_as(member)}]]"
    return call(f"{member.python_name}: {annotation} = member_field", arguments)


def _default(member: Member) -> str:
    if isinstance(member.type, Enum) and isinstance(member.default, Named):
        return f"_enums.{member.type.python_name}.{member.default.python_name}"
    if member.type == "elem_kind" and isinstance(member.default, str):
        return kind_path(member.default)
    return literal(member.default)


def _value_annotation(field: Value, item: str) -> str:
    if field.variadic:
        return f"Sequence[{_or_none(item, field.optional)}]"
    return _or_none(item, field.may_be_none)


def rule_annotation(result: Result) -> str:
    return _value_annotation(result, "Type")


def infer_annotation(result: Result) -> str:
    if result.variadic:
        return "Sequence[Type | None] | None"
    return "Type | None"


def effective_annotation(member: Member) -> str:
    """The annotation for a member's value once `implied` has filled it in."""
    return _reads_as(member).removesuffix(" | None")


def implied_body(index: int, member: Member) -> list[str]:
    """Lines that give the implied value in the form that a given one would have."""
    assert member.implied is not None
    value = code(member.implied)
    if isinstance(member.type, Enum) or member.type == "elem_kind":
        cases = f"self.definition.members[{index}].type"
        if member.type == "elem_kind":
            cases = f"{HELPERS_MODULE}.ElemKind"
        return [f"_case: Any = {value}", f"return _case and {cases}(_case)"]
    row = _member_type(member)
    if row is None or not row.is_list:
        return [f"return {value}"]
    # The items may be symbols, which `_member` would refuse.
    return [
        f"_items: Any = {value}",
        "return None if _items is None else tuple(_items)",
    ]


def _input_parameters(node: Node) -> Iterator[str]:
    for index, field in enumerate(node.inputs):
        parameter = f"{field.python_name}: {_value_annotation(field, 'Operand')}"
        if index >= node.least_inputs:
            parameter += " = ()" if field.variadic else " = None"
        yield parameter


def _keyword_parameters(node: Node) -> Iterator[str]:
    for member in node.members:
        parameter = f"{member.python_name}: {_accepts(member)}"
        if not member.is_required:
            parameter += f" = {_default(member)}"
        yield parameter
    for result in node.results:
        annotation = rule_annotation(result)
        if not result.needs_type:
            annotation = f"{annotation.removesuffix(' | None')} | None = None"
        yield f"{result.keyword}: {annotation}"
    yield 'name: str = ""'


def constructor(node: Node) -> Group:
    parameters = ["self", *_input_parameters(node), "*", *_keyword_parameters(node)]
    return call("def __init__", parameters, " -> None:")


def _is_plain(node: Node) -> bool:
    """Whether the node can skip the runtime's general constructor."""
    if len(node.results) != 1 or node.results[0].may_be_none or node.overwrites:
        return False
    if any(field.variadic for field in (*node.inputs, *node.results)):
        return False
    rows = filter(None, map(_member_type, node.members))
    return not any(row.computable or row.item == "Function" for row in rows)


def constructor_body(node: Node) -> list[Group]:
    inputs = [field.python_name for field in node.inputs]
    members = [field.python_name for field in node.members]
    types = [result.keyword for result in node.results]
    if not _is_plain(node):
        groups = map(tuple_of, (inputs, members, types))
        return [call("Node.__init__", ["self", *groups, "name=name"])]
    return [
        tuple_of(
            (f"self._input({i}, {n})" for i, n in enumerate(inputs)), "self._inputs = "
        ),
        tuple_of(
            (f"self._member({i}, {n})" for i, n in enumerate(members)),
            "self._members = ",
        ),
        call("self._finish", ["name", *types]),
    ]


def is_new(node: Node, setting: str) -> bool:
    """Whether the node has a setting that its base lacks."""
    if node.base is not None and getattr(node.base, setting):
        return False
    return bool(getattr(node, setting))


def no_activation(node: Node) -> str:
    return _default(next(m for m in node.members if m.name == "FusedActivation"))


def import_call(node: Node) -> Group:
    arguments = [f"reader.input({literal(field.name)})" for field in node.inputs]
    arguments += [
        f"{m.python_name}=reader.member({literal(m.name)})" for m in node.members
    ]
    arguments += [
        f"{r.keyword}=reader.result_type({literal(r.name)})" for r in node.results
    ]
    return call(f"return {node.python_name}", [*arguments, "name=reader.name"])


def export_calls(node: Node) -> Iterator[Group]:
    for input in node.inputs:
        yield call("writer.input", [literal(input.name), f"node.{input.python_name}"])
    for index, member in enumerate(node.members):
        value = f"node.{member.python_name}"
        row = _member_type(member)
        if row is not None and row.item == "Array":
            value = f"stored_member(node, {index})"
        yield call("writer.member", [literal(member.name), value])
    for result in node.results:
        yield call(
            "writer.result", [literal(result.name), f"node.{result.python_name}"]
        )


def _module_in(path: str) -> str:
    """The module in a dotted path: up to the first capitalised name, or the last name."""
    parts = path.split(".")
    first = 1 if path.startswith(".") else 0
    capitalised = (i for i, part in enumerate(parts) if i > first and part[0].isupper())
    end = next(capitalised, len(parts) - 1)
    return ".".join(parts[:end]) or "builtins"


def user_type_imports(types: Iterable[UserType]) -> list[str]:
    statements = set()
    for type in types:
        module = _module_in(type.python)
        if type.python.startswith("."):
            package, _, last = module.rpartition(".")
            alias = module.replace(".", "_")
            statements.add(f"from .{HELPERS_PACKAGE}{package} import {last} as {alias}")
        else:
            statements.add(f"import {module}")
    return sorted(statements, key=lambda text: (text.startswith("from"), text))


def user_type_class(type: UserType) -> str:
    """Spells the class of a member type, given `user_type_imports`."""
    if "." not in type.python:
        return f"builtins.{type.python}"
    if type.python.startswith("."):
        module = _module_in(type.python)
        return module.replace(".", "_") + type.python.removeprefix(module)
    return type.python


def code(expression: Expression) -> str:
    """The expression as it stands in a method of its node."""
    return Speller("self").source(expression.tree)


def condition(expression: Expression) -> Group:
    return tuple_of([literal(expression.text), f"lambda: {code(expression)}"], "yield ")


def exports(dialect: Dialect) -> dict[str, str]:
    """Maps each name that the package exports to its module, which a subpackage lacks."""
    homes = {
        "Kind": "_defs",
        "NODE_DEFS": "_defs",
        "RULES": "_rewrites",
        "Visitor": "_visitor",
    }
    if not dialect.is_frozen:
        homes |= {earlier.package: "" for earlier in dialect.earlier()}
    homes |= {enum.python_name: "_enums" for enum in dialect.enums}
    return homes | {
        node.python_name: node.module for node in dialect.bases + dialect.nodes
    }


def reexport(module: str, name: str) -> str:
    line = f"from .{module} import {name} as {name}"
    if len(line) <= WIDTH - 4:
        return line
    return f"from .{module} import (\n        {name} as {name},\n    )"


def _keywords(**values: object) -> list[str | Group]:
    """Spells the values that differ from the runtime's defaults, which are all empty."""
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
    """Returns None in place of a value that the runtime derives by itself."""
    return None if value == usual else value


def _field_row(cls: str, field: Field, *first: str | Group, **values: object) -> Group:
    common = {"optional": field.optional, "since": field.since, "until": field.until}
    names = [literal(field.name), literal(field.python_name)]
    keywords = _keywords(**values, **common, annotations=field.annotations)
    return call(cls, [*names, *first, *keywords])


def _input_row(field: Input, node: Node) -> Group:
    shape = []
    if field.shape is not None:
        items = [i.size if isinstance(i.size, int) else str(i) for i in field.shape]
        shape.append(tuple_of(map(literal, items), "shape="))
    return _field_row(
        "InputDef",
        field,
        *shape,
        variadic=field.variadic,
        type_var=field.type_var,
        elem_kinds=" ".join(field.elem_kinds) or None,
        overwritten=field.name in node.overwrites,
    )


def _member_row(member: Member) -> Group:
    if isinstance(member.type, Enum):
        type = f"_enums.{member.type.python_name}"
    elif isinstance(member.type, UserType):
        type = f"USER_TYPES[{literal(member.type.name)}]"
    else:
        type = literal(member.type)
    arguments = [type]
    if member.default is not None:
        arguments.append(f"default={_default(member)}")
    return _field_row(
        "MemberDef",
        member,
        *arguments,
        setter=member.setter,
        by_number=member.by_number,
    )


def _result_row(result: Result, node: Node) -> Group:
    inputs: dict[str | None, int] = {f.name: i for i, f in enumerate(node.inputs)}
    return _field_row(
        "ResultDef",
        result,
        variadic=result.variadic,
        type_var=result.type_var,
        aliases=inputs.get(result.aliases),
        needs_type=result.needs_type,
    )


def node_row(node: Node, dialect: Dialect) -> Group:
    groups = {
        "inputs": [_input_row(field, node) for field in node.inputs],
        "members": [_member_row(member) for member in node.members],
        "results": [_result_row(result, node) for result in node.results],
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
    kernels: list[str | Group] = [
        f'"{kind}": {path_literal(path)}'
        for kind, path in node.kernels.items()
        if isinstance(path, str)
    ]
    if kernels:
        arguments.append(Group("kernels={", kernels, "}"))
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
    """Returns a new module's version of each domain, where it is not the dialect's."""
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
        native=dialect.native,
        history=tuple(earlier.dialect.version for earlier in dialect.earlier()),
        is_frozen=dialect.is_frozen,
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
