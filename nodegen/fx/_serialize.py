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


def _weights_in(content: object, target: str) -> dict[str, torch.Tensor]:
    """Returns the tensors of an attribute, by their paths."""
    weights: dict[str, torch.Tensor] = {}
    if isinstance(content, torch.Tensor):
        weights[target] = content
    elif isinstance(content, torch.nn.Module):
        weights |= content.named_parameters(target, remove_duplicate=False)
        weights |= content.named_buffers(target, remove_duplicate=False)
    return weights


def _graph_data(
    owner: torch.fx.GraphModule, prefix: str, tensors: dict[str, torch.Tensor]
) -> dict[str, object]:
    """Serialises the graph whose path is `prefix`, and adds its weights to `tensors`."""
    nodes, weights, modules = [], {}, {}
    for node in owner.graph.nodes:
        target = _target_name(node.target)
        example = node.meta.get("val", node.meta.get("tensor_meta"))
        if node.op in ("get_attr", "call_module"):
            content = operator.attrgetter(target)(owner)
            if isinstance(content, torch.fx.GraphModule):
                modules[target] = _graph_data(content, f"{prefix}{target}.", tensors)
            else:
                for name, tensor in _weights_in(content, prefix + target).items():
                    weights[name], tensors[name] = _shape_and_dtype(tensor), tensor
            if isinstance(content, torch.Tensor):
                target, example = prefix + target, content
        entry = {
            "name": node.name,
            "op_code": node.op,
            "target": target,
            "args": _plain(node.args),
            "kwargs": _plain(node.kwargs),
            "users": _plain(list(node.users)),
        }
        nodes.append(entry | _shape_and_dtype(example))
    return {"nodes": nodes, "weights": weights, "modules": modules}


def serialize_module(source: object) -> tuple[dict[str, object], dict[str, Array]]:
    """Returns a graph module or a program as JSON data, and its weights by name."""
    if isinstance(source, torch.export.ExportedProgram):
        source = source.module(check_guards=False)
    if not isinstance(source, torch.fx.GraphModule):
        raise TypeError(
            f"expected a GraphModule or an ExportedProgram, not {type(source).__name__}"
        )
    tensors: dict[str, torch.Tensor] = {}
    data = _graph_data(source, "", tensors)
    # Tied weights share an array.
    arrays = {id(tensor): to_numpy(tensor) for tensor in tensors.values()}
    return data, {name: arrays[id(tensor)] for name, tensor in tensors.items()}
