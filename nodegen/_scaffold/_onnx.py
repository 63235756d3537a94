"""Writes definitions from the schemas of onnx or onnxruntime, or from a model's own nodes.

Each schema is read as a `Version`. The versions of an operator are cut into runs, in each
of which its fields keep their meaning, and each run becomes one class.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Literal, NamedTuple

import onnx
from onnx import AttributeProto
from onnx.defs import OpSchema

from .._folders import real_path, shipped
from ..defs._internal import ELEM_KINDS, camel_case, upper_snake_case
from ..graph import Module, NodeValue, OpaqueNode, nested_functions
from ..onnx._internal import (
    TENSOR_KINDS,
    NodeResidue,
    TrainingResidue,
    attribute_type,
    import_onnxruntime,
    load_file,
    read_plain,
    residue_of,
)
from ._files import Definition, Inline, Scaffold, existing, present

MEMBER_TYPES: dict[int, str] = {
    AttributeProto.INT: "int",
    AttributeProto.INTS: "ints",
    AttributeProto.FLOAT: "float",
    AttributeProto.FLOATS: "floats",
    AttributeProto.STRING: "str",
    AttributeProto.STRINGS: "strs",
    AttributeProto.TENSOR: "tensor",
    AttributeProto.SPARSE_TENSOR: "sparse_tensor",
    AttributeProto.GRAPH: "function",
    AttributeProto.TYPE_PROTO: "type",
}
# A parameter that allows all of these is taken to allow any tensor.
_UNRELATED_TYPES = {"tensor(bool)", "tensor(string)", "tensor(float)"}

# The versions at which an operator's meaning changed in a way that its schema hides.
_NEW_MEANING = {
    # Broadcasting went from aligning at `axis` to numpy's rule.
    7: "Add And Div Equal Greater Less Mul Or PRelu Pow Sub Xor"
    # `is_test` went, and with it the default of training.
    " BatchNormalization Dropout",
    2: "Pad",  # another order of the pads
    6: "Tile",
    9: "Scan",  # no batch axis
    11: "Resize",  # other default coordinates
    14: "BatchNormalization",  # other outputs
    16: "RoiAlign",  # other default coordinates
    21: "GroupNormalization",  # scale and bias per channel
}

Side = Literal["inputs", "outputs"]
# Later than any real version.
_NEWEST = 2**31


class Parameter(NamedTuple):
    """An input or output. `kinds` is None if it is not limited to some tensors."""

    name: str
    optional: bool
    variadic: bool
    type_var: str | None
    kinds: frozenset[str] | None


class Attribute(NamedTuple):
    """An operator's attribute. `type` is the name of a member type."""

    type: str
    default: object
    required: bool


class Version(NamedTuple):
    """An operator as it is from the opset `since` on."""

    domain: str
    op: str
    since: int
    inputs: list[Parameter]
    outputs: list[Parameter]
    attributes: dict[str, Attribute]


def _type_name(formal: OpSchema.FormalParameter) -> str:
    """A type, or a type variable. onnxruntime spells the attribute in camel case."""
    if hasattr(formal, "typeStr"):
        return str(formal.typeStr)
    return formal.type_str


def _kinds(formal: OpSchema.FormalParameter) -> frozenset[str] | None:
    types = set(formal.types)
    if not types or not types <= TENSOR_KINDS.keys() or types >= _UNRELATED_TYPES:
        return None
    return frozenset(TENSOR_KINDS[type].value for type in types)


# onnx's stubs lack the enums' names and values, and the form of a default that both
# libraries have. So these two functions take what they read untyped.
def _parameter(formal: Any, uses: Counter[str]) -> Parameter:
    is_variadic = formal.option.name == "Variadic"
    name = _type_name(formal)
    is_homogeneous = getattr(formal, "isHomogeneous", None)
    if is_homogeneous is None:
        is_homogeneous = formal.is_homogeneous
    # A type variable is kept only if it ties several values together.
    is_tie = "(" not in name and is_homogeneous and (uses[name] > 1 or is_variadic)
    return Parameter(
        formal.name,
        optional=formal.option.name == "Optional",
        variadic=is_variadic,
        type_var=name if is_tie else None,
        kinds=_kinds(formal),
    )


