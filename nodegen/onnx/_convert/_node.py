"""Carries one node from opset to opset, by the schemas and its dialect's rules."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import AttributeProto, NodeProto, TypeProto, helper, numpy_helper

from ...graph import GraphError
from ...graph._internal import types_agree
from .._protos import graphs_in
from .._types import read_type
from ._names import FreshNames
from ._schema import (
    Schema,
    check_types,
    fit_attributes,
    fit_values,
    keep_defaults,
    output_types,
    refuse_unknown_attributes,
    schema_at,
)
from ._scope import Scope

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
    """What the nodes of one conversion share."""

    rules: Conversions
    target: int
    names: FreshNames
    needed: set[str]
    released: set[str] = field(default_factory=set)
    """Constants that a node has stopped reading."""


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

    def known(self, index: int) -> NDArray[numpy.generic] | None:
        """The value of an input, if it is a small constant."""
        tensor = self.scope.constants.get(self.input(index))
        if tensor is None:
            return None
        return numpy_helper.to_array(tensor)

    def take_input(self, index: int) -> NDArray[numpy.generic]:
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

    def remove(self) -> None:
        """Leaves the node out of the graph."""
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
        for name, type in output_types(node, opset, self.scope).items():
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
        expected = self._types_if_valid()
        while self.opset != target and self._nodes:
            self._step()
        if self._nodes:
            self._check(expected)
        return self._nodes

    def _types_if_valid(self) -> dict[str, TypeProto]:
        """Other tools write nodes that onnx rejects, such as with further attributes."""
        try:
            return output_types(self.node, self.opset, self.scope)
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
            keep_defaults(node, old, new)
        if rule is not None:
            if old is not None:
                refuse_unknown_attributes(node, old)
            self._apply(rule)
        self._fit(old or self._schema())

    def _apply(self, rule: Rule) -> None:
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
        fit_attributes(self.node, old, new, self.opset)
        fit_values(self.node.input, new.inputs, "input", self.opset)
        fit_values(self.node.output, new.outputs, "output", self.opset)

    def _check(self, expected: Mapping[str, TypeProto]) -> None:
        schema = self._schema()
        if schema.onnx.deprecated:
            raise GraphError("there, the operator is deprecated")
        check_types(self.node, schema, self.scope)
        self._check_sharding()
        if not expected:
            return
        for name, type in output_types(self.node, self.opset, self.scope).items():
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
