"""Wire conventions: how a custom node stores what its operands and members do not say."""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

from ..graph import Node, NodeDef, NodeValue, Type, ValueDef
from ..graph.abi import Dialect

# onnx and onnxruntime pass over attributes whose names start with two underscores.
_TYPES, _INPUTS, _RESULTS = "__result_types", "__input_lengths", "__result_lengths"
# How many of a node's last inputs are there only for its local function. In any codec.
CAPTURES = "__captures"


class Layout(NamedTuple):
    """How a node's inputs and results divide into fields, and the results' types.

    It has the length of each variadic field by name, and each result's type by
    position. When reading, a length may be left out if no other varies, and a type may
    be None.
    """

    input_lengths: Mapping[str, int]
    result_lengths: Mapping[str, int]
    result_types: Sequence[Type | None]


def _lengths(fields: Sequence[ValueDef], stored: Iterable[int]) -> dict[str, int]:
    names = [field.name for field in fields if field.variadic]
    return dict(zip(names, stored, strict=False))


class Codec:
    """Decides how a custom node's layout and types are stored in an ONNX file.

    This class is nodegen's own convention. For another one, name a subclass as the
    dialect's `codec`. Attributes are plain data here: numbers, text, types and tuples
    of them.
    """

    saves_are_nodes = False
    """Whether each output of a graph is written by an Identity node of its own."""

    predicate_attribute: str | None = None
    """The attribute that names a node's predicate. Without one, none can be saved."""

    note_prefixes: tuple[str, ...] = ("__",)
    """The prefixes of the names of attributes that do not change what a node computes."""

    def owns(self, definition: NodeDef, attribute: str) -> bool:
        """Whether this attribute must go when the node's layout is written anew."""
        return attribute in (_TYPES, _INPUTS, _RESULTS)

    def read_layout(self, definition: NodeDef, attributes: Mapping[str, Any]) -> Layout:
        """Returns the layout that a node's attributes describe.

        `attributes` holds those that are not the node's members.
        """
        return Layout(
            _lengths(definition.inputs, attributes.get(_INPUTS, ())),
            _lengths(definition.results, attributes.get(_RESULTS, ())),
            attributes.get(_TYPES, ()),
        )

    def write_layout(
        self, node: Node, layout: Layout, needs_types: bool
    ) -> dict[str, Any]:
        """Returns the attributes that store a node's layout.

        `needs_types` is true if the type rules cannot recompute the result types.
        """
        attributes: dict[str, object] = {}
        if len(layout.input_lengths) > 1:
            attributes[_INPUTS] = tuple(layout.input_lengths.values())
        if len(layout.result_lengths) + node.definition.extra_results > 1:
            attributes[_RESULTS] = tuple(layout.result_lengths.values())
        if needs_types:
            attributes[_TYPES] = tuple(type or Type() for type in layout.result_types)
        return attributes

    def write_names(
        self, node: Node, name_of: Callable[[NodeValue | None], str]
    ) -> dict[str, Any]:
        """Returns the attributes that hold the names of the node's inputs.

        `owns` must be true for each of them.
        """
        return {}

    def read_storage_type(self, type: Type, doc: str) -> Type:
        """Returns the type of an input, output or initializer that has this doc string."""
        return type

    def write_storage_doc(self, type: Type, doc: str) -> str:
        """Returns the doc string for an input, output or initializer. `doc` is its old one."""
        return doc


DEFAULT_CODEC = Codec()


@cache
def codec_of(dialect: Dialect | None) -> Codec:
    """The one instance of the class that the dialect names, or else the default."""
    if dialect is None or not dialect.codec:
        return DEFAULT_CODEC
    codec: Codec = pkgutil.resolve_name(dialect.codec)()
    return codec
