"""An FX graph as plain JSON data."""

from __future__ import annotations

import math
import operator
from typing import Any

import torch

from ..graph._internal import Array
from ._schema import PYTHON_DOMAIN, wire_name
from ._tensors import plain_dim, to_numpy


def _plain(value: Any) -> Any:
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
    return value if isinstance(value, bool | int | float | str | None) else str(value)


def _shape_and_dtype(example: Any) -> dict[str, Any]:
    if not (hasattr(example, "shape") and hasattr(example, "dtype")):
        return {"shape": None, "dtype": None}
    return {"shape": list(map(plain_dim, example.shape)), "dtype": str(example.dtype)}


def _target_name(target: Any) -> str:
    domain, op = wire_name(target)
    if isinstance(target, torch._ops.OpOverload):
        return str(target)
    return op if domain == PYTHON_DOMAIN else f"{domain}.{op}"


class _Serializer:
    def __init__(self) -> None:
        self.constants: dict[str, Array] = {}
        self._arrays: dict[int, Array] = {}  # tied weights share one

    def module(self, owner: torch.fx.GraphModule, prefix: str) -> dict[str, Any]:
        data: dict[str, Any] = {"nodes": [], "weights": {}, "modules": {}}
        for node in owner.graph.nodes:
            target, example = node.target, node.meta.get(
                "val", node.meta.get("tensor_meta")
            )
            if node.op in ("get_attr", "call_module"):
                content = operator.attrgetter(target)(owner)
                self._content(data, prefix, target, content)
                if isinstance(content, torch.Tensor):
                    target, example = prefix + target, content
            data["nodes"].append(
                {
                    "name": node.name,
                    "op_code": node.op,
                    "target": (
                        target if isinstance(target, str) else _target_name(target)
                    ),
                    "args": _plain(node.args),
                    "kwargs": _plain(node.kwargs),
                    "users": _plain(list(node.users)),
                    **_shape_and_dtype(example),
                }
            )
        return data

    def _content(
        self, data: dict[str, Any], prefix: str, target: str, content: Any
    ) -> None:
        weights: dict[str, torch.Tensor] = {}
        if isinstance(content, torch.fx.GraphModule):
            data["modules"][target] = self.module(content, f"{prefix}{target}.")
        elif isinstance(content, torch.nn.Module):
            weights |= content.named_parameters(target, remove_duplicate=False)
            weights |= content.named_buffers(target, remove_duplicate=False)
        elif isinstance(content, torch.Tensor):
            weights[target] = content
        for name, tensor in weights.items():
            data["weights"][prefix + name] = _shape_and_dtype(tensor)
            self.constants[prefix + name] = self._arrays.setdefault(
                id(tensor), to_numpy(tensor)
            )


def serialize_module(source: Any) -> tuple[dict[str, Any], dict[str, Array]]:
    if isinstance(source, torch.export.ExportedProgram):
        source = source.module(check_guards=False)
    if not isinstance(source, torch.fx.GraphModule):
        raise TypeError(
            f"expected a GraphModule or an ExportedProgram, not {type(source).__name__}"
        )
    serializer = _Serializer()
    return serializer.module(source, ""), serializer.constants
