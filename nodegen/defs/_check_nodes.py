"""Checks each node with what it inherits, and derives its Grad node."""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from .._spec import FLAGS, KERNEL_KINDS, Annotations
from ._check_annotations import check_annotations
from ._check_code import check_methods
from ._check_expressions import BUILTINS, Scope, dialect_scope, node_scope
from ._check_fields import (
    FUSED_ACTIVATION,
    check_inherited_dims,
    check_input,
    check_member,
    check_result,
    checked_or_none,
    default_activations,
    enum_cases,
    versions,
    with_member_expressions,
    with_result_expressions,
    with_shapes,
)
from ._drafts import Draft, Given, Namespace, Options, by_name
from ._model_dialect import Dialect
from ._model_nodes import (
    Enum,
    Expression,
    Field,
    Input,
    Member,
    Node,
    Result,
    UserType,
    Value,
)
from ._model_notation import OwnField
from ._names import (
    ALL_RUNTIME_NAMES,
    PACKAGE_NAMES,
    ROLES,
    camel_case,
    is_dotted_path,
    is_identifier,
    module_name,
    snake_case,
    upper_snake_case,
)
from ._source import Report

# The runtime takes every node for true, and keeps nodes in sets by identity.
_RELIED_ON = ("__init__", "__bool__", "__len__", "__eq__", "__hash__")
_MAX_BASES = 32
BASES_MODULE = "_bases"
_NOT_A_CLASS_NAME = ALL_RUNTIME_NAMES | BUILTINS | {*PACKAGE_NAMES, "Mode", "DIALECT"}

V = TypeVar("V", bound=Value)


def _class_name(options: Options) -> str:
    name = options.text("python_name")
    if name is None:
        stem = camel_case(options.name)
        if not stem:
            # It is reported with the package's other names.
            return ""
        return f"{stem}Node"
    if not is_identifier(name) or name[0].islower() or name[0] == "_":
        message = f"'{name}' cannot name a class: it must be an identifier in upper camel case"
        options.report.error(options.at("python_name"), message)
    elif name in _NOT_A_CLASS_NAME:
        options.report.error(
            options.at("python_name"), f"the name '{name}' is reserved"
        )
    return name


def _kernels(options: Options, base: Node) -> dict[str, str | bool]:
    """Returns the node's kernels. A base's function does not serve for another meaning."""
    is_redefined = options.given.keys() & {"reference", "expand"}
    found = {k: v for k, v in base.kernels.items() if k == "cpp" or not is_redefined}
    given, at = options.raw("kernels") or {}, options.at("kernels")
    if not isinstance(given, Mapping) or not given.keys() <= set(KERNEL_KINDS):
        options.report.error(at, f"'kernels' may have only {', '.join(KERNEL_KINDS)}")
        return {}
    for kind, value in given.items():
        found[kind] = bool(value) if kind == "cpp" else str(value)
        path = str(value).removeprefix(".")
        if kind != "cpp" and not (is_dotted_path(path) and "." in str(value)):
            options.report.error(at, f"'{value}' is not the dotted path of a function")
    return {kind: found[kind] for kind in KERNEL_KINDS if found.get(kind)}


def check_field_names(node: Node, report: Report) -> None:
    """Refuses two fields, type keywords or indices that have one name in Python."""
    names = Namespace(report)
    clear = []
    for field in node.fields:
        if names.reserve(
            field.python_name, f"the field '{field.name}'", field.position
        ):
            clear.append(field)
    indices = {Input: Namespace(report), Result: Namespace(report)}
    for field in clear:
        if isinstance(field, Result):
            names.reserve(
                field.keyword, f"the type keyword of '{field.name}'", field.position
            )
        if isinstance(field, Input | Result):
            indices[type(field)].reserve(
                index_name(field), f"the index of '{field.name}'", field.position
            )


def index_name(field: Field) -> str:
    """The case for a field in `InputIndex` or `ResultIndex`."""
    return upper_snake_case(field.python_name)


