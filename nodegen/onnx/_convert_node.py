"""Carries one NodeProto from opset to opset, by onnx's schemas and its dialect's rules."""

from __future__ import annotations

import math
from collections import ChainMap
from collections.abc import (
    Callable,
    Collection,
    Hashable,
    Iterator,
    Mapping,
    MutableMapping,
    MutableSequence,
    Sequence,
)
from copy import deepcopy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias

import numpy
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import (
    AttributeProto,
    GraphProto,
    NodeProto,
    TensorProto,
    TypeProto,
    ValueInfoProto,
    defs,
    helper,
    numpy_helper,
    shape_inference,
)

from ..graph import GraphError
from ..graph.queries import types_agree
from ._codec import DEFAULT_CODEC
from ._external import inline, is_external, set_origin
from ._opsets import CONSTANT, Parameter, Schema, canonical, schema_at
from ._protos import OBJECTIONS, FreshNames, defined_names, graphs_in, one_line
from ._types import read_type

_OPTION = defs.OpSchema.FormalParameterOption
_DATA_TYPES = frozenset(TensorProto.DataType.values())

# In elements. Axes, shapes and bounds are smaller; weights are never read.
_LARGEST_READ = 256
_LARGEST_KEY = 4096  # bytes

_PLAIN_VALUES: dict[int, int] = {
    AttributeProto.INT: TensorProto.INT64,
    AttributeProto.INTS: TensorProto.INT64,
    AttributeProto.FLOAT: TensorProto.FLOAT,
    AttributeProto.FLOATS: TensorProto.FLOAT,
    AttributeProto.STRING: TensorProto.STRING,
    AttributeProto.STRINGS: TensorProto.STRING,
}


Dims: TypeAlias = tuple[int | str | None, ...]
Rule: TypeAlias = Callable[["Site"], None]


@dataclass(frozen=True)
class Conversions:
    """What changed in a domain's operators that their schemas do not show.

    A rule's key is an operator and the opset that changed it. Without a rule, a new
    attribute's default is taken to be the old behaviour.
    """

    newest: int
    """The last opset that the rules cover."""
    up: Mapping[tuple[str, int], Rule]
    down: Mapping[tuple[str, int], Rule]
    hints: frozenset[str]
    """Attributes that never affect a result, and go where an opset lacks them."""
    early: frozenset[str]
    """Operators that runtimes ran before the standard had them."""
    removed: Mapping[str, int]
    """Operators that only runtimes know, each with the opset in which they dropped it."""


@dataclass
class Job:
    """The state that the nodes of one conversion share."""

    rules: Conversions
    target: int
    names: FreshNames
    needed: set[str]
    released: set[str] = field(default_factory=set)
    """Constants that a node has stopped reading."""
    unchanged: set[Hashable] = field(default_factory=set)
    """The keys of the nodes that passed every check, and needed no rule or edit."""


