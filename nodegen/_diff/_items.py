"""Flattens a model into one acyclic graph, in which all that orders or nests is an edge.

Each item has *details*: what it holds beside its operands, in a form that two models
can share.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping
from enum import Enum, StrEnum
from typing import NamedTuple

from .._collections import items
from ..execute._internal import is_from_torch
from ..graph import (
    Constant,
    Function,
    Node,
    NodeValue,
    OpaqueNode,
    SaveNode,
    Storage,
    execution_order,
)
from ..graph._internal import (
    NumberPayload,
    Payload,
    Region,
    UndefinedAttribute,
    kind_text,
    local_storage,
    payload_of,
    plain_key,
    residue,
    stored_attributes,
    undefined_attributes,
    write_order,
)
from ..graph.queries import declared_type, input_field_at, member_value, written_inputs
from ..onnx._internal import (
    NodeResidue,
    function_holders,
    model_settings,
    read_plain,
    residue_of,
    unmodelled_parts,
)

# The slot of the edge from a body to each item in it.
PLACE = "(place)"
# How the slots start whose edges only keep an order.
AFTER = "(after"
WEIGHTS = "data"


class Detail(NamedTuple):
    """One thing that an item holds. `key` is compared, and `value` is shown."""

    key: Hashable
    value: object


Details = dict[str, Detail]


def _key(value: object) -> Hashable:
    """Returns a key as `plain_key` does, but keeps no tensor in memory, and leaves out bodies."""
    if isinstance(value, Payload):
        return value.type, value.is_dense, value.digest()
    if isinstance(value, Function):
        return Function
    if isinstance(value, list | tuple):
        return tuple(map(_key, value))
    if isinstance(value, Mapping):
        return tuple((name, _key(value[name])) for name in sorted(value))
    if not isinstance(value, Hashable):
        return repr(value)
    return plain_key(value)


def detail(value: object) -> Detail:
    """Returns the detail for a value that no definition describes."""
    return Detail(_key(value), value)


def _members(node: Node) -> Iterator[tuple[str, Detail]]:
    for index, field in enumerate(node.definition.members):
        stored = node._members[index]
        if stored is None:
            continue
        if any(isinstance(item, Payload | Function) for item in items(stored)):
            yield field.name, detail(stored)
        elif isinstance(stored, Enum):
            # Each version of a dialect has its own enums.
            yield field.name, Detail(stored.value, stored)
        else:
            yield field.name, Detail(field.key(stored), member_value(node, index))


def _shown(node: Node, attribute: UndefinedAttribute) -> object:
    """Returns the value of an attribute that the node's definition lacks."""
    residue = residue_of(node, NodeResidue)
    for stored in residue.attributes if residue else ():
        if stored.name == attribute.name:
            return read_plain(stored.proto)
    return attribute.content.decode(errors="replace")


def _node_details(node: Node) -> Details:
    """Returns a node's members or attributes, and which results it has."""
    if isinstance(node, OpaqueNode):
        found = {name: detail(v) for name, v in stored_attributes(node).items()}
    else:
        found = dict(_members(node))
    for attribute in undefined_attributes(node):
        if not attribute.is_note:
            found[attribute.name] = Detail(attribute.content, _shown(node, attribute))
    present = [value.index for value in node.results if value is not None]
    if present != [0]:
        found["(results)"] = detail(present)
    return found


class Format:
    """What a format gives a meaning to, beyond the graph. This class serves ONNX, or none."""

    names_outputs = True

    def __init__(self, function: Function) -> None:
        self.function, self.module = function, function.module

    def settings(self) -> Details:
        """Returns what holds for the whole model."""
        opsets = self.module.opsets.items()
        found = {f"opset {domain or 'ai.onnx'}": detail(v) for domain, v in opsets}
        return found | {k: detail(v) for k, v in model_settings(self.function).items()}

    def details(self, node: Node) -> Details:
        """Returns what the file says of a node, and its members do not."""
        if not isinstance(node, OpaqueNode):
            return {}
        return {name: detail(part) for name, part in unmodelled_parts(node).items()}

    def keeps_its_turn(self, node: Node) -> bool:
        """Whether the node's order among such nodes matters, although no edge shows it."""
        return False


