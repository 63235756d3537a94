"""Where a tensor's external data lies."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from onnx import AttributeProto, FunctionProto, ModelProto, TensorProto

from ..graph import GraphError

# While a tensor is in memory, this entry of its external_data names the model that its
# location is relative to. It never reaches a file.
_ORIGIN = "nodegen.origin"


class Extent(NamedTuple):
    location: str
    file: Path
    offset: int
    length: int

    def chunks(self, size: int = 2**24) -> Iterator[bytes]:
        with self.file.open("rb") as stream:
            stream.seek(self.offset)
            for start in range(0, self.length, size):
                wanted = min(size, self.length - start)
                if len(chunk := stream.read(wanted)) < wanted:
                    raise GraphError(f"{self.file} was cut short while it was read")
                yield chunk

    def read(self) -> bytes:
        return b"".join(self.chunks(max(self.length, 1)))


def is_external(tensor: TensorProto) -> bool:
    return tensor.data_location == TensorProto.EXTERNAL


def has_origin(tensor: TensorProto) -> bool:
    return any(entry.key == _ORIGIN for entry in tensor.external_data)


def drop_origin(tensor: TensorProto) -> None:
    for index in reversed(range(len(tensor.external_data))):
        if tensor.external_data[index].key == _ORIGIN:
            del tensor.external_data[index]


def set_origin(tensor: TensorProto, model: Path | None) -> None:
    """Ties an external tensor to its model's file, and checks that its data is there."""
    drop_origin(tensor)
    if model is not None:
        tensor.external_data.add(key=_ORIGIN, value=os.fsencode(model).hex())
        extent(tensor)


def _inside(location: str, model: Path, tensor: str) -> Path:
    """Links may lead to the folder that the model itself links to, as in a hub's cache."""
    file = model.parent / location
    homes = (model.parent.resolve(), model.resolve().parent)
    is_relative = not PureWindowsPath(location).anchor and "\0" not in location
    stays = is_relative and not os.path.normpath(location).startswith(
        os.pardir + os.sep
    )
    if not (stays and any(map(file.resolve().is_relative_to, homes))):
        raise GraphError(
            f"{tensor}: its external data {location!r} leaves the model's folder"
        )
    if not file.is_file():
        raise GraphError(f"{tensor}: its external data file {file} is missing")
    return file


def extent(tensor: TensorProto) -> Extent:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    label, location = f"tensor '{tensor.name}'", entries.get("location", "")
    if _ORIGIN not in entries:
        raise GraphError(
            f"{label} is in {location!r}; load the model by its path to read it"
        )
    file = _inside(location, Path(os.fsdecode(bytes.fromhex(entries[_ORIGIN]))), label)
    numbers = entries.get("offset", "0"), entries.get("length", "0")
    if not all(number.isascii() and number.isdigit() for number in numbers):
        raise GraphError(f"{label}: its external data has a bad offset or length")
    size, (offset, length) = file.stat().st_size, map(int, numbers)
    if offset + (length or least_bytes(tensor)) > size:
        raise GraphError(f"{label}: its external data file {file} is truncated")
    return Extent(
        location, file, offset, length if "length" in entries else size - offset
    )


def least_bytes(tensor: TensorProto) -> int:
    """The size of a tensor's data, from its type and dims alone."""
    name = (
        TensorProto.DataType.Name(tensor.data_type)
        if tensor.data_type in TensorProto.DataType.values()
        else ""
    )
    bits = re.search(r"\d+", name)
    width = int(bits[0]) if bits else {"FLOAT": 32, "DOUBLE": 64}.get(name, 8)
    return (math.prod(tensor.dims) * width + 7) // 8


def inline(tensor: TensorProto) -> None:
    """Moves external data into the tensor, as `onnx.load` does."""
    tensor.raw_data = extent(tensor).read()
    tensor.data_location = TensorProto.DEFAULT
    del tensor.external_data[:]


def _parts(sparse_tensors: Any) -> list[TensorProto]:
    return [
        part for sparse in sparse_tensors for part in (sparse.values, sparse.indices)
    ]


def initializer_tensors(graph: Any) -> list[TensorProto]:
    return [*graph.initializer, *_parts(graph.sparse_initializer)]


def attribute_tensors(attribute: AttributeProto) -> list[TensorProto]:
    """Those that it holds itself, not in graphs."""
    match attribute.type or (attribute.HasField("t") and AttributeProto.TENSOR):
        case AttributeProto.TENSOR:
            return [attribute.t]
        case AttributeProto.SPARSE_TENSOR:
            return _parts([attribute.sparse_tensor])
        case AttributeProto.TENSORS | AttributeProto.SPARSE_TENSORS:
            return [*attribute.tensors, *_parts(attribute.sparse_tensors)]
    return []


def all_tensors(model: ModelProto) -> Iterator[TensorProto]:
    """Every tensor of a model: initializers and attributes, in bodies and functions too."""
    graphs: list[Any] = [model.graph, *model.functions]
    for info in model.training_info:
        graphs += [info.initialization, info.algorithm]
    for graph in graphs:
        is_function = isinstance(graph, FunctionProto)
        yield from () if is_function else initializer_tensors(graph)
        attributes = [attribute for node in graph.node for attribute in node.attribute]
        for attribute in (*attributes, *(graph.attribute_proto if is_function else ())):
            yield from attribute_tensors(attribute)
            graphs += [attribute.g] if attribute.HasField("g") else attribute.graphs