def _attribute(attribute: Any) -> Attribute | None:
    """Reads an attribute. Returns None if no member can have its type."""
    type = MEMBER_TYPES.get(attribute.type.value)
    if type is None:
        return None
    default = read_plain(AttributeProto.FromString(attribute._default_value))
    if not isinstance(default, int | float | str | tuple):
        default = None
    return Attribute(type, default, attribute.required)


def read_schema(schema: OpSchema) -> Version:
    """Reads onnx's schema, or onnxruntime's, whose class is nearly the same."""
    uses = Counter(map(_type_name, (*schema.inputs, *schema.outputs)))
    attributes = {}
    for name, declared in sorted(schema.attributes.items()):
        if attribute := _attribute(declared):
            attributes[name] = attribute
    return Version(
        schema.domain,
        schema.name,
        schema.since_version,
        [_parameter(formal, uses) for formal in schema.inputs],
        [_parameter(formal, uses) for formal in schema.outputs],
        attributes,
    )


# The versions of one class, oldest first.
Run = list[Version]


def _lower_names(parameters: Sequence[Parameter]) -> list[str]:
    return [parameter.name.lower() for parameter in parameters]


def _keeps_places(old: Sequence[Parameter], new: Sequence[Parameter]) -> bool:
    """Tells whether no parameter has moved. They may be renamed, or change at the end."""
    new_names = _lower_names(new)
    for index, name in enumerate(_lower_names(old)):
        if name in new_names and new_names.index(name) != index:
            return False
    return all(a.variadic == b.variadic for a, b in zip(old, new, strict=False))


def _reuses_a_place(counts: Sequence[int], new_count: int) -> bool:
    """Whether a place that was dropped is used again. `counts` has one per version."""
    return counts[-1] < min(max(counts), new_count)


def _keeps_attributes(run: Run, new: Version) -> bool:
    """Tells whether no attribute has become an input, changed, or come back."""
    last = run[-1]
    dropped = {name.lower() for name in last.attributes.keys() - new.attributes.keys()}
    if dropped & set(_lower_names(new.inputs)):
        return False
    earlier = {name for version in run for name in version.attributes}
    shared = earlier & new.attributes.keys()
    return all(last.attributes.get(name) == new.attributes[name] for name in shared)


def _continues(run: Run, new: Version) -> bool:
    if not new.domain and new.op in _NEW_MEANING.get(new.since, "").split():
        return False
    last = run[-1]
    return (
        _keeps_places(last.inputs, new.inputs)
        and _keeps_places(last.outputs, new.outputs)
        and not _reuses_a_place([len(v.inputs) for v in run], len(new.inputs))
        and not _reuses_a_place([len(v.outputs) for v in run], len(new.outputs))
        and _keeps_attributes(run, new)
    )


def _runs_of(versions: Iterable[Version]) -> list[Run]:
    """The versions of one operator, cut wherever a new class must begin."""
    runs: list[Run] = []
    for version in sorted(versions, key=lambda version: version.since):
        if runs and _continues(runs[-1], version):
            runs[-1].append(version)
        else:
            runs.append([version])
    return runs


def _span(run: Run, having: Sequence[Version]) -> Inline:
    """The `since` and `until` of a field that only some versions of its class have."""
    since = until = None
    for before, version in pairwise(run):
        if since is None and version in having and before not in having:
            since = version.since
        if until is None and before in having and version not in having:
            until = version.since
    return present(since=since, until=until)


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
    having = [version for version in run if index < len(getattr(version, side))]
    forms = [getattr(version, side)[index] for version in having]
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
    for index in range(max(len(getattr(version, side)) for version in run)):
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
    """Returns the keys that name a class's operator, where the defaults do not."""
    keys: Definition = {}
    if first.op != name:
        keys["op"] = first.op
    if first.domain != home:
        keys["domain"] = first.domain
    if first.since > 1:
        keys["since"] = first.since
    return keys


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
        runs = _runs_of(history)
        ends = [run[0].since for run in runs[1:]]
        for run, until in zip(runs, [*ends, None], strict=True):
            first = run[0]
            name = names.give(first, is_newest=until is None)
            pinned = pins.get(first.domain, _NEWEST)
            nodes[name] = {
                **present(doc=doc(run[-1])),
                **_identity(name, first, home),
                **present(until=until),
                "inputs": _value_fields(run, "inputs", pinned),
                "members": _members(run),
                "results": _value_fields(run, "outputs", pinned),
            }
    return nodes