class _Torch(Format):
    """What PyTorch's programs give a meaning to."""

    # An output is named after whichever node gives it.
    names_outputs = False

    def settings(self) -> Details:
        from ..fx._internal import ProgramResidue

        found = super().settings()
        program = residue(self.module)
        if isinstance(program, ProgramResidue):
            parts = program.calling_convention()
            found |= {name: detail(text) for name, text in parts.items()}
            guards = program.parameters.guards or ()
            found["guards"] = detail(" and ".join(sorted(guards)))
        return found

    def details(self, node: Node) -> Details:
        from ..fx._internal import held_as

        if not isinstance(node, Storage):
            return {}
        if isinstance(payload_of(node), NumberPayload):
            return {"held as": detail("number")}
        return {"held as": detail(held_as(node))}

    def keeps_its_turn(self, node: Node) -> bool:
        return node.definition.side_effects or node.definition.random


class Role(StrEnum):
    """What an item stands for. Reports use these words."""

    NODE = "node"
    CONSTANT = "constant"
    INPUT = "input"
    OUTPUT = "output"
    PARAMETER = "body input"
    RESULT = "body output"
    BODY = "body"
    FUNCTION = "function"
    SETTING = "setting"


class Item:
    """A node, a piece of storage or a body. A body has the node that holds it."""

    __slots__ = (
        "details",
        "down",
        "kind",
        "label",
        "node",
        "operands",
        "partner",
        "role",
        "up",
        "users",
    )

    # Numbers that are equal for items that are alike: in themselves, with all that
    # they depend on, and with all that depends on them. Matching sets them.
    label: int
    up: int
    down: int

    def __init__(self, role: Role, node: Node, details: Details) -> None:
        self.role, self.node, self.details = role, node, details
        self.kind: object = role
        if role in (Role.NODE, Role.FUNCTION):
            # A node matches its twin in another version of its dialect.
            dialect = node.definition.dialect
            self.kind = kind_text(node), dialect.name if dialect else node.definition
        # By slot: the item that it reads, and which of its results.
        self.operands: dict[str, tuple[Item, int]] = {}
        self.users: list[tuple[str, Item]] = []
        # The same item in the other model.
        self.partner: Item | None = None

    def read(self, slot: str, source: Item, index: int = 0) -> None:
        """Adds an edge."""
        self.operands[slot] = source, index
        source.users.append((slot, self))


def _slots(node: Node) -> Iterator[tuple[str, NodeValue]]:
    """Yields each operand, under the name of its field."""
    counts: dict[str, int] = {}
    for index, value in enumerate(node.inputs):
        field = input_field_at(node, index)
        position = counts[field.name] = counts.get(field.name, -1) + 1
        if value is None:
            continue
        if position or getattr(field, "variadic", False):
            yield f"{field.name}[{position}]", value
        else:
            yield field.name, value
    if node.predicate is not None:
        yield "(predicate)", node.predicate


def _bodies(node: Node) -> Iterator[tuple[str, Function]]:
    """Yields each body under the name of its member, in an order that no file affects."""
    if not node.bodies:
        return
    if isinstance(node, OpaqueNode):
        members = sorted(stored_attributes(node).items())
    else:
        names = [field.name for field in node.definition.members]
        members = list(zip(names, node._members, strict=True))
    for name, value in members:
        held = value if isinstance(value, list) else items(value)
        for position, body in enumerate(held):
            if isinstance(body, Function):
                yield f"{name}[{position}]" if position else name, body