class Site:
    """A node under conversion. Rules edit it, and put nodes around it, through this."""

    def __init__(
        self,
        node: NodeProto,
        opset: int,
        scope: Scope,
        job: Job,
        typed: NodeProto | None = None,
    ) -> None:
        self.node, self.scope, self.job = node, scope, job
        self._typed = typed or node
        self.opset = opset
        """While a rule runs, the opset that it must bring the node to."""
        self.first_op = node.op_type
        self._stem = node.name or next(filter(None, node.output), node.op_type)
        self._nodes = [node]
        self._position = 0
        self._met_rule = False

    @property
    def target(self) -> int:
        """The opset that the whole model is being brought to."""
        return self.job.target

    def is_read(self, name: str) -> bool:
        """Whether anything in the model reads the value with this name."""
        return name in self.job.needed

    def input(self, index: int) -> str:
        """The name of an input; empty if it is omitted."""
        if index >= len(self.node.input):
            return ""
        return str(self.node.input[index])

    def set_input(self, index: int, name: str) -> None:
        """Sets an input, or with an empty name omits it."""
        self.job.released.add(self.input(index))
        inputs = self.node.input
        inputs.extend([""] * (index + 1 - len(inputs)))
        inputs[index] = name
        while inputs and not inputs[-1]:
            del inputs[-1]

    def keep_first_output(self) -> None:
        """Omits the other outputs, with their declared types."""
        infos, gone = self.scope.graph.value_info, self.node.output[1:]
        for info in [info for info in infos if info.name in gone]:
            infos.remove(info)
        del self.node.output[1:]

    def dims(self, index: int) -> Dims | None:
        """The dims of an input, if its rank is known."""
        type = self.scope.types.get(self.input(index))
        if type is None:
            return None
        return read_type(type).dims

    def rank(self, index: int) -> int:
        """The rank of an input. Raises GraphError if it is unknown."""
        dims = self.dims(index)
        if dims is None:
            raise GraphError(f"the rank of '{self.input(index)}' is unknown")
        return len(dims)

    def body_dims(self, name: str) -> list[Dims | None]:
        """The dims of each output of a body."""
        bodies = graphs_in(a for a in self._typed.attribute if a.name == name)
        return [read_type(info.type).dims for body in bodies for info in body.output]

    def dtype(self, name: str) -> numpy.dtype[numpy.generic] | None:
        """The element type of a value, if it is known."""
        type = self.scope.types.get(name) or TypeProto()
        if type.tensor_type.elem_type not in helper.get_all_tensor_dtypes():
            return None
        return helper.tensor_dtype_to_np_dtype(type.tensor_type.elem_type)

    def known(self, index: int) -> NDArray[Any] | None:
        """The value of an input, if it is a small constant."""
        tensor = self.scope.constants.get(self.input(index))
        if tensor is None:
            return None
        return numpy_helper.to_array(tensor)

    def take_input(self, index: int) -> NDArray[Any]:
        """Omits an input and gives its value. Raises GraphError if it is no constant."""
        value = self.known(index)
        if value is None:
            raise GraphError(
                f"opset {self.opset} needs its input '{self.input(index)}' to be a constant"
            )
        self.set_input(index, "")
        return value

    def has(self, name: str) -> bool:
        """Whether the node spells this attribute out."""
        return any(attribute.name == name for attribute in self.node.attribute)

    def get(self, name: str) -> AttributeProto:
        """An attribute; an empty one if it is omitted."""
        found = (a for a in self.node.attribute if a.name == name)
        return next(found, AttributeProto())

    def integer(self, name: str, default: int) -> int:
        """The value of an integer attribute."""
        if not self.has(name):
            return default
        return self.get(name).i

    def real(self, name: str, default: float) -> float:
        """The value of a float attribute."""
        if not self.has(name):
            return default
        return self.get(name).f

    def text(self, name: str) -> str:
        """The value of a string attribute; empty if it is omitted."""
        return self.get(name).s.decode(errors="replace")

    def set(self, name: str, value: object) -> None:
        """Sets an attribute. One that is there keeps its place and its doc string."""
        attribute = helper.make_attribute(name, value, self.get(name).doc_string)
        if self.has(name):
            self.get(name).CopyFrom(attribute)
        else:
            self.node.attribute.append(attribute)

    def drop(self, *names: str) -> None:
        """Removes those of the attributes that are there."""
        for name in filter(self.has, names):
            self.node.attribute.remove(self.get(name))

    def constant(self, value: ArrayLike, dtype: DTypeLike = numpy.int64) -> str:
        """Stores a new constant, and gives its name."""
        name = self.job.names.make(f"{self._stem}/constant")
        self.scope.add_initializer(
            numpy_helper.from_array(numpy.array(value, dtype), name)
        )
        return name

    def before(
        self, op: str, inputs: Sequence[str], at: int = 0, **attributes: object
    ) -> str:
        """Adds a node ahead of this one, and gives its output.

        It is written for the opset `at`, by default that of the rule.
        """
        output = self.job.names.make(f"{self._stem}/{op}")
        added = self._converted(op, inputs, output, at or self.opset, attributes)
        self._nodes[self._position : self._position] = added
        self._position += len(added)
        return output

    def after(
        self, op: str, inputs: Sequence[str], at: int = 0, **attributes: object
    ) -> None:
        """Passes the first output through a new node, whose other inputs are `inputs`."""
        output = self.node.output[0]
        inner = self.node.output[0] = self.job.names.make(f"{self._stem}/inner")
        added = self._converted(
            op, [inner, *inputs], output, at or self.opset, attributes
        )
        self._nodes[self._position + 1 : self._position + 1] = added

    def become(self, op: str, inputs: Sequence[str], **attributes: object) -> None:
        """Makes the node another operator. It keeps its name, notes and outputs."""
        del self.node.attribute[:]
        self.node.op_type = op
        self.job.released.update(self.node.input)
        self.node.input[:] = inputs
        for name, value in attributes.items():
            self.set(name, value)

    def held_tensor(self) -> TensorProto | None:
        """The dense tensor that the node holds, if it is the format's constant."""
        return constant_tensor(self.node)

    def become_initializer(self, tensor: TensorProto) -> None:
        """Replaces the node by an initializer, which takes its output's name and its notes."""
        tensor.name = self.node.output[0]
        tensor.doc_string = tensor.doc_string or self.node.doc_string
        tensor.metadata_props.extend(self.node.metadata_props)
        self.scope.add_initializer(tensor)
        del self._nodes[self._position]

    def _converted(
        self,
        op: str,
        inputs: Sequence[str],
        output: str,
        opset: int,
        attributes: Mapping[str, object],
    ) -> list[NodeProto]:
        node = NodeProto(op_type=op, input=inputs, output=[output])
        node.attribute.extend(helper.make_attribute(*a) for a in attributes.items())
        for name, type in _output_types(node, opset, self.scope).items():
            self.scope.types.setdefault(name, type)
        return Site(node, opset, self.scope, self.job).convert()

    def convert(self) -> list[NodeProto]:
        """The nodes that do this one's work at the job's opset. Raises GraphError."""
        op, target = self.node.op_type, self.job.target
        old, new = schema_at(op, self.opset), schema_at(op, target)
        removed_at = self.job.rules.removed.get(op)
        if removed_at is not None and self.opset < removed_at <= target:
            raise GraphError(f"opset {removed_at} removed the operator")
        if old is new:
            return self._nodes
        if old is None and op not in self.job.rules.early:
            raise GraphError(
                f"it is not ONNX's operator at opset {self.opset}, but would become it"
            )
        start, key = self.opset, self._key(self.opset)
        if key in self.job.unchanged:
            return self._nodes
        expected = self._types_if_valid()
        while self.opset != target and self._nodes:
            self._step()
        if self._nodes:
            self._check(expected)
        if key is not None and not self._met_rule and self._key(start) == key:
            self.job.unchanged.add(key)
        return self._nodes

    def _key(self, opset: int) -> Hashable:
        """Returns all that the checks read, or None if the node is large or sharded."""
        node, scope = self.node, self.scope
        attributes = [attribute.SerializeToString() for attribute in node.attribute]
        if sum(map(len, attributes)) > _LARGEST_KEY or node.device_configurations:
            return None
        inputs, outputs = node.input[:], node.output[:]
        known: list[TypeProto | TensorProto | None] = []
        known += map(scope.types.get, inputs + outputs)
        known += map(scope.constants.get, inputs)
        return (
            opset,
            node.op_type,
            tuple(attributes),
            tuple(map(bool, inputs)),
            tuple(map(bool, outputs)),
            *[None if proto is None else proto.SerializeToString() for proto in known],
        )

    def _types_if_valid(self) -> dict[str, TypeProto]:
        """Returns the outputs' types, or none for a node that onnx rejects, as tools do write."""
        try:
            return _output_types(self.node, self.opset, self.scope)
        except GraphError:
            return {}

    def _step(self) -> None:
        """Moves one opset towards the target."""
        node, rules = self.node, self.job.rules
        old = schema_at(node.op_type, self.opset)
        if self.opset < self.job.target:
            self.opset += 1
            changed_at, table = self.opset, rules.up
        else:
            changed_at, table = self.opset, rules.down
            self.opset -= 1
        new = schema_at(node.op_type, self.opset)
        if old is new:
            return
        if changed_at > rules.newest:
            raise GraphError(f"nodegen does not know how opset {changed_at} changed it")
        rule = table.get((node.op_type, changed_at))
        if old is not None and new is not None:
            _keep_defaults(node, old, new)
        if rule is not None:
            if old is not None:
                _refuse_unknown_attributes(node, old)
            self._apply(rule)
        self._fit(old or self._schema())

    def _apply(self, rule: Rule) -> None:
        self._met_rule = True
        try:
            rule(self)
        except GraphError:
            raise
        except (ValueError, IndexError, ZeroDivisionError) as error:
            # Such as an axis out of range, or a tensor with too little data.
            raise GraphError(f"it is malformed ({error})") from None

    def _schema(self) -> Schema:
        schema = schema_at(self.node.op_type, self.opset)
        if schema is None:
            raise GraphError(f"the operator first appears in opset {self.opset + 1}")
        return schema

    def _fit(self, old: Schema) -> None:
        new = self._schema()
        gone = old.attributes.keys() - new.attributes.keys()
        self.drop(*(gone & self.job.rules.hints))
        _fit_attributes(self.node, old, new, self.opset)
        _fit_values(self.node.input, new.inputs, "input", self.opset)
        _fit_values(self.node.output, new.outputs, "output", self.opset)

    def _check(self, expected: Mapping[str, TypeProto]) -> None:
        schema = self._schema()
        if schema.onnx.deprecated:
            raise GraphError("there, the operator is deprecated")
        _check_types(self.node, schema, self.scope)
        self._check_sharding()
        if not expected:
            return
        for name, type in _output_types(self.node, self.opset, self.scope).items():
            old, new = read_type(expected.get(name, type)), read_type(type)
            if not types_agree(old, new):
                raise GraphError(f"its output '{name}' would go from {old} to {new}")

    def _check_sharding(self) -> None:
        values = {*self.node.input, *self.node.output}
        for configuration in self.node.device_configurations:
            for spec in configuration.sharding_spec:
                if spec.tensor_name not in values:
                    raise GraphError(
                        f"it shards '{spec.tensor_name}', which it would no longer use"
                    )