def _dialect_settings(name: str, home: str, newest: dict[str, int]) -> Definition:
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
    """Chooses a node's file. Short files keep the import of one class quick."""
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
    settings = _dialect_settings("onnx", "", newest)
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
    settings = _dialect_settings("onnxruntime", "com.microsoft", _newest(versions))
    doc = "See https://github.com/microsoft/onnxruntime/blob/main/docs/ContribOperators.md"
    nodes = scaffold_versions(versions, settings, out, lambda version: doc)
    return Scaffold("the schemas of onnxruntime", settings, nodes, _file_of)


def _guessed_parameters(
    prefix: str, uses: Sequence[Sequence[NodeValue | None]]
) -> list[Parameter]:
    """Guesses from each node's inputs, or results. One that any node lacks is optional."""
    count = max(map(len, uses))
    parameters = []
    for index in range(count):
        name = prefix
        if count > 1:
            name += str(index)
        optional = any(index >= len(use) or use[index] is None for use in uses)
        parameters.append(
            Parameter(name, optional, variadic=False, type_var=None, kinds=None)
        )
    return parameters


def _common_type(seen: Sequence[str | None]) -> str | None:
    """The one member type that suits all uses of an attribute. Integers suit floats."""
    types = set(seen)
    if types & {"float", "floats"}:
        types -= {"int", "ints"}
    if len(types) != 1:
        return None
    return types.pop()


def _guessed_attributes(nodes: Sequence[OpaqueNode]) -> dict[str, Attribute]:
    types = defaultdict(list)
    for node in nodes:
        residue = residue_of(node, NodeResidue)
        if residue is None:
            continue
        for name, _, proto in residue.attributes:
            types[name].append(MEMBER_TYPES.get(attribute_type(proto)))
    found = {}
    for name, seen in types.items():
        type = _common_type(seen)
        # Any other attribute is still kept on load; it just has no field.
        if type is not None and not name.startswith("__"):
            found[name] = Attribute(type, None, required=len(seen) == len(nodes))
    return found


def _guessed_versions(module: Module) -> list[Version]:
    """Guesses a schema for each operator that has no definition."""
    by_op = defaultdict(list)
    for function in nested_functions(module.main):
        for node in function:
            # The node that holds a model's training info is no operator.
            if isinstance(node, OpaqueNode) and not residue_of(node, TrainingResidue):
                by_op[node.domain, node.op].append(node)
    return [
        Version(
            domain,
            op,
            since=1,
            inputs=_guessed_parameters("Input", [node.inputs for node in nodes]),
            outputs=_guessed_parameters("Result", [node.results for node in nodes]),
            attributes=_guessed_attributes(nodes),
        )
        for (domain, op), nodes in by_op.items()
    ]


def from_model(path: Path, out: Path) -> Scaffold:
    """Raises ValueError if the model has no unknown operator."""
    module = load_file(path, (), None, checks_names=True)
    versions = _guessed_versions(module)
    if not versions:
        raise ValueError(
            f"{path} has no unknown operator, so there is nothing to define"
        )
    newest = {v.domain: module.opsets.get(v.domain, 1) for v in versions}
    settings = _dialect_settings(real_path(out).name, max(newest), newest)
    nodes = scaffold_versions(versions, settings, out, lambda version: None)
    return Scaffold("a model's nodes", settings, nodes)
