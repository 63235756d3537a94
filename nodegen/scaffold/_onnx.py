"""Definitions from ONNX schemas."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal

import onnx

from .._folders import shipped
from ..defs._internal import ELEM_KINDS, camel_case, upper_snake_case
from ..onnx._internal import import_onnxruntime
from ._files import Definition, Inline, Scaffold, existing, present
from ._runs import Run, runs_of
from ._schemas import Attribute, Parameter, Version, read_schema

Side = Literal["inputs", "outputs"]
# Later than any real version.
_NEWEST = 2**31


def _span(run: Run, having: Sequence[Version]) -> Inline:
    """The `since` and `until` of a field that only some versions of its class have."""
    since = until = None
    for before, version in pairwise(run):
        if since is None and version in having and before not in having:
            since = version.since
        if until is None and before in having and version not in having:
            until = version.since
    return present(since=since, until=until)


def _parameters(version: Version, side: Side) -> list[Parameter]:
    if side == "inputs":
        return version.inputs
    return version.outputs


def _elem_kinds(forms: Sequence[Parameter]) -> list[str] | None:
    """The kinds that any version allows; None if one allows all."""
    allowed: set[str] = set()
    for form in forms:
        if not form.kinds:
            return None
        allowed |= form.kinds
    return [kind for kind in ELEM_KINDS if kind in allowed]


def _value_field(run: Run, side: Side, index: int, pinned: int) -> tuple[str, Inline]:
    """The name and definition of one input or result."""
    having = [version for version in run if index < len(_parameters(version, side))]
    forms = [_parameters(version, side)[index] for version in having]
    # The name is the one in the newest version that has been scaffolded before.
    name = forms[0].name
    for version, form in zip(having, forms, strict=True):
        if version.since <= pinned:
            name = form.name
    optional = any(form.optional for form in forms)
    variadic = forms[-1].variadic
    span = _span(run, having)
    field = Inline()
    if side == "outputs" and not (optional or variadic or span):
        field["type"] = "unknown()"
    field |= present(optional=optional, variadic=variadic)
    if having[-1] is run[-1]:
        field |= present(type_var=forms[-1].type_var)
    if side == "inputs":
        field |= present(elem_kinds=_elem_kinds(forms))
    field |= span
    return name, field


def _value_fields(run: Run, side: Side, pinned: int) -> dict[str, Definition]:
    fields: dict[str, Definition] = {}
    for index in range(max(len(_parameters(version, side)) for version in run)):
        name, field = _value_field(run, side, index, pinned)
        if name in fields:
            name += str(index)
        fields[name] = field
    return fields


def _member(run: Run, name: str, attribute: Attribute) -> Inline:
    default = attribute.default
    if isinstance(default, tuple):
        default = list(default)
    having = [version for version in run if name in version.attributes]
    return present(
        type=attribute.type,
        default=default,
        optional=default is None and not attribute.required,
        setter=True,
        **_span(run, having),
    )


def _members(run: Run) -> dict[str, Definition]:
    attributes = {name: a for version in run for name, a in version.attributes.items()}
    return {name: _member(run, name, attributes[name]) for name in sorted(attributes)}


def _identity(name: str, first: Version, home: str) -> Definition:
    """Which operator a class stands for, as far as the defaults do not say it."""
    keys: Definition = {}
    if first.op != name:
        keys["op"] = first.op
    if first.domain != home:
        keys["domain"] = first.domain
    if first.since > 1:
        keys["since"] = first.since
    return keys


def _fields(run: Run, pinned: int) -> Definition:
    return {
        "inputs": _value_fields(run, "inputs", pinned),
        "members": _members(run),
        "results": _value_fields(run, "outputs", pinned),
    }


class _Names:
    """A class keeps the name that an earlier scaffold gave it."""

    def __init__(self, earlier: dict[str, Definition], home: str) -> None:
        self._earlier = {
            (n.get("domain", home), n.get("op", name), n.get("since", 1)): name
            for name, n in earlier.items()
        }
        self._taken = set(map(upper_snake_case, earlier))
        self._known_ops = {key[:2] for key in self._earlier}

    def give(self, first: Version, is_newest: bool) -> str:
        """The name of the class that begins with the version `first`."""
        if name := self._earlier.get((first.domain, first.op, first.since)):
            return name
        name = camel_case(first.op)
        if not is_newest or (first.domain, first.op) in self._known_ops:
            name += f"V{first.since}"
        prefix = camel_case(first.domain.rpartition(".")[2]) or "Onnx"
        while upper_snake_case(name) in self._taken:
            name = prefix + name
        self._taken.add(upper_snake_case(name))
        return name


def _histories(versions: Sequence[Version], home: str) -> list[list[Version]]:
    """The versions of each operator. Those of `home` come first, to choose names first."""
    by_op = defaultdict(list)
    for version in versions:
        by_op[version.domain != home, version.domain, version.op].append(version)
    return [by_op[key] for key in sorted(by_op)]


def scaffold_versions(
    versions: Sequence[Version],
    settings: Definition,
    earlier_folder: Path,
    doc: Callable[[Version], str | None],
) -> dict[str, Definition]:
    """The definitions by name. Classes and fields keep the names in `earlier_folder`."""
    home = settings["domain"]
    old_settings, earlier = existing(earlier_folder)
    # By domain, the newest version that has been scaffolded before.
    pins = {}
    if earlier:
        pins = {home: old_settings.get("version", 1), **old_settings["versions"]}
    names = _Names(earlier, home)
    nodes = {}
    for history in _histories(versions, home):
        runs = runs_of(history)
        ends = [run[0].since for run in runs[1:]]
        for run, until in zip(runs, [*ends, None], strict=True):
            first = run[0]
            name = names.give(first, is_newest=until is None)
            nodes[name] = {
                **present(doc=doc(run[-1])),
                **_identity(name, first, home),
                **present(until=until),
                **_fields(run, pins.get(first.domain, _NEWEST)),
            }
    return nodes


def dialect_settings(name: str, home: str, newest: dict[str, int]) -> Definition:
    """The content of `dialect.yaml`. `newest` has the version of each domain."""
    others = Inline(
        sorted((domain, v) for domain, v in newest.items() if domain != home)
    )
    return {
        "name": name,
        "domain": home,
        "version": newest[home],
        **present(versions=others or None),
        "standard": True,
    }


def _newest(versions: Sequence[Version]) -> dict[str, int]:
    return {
        v.domain: v.since for v in sorted(versions, key=lambda version: version.since)
    }


def _file_of(name: str, node: Definition) -> str:
    """Short files keep the import of one class quick."""
    if domain := node.get("domain"):
        return str(domain).replace(".", "_")
    return f"ops_{name[0].lower()}"


def _specification(version: Version) -> str:
    page = "Changelog"
    if version.domain == "ai.onnx.ml":
        page = "Changelog-ml"
    anchor = f"{version.domain}.{version.op}-{version.since}".lstrip(".")
    return f"See https://github.com/onnx/onnx/blob/main/docs/{page}.md#{anchor}"


def from_onnx(out: Path) -> Scaffold:
    """The standard operators. A first scaffold takes its names from the shipped dialect."""
    versions = list(map(read_schema, onnx.defs.get_all_schemas_with_history()))
    newest = _newest(versions) | {"": onnx.defs.onnx_opset_version()}
    settings = dialect_settings("onnx", "", newest)
    settings["provider"] = "nodegen_ops.onnx.helpers.provider.OnnxProvider"
    _, own_nodes = existing(out)
    earlier = out
    if not own_nodes:
        earlier = shipped("node_defs") / "onnx"
    nodes = scaffold_versions(versions, settings, earlier, _specification)
    return Scaffold("the schemas of onnx", settings, nodes, _file_of)


def from_onnxruntime(out: Path) -> Scaffold:
    """The operators that onnxruntime adds to onnx's."""
    bindings = import_onnxruntime().capi.onnxruntime_pybind11_state
    schemas = bindings.get_all_operator_schema()
    versions = [read_schema(s) for s in schemas if not onnx.defs.has(s.name, s.domain)]
    settings = dialect_settings("onnxruntime", "com.microsoft", _newest(versions))
    doc = "See https://github.com/microsoft/onnxruntime/blob/main/docs/ContribOperators.md"
    nodes = scaffold_versions(versions, settings, out, lambda version: doc)
    return Scaffold("the schemas of onnxruntime", settings, nodes, _file_of)
