"""A view of what `serialize` gives. It does not need PyTorch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from .._wording import suggestion
from ..graph import (
    UNKNOWN,
    Constant,
    ElemKind,
    GraphError,
    Module,
    Placeholder,
    Storage,
    TensorType,
    Type,
)
from ..graph._internal import Payload, storage_by_name
from ..graph.abi import Array
from ..graph.queries import elem_kind_of

T = TypeVar("T")
# Both are JSON objects.
FXNode = Mapping[str, Any]
FXModule = Mapping[str, Any]


def _look_up(table: Mapping[str, T], name: str, what: str) -> T:
    if name not in table:
        raise GraphError(f"there is no {what} '{name}'{suggestion(name, table)}")
    return table[name]


def _submodule(fx_ir: FXModule, path: str) -> FXModule:
    """Finds a submodule. A dotted path may be one name, or lead through nested modules."""
    while path:
        modules = fx_ir.get("modules", {})
        name = max(
            (n for n in modules if f"{path}.".startswith(f"{n}.")),
            key=len,
            default=path,
        )
        fx_ir, path = _look_up(modules, name, "submodule"), path[len(name) + 1 :]
    return fx_ir


def _type_of(node: FXNode) -> Type:
    name = str(node.get("dtype")).removeprefix("torch.").upper()
    if name not in ElemKind.__members__:
        return UNKNOWN
    return TensorType(ElemKind[name], node.get("shape"))


class FXIRWrapper:
    """Looks up the nodes and weights of an FX graph that `serialize` turned into data.

    The graph is `fx_ir`, or its submodule `submod`. Its placeholders and constants get
    storage in `module`, or else in a new one.
    """

    def __init__(
        self,
        fx_ir: FXModule,
        constants: Mapping[str, Array],
        submod: str = "",
        module: Module | None = None,
        name: str = "",
    ) -> None:
        self.name = name
        self.constants = constants
        if module is None:
            module = Module()
        self.parent = module
        self.fx_module = _submodule(fx_ir, submod)
        self.nodes: list[FXNode] = _look_up(self.fx_module, "nodes", "key")
        self.weights: Mapping[str, FXNode] = self.fx_module.get("weights", {})
        self._nodes: dict[str, FXNode] = {}
        for node in self.nodes:
            if _look_up(node, "name", "key") in self._nodes:
                raise GraphError(f"two nodes are called '{node['name']}'")
            self._nodes[node["name"]] = node
        self._aliases: dict[str, str] = {
            n["name"]: n["target"] for n in self.nodes if n.get("op_code") == "get_attr"
        }
        # By the names of placeholders, weights and `get_attr` nodes.
        self.storage_by_name: dict[str, Storage] = {}
        self._weight_names: dict[str, str] = {}
        present = dict(storage_by_name(module))
        self._add_placeholders(present)
        self._add_constants(present)

    def _add_placeholders(self, present: Mapping[str, Storage]) -> None:
        for name, node in self._nodes.items():
            if node.get("op_code") == "placeholder":
                found = present.get(name)
                if not isinstance(found, Placeholder):
                    found = self.parent.create_placeholder(name, _type_of(node))
                self.storage_by_name[name] = found

    def _add_constants(self, present: Mapping[str, Storage]) -> None:
        names = dict.fromkeys([*self.weights, *self._aliases.values()])
        arrays = {
            name: self.constants[name] for name in names if name in self.constants
        }
        # Tied weights are one array, and one constant.
        shared: dict[int, Storage] = {}
        for name, array in arrays.items():
            if id(array) not in shared:
                found = present.get(name)
                if not isinstance(found, Constant):
                    found = self._create_constant(name, array)
                shared[id(array)] = found
            self.storage_by_name.setdefault(name, shared[id(array)])
            self._weight_names.setdefault(shared[id(array)].name, name)
        for alias, target in self._aliases.items():
            if target in arrays:
                self.storage_by_name[alias] = shared[id(arrays[target])]

    def _create_constant(self, name: str, array: Array) -> Constant:
        import numpy

        view = numpy.asarray(array).view()  # read-only for the module, and not copied
        return self.parent.create_constant(
            name, Payload(TensorType(elem_kind_of(view.dtype), view.shape), view)
        )

    def node(self, name: str) -> FXNode:
        """Returns the node of that name. Raises GraphError if there is none."""
        return _look_up(self._nodes, name, "node")

    def input_node_name(self, ref: FXNode | None, optional: bool = False) -> str:
        """Returns the name of the node that an argument refers to.

        The name is empty for an optional argument that is None.
        """
        if ref is None and optional:
            return ""
        if ref is None:
            raise GraphError("a required input is missing: the reference is None")
        if not isinstance(ref, Mapping) or not ref.get("is_node"):
            raise GraphError(f"{ref!r} is not a reference to a node")
        name = self.node(_look_up(ref, "name", "key"))["name"]
        return str(self._aliases.get(name, name))

    def constant_name(self, name: str) -> str | None:
        """Returns the key in `constants` for a weight or a `get_attr` node, or else None."""
        if name not in self._aliases and name in self._nodes:
            return None  # a node of this graph, whatever an outer weight is called
        target = self._aliases.get(name, name)
        if target not in self.constants:
            return None
        return target

    def constant(self, name: str) -> Array | None:
        """Returns the array of a weight or a `get_attr` node, or else None."""
        found = self.constant_name(name)
        if found is None:
            return None
        return self.constants[found]

    def constant_exists(self, name: str) -> bool:
        """Whether `constants` has exactly this name."""
        return name in self.constants

    def storage(self, name: str) -> Storage:
        """Returns the placeholder or constant that stands for `name` in `parent`.

        Raises GraphError if there is none.
        """
        return _look_up(self.storage_by_name, name, "placeholder or constant")

    def weight_name(self, constant_name: str) -> str:
        """Returns the name of the weight that a constant of the module was made from.

        The constant's own name may have had a number added.
        """
        return _look_up(self._weight_names, constant_name, "constant")

    def destination_buffer(self, node: FXNode | str) -> FXNode:
        """Returns the node whose buffer receives the result of `node`.

        That is the node that `kwargs.out_memref.alloc` names, or else the only user of
        `node`. If the user is the graph's output, it is `node` itself.
        """
        if isinstance(node, str):
            node = self.node(node)
        memref = node.get("kwargs", {}).get("out_memref")
        if isinstance(memref, Mapping) and "alloc" in memref:
            reference = memref["alloc"]
        elif len(users := node.get("users", ())) == 1:
            reference = users[0]
        else:
            raise GraphError(
                f"'{node['name']}' has {len(users)} users and no out_memref, so no one destination"
            )
        if not isinstance(reference, str):
            reference = reference["name"]
        destination = self.node(reference)
        if destination.get("op_code") == "output":
            return node
        return destination
