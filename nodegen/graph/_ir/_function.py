"""Functions: ordered lists of nodes, with inputs and outputs."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator
from itertools import islice
from operator import attrgetter
from typing import TYPE_CHECKING, TypeVar

from ..._spec import mismatch
from ..._wording import suggestion
from .._node_def import Body
from .._typesystem._errors import ArgumentError, GraphError
from .._typesystem._types import UNKNOWN, Type
from . import _bodies
from ._ledger import note_change, note_edit
from ._node import Node, Operand
from ._node_list import DETACHED, ERASED, End, Link, NameTable
from ._storage import OutputTable, Placeholder, SaveNode, Storage, StorageTable
from ._value import PREDICATE, NodeValue, checked_value, link, link_inputs, unlink

if TYPE_CHECKING:
    from ._module import Module

N = TypeVar("N", bound=Node)

_is_in_a_ring = attrgetter("_prev")


class Function(Body):
    """A graph: an ordered list of nodes, with inputs and outputs.

    Make one with `Module.create_function`. `Module.create_body` makes a body: a
    function that a node holds, as a loop does. Iterating over a function gives its
    nodes.
    """

    __slots__ = (
        "_declared",
        "_end",
        "_listing",
        "_locals",
        "_module",
        "_name",
        "_nodes",
        "_outputs",
        "_owner",
        "_read_inputs",
        "_residue",
        "_saves",
        "_writers",
    )

    def __init__(self, module: Module, name: str) -> None:
        self._module = module
        self._name = name
        self._owner: Node | None = None
        self._end = End()
        # The nodes of the ring, for as long as it has only been appended to.
        self._listing: list[Node] | None = []
        self._nodes: NameTable[Node] = NameTable()
        self._locals = StorageTable(module)  # a body's parameters and constants
        self._outputs = OutputTable(module)
        self._declared: list[Placeholder] = []  # inputs whose order is fixed
        # Those ever read, and with True those made by `create_input`.
        self._read_inputs: dict[Placeholder, bool] = {}
        self._saves: dict[SaveNode, None] = {}
        self._writers: dict[Node, None] = {}  # nodes that write, or whose bodies may
        self._residue: object = None

    @property
    def name(self) -> str:
        """The function's name, which is unique in its module unless it is a body."""
        return self._name

    @property
    def module(self) -> Module:
        """The module that the function belongs to."""
        return self._module

    @property
    def owner(self) -> Node | None:
        """The node that holds this function as a body, or None."""
        return self._owner

    @property
    def inputs(self) -> tuple[Placeholder, ...]:
        """The function's inputs: the declared ones, then the others that it has read.

        The others are in the order in which they were created. A placeholder that no
        function has read counts as an input of `main`. A body has only its declared
        inputs: what else it reads belongs to the outer graph.

        Assign to this to declare the inputs and their order. That raises GraphError for
        a repeated item, or one that is not a placeholder of the module.
        """
        if not self._is_listed:
            return tuple(self._declared)
        found = dict(self._read_inputs)
        if self is self._module.main:
            found |= {p: False for p in self._module.placeholders if not p._is_used}
        for listed in (*self._declared, *self.outputs):
            found.pop(listed, None)
        return (*self._declared, *sorted(found, key=attrgetter("_serial")))

    @inputs.setter
    def inputs(self, placeholders: Iterable[Placeholder]) -> None:
        declared = list(placeholders)
        for item in declared:
            tables = self._locals, self._module._storage
            if not isinstance(item, Placeholder) or item._table not in tables:
                raise GraphError(f"{item!r} is not a placeholder of this module")
        if len(set(declared)) != len(declared):
            raise GraphError("an input is listed twice")
        self._note_new_signature()
        read = {value.node for node in self for value in _bodies.operands(node)}
        self._read_inputs = {
            p: own for p, own in self._read_inputs.items() if p in read
        }
        for placeholder in (*self.inputs, *declared):
            placeholder._is_used = True
        self._declared = declared

    @property
    def saves(self) -> tuple[SaveNode, ...]:
        """The nodes that write the outputs, in the order in which they were added."""
        return tuple(self._saves)

    @property
    def outputs(self) -> tuple[Placeholder, ...]:
        """The function's outputs: the placeholders that `saves` write to."""
        return tuple(save.placeholder for save in self._saves)

    def __len__(self) -> int:
        return len(self._nodes.by_name)

    def __bool__(self) -> bool:
        return True

    def __contains__(self, node: object) -> bool:
        return (
            isinstance(node, Node) and node._function is self and not node._is_storage
        )

    def __iter__(self) -> Iterator[Node]:
        """The nodes as listed now. Those erased before their turn are skipped."""
        listing = self._listing
        if listing is None:
            listing = self._listing = []
            node = self._end._next
            while isinstance(node, Node):
                listing.append(node)
                node = node._next
        return filter(_is_in_a_ring, islice(listing, len(listing)))

    def __reversed__(self) -> Iterator[Node]:
        return (node for node in reversed(list(self)) if node._function is self)

    def node(self, name: str) -> Node:
        """Returns the node of that name. Raises GraphError if there is none."""
        nodes = self._nodes.by_name
        if name not in nodes:
            hint = suggestion(name, nodes)
            raise GraphError(f"function '{self._name}' has no node '{name}'{hint}")
        return nodes[name]

    def value(self, name: str) -> NodeValue:
        """Returns the result, input or constant of that name.

        For the name of an output, it returns the value that is saved to it. This
        searches the function, so keep the value if you need it again. Raises GraphError
        for an unknown name.
        """
        return value_named(self, name)

    def add(self, node: N, before: Node | None = None) -> N:
        """Adds a detached node at the end, or ahead of `before`, and returns it.

        Raises GraphError if the node is already in a function, if it or a node that it
        reads was erased, or if `before` is not in this function.
        """
        if not isinstance(node, Node) or node._next is not DETACHED:
            raise self._cannot_add(node)
        if before is not None or node._extra is not None:
            return self._add_any(node, before)
        for value in node._inputs:
            if value is None or value.node._function is not self:
                return self._add_any(node, before)
        # A plain node that reads its neighbours: the usual case, kept quick.
        self._nodes.enter(node)
        end = node._next = self._end
        last = node._prev = end._prev
        last._next = end._prev = node
        node._function = self
        if self._listing is not None:
            self._listing.append(node)
        link_inputs(node)
        return node

    def erase(self, node: Node) -> None:
        """Removes a node, which cannot be used again.

        Raises GraphError if the node still has users, or is not in this function.
        """
        if not isinstance(node, Node) or node._function is not self or node._is_storage:
            if isinstance(node, Node):
                node._refuse_if_erased()
            raise GraphError(f"{node!r} is not in function '{self._name}'")
        outcome = node._outcome
        if type(outcome) is not NodeValue or outcome._uses:
            self._prepare_to_erase(node)
        self._remove(node)

    def create_input(self, name: str, type: Type) -> Placeholder:
        """Appends an input: a placeholder of the module, or a parameter of a body."""
        placeholder = Placeholder(name, type)
        self._own(placeholder)
        placeholder._is_used = True
        if self._is_listed:
            self._read_inputs[placeholder] = True
        else:
            self._note_new_signature()
            self._declared.append(placeholder)
        return placeholder

    def create_save(
        self, name: str, value: Operand, before: Node | None = None
    ) -> SaveNode:
        """Adds an output called `name`, and the node that writes `value` to it.

        The output's type follows that of the value.
        """
        value = checked_value(value)
        placeholder = Placeholder(name, UNKNOWN)
        return self.add(SaveNode(value, placeholder, name=f"{name}_save"), before)

    def clone(
        self, name: str | None = None, copies: dict[NodeValue, NodeValue] | None = None
    ) -> Function:
        """Returns a copy in the same module, which shares its placeholders and constants.

        `copies` gains the copy of each value, and what it holds already is read instead.
        """
        from .._clone import clone_function

        return clone_function(self, self._name if name is None else name, copies)

    def verify(self) -> None:
        """Checks the whole graph. Raises VerificationError with every problem."""
        from .._verify import function_problems, raise_any

        raise_any(function_problems(self))

    def to_dot(self) -> str:
        """Returns the graph as text in Graphviz's DOT language."""
        from .._dot import to_dot

        return to_dot(self)

    def _repr_svg_(self) -> str | None:
        from .._dot import notebook_svg

        return notebook_svg(self)

    def __str__(self) -> str:
        from .._listing import function_text

        return function_text(self)

    def __repr__(self) -> str:
        return f"<Function '{self._name}', {len(self)} nodes>"

    def __reduce__(self) -> tuple[object, ...]:
        from .._pickles import reduce_function

        return reduce_function(self)

    def _structure(self) -> Hashable:
        from .._equality import body_key

        return body_key(self)

    @property
    def _is_listed(self) -> bool:
        return self._module._functions.get(self._name) is self

    def _note_new_signature(self) -> None:
        """Notes an edit of the owner, before a body's inputs or outputs change."""
        if self._owner is not None:
            note_edit(self._owner)

    def _operations(self) -> Iterator[Node]:
        """The nodes other than saves."""
        return (node for node in self if node not in self._saves)

    def _own(self, storage: Storage) -> None:
        if self._is_listed:
            self._module._storage.enter(storage)
        else:
            self._locals.enter(storage)
            storage._function = self

    def _cannot_add(self, node: object) -> GraphError:
        if not isinstance(node, Node):
            return ArgumentError(str(mismatch("a node", node)))
        node._refuse_if_erased()
        if node._is_storage:
            return GraphError(f"{node._label} belongs to a module, not to a function")
        assert node._function is not None
        name = node._function.name
        return GraphError(f"{node._label} is already in function '{name}'")

    def _add_any(self, node: N, before: Node | None) -> N:
        if node._is_storage:
            raise self._cannot_add(node)
        if before is not None and before not in self:
            raise GraphError(f"{before!r} is not in function '{self._name}'")
        self._check_operands(node)
        if isinstance(node, SaveNode):
            self._adopt_output(node.placeholder)
            self._note_new_signature()
        self._nodes.enter(node)
        if before is not None:
            self._listing = None
        self._insert(node, before or self._end)
        self._connect(node)
        return node

    def _check_operands(self, node: Node) -> None:
        for value in node._inputs if node._extra is None else _bodies.operands(node):
            if value is not None and value.node._next is ERASED:
                value.node._refuse_if_erased()
        if node._extra is not None and node._extra.bodies:
            _bodies.check_placement(node, self, node._extra.bodies)

    def _adopt_output(self, output: Placeholder) -> None:
        if output._table is None and output._function is None:
            self._outputs.enter(output)
            output._function, output._derived = self, None

    def _insert(self, node: Node, successor: Link) -> None:
        predecessor = node._prev = successor._prev
        predecessor._next = successor._prev = node
        node._next = successor
        node._function = self
        if self._listing is not None:
            self._listing.append(node)

    def _connect(self, node: Node) -> None:
        """Makes a newly listed node a user of its operands."""
        for index, value in enumerate(node._inputs):
            if value is None:
                continue
            if value.node._function is self:
                link(value, node, index)
            else:
                self._link(value, node, index)
        if node._extra is None:
            return
        if node._extra.predicate is not None:
            self._link(node._extra.predicate, node, PREDICATE)
        if isinstance(node, SaveNode):
            self._saves[node] = None
            return
        # An edit may give it the input to write to, if it omits that now.
        writes = bool(node.definition.overwrites or node._written_inputs())
        if writes or node._extra.bodies:
            self._writers[node] = None
            self._module._ledger.has_writes |= writes
            note_change(node, self._module._ledger)
            _bodies.relink_captures(node._extra.bodies)

    def _link(self, value: NodeValue, user: Node, index: int) -> None:
        """Records a use, unless it reaches out of a body that is not in a graph yet."""
        producer, scope = value.node, self
        while producer._function is not scope and scope._owner is not None:
            if scope._owner._function is None:
                return
            scope = scope._owner._function
        if producer._function is not scope:
            if scope._module._functions.get(scope._name) is not scope:
                return
            if producer._function is None and isinstance(producer, Storage):
                scope._note_read(producer)
        link(value, user, index)

    def _note_read(self, storage: Storage) -> None:
        """Notes that this function reads storage of the module."""
        storage._is_used = True
        if type(storage) is Placeholder and storage._table is self._module._storage:
            self._read_inputs.setdefault(storage, False)

    def _prepare_to_erase(self, node: Node) -> None:
        if node.users:
            users = ", ".join(user._label for user in node.users[:5])
            raise GraphError(f"cannot erase {node._label}: it is used by {users}")
        if node in self._saves:
            self._note_new_signature()

    def _remove(self, node: Node) -> None:
        index = 0
        for value in node._inputs:
            if value is not None:
                unlink(value, node, index)
            index += 1  # noqa: SIM113 - enumerate is slower
        del self._nodes.by_name[node._name]
        predecessor, successor = node._prev, node._next
        predecessor._next, successor._prev = successor, predecessor
        node._function = self._listing = None
        node._next = node._prev = ERASED
        if node._extra is not None:
            self._forget(node)

    def _forget(self, node: Node) -> None:
        assert node._extra is not None
        if node._extra.predicate is not None:
            unlink(node._extra.predicate, node, PREDICATE)
        if node in self._writers:
            del self._writers[node]
            note_change(node, self._module._ledger)
            for body in node.bodies:
                body._dissolve()
        elif isinstance(node, SaveNode):
            del self._saves[node]
            output = node.placeholder
            self._read_inputs.pop(output, None)
            if output._table is self._outputs and not output.result._uses:
                del self._outputs.by_name[output._name]
                output._table = output._function = None

    def _dissolve(self) -> None:
        """Erases every node, used or not."""
        for node in list(self):
            self._remove(node)