def constant_tensor(node: NodeProto) -> TensorProto | None:
    """The dense tensor that a node holds, if it is the format's constant."""
    if node.op_type != CONSTANT or canonical(node.domain) or len(node.attribute) != 1:
        return None
    attribute: AttributeProto = node.attribute[0]
    if attribute.HasField("t"):
        return attribute.t
    if attribute.type not in _PLAIN_VALUES:
        return None
    kind, value = _PLAIN_VALUES[attribute.type], helper.get_attribute_value(attribute)
    if isinstance(value, list):
        return helper.make_tensor("", kind, [len(value)], value)
    return helper.make_tensor("", kind, [], [value])


def small_copy(tensor: TensorProto, path: Path | None) -> TensorProto | None:
    """A copy with its data in memory, unless it is large or its file is unknown."""
    if math.prod(tensor.dims) > _LARGEST_READ:
        return None
    copy = deepcopy(tensor)
    if is_external(copy):
        if path is None:
            return None
        set_origin(copy, path)
        inline(copy)
    return copy


class Scope:
    """The values that one graph's nodes can read."""

    def __init__(self, graph: GraphProto, outer: Scope | None) -> None:
        self.graph = graph
        self.types: MutableMapping[str, TypeProto | None] = {}
        self.constants: MutableMapping[str, TensorProto | None] = {}
        if outer is not None:
            self.types = ChainMap(self.types, outer.types)
            self.constants = ChainMap(self.constants, outer.constants)
        # A body may reuse a name that the outer graph defines further down.
        own = dict.fromkeys(defined_names(graph))
        self.types.update(own)
        self.constants.update(own)

    def learn_types(self, typed: GraphProto) -> None:
        """Notes the values' types. `typed` is this graph after inference."""
        for info in (*typed.output, *typed.value_info):
            self._declare(info)
        for tensor in typed.initializer:
            self._learn_type_of(tensor)
        for info in typed.input:
            self._declare(info)

    def _declare(self, info: ValueInfoProto) -> None:
        if info.type.WhichOneof("value") not in (None, "sparse_tensor_type"):
            self.types[info.name] = info.type

    def learn_constants(self, variables: Collection[str], path: Path | None) -> None:
        """Notes the constants. An initializer in `variables` can be fed or trained, so is none."""
        for tensor in self.graph.initializer:
            self.constants[tensor.name] = small_copy(tensor, path)
        for name in variables:
            self.constants[name] = None
        for node in self.graph.node:
            held = constant_tensor(node)
            if held is not None and node.output:
                self.constants[node.output[0]] = small_copy(held, path)

    def add_initializer(self, tensor: TensorProto) -> None:
        """Stores a named tensor in the graph."""
        self.graph.initializer.append(tensor)
        self.constants[tensor.name] = small_copy(tensor, None)
        self._learn_type_of(tensor)

    def _learn_type_of(self, tensor: TensorProto) -> None:
        type = helper.make_tensor_type_proto(tensor.data_type, tensor.dims)
        self.types[tensor.name] = type


