"""What a file held beyond what nodegen models, kept so that it can be written back.

`rest` is always the message's bytes without the fields that are modelled. Residues are
immutable, so clones share them.
"""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from onnx import TrainingInfoProto

from ..graph import Node, Type
from ..graph._internal import UndefinedAttribute, input_lengths, result_lengths

R = TypeVar("R")


class StoredAttribute(NamedTuple):
    """`value` is what the member loaded as. For a body, `proto` lacks the graph."""

    name: str
    value: Any
    proto: Any


class NodeResidue(NamedTuple):
    rest: bytes
    renamed: (
        tuple[str, str] | None
    )  # its empty or repeated name, and the one it was given
    input_count: int  # with the blank ones at the end
    output_count: int
    blank_results: tuple[int, ...]  # required by the definition, but not named
    attributes: tuple[StoredAttribute, ...]
    types: tuple[Type | None, ...]  # of the results; only others need a value_info
    metadata: dict[str, str] | None
    signature: object  # of a custom node: while it holds, so do the codec's attributes
    # Its names in the file, if some note may refer to them. A format 1 pickle has None.
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] | None = None
    undefined: tuple[UndefinedAttribute, ...] = ()
    has_predicate: bool = False


class TrainingResidue(NamedTuple):
    """The TrainingInfoProtos, and the names that they have for the node's inputs."""

    infos: tuple[TrainingInfoProto, ...]
    inputs: tuple[str, ...]


class InfoResidue(NamedTuple):
    """The ValueInfoProto of an input or output, and the type that it loaded as."""

    proto: Any
    type: Type


class GraphResidue(NamedTuple):
    rest: bytes
    wire_name: str
    given_name: str
    inputs: dict[str, int]  # positions by name
    initializers: dict[str, int]
    unread: frozenset[str]  # the initializers that are kept even if no node reads them
    value_info: tuple[Any, ...]
    stale: frozenset[
        str
    ]  # the names in value_info or training graphs that no value had
    annotated: frozenset[str] = frozenset()  # its values that annotations named
    annotated_outside: frozenset[str] = frozenset()  # and the storage around it


class ModelResidue(NamedTuple):
    proto: Any  # without its graph
    ops: frozenset[tuple[str, str]]  # the domain and op of each node that it had
    has_external_data: bool
    is_onnx_syntax: bool
    data_files: frozenset[Path] = frozenset()
    outline: bytes | None = None  # a pickle of format 1 has none


def residue_of(holder: Any, cls: type[R]) -> R | None:
    """The residue of a node, function or module, if it came from ONNX."""
    if isinstance(holder, Node):
        residue = holder._extra and holder._extra.residue
    else:
        residue = holder._residue
    return residue if type(residue) is cls else None


def result_types(node: Node) -> tuple[Type | None, ...]:
    return tuple([result and result._type for result in node._results])


def signature(node: Node) -> object:
    inputs = tuple([value and value._type for value in node._inputs])
    fields = zip(node.definition.members, node._members, strict=True)
    members = tuple(
        [
            field.key(value)
            for field, value in fields
            if field.setter and field.type != "function"
        ]
    )
    return (
        inputs,
        members,
        result_types(node),
        input_lengths(node),
        result_lengths(node),
    )
