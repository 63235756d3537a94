"""What a file held beyond what nodegen models, kept so that it can be written back.

`rest` is always the message's bytes without the fields that are modelled. Residues are
immutable, so clones share them.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from copy import deepcopy
from pathlib import Path
from typing import NamedTuple, TypeVar

from onnx import (
    AttributeProto,
    FunctionProto,
    ModelProto,
    NodeProto,
    TensorAnnotation,
    TrainingInfoProto,
    ValueInfoProto,
)

from ..graph import UNKNOWN, Function, GraphError, Module, Node, Type
from ..graph._internal import UndefinedAttribute, has_changed, residue
from ..graph.queries import declared_type, input_lengths, result_lengths
from ._protos import Graph, callees, remove_where, training_graphs
from ._spans import Span

R = TypeVar("R")


class StoredAttribute(NamedTuple):
    """An attribute, and the member's value that it loaded as. A body's lacks its graph."""

    name: str
    value: object
    proto: AttributeProto


class NodeResidue(NamedTuple):
    """What a NodeProto held."""

    rest: bytes
    # Its empty or repeated name, and the one that it was given.
    renamed: tuple[str, str] | None
    input_count: int  # with the blank ones at the end
    output_count: int
    blank_results: tuple[int, ...]  # required by the definition, but not named
    attributes: tuple[StoredAttribute, ...]
    types: tuple[Type | None, ...]  # as declared; any other needs a value_info
    metadata: dict[str, str] | None
    signature: object  # of a custom node: while it holds, so do the codec's attributes
    # Its names in the file, if some note may refer to them. A format 1 pickle has None.
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] | None = None
    undefined: tuple[UndefinedAttribute, ...] = ()
    has_predicate: bool = False
    # Its file's local functions, if it calls one. A clone in another module needs them.
    functions: Mapping[tuple[str, str, str], FunctionProto] | None = None
    spans: tuple[Span, ...] = ()  # of the tokens in its attributes

    @property
    def overload(self) -> str:
        """The overload of the local function that it calls."""
        return NodeProto.FromString(self.rest).overload

    @property
    def notes(self) -> DocResidue | None:
        """What a successor in another version of its dialect keeps."""
        text = NodeProto.FromString(self.rest).doc_string
        return DocResidue(text) if text else None


class DocResidue(NamedTuple):
    """The doc string of the node that a migration has replaced."""

    text: str

    @property
    def notes(self) -> DocResidue:
        """What its own successor keeps."""
        return self


class TrainingResidue(NamedTuple):
    """The TrainingInfoProtos, and the names that they have for the node's inputs."""

    infos: tuple[TrainingInfoProto, ...]
    inputs: tuple[str, ...]


class InfoResidue(NamedTuple):
    """The ValueInfoProto of an input or output, and the type that it loaded as."""

    proto: ValueInfoProto
    type: Type


class GraphResidue(NamedTuple):
    """What a GraphProto held."""

    rest: bytes
    wire_name: str
    given_name: str
    inputs: dict[str, int]  # positions by name
    initializers: dict[str, int]
    unread: frozenset[str]  # the initializers that are kept even if no node reads them
    value_info: tuple[ValueInfoProto, ...]
    # The names in value_info or training graphs that no value had.
    stale: frozenset[str]
    annotated: frozenset[str] = frozenset()  # its values that annotations named
    annotated_outside: frozenset[str] = frozenset()  # and the storage around it
    annotations: tuple[TensorAnnotation, ...] = ()
    annotation_parameters: frozenset[str] = frozenset()  # such as their scales


class ModelResidue(NamedTuple):
    """What a ModelProto held, and where it came from."""

    proto: ModelProto  # without its graph
    ops: frozenset[tuple[str, str]]  # the domain and op of each node that it had
    has_external_data: bool
    is_onnx_syntax: bool
    data_files: frozenset[Path] = frozenset()
    outline: bytes | None = None  # a pickle of format 1 has none
    dialects: tuple[str, ...] = ()  # the packages that it was loaded with
    annotated_graphs: tuple[GraphResidue, ...] = ()
    # The local functions that differ from their nodes' expansions.
    changed: frozenset[tuple[str, str, str]] = frozenset()

    def without(self, domain: str, nodes: Iterable[Node]) -> ModelResidue:
        """Drops the functions of a domain that changes its version, to be written anew.

        Raises GraphError for what the file holds beside `nodes`, and would lose or mean
        otherwise.
        """
        proto = deepcopy(self.proto)
        dropped = {f.name for f in proto.functions if f.domain == domain}
        if changed := sorted(op for d, op, _ in self.changed if d == domain):
            raise GraphError(
                f"cannot convert {changed[0]}: the model's function for it differs from "
                "the dialect's `expand`; inline_functions keeps the model's meaning"
            )
        remove_where(proto.functions, lambda function: function.domain == domain)
        for function in proto.functions:
            place = f"the local function '{function.name}'; use inline_functions first"
            _refuse_nodes_of(domain, [function], place)
        for node in nodes:
            if training := residue_of(node, TrainingResidue):
                graphs = training_graphs(ModelProto(training_info=training.infos))
                _refuse_nodes_of(domain, graphs, "the training info")
            elif node.definition.domain == domain:
                _refuse_losses(node, dropped)
        return self._replace(proto=proto)


def _refuse_nodes_of(domain: str, graphs: Iterable[Graph], place: str) -> None:
    for other, op, _ in callees(graphs):
        if other == domain:
            raise GraphError(f"cannot convert the {op} in {place}")


def _refuse_losses(node: Node, dropped: set[str]) -> None:
    definition, kept = node.definition, residue_of(node, NodeResidue)
    if definition.op in dropped and not (definition.expands or definition.grad_of):
        loss = "local function, since it has no `expand`"
    elif kept and NodeProto.FromString(kept.rest).device_configurations:
        loss = "device configurations"
    else:
        return
    raise GraphError(f"cannot convert {node._label}: that would lose its {loss}")


def residue_of(holder: Node | Function | Module, cls: type[R]) -> R | None:
    """The residue of a node, function or module, if it came from ONNX."""
    found = residue(holder)
    if type(found) is cls:
        return found
    return None


def data_files(module: Module) -> frozenset[Path]:
    """The real paths of the files that the module's source keeps weights in."""
    residue = residue_of(module, ModelResidue)
    if residue is None:
        return frozenset()
    return residue.data_files


def is_whole(function: Function) -> bool:
    """Whether this is a file's own graph or a clone of it, and not a part or a new one."""
    return residue_of(function, GraphResidue) is not None


def declared_types(node: Node) -> tuple[Type | None, ...]:
    """Returns the declared type of each result, or None for an omitted one."""
    return tuple([None if v is None else declared_type(v) for v in node._results])


def signature(node: Node) -> object:
    """Returns all that a codec's attributes may depend on, other than names and types."""
    members = [
        field.key(value)
        for field, value in zip(node.definition.members, node._members, strict=True)
        if field.setter and field.type != "function"
    ]
    return tuple(members), input_lengths(node), result_lengths(node)


def is_as_loaded(node: Node) -> bool:
    """Whether a custom node's stored attributes and local function are still true of it."""
    kept = residue_of(node, NodeResidue)
    if kept is None or kept.signature != signature(node) or has_changed(node):
        return False
    pairs = zip(kept.types, declared_types(node), strict=False)
    return all((old or UNKNOWN) == (new or UNKNOWN) for old, new in pairs)