class NodeChecker:
    """Turns drafts into model nodes, bases first."""

    def __init__(
        self,
        drafts: Mapping[str, Draft],
        dialect: Dialect,
        types: dict[str, Enum | UserType],
        report: Report,
    ) -> None:
        self.drafts = drafts
        self.dialect = dialect
        self.types = types
        self.report = report
        self.options = {name: Options(draft, report) for name, draft in drafts.items()}
        self.class_names = {name: _class_name(o) for name, o in self.options.items()}
        self.nodes: dict[str, Node] = {}
        fused = [
            o.at("fused_activation")
            for o in self.options.values()
            if o.raw("fused_activation")
        ]
        if fused and FUSED_ACTIVATION not in types:
            types[FUSED_ACTIVATION] = default_activations(min(fused))
        enums = [type for type in types.values() if isinstance(type, Enum)]
        self.scope = dialect_scope(enums, dialect.imports)
        # What methods may name. Concrete classes do not exist yet where a base is made.
        self.in_bases = ALL_RUNTIME_NAMES | self.scope.keys()
        self.in_nodes = self.in_bases | set(self.class_names.values())

    def check_all(self) -> list[Node]:
        for name in sorted(self.drafts):
            for link in reversed(self._unchecked_lineage(name)):
                self.nodes[link] = self._check(link)
        return list(self.nodes.values())

    def inherited(self, node: Node, key: str) -> Given | None:
        """Returns the setting `key` of the node, or else of the nearest base that has it."""
        for owner in node.lineage():
            if source := self.options[owner.name].given.get(key):
                return source
        return None

    def _unchecked_lineage(self, name: str) -> list[str]:
        """Returns `name` and its unchecked bases, or nothing if `extends` is wrong."""
        chain: list[str] = []
        while name not in self.nodes:
            options = self.options[name]
            if name in chain or len(chain) > _MAX_BASES:
                self._report_endless([*chain, name])
                return []
            chain.append(name)
            if (base := options.text("extends")) is None:
                break
            if base not in self.drafts:
                self.report.unknown(options.at("extends"), "node", base, self.drafts)
                return []
            name = base
        return chain

    def _report_endless(self, chain: list[str]) -> None:
        cycle = chain[chain.index(chain[-1]) : -1]
        if not cycle:
            message = f"'{chain[0]}' has more than the limit of {_MAX_BASES} bases"
            self.report.error(self.options[chain[0]].at("extends"), message)
        elif chain[0] == min(cycle):
            message = f"'extends' forms a cycle: {' -> '.join(chain)}"
            self.report.error(self.options[chain[0]].at("extends"), message)

    def _base(self, options: Options) -> Node | None:
        name = options.text("extends")
        if name is None:
            return None
        base = self.nodes[name]
        if not base.abstract:
            message = (
                f"'{base.name}' is not abstract; move what both share to a node that is"
            )
            self.report.error(options.at("extends"), message)
        if sum(1 for _ in base.lineage()) > _MAX_BASES:
            self._report_endless([options.name, base.name])
            return None
        return base

    def _check(self, name: str) -> Node:
        options, lists = self.options[name], self.drafts[name].lists
        node = self._settings(options, self._base(options))
        inputs = self._field_options(lists["inputs"], node.inputs)
        results = self._field_options(lists["results"], node.results)
        if cases := lists["modes"]:
            node = replace(node, members=(*node.members, self._mode(node, cases)))
        members = self._member_options(node, lists["members"])
        node = replace(
            node,
            inputs=(*node.inputs, *map(check_input, inputs)),
            members=(*node.members, *(check_member(m, self.types) for m in members)),
            results=(*node.results, *map(check_result, results)),
        )
        check_field_names(node, self.report)
        self._check_aliases(node, results)
        check_inherited_dims(node, self.report)
        node = with_shapes(node, inputs, members, self.scope)
        node = with_member_expressions(node, members, self.scope)
        node = with_result_expressions(node, results, self.scope)
        scope = ChainMap(node_scope(node), self.scope)
        overwrites = self._overwrites(node, lists["overwrites"])
        if overwrites and node.kernels.keys() - {"cpp"}:
            message = f"'{node.name}' overwrites an input, so it cannot have a kernel"
            self.report.error(node.position, message)
        return replace(
            node,
            overwrites=overwrites,
            verify=tuple(self._expressions(_in_fixed_order(lists["verify"]), scope)),
            methods=tuple(self._methods(node, _in_fixed_order(lists["methods"]))),
        )

    def _settings(self, options: Options, base: Node | None) -> Node:
        """The node with its own settings, and with the fields of its base alone."""
        python_name = self.class_names[options.name]
        source = options.position.source.name
        abstract = options.flag("abstract")
        # Without a base, a blank node gives the defaults.
        inherited = base or Node(
            name="",
            python_name="",
            position=options.position,
            kind="",
            module="",
            domain=self.dialect.domain,
        )
        since, until = versions(options)
        stem = options.text("python_name", "").removesuffix("Node") or options.name
        return replace(
            inherited,
            name=options.name,
            python_name=python_name,
            position=options.position,
            kind=upper_snake_case(stem),
            module=BASES_MODULE if abstract else module_name(source),
            op=options.wire_name("op", self.dialect.op_prefix + options.name),
            domain=options.wire_name("domain", inherited.domain),
            doc=options.text("doc", ""),
            role=options.choice("role", ROLES) or inherited.role,
            since=since or inherited.since,
            until=until or inherited.until,
            flags=frozenset(f for f in FLAGS if options.flag(f, f in inherited.flags)),
            serialize=options.flag("serialize", inherited.serialize),
            fused_activation=options.flag(
                "fused_activation", inherited.fused_activation
            ),
            gradient=options.flag("gradient", inherited.gradient),
            kernels=_kernels(options, inherited),
            annotations=check_annotations(
                options, f"the node '{options.name}'", inherited.annotations
            ),
            abstract=abstract,
            base=base,
        )

    def _field_options(
        self, drafts: Sequence[Draft], earlier: Sequence[Field]
    ) -> list[Options]:
        """Returns the options of each draft whose name no `earlier` field has."""
        inherited = [Draft(field.name, field.position) for field in earlier]
        found = list(by_name([*inherited, *drafts], "field", self.report).values())
        return [
            Options(draft, self.report)
            for draft in found[len({f.name for f in earlier}) :]
        ]

    def _member_options(self, node: Node, listed: Sequence[Draft]) -> list[Options]:
        """The node's own members: those listed, and those of a fused activation."""
        drafts = list(listed)
        if node.fused_activation and not (node.base and node.base.fused_activation):
            drafts += self._activation_drafts(node)
        return self._field_options(drafts, node.members)

    def _mode(self, node: Node, cases: Sequence[Given]) -> Member:
        at = cases[0].position
        enum = Enum(
            name="Mode",
            python_name=f"{node.python_name}Mode",
            position=at,
            cases=enum_cases(cases, self.report),
            is_mode=True,
        )
        none = Annotations({}, f"the field 'Mode' (at {at})")
        return Member(
            name="Mode", python_name="mode", position=at, type=enum, annotations=none
        )

    def _activation_drafts(self, node: Node) -> Iterator[Draft]:
        at = self.options[node.name].at("fused_activation")
        for name, type, default in (
            (FUSED_ACTIVATION, FUSED_ACTIVATION, "NONE"),
            (f"{FUSED_ACTIVATION}Args", "floats", ()),
        ):
            settings = {"type": type, "default": default, "setter": True}
            yield Draft(name, at, [(key, Given(v, at)) for key, v in settings.items()])

    def _check_aliases(self, node: Node, results: list[Options]) -> None:
        inputs = [field.name for field in node.inputs]
        for options in results:
            name = options.text("aliases")
            if name is not None and name not in inputs:
                self.report.unknown(options.at("aliases"), "input", name, inputs)

    def _overwrites(self, node: Node, names: Sequence[Given]) -> tuple[str, ...]:
        inputs = [field.name for field in node.inputs]
        for name, at in names:
            if name not in inputs:
                self.report.unknown(at, "input", name, inputs)
        written = [*node.overwrites, *(given.value for given in names)]
        return tuple(name for name in inputs if name in written)

    def _expressions(
        self, sources: Sequence[Given], scope: Scope
    ) -> Iterator[Expression]:
        for source in sources:
            if expression := checked_or_none(source, scope, self.report):
                yield expression

    def _methods(self, node: Node, sources: Sequence[Given]) -> Iterator[str]:
        taken = {*_RELIED_ON, *(field.python_name for field in node.fields)}
        known = self.in_bases if node.abstract else self.in_nodes
        for source in sources:
            with self.report.collecting():
                yield check_methods(source, known, taken)