def _same_value(a: AttributeProto, b: AttributeProto) -> bool:
    return bool(helper.get_attribute_value(a) == helper.get_attribute_value(b))


def _keep_defaults(node: NodeProto, old: Schema, new: Schema) -> None:
    """Writes out each omitted attribute whose default is about to change."""
    present = {attribute.name for attribute in node.attribute}
    clashes = present & (new.attributes.keys() - old.attributes.keys())
    if clashes:
        raise GraphError(
            f"its own attribute '{min(clashes)}' would become the operator's"
        )
    for name, default in old.defaults.items():
        if name in present or name not in new.attributes:
            continue
        if name not in new.defaults or not _same_value(default, new.defaults[name]):
            node.attribute.append(default)


def _refuse_unknown_attributes(node: NodeProto, schema: Schema) -> None:
    """Refuses attributes that the schema lacks: they may change what a rule relies on."""
    for attribute in node.attribute:
        is_note = attribute.name.startswith(DEFAULT_CODEC.note_prefixes)
        if attribute.name not in schema.attributes and not is_note:
            raise GraphError(f"the operator has no attribute '{attribute.name}'")


def _fit_attributes(node: NodeProto, old: Schema, new: Schema, opset: int) -> None:
    """Drops attributes that `new` lacks if they are at their defaults, or refuses."""
    for attribute in list(node.attribute):
        name = attribute.name
        if name in new.attributes:
            # onnx's stubs leave out that its attribute types are numbers.
            wanted = int(new.attributes[name].type)  # type: ignore[call-overload]
            if attribute.type and attribute.type != wanted:
                raise GraphError(f"its '{name}' has another type at opset {opset}")
        elif name in old.defaults and _same_value(attribute, old.defaults[name]):
            node.attribute.remove(attribute)
        elif name in old.attributes:
            raise GraphError(f"opset {opset} cannot express its attribute '{name}'")
    present = {attribute.name for attribute in node.attribute}
    for name, declared in new.attributes.items():
        if declared.required and name not in present:
            raise GraphError(f"opset {opset} requires the attribute '{name}'")


