"""What formats and passes need of a graph's private state, and users do not."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from .._typesystem._errors import GraphError
from .._typesystem._payload import Payload
from ._function import Function
from ._module import Module
from ._node import Conditions, Node
from ._opaque import OpaqueNode
from ._storage import Constant, Placeholder, SaveNode, Storage
from ._value import NodeValue


def home(node: Node) -> Function:
    """The function that holds `node`. Raises GraphError if there is none."""
    if node._function is None:
        raise GraphError(f"{node._label} is in no function")
    return node._function


def conditions(node: Node) -> Conditions:
    """The text of each expression under `verify`, with a function that evaluates it."""
    return node._conditions()


def enclosing(node: Node) -> Iterator[Node]:
    """The node, then each node whose body it lies in, inside out."""
    return node._enclosing()


def operations(function: Function) -> Iterator[Node]:
    """The nodes other than saves."""
    return function._operations()


def storage_by_name(module: Module) -> Mapping[str, Storage]:
    """The module's placeholders and constants."""
    return module._storage.by_name


def outputs_by_name(function: Function) -> Mapping[str, Storage]:
    """The placeholders that the function's saves write to."""
    return function._outputs.by_name


def local_storage(body: Function) -> list[Storage]:
    """A body's own parameters and constants, oldest first."""
    return body._locals.in_order()


def payload_of(storage: Storage) -> Payload | None:
    """The data of a constant, or the default of an input, without reading it."""
    if isinstance(storage, Constant):
        return storage._payload
    if isinstance(storage, Placeholder):
        return storage._default
    return None


def stored_attributes(node: OpaqueNode) -> Mapping[str, object]:
    """Returns the attributes, with a payload in the place of each array."""
    return node._attributes


def written_inputs(node: Node) -> Sequence[NodeValue]:
    """The inputs that the node itself writes to."""
    return node._written_inputs()


def metadata_of(node: Node) -> Mapping[str, object] | None:
    """The node's metadata, if it has any. Reading `metadata` would make room for some."""
    if node._extra is None:
        return None
    return node._extra.metadata or None


def default_name(node: Node) -> str:
    """Returns the name that a node of this kind gets if it is given none."""
    return node._default_name


def check_addable(node: Node, function: Function) -> None:
    """Raises the GraphError that adding a detached node would, without adding it."""
    node._refuse_if_erased()
    function._check_operands(node)


def rewire(node: Node, index: int, value: NodeValue) -> None:
    """Sets an input to an equivalent value, so that declared types stay."""
    node._edit(index, value, by_user=False)


def type_rules(node_class: type[Node]) -> Sequence[object]:
    """Returns the type expression of each result field, or None for one that has none."""
    return node_class._type_rules


def residue(holder: Node | Function | Module) -> object:
    """A format's immutable record of what its file held beyond the graph, or None."""
    if not isinstance(holder, Node):
        return holder._residue
    if holder._extra is None:
        return None
    return holder._extra.residue


def set_residue(holder: Node | Function | Module, record: object) -> None:
    """Clones share `record`, so it must not change afterwards."""
    if isinstance(holder, Node):
        holder._ensure_extra().residue = record
    else:
        holder._residue = record


def is_claimed(storage: Storage) -> bool:
    """Whether any function has ever read or listed it. What none has belongs to `main`."""
    return storage._is_used


def claim(storage: Storage) -> None:
    """Keeps `storage` from counting as a part of `main` while nothing reads it."""
    storage._is_used = True


def set_default(placeholder: Placeholder, payload: Payload) -> None:
    """Gives an input the value that it has when it is not fed."""
    placeholder._default = payload


def add_constant(function: Function, constant: Constant) -> None:
    """Gives a new constant to a body, or to the module of any other function."""
    function._own(constant)


def add_input(function: Function, placeholder: Placeholder) -> None:
    """Appends a new placeholder to the inputs whose order is fixed."""
    function._own(placeholder)
    function._declared.append(placeholder)
    placeholder._is_used = True


def add_output(
    function: Function, output: Placeholder, value: NodeValue, save_name: str
) -> SaveNode:
    """Adds a save. Unlike `create_save`, it allows a taken name: a file may list one twice."""
    output._function, output._derived = function, None
    if output.name not in function._outputs.by_name:
        function._outputs.enter(output)
    return function.add(SaveNode(value, output, name=save_name))


def order_outputs(function: Function, saves: Sequence[SaveNode]) -> None:
    """Puts the function's saves, which are `saves`, in that order."""
    function._saves = dict.fromkeys(saves)


def relist(function: Function, nodes: Sequence[Node]) -> None:
    """Lists the function's nodes, which are `nodes`, in that order."""
    end = function._end
    end._next = end._prev = end
    function._listing = []
    for node in nodes:
        function._insert(node, end)