def _in_fixed_order(sources: Sequence[Given]) -> list[Given]:
    """Sorts by text, so that the order of calls and files does not show."""
    return sorted(sources, key=lambda given: str(given.value))


def _derived(cls: type[V], field: Value, prefix: str) -> V:
    """A field that is named after `field`, and exists when and as often as it does."""
    return cls(
        name=prefix + field.name,
        python_name=f"{snake_case(prefix)}_{field.python_name.rstrip('_')}",
        position=field.position,
        optional=field.optional,
        variadic=field.variadic,
        since=field.since,
        until=field.until,
        annotations=Annotations({}, f"the field '{prefix}{field.name}'"),
    )


def _inputs_for(result: Result, has_siblings: bool) -> tuple[Input, Input]:
    grad = _derived(Input, result, "GradOfOriginalOutputNamed")
    # Of several results, some may have no gradient: indices, or parts that go unused.
    if has_siblings or result.variadic:
        grad = replace(grad, optional=True)
    return _derived(Input, result, "OriginalOutputFor"), grad


def _type_of(value: ast.expr, may_be_none: bool) -> ast.expr:
    type = ast.Attribute(value, "type")
    if may_be_none:
        return ast.IfExp(value, type, ast.Constant(None))
    return type


def _types_in(input: Input, field: ast.expr) -> ast.expr:
    """The type of the input that `field` reads, or a list of types if it is variadic."""
    if not input.variadic:
        return _type_of(field, input.may_be_none)
    item = ast.Name("value")
    loop = ast.comprehension(item, field, ifs=[], is_async=0)
    return ast.ListComp(_type_of(item, input.optional), [loop])


def _result_for(input: Input) -> Result:
    text = ast.unparse(_types_in(input, ast.Name(input.python_name)))
    rule = Expression(text, _types_in(input, OwnField(input)))
    return replace(_derived(Result, input, "GradOfInputNamed"), rule=rule)


def grad_node(node: Node) -> Node:
    inputs = [replace(field, doc="") for field in node.inputs]
    for result in node.results:
        inputs += _inputs_for(result, has_siblings=len(node.results) > 1)
    return Node(
        name=f"{node.name}Grad",
        python_name=f"{node.stem}GradNode",
        position=node.position,
        kind=f"{node.kind}_GRAD",
        module=node.module,
        op=f"{node.op}Grad",
        domain=node.domain,
        since=node.since,
        until=node.until,
        doc=f"The gradients of the inputs of {node.python_name}.",
        inputs=tuple(inputs),
        members=node.members,
        results=tuple(map(_result_for, node.inputs)),
        flags=node.flags & {"backend_specific"},
        serialize=node.serialize,
        fused_activation=node.fused_activation,
        grad_of=node,
        # An opcode must not repeat, so it has none of the node's.
        annotations=Annotations({}, f"the node '{node.name}Grad'"),
    )
