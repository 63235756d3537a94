"""What an FX graph held beyond what nodegen models."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

from ..graph import ElemKind, Module, Node
from ..graph._internal import residue
from ..graph.dims import Dim

if TYPE_CHECKING:
    from ._memory import Layout

R = TypeVar("R")
Meta = dict[str, Any]
Target = Callable[..., object]

# In pickles, the whole residue of an input that is not a tensor may be this text.
PYTHON_NUMBER = "python number"
# The entries of `meta` that describe a node's value, which an edit can outdate.
VALUE_KEYS = frozenset({"val", "example_value", "tensor_meta", "unbacked_bindings"})


def _can_pickle(value: object) -> bool:
    try:
        pickle.dumps(value)
    except Exception:
        return False
    return True


@dataclass(eq=False, slots=True)
class Origin:
    """The FX node behind a node.

    `call` is its arguments, with example values in place of nodes. `items` has the
    origins of its `getitem` nodes, by the index of the result.
    """

    meta: Meta
    call: object = None
    items: dict[int, Origin] = field(default_factory=dict)

    def __reduce__(self) -> tuple[object, ...]:
        # Example values belong to a tracing state, which cannot be pickled.
        meta = {
            key: value
            for key, value in self.meta.items()
            if key not in VALUE_KEYS and _can_pickle(value)
        }
        return Origin, (meta, None, self.items)


@dataclass(frozen=True)
class Input:
    """Stands, in an opaque node's attribute, for one of its inputs."""

    index: int

    def __repr__(self) -> str:
        return f"inputs[{self.index}]"


class CallResidue(NamedTuple):
    """How a call was spelt: how many arguments by position, and which by name."""

    positional: int
    keywords: tuple[str, ...]
    gives_sequence: bool = False  # of an opaque node, even if it has one result
    target: Target | None = None  # if it cannot be found by its name
    origin: Origin | None = None
    is_update: bool = False  # whether it stands for a mutation among the outputs
    copies: bool = False  # whether it gave new memory, though it may give a view


class BodyResidue(NamedTuple):
    """How a body returned: a sequence, or one bare value."""

    gives_sequence: bool
    origin: Origin | None = None  # of its output node


class MainResidue(NamedTuple):
    """Marks the program's own function and its clones, as against parts cut from it."""

    output_count: int
    autocasts: tuple[ElemKind, ...] = ()  # what some of its bodies cast operands to


class InputResidue(NamedTuple):
    """An input as loaded. `position` counts among the flattened inputs."""

    position: int
    origin: Origin
    is_number: bool = False
    layout: Layout | None = None
    dims: tuple[Dim, ...] = ()  # as loaded, which the guards are about


class OutputResidue(NamedTuple):
    """How a tensor that a program or a body gave lay in memory.

    Outputs of different groups shared none. `is_private` says that the group shared
    none with an input or a weight either.
    """

    group: int
    is_private: bool
    origin: Origin


class Weight(NamedTuple):
    """One name under which a program holds a tensor. `kind` names an InputKind."""

    target: str
    placeholder: str
    kind: str
    persistent: bool | None
    origin: Origin


class WeightResidue(NamedTuple):
    """The names of a constant in its program.

    A tied constant has several `weights`. `name` is the constant's own, as loaded.
    """

    name: str
    weights: tuple[Weight, ...]
    was_unused: bool = False  # whether the program gave the same results without it

    @property
    def is_in_state_dict(self) -> bool:
        """Whether it is a parameter or a persistent buffer, under any of its names."""
        return any(w.kind == "PARAMETER" or w.persistent for w in self.weights)


class Archive(NamedTuple):
    """What a .pt2 file held beside its program."""

    files: Mapping[str, bytes]
    unwritable: tuple[str, ...]  # in words: what a save could not keep


class PlainResidue(NamedTuple):
    """The part of a module's residue that can be pickled."""

    conditions: tuple[str, ...]
    archive: Archive


def plain_residue(module: Module) -> PlainResidue | None:
    """Returns the plain residue of a module that was loaded from a program."""
    found = getattr(residue(module), "plain", residue(module))
    return found if isinstance(found, PlainResidue) else None


def residue_of(node: Node, cls: type[R]) -> R | None:
    """Returns the node's residue, if it is of that class."""
    if node._extra is not None and isinstance(node._extra.residue, cls):
        return node._extra.residue
    return None


def is_python_number(placeholder: Node) -> bool:
    """Whether the program takes this input as a plain value, not as a tensor."""
    loaded = residue_of(placeholder, InputResidue)
    if loaded is None:
        return residue_of(placeholder, str) == PYTHON_NUMBER
    return loaded.is_number


def held_as(storage: Node) -> str:
    """Says whether it is a parameter, a buffer, a plain number or some other tensor."""
    if held := residue_of(storage, WeightResidue):
        return ", ".join(sorted({weight.kind.lower() for weight in held.weights}))
    return "number" if is_python_number(storage) else "tensor"
