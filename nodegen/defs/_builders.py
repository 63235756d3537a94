"""The builders, which collect a dialect's definitions as drafts."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from types import EllipsisType
from typing import TYPE_CHECKING, Any, Protocol, Self

from .._spec import FLAGS, Flags
from ._drafts import Cursor, Draft
from ._source import Report, Source

# These flags have methods of other names, which are Glow's.
_NAMED_OTHERWISE = ("side_effects", "extra_results")


class _FlagMethod(Protocol):
    def __call__(self, value: bool = True) -> NodeBuilder: ...


# Type checkers learn the flags' methods from the table. The end of this file adds them.
if TYPE_CHECKING:

    class _FlagMethods(Flags[_FlagMethod]):
        side_effects: None  # type: ignore[assignment]
        extra_results: None  # type: ignore[assignment]

else:
    _FlagMethods = object


class NodeBuilder(_FlagMethods):
    """Collects a node's definition. Get one from `Builder.new_node`.

    Nothing is checked until `Builder.write`. Only the order of the inputs, of the
    members, of the results and of the enum cases matters.
    """

    def __init__(self, name: str, cursor: Cursor) -> None:
        self._cursor = cursor
        self._draft = cursor.draft(name)

    def _set(self, key: str, value: object) -> Self:
        self._draft.settings.append((key, self._cursor.given(value)))
        return self

    def _append(self, key: str, value: object) -> Self:
        self._draft.lists[key].append(self._cursor.given(value))
        return self

    def _add_field(self, group: str, arguments: dict[str, object]) -> Self:
        settings = {k: v for k, v in arguments.items() if k not in ("self", "name")}
        self._draft.lists[group].append(
            self._cursor.draft(arguments["name"], **settings)
        )
        return self

    def add_input(
        self,
        name: str,
        *,
        optional: bool | None = None,
        variadic: bool | None = None,
        elem_kinds: Sequence[object] | None = None,
        shape: Sequence[int | str | EllipsisType] | None = None,
        type_var: str | None = None,
        doc: str | None = None,
        since: int | None = None,
        until: int | None = None,
        python_name: str | None = None,
        annotations: Mapping[str, object] | None = None,
    ) -> Self:
        """Adds a value that the node reads.

        `shape` has a name, a number or an expression for each dim, as in `["n...", 3]`.
        """
        return self._add_field("inputs", locals())

    def add_member(
        self,
        type: str | None,
        name: str,
        *,
        default: object = None,
        optional: bool | None = None,
        implied: str | None = None,
        parameters: str | None = None,
        setter: bool | None = None,
        wire: str | None = None,
        doc: str | None = None,
        since: int | None = None,
        until: int | None = None,
        python_name: str | None = None,
        annotations: Mapping[str, object] | None = None,
    ) -> Self:
        """Adds a member: a setting that is fixed when the graph is built.

        `type` is a MemberType, or the name of an enum or a user's type.
        """
        return self._add_field("members", locals())

    def add_result(
        self,
        type: str | None,
        name: str = "Result",
        *,
        infer: str | None = None,
        content: str | None = None,
        optional: bool | None = None,
        variadic: bool | None = None,
        aliases: str | None = None,
        type_var: str | None = None,
        doc: str | None = None,
        since: int | None = None,
        until: int | None = None,
        python_name: str | None = None,
        annotations: Mapping[str, object] | None = None,
    ) -> Self:
        """Adds a result whose type the expression `type` computes."""
        return self._add_field("results", locals())

    def add_result_from_ctor_arg(self, name: str = "Result", **options: Any) -> Self:
        """Adds a result whose type is passed to the node's constructor.

        The options are those of `add_result`.
        """
        return self.add_result(None, name, **options)

    def add_enum_case(self, name: str) -> Self:
        """Adds a case to the nested `Mode` enum, which the `mode` member holds."""
        return self._append("modes", name)

    def add_extra_method(self, source: str) -> Self:
        """Adds Python source to the class body."""
        return self._append("methods", source)

    def add_overwritten_input(self, name: str) -> Self:
        """Says that the node writes to this input."""
        return self._append("overwrites", name)

    def add_verification(self, expression: str) -> Self:
        """Adds an expression that `verify` requires to hold."""
        return self._append("verify", expression)

    def add_example(self, example: Mapping[str, object]) -> Self:
        """Adds an example for `nodegen test`.

        It maps some of the node's fields to a type, data or a value.
        """
        return self._append("examples", example)

    def examples(self, examples: Sequence[Mapping[str, object]]) -> Self:
        """Adds several examples, each as `add_example` does."""
        for example in examples:
            self.add_example(example)
        return self

    def tolerance(self, error: float | Mapping[str, float]) -> Self:
        """Sets the numeric error that `nodegen test` allows.

        Give one number, or a mapping with the keys `values`, `derivative` and `absolute`.
        """
        return self._set("tolerance", error)

    def kernels(self, kernels: Mapping[str, str | bool]) -> Self:
        """Names the node's fast implementations, as in `{"torch": ".fast.relu", "cpp": True}`."""
        return self._set("kernels", kernels)

    def derivative(self, input: str, expression: str) -> Self:
        """Sets the expression for one input's gradient, in terms of `grad`."""
        self._draft.lists["derivative"].append(
            self._cursor.draft(input, text=expression)
        )
        return self

    def set_has_side_effects(self, value: bool = True) -> Self:
        """Says that the node must run even if nothing reads its results."""
        return self._set("side_effects", value)

    def has_extra_results(self, value: bool = True) -> Self:
        """Gives the class the method `add_extra_result(type)`."""
        return self._set("extra_results", value)

    def skip_autogen_serialization(self, value: bool = True) -> Self:
        """Says that no importer or exporter is to be generated for the node."""
        return self._set("serialize", not value)

    def add_fused_activation(self, value: bool = True) -> Self:
        """Adds the members FusedActivation and FusedActivationArgs."""
        return self._set("fused_activation", value)

    def add_gradient(self, value: bool = True) -> Self:
        """Generates a Grad node, and `get_grad`."""
        return self._set("gradient", value)

    def abstract(self, value: bool = True) -> Self:
        """Makes the node a base for others, with no kind of its own."""
        return self._set("abstract", value)

    def set_docstring(self, text: str) -> Self:
        """Sets the docstring of the generated class."""
        return self._set("doc", text)

    def extends(self, base: str) -> Self:
        """Inherits the fields and flags of an abstract node."""
        return self._set("extends", base)

    def op(self, name: str) -> Self:
        """Sets the operator name that the node has in model files."""
        return self._set("op", name)

    def domain(self, name: str) -> Self:
        """Sets the domain that the node has in model files."""
        return self._set("domain", name)

    def since(self, version: int) -> Self:
        """Sets the first version of the domain that has the node."""
        return self._set("since", version)

    def until(self, version: int) -> Self:
        """Sets the first version of the domain that no longer has the node."""
        return self._set("until", version)

    def python_name(self, name: str) -> Self:
        """Sets the name of the generated class."""
        return self._set("python_name", name)

    def annotations(self, data: Mapping[str, object]) -> Self:
        """Adds free data, such as an opcode, for templates and the node's `NodeDef`."""
        return self._set("annotations", data)

    def role(self, name: str) -> Self:
        """Tells nodegen's own passes what the node does: `constant` or `cast_like`."""
        return self._set("role", name)

    def expand(self, source: str) -> Self:
        """Sets the expansion: an expression that computes the node from other nodes."""
        return self._set("expand", source)

    def reference(self, source: str) -> Self:
        """Sets Python code that computes the results with `numpy`.

        Its last expression gives the results.
        """
        return self._set("reference", source)