class Flattened:
    """The `items` of a model, each after those that it reads."""

    def __init__(self, function: Function) -> None:
        self.items: list[Item] = []
        self.format = _Torch(function) if is_from_torch(function) else Format(function)
        self._item_of: dict[Node, Item] = {}
        self._scopes: dict[Function | None, Item] = {}
        self._regions = write_order(function).regions
        self._last_write: dict[Region, Item] = {}
        self._last_effect: Item | None = None
        self.inputs = [self._storage(input) for input in function.inputs]
        self.outputs = self._add_nodes(function)
        for constant in function.module.constants:
            self._storage(constant)
        for holder in function_holders(function.module):
            self._add_node(holder, Role.FUNCTION)

    def _add(self, item: Item) -> Item:
        scope = self._scopes.get(item.node.function)
        if scope is not None and item.role is not Role.BODY:
            item.read(PLACE, scope)
        self.items.append(item)
        return item

    def _storage(self, storage: Storage, position: int | None = None) -> Item:
        """Returns the item for storage, and adds it if it is new. A parameter has a `position`."""
        if storage in self._item_of:
            return self._item_of[storage]
        details = self.format.details(storage)
        payload = payload_of(storage)
        if isinstance(storage, Constant):
            role = Role.CONSTANT
            details[WEIGHTS] = detail(payload)
        elif position is not None:
            role = Role.PARAMETER
            details["position"] = detail(position)
        else:
            role = Role.INPUT
            details |= {"name": detail(storage.name), "type": detail(storage.type)}
        if role is not Role.CONSTANT and payload is not None:
            details["default"] = detail(payload)
        item = self._item_of[storage] = self._add(Item(role, storage, details))
        return item

    def _read(self, item: Item, slot: str, value: NodeValue) -> None:
        source = value.node
        if isinstance(source, Storage):
            self._storage(source)
        item.read(slot, self._item_of[source], value.index)
        if self._last_write:
            region = self._regions.of(value)
            if region is not None and region in self._last_write:
                item.read(f"{AFTER} the write to {slot})", self._last_write[region])

    def _note_writes(self, item: Item) -> None:
        for region in self._regions.of_all(written_inputs(item.node)):
            self._last_write[region] = item

    def _add_nodes(self, function: Function) -> list[Item]:
        """Adds a function's nodes. Returns the items of its outputs, in order."""
        positions = {save: index for index, save in enumerate(function.saves)}
        for node in execution_order(function):
            if isinstance(node, SaveNode):
                self._add_save(node, positions[node])
            else:
                self._add_node(node)
        return [self._item_of[save] for save in positions]

    def _add_save(self, save: SaveNode, position: int) -> None:
        if save.function in self._scopes:
            item = Item(Role.RESULT, save, {"position": detail(position)})
        else:
            output = save.placeholder
            name = output.name if self.format.names_outputs else position
            details = {"name": detail(name), "type": detail(declared_type(save.output))}
            item = Item(Role.OUTPUT, save, details)
        self._read(item, "value", save.input)
        if save.predicate is not None:
            self._read(item, "(predicate)", save.predicate)
        self._item_of[save] = self._add(item)
        self._note_writes(item)

    def _add_node(self, node: Node, role: Role = Role.NODE) -> None:
        item = Item(role, node, _node_details(node) | self.format.details(node))
        for slot, value in _slots(node):
            self._read(item, slot, value)
        for name, body in _bodies(node):
            self._add_body(item, name, body)
        if role is Role.NODE and self.format.keeps_its_turn(node):
            if self._last_effect is not None:
                item.read(f"{AFTER} the last effect)", self._last_effect)
            self._last_effect = item
        self._item_of[node] = self._add(item)
        self._note_writes(item)

    def _add_body(self, owner: Item, name: str, body: Function) -> None:
        scope = Item(Role.BODY, owner.node, {"member": detail(name)})
        self._scopes[body] = self._add(scope)
        owner.read(f"(body {name})", scope)
        for position, parameter in enumerate(body.inputs):
            self._storage(parameter, position)
        for position, result in enumerate(self._add_nodes(body)):
            owner.read(f"(body {name}, output {position})", result)
        for storage in local_storage(body):
            self._storage(storage)