def values_by_name(function: Function) -> dict[str, NodeValue]:
    """The function's results and the storage that it may read.

    Value names need not be unique. As in a saved file, an input keeps its name first,
    then an output, then the first result that was given the name.
    """
    results = [v for node in function for v in node._results if v is not None]
    table = function._module._storage if function._is_listed else function._locals
    found = {name: storage.result for name, storage in table.by_name.items()}
    found |= {value.name: value for value in results if not value._name}
    found |= {value.name: value for value in reversed(results) if value._name}
    found |= {save.placeholder.name: save.input for save in function._saves}
    return found | {input.name: input.result for input in function.inputs}


def value_named(function: Function, name: str) -> NodeValue:
    """Raises GraphError, with the nearest name, if there is none."""
    values = values_by_name(function)
    if name not in values:
        hint = suggestion(name, values)
        raise GraphError(f"function '{function.name}' has no value '{name}'{hint}")
    return values[name]


def node_named(function: Function, name: str) -> Node:
    """The node of that name, or else the one that makes the value of that name."""
    nodes = function._nodes.by_name
    if name in nodes:
        return nodes[name]
    values = values_by_name(function)
    if name not in values:
        hint = suggestion(name, [*nodes, *values])
        raise GraphError(
            f"function '{function.name}' has no node or value '{name}'{hint}"
        )
    if values[name].node._is_storage:
        raise GraphError(
            f"'{name}' is an input or a constant; name a node that reads it"
        )
    return values[name].node
