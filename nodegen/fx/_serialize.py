"""An FX graph as plain JSON data."""

from __future__ import annotations

import math
import operator

import torch

from ..graph.abi import Array
from ._schema import PYTHON_DOMAIN, wire_name
from ._tensors import to_numpy


def _plain(value: object) -> object:
    if isinstance(value, torch.fx.Node):
        return {"is_node": True, "name": value.name}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, slice):
        return {"slice": _plain([value.start, value.stop, value.step])}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": str(value)}  # JSON has no such numbers
    if isinstance(value, complex):
        return {"complex": _plain([value.real, value.imag])}
    if isinstance(value, bool | int | float | str | None):
        return value
    return str(value)


def _plain_dim(size: int | torch.SymInt) -> int | str:
    """Returns a number, or the text of a symbolic size."""
    text = str(size)
    if text.isdecimal():
        return int(text)
    return text


def _shape_and_dtype(example: object) -> dict[str, object]:
    if not (hasattr(example, "shape") and hasattr(example, "dtype")):
        return {"shape": None, "dtype": None}
    return {"shape": list(map(_plain_dim, example.shape)), "dtype": str(example.dtype)}


def _target_name(target: object) -> str:
    if isinstance(target, str | torch._ops.OpOverload):
        return str(target)
    domain, op = wire_name(target)
    if domain == PYTHON_DOMAIN:
        return op
    return f"{domain}.{op}"


class _Arrays:
    """The weights by name. Tied ones share an array."""

    def __init__(self) -> None:
        self.by_name: dict[str, Array] = {}
        self._by_tensor: dict[int, Array] = {}

    def add(self, name: str, tensor: torch.Tensor) -> None:
        self.by_name[name] = self._by_tensor.setdefault(id(tensor), to_numpy(tensor))


class _Serializer:
    """Serialises one graph. `prefix` is the path to its module from the root."""

    def __init__(
        self, owner: torch.fx.GraphModule, prefix: str, arrays: _Arrays
    ) -> None:
        self.owner = owner
        self.prefix = prefix
        self.arrays = arrays
        self.weights: dict[str, object] = {}
        self.modules: dict[str, object] = {}

    def data(self) -> dict[str, object]:
        nodes = list(map(self._node, self.owner.graph.nodes))
        return {"nodes": nodes, "weights": self.weights, "modules": self.modules}

    def _node(self, node: torch.fx.Node) -> dict[str, object]:
        target = _target_name(node.target)
        example = node.meta.get("val", node.meta.get("tensor_meta"))
        if node.op in ("get_attr", "call_module"):
            content = operator.attrgetter(target)(self.owner)
            self._add_content(target, content)
            if isinstance(content, torch.Tensor):
                target, example = self.prefix + target, content
        return {
            "name": node.name,
            "op_code": node.op,
            "target": target,
            "args": _plain(node.args),
            "kwargs": _plain(node.kwargs),
            "users": _plain(list(node.users)),
            **_shape_and_dtype(example),
        }

    def _add_content(self, target: str, content: object) -> None:
        weights: dict[str, torch.Tensor] = {}
        if isinstance(content, torch.fx.GraphModule):
            inner = _Serializer(content, f"{self.prefix}{target}.", self.arrays)
            self.modules[target] = inner.data()
        elif isinstance(content, torch.nn.Module):
            weights |= content.named_parameters(target, remove_duplicate=False)
            weights |= content.named_buffers(target, remove_duplicate=False)
        elif isinstance(content, torch.Tensor):
            weights[target] = content
        for name, tensor in weights.items():
            self.weights[self.prefix + name] = _shape_and_dtype(tensor)
            self.arrays.add(self.prefix + name, tensor)


def serialize_module(source: object) -> tuple[dict[str, object], dict[str, Array]]:
    """Returns a graph module or a program as JSON data, and its weights by name."""
    if isinstance(source, torch.export.ExportedProgram):
        source = source.module(check_guards=False)
    if not isinstance(source, torch.fx.GraphModule):
        raise TypeError(
            f"expected a GraphModule or an ExportedProgram, not {type(source).__name__}"
        )
    arrays = _Arrays()
    return _Serializer(source, "", arrays).data(), arrays.by_name