def _add_flag_method(flag: str) -> None:
    def method(self: NodeBuilder, value: bool = True) -> NodeBuilder:
        return self._set(flag, value)

    method.__name__ = flag
    method.__qualname__ = f"NodeBuilder.{flag}"
    method.__doc__ = FLAGS[flag]
    setattr(NodeBuilder, flag, method)


for _flag in FLAGS:
    if _flag not in _NAMED_OTHERWISE:
        _add_flag_method(_flag)


def _listed(items: Sequence[object]) -> Sequence[object]:
    """Returns a list for one string, which may stand for a list of one."""
    if isinstance(items, str):
        return [items]
    return items


class Collector:
    """The part of `Builder` that YAML files drive."""

    def __init__(self) -> None:
        self._cursor = Cursor()
        # The faults that were met while files were read.
        self._report = Report()
        self._dialect = self._cursor.draft("dialect")
        self._drafts: dict[str, list[Draft]] = defaultdict(list)
        self._folder_name: str | None = None
        # Whether a file could not be read, so that names may be missing.
        self._is_incomplete = False
        # The YAML files that were read.
        self._sources: list[Source] = []

    def _configure(
        self,
        imports: Sequence[str] = (),
        uses: Sequence[str | Mapping[str, str]] = (),
        **settings: object,
    ) -> None:
        self._dialect.settings += self._cursor.draft("dialect", **settings).settings
        for key, items in (("imports", imports), ("uses", uses)):
            self._dialect.lists[key] += map(self._cursor.given, _listed(items))

    def _add(self, group: str, name: str, /, **settings: object) -> Self:
        self._drafts[group].append(self._cursor.draft(name, **settings))
        return self

    def _node(self, group: str, name: str) -> NodeBuilder:
        node = NodeBuilder(name, self._cursor)
        self._drafts[group].append(node._draft)
        return node

    def new_node(self, name: str) -> NodeBuilder:
        """Starts a node's definition, and returns the builder that completes it."""
        return self._node("nodes", name)

    def new_backend_specific_node(self, name: str) -> NodeBuilder:
        """Starts the definition of a node that only one backend supports.

        Its `is_canonical` is false.
        """
        return self.new_node(name).backend_specific()

    def amend_node(self, name: str) -> NodeBuilder:
        """Returns a builder that adds to a node which is defined elsewhere."""
        return self._node("amend", name)

    def declare_node(self, name: str, path: str) -> Self:
        """Lists the hand-written node class at a dotted path among the dialect's nodes."""
        return self._add("declare", name, path=path)

    def new_enum(self, name: str, cases: Sequence[str]) -> Self:
        """Adds an enum, which members name as their type."""
        return self._add("enums", name, cases=cases)

    def new_type(
        self,
        name: str,
        python: str,
        *,
        equal: str | None = None,
        hash: str | None = None,
        encode: str | None = None,
        decode: str | None = None,
    ) -> Self:
        """Adds a member type. Every argument but the name is a dotted path."""
        paths = {"equal": equal, "hash": hash, "encode": encode, "decode": decode}
        return self._add("types", name, python=python, **paths)

    def new_rule(
        self,
        name: str,
        *,
        match: str | Sequence[str],
        replace: str,
        where: Sequence[str] = (),
        priority: int | None = None,
        group: str | None = None,
        verify: bool | None = None,
        reversible: bool | None = None,
        doc: str | None = None,
        examples: Sequence[Mapping[str, object]] | None = None,
        tolerance: float | Mapping[str, float] | None = None,
    ) -> Self:
        """Adds a rewrite rule. `match` is a pattern, or a list of alternatives."""
        return self._add(
            "rules",
            name,
            match=_listed(match),
            replace=replace,
            where=_listed(where),
            priority=priority,
            group=group,
            verify=verify,
            reversible=reversible,
            doc=doc,
            examples=examples,
            tolerance=tolerance,
        )

    def new_pattern(
        self,
        name: str,
        *,
        match: str | Sequence[str],
        args: Sequence[str] = (),
        where: Sequence[str] = (),
        doc: str | None = None,
        examples: Sequence[Mapping[str, object]] | None = None,
    ) -> Self:
        """Adds a named pattern, which any `match` may call with `args`."""
        return self._add(
            "patterns",
            name,
            match=_listed(match),
            args=_listed(args),
            where=_listed(where),
            doc=doc,
            examples=examples,
        )

    def amend_pattern(
        self,
        name: str,
        *,
        match: str | Sequence[str] = (),
        where: Sequence[str] = (),
        examples: Sequence[Mapping[str, object]] = (),
    ) -> Self:
        """Adds alternatives, conditions and examples to a pattern that is defined elsewhere."""
        lists = {"match": _listed(match), "where": _listed(where), "examples": examples}
        return self._add("amend_patterns", name, **lists)

    def include_module(self, module: str) -> Self:
        """Lets expressions and methods use a module."""
        self._configure(imports=[module])
        return self

    def include_backend_specific_verification(self, module: str) -> Self:
        """Names the module whose `verify(node)` checks backend-specific nodes."""
        self._configure(verification=module)
        return self