def _fit_values(
    names: MutableSequence[str], parameters: Sequence[Parameter], role: str, opset: int
) -> None:
    """Refuses inputs or outputs that are too many or too few for `parameters`."""
    if parameters and parameters[-1].option == _OPTION.Variadic:
        return
    while len(names) > len(parameters):
        if names[-1]:
            raise GraphError(f"opset {opset} has no place for its {role} '{names[-1]}'")
        del names[-1]
    for index, parameter in enumerate(parameters):
        is_given = index < len(names) and names[index] != ""
        if parameter.option == _OPTION.Single and not is_given:
            raise GraphError(f"opset {opset} requires the {role} '{parameter.name}'")


def _spelling(type: TypeProto | None) -> str | None:
    """A type as a schema lists it, such as `seq(tensor(float))`; None if unknown."""
    if type is None:
        return None
    kind = type.tensor_type.elem_type
    if kind and kind in _DATA_TYPES:
        return f"tensor({TensorProto.DataType.Name(kind).lower()})"
    if type.HasField("sequence_type"):
        container, element = "seq", _spelling(type.sequence_type.elem_type)
    elif type.HasField("optional_type"):
        container, element = "optional", _spelling(type.optional_type.elem_type)
    else:
        return None
    if element is None:
        return None
    return f"{container}({element})"


def _paired(node: NodeProto, schema: Schema) -> Iterator[tuple[str, Parameter]]:
    for names, parameters in (node.input, schema.inputs), (node.output, schema.outputs):
        for index, name in enumerate(names):
            yield name, parameters[min(index, len(parameters) - 1)]


def _check_types(node: NodeProto, schema: Schema, scope: Scope) -> None:
    """Refuses values whose types `schema` does not take, as far as they are known."""
    bound: dict[str, str] = {}
    for name, parameter in _paired(node, schema):
        type = _spelling(scope.types.get(name))
        if type is None:
            continue
        if type not in parameter.types:
            raise GraphError(f"there, its '{parameter.name}' cannot be a {type}")
        if parameter.is_homogeneous:
            other = bound.setdefault(parameter.type_str, type)
            if other != type:
                raise GraphError(f"there, it cannot mix a {other} with a {type}")


def _output_types(node: NodeProto, opset: int, scope: Scope) -> dict[str, TypeProto]:
    """Returns what onnx infers for one node, or nothing if an input's type is unknown.

    Raises GraphError if the node is not valid at that opset.
    """
    schema = schema_at(node.op_type, opset)
    if schema is None or graphs_in(node.attribute):
        return {}
    types, data = {"": TypeProto()}, {}
    for name in filter(None, node.input):
        type, constant = scope.types.get(name), scope.constants.get(name)
        if type is None or _spelling(type) is None:
            return {}
        types[name] = type
        if constant is not None:
            data[name] = constant
    imports = [helper.make_opsetid("", opset)]
    try:
        return shape_inference.infer_node_outputs(
            schema.onnx, node, types, data, opset_imports=imports
        )
    except OBJECTIONS as error:
        raise GraphError(one_line(error)) from None
