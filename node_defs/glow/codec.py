"""How Glow's model writer stores its nodes in ONNX files."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy

from nodegen.graph import ElemKind, Node, NodeDef, NodeValue, TensorType, Type
from nodegen.onnx import Codec, Layout

_KINDS = {
    "float": ElemKind.FLOAT32,
    "float16": ElemKind.FLOAT16,
    "bfloat16": ElemKind.BFLOAT16,
    "float64": ElemKind.FLOAT64,
    "bool": ElemKind.BOOL,
    "uindex8": ElemKind.UINT8,
    "index32": ElemKind.INT32,
    "index64": ElemKind.INT64,
    "i8": ElemKind.QINT8,
    "ui8": ElemKind.QUINT8,
    "i16": ElemKind.QINT16,
    "i32": ElemKind.QINT32,
    "i64": ElemKind.QINT64,
    "ui8fused": ElemKind.UINT8_FUSED,
    "ui8fusedfp16": ElemKind.UINT8_FUSED_FP16,
    "ui4fused": ElemKind.UINT4_FUSED,
    "ui4fusedfp16": ElemKind.UINT4_FUSED_FP16,
}
_KIND_NAMES = {kind: name for name, kind in _KINDS.items()}
_TYPE_ATTRIBUTE = re.compile(r"[io]\d+_(elemKind|shape|qScale|qOffset|strides)")
_DETAILS = ("elemKind", "qScale", "qOffset", "strides")
# Glow's loader requires these. What its code calls static is spelt `offline` in files.
_STORAGE_DEFAULTS = {"offline": "0", "static": "0", "trainable": "0", "layout": "*"}


def _shortest_float32(value: float) -> float:
    """The shortest decimal that has the same 32 bits as `value`."""
    return float(str(numpy.float32(value)))


def _tensor_type(parts: Mapping[str, Any], dims: Any) -> TensorType:
    if parts["elemKind"] not in _KINDS:
        raise ValueError(f"Glow has no element kind {parts['elemKind']!r}")
    scale, offset = parts.get("qScale"), parts.get("qOffset")
    return TensorType(
        _KINDS[parts["elemKind"]],
        dims,
        None if scale is None else _shortest_float32(float(scale)),
        None if offset is None else int(offset),
        parts.get("strides"),
    )


def _parts(type: Type | None) -> dict[str, Any]:
    """The details of a type, by Glow's names; nothing if Glow has no such type."""
    if not isinstance(type, TensorType) or type.elem_kind not in _KIND_NAMES:
        return {}
    values = (_KIND_NAMES[type.elem_kind], type.scale, type.offset, type.strides)
    return {
        key: value
        for key, value in zip(_DETAILS, values, strict=True)
        if value is not None
    }


def _is_expressible(type: Type) -> bool:
    """Whether Glow has the element kind, and each dim is a number."""
    if not _parts(type) or type.dims is None:
        return False
    return all(isinstance(dim, int) for dim in type.dims)


def _is_exact(type: Type | None) -> bool:
    """Whether Glow's attributes, with their fixed dims and 32-bit scale, hold all of it."""
    if type is None or not _is_expressible(type):
        return False
    return type.scale is None or type.scale == _shortest_float32(type.scale)


def _type_attributes(prefix: str, types: Sequence[Type | None]) -> dict[str, Any]:
    attributes: dict[str, Any] = {}
    for index, type in enumerate(types):
        if type is not None and _is_expressible(type):
            parts = _parts(type)
            parts = {"elemKind": parts["elemKind"], "shape": type.dims, **parts}
            attributes |= {
                f"{prefix}{index}_{key}": value for key, value in parts.items()
            }
    return attributes


def _variadic_type_attributes(node: Node) -> dict[str, Any]:
    """Glow looks for the types of a variadic field under that field's name."""
    attributes: dict[str, Any] = {}
    for side, fields in (("i", node.definition.inputs), ("o", node.definition.results)):
        for field in fields:
            if field.variadic:
                values = getattr(node, field.python_name)
                types = [value.type if value else None for value in values]
                attributes |= _type_attributes(f"{field.name}_{side}", types)
    return attributes


def _doc_pairs(doc: str) -> dict[str, str]:
    return dict(re.findall(r"\$([^$:]+):([^$]*)", doc))


class GlowCodec(Codec):
    """A type that Glow cannot express is stored in nodegen's own way as well."""

    saves_are_nodes = True
    predicate_attribute = "Predicate"
    note_prefixes = ("__", "NodeOpt_", "partitionName")

    def owns(self, definition: NodeDef, attribute: str) -> bool:
        for field in (*definition.inputs, *definition.results):
            if field.variadic and attribute.startswith(field.name):
                rest = attribute.removeprefix(field.name)
                is_layout = rest in ("", "_Index", "Size")
                if is_layout or _TYPE_ATTRIBUTE.fullmatch(rest[1:]):
                    return True
        is_type = _TYPE_ATTRIBUTE.fullmatch(attribute) is not None
        return is_type or super().owns(definition, attribute)

    def write_names(
        self, node: Node, name_of: Callable[[NodeValue | None], str]
    ) -> dict[str, Any]:
        """Glow finds a variadic field's values by name, not among the node's inputs."""
        lists = {
            field.name: tuple(map(name_of, getattr(node, field.python_name)))
            for field in node.definition.inputs
            if field.variadic
        }
        return {name: names or None for name, names in lists.items()}

    def read_layout(self, definition: NodeDef, attributes: Mapping[str, Any]) -> Layout:
        inputs, results = (
            {
                f.name: attributes[f"{f.name}Size"]
                for f in fields
                if f.variadic and f"{f.name}Size" in attributes
            }
            for fields in (definition.inputs, definition.results)
        )
        types = super().read_layout(definition, attributes).result_types
        return Layout(inputs, results, types or self._result_types(attributes))

    def _result_types(self, attributes: Mapping[str, Any]) -> list[Type]:
        types: list[Type] = []
        while f"{(prefix := f'o{len(types)}_')}elemKind" in attributes:
            parts = {
                key: attributes[prefix + key]
                for key in _DETAILS
                if prefix + key in attributes
            }
            types.append(_tensor_type(parts, attributes.get(f"{prefix}shape", ())))
        return types

    def write_layout(
        self, node: Node, layout: Layout, needs_types: bool
    ) -> dict[str, Any]:
        attributes = _type_attributes(
            "i", [value.type if value else None for value in node.inputs]
        )
        attributes |= _type_attributes("o", layout.result_types)
        attributes |= _variadic_type_attributes(node)
        definition = node.definition
        for fields, lengths in (
            (definition.inputs, layout.input_lengths),
            (definition.results, layout.result_lengths),
        ):
            start = 0
            for field in fields:
                if field.variadic:
                    attributes |= {
                        f"{field.name}_Index": start,
                        f"{field.name}Size": lengths[field.name],
                    }
                start += lengths.get(field.name, 1)
        is_exact = all(map(_is_exact, layout.result_types))
        return attributes | super().write_layout(
            node, Layout({}, {}, layout.result_types), not is_exact
        )

    def read_storage_type(self, type: Type, doc: str) -> Type:
        parts: dict[str, Any] = _doc_pairs(doc)
        if "elemKind" not in parts or type.scale is not None:
            return type
        if "strides" in parts:
            parts["strides"] = [
                int(stride) for stride in parts["strides"].split(",") if stride
            ]
        return _tensor_type(parts, type.dims)

    def write_storage_doc(self, type: Type, doc: str) -> str:
        pairs = _STORAGE_DEFAULTS | {
            key: value for key, value in _doc_pairs(doc).items() if key not in _DETAILS
        }
        for key, value in _parts(type).items():
            pairs[key] = ",".join(map(str, value)) if key == "strides" else str(value)
        return doc.partition("$")[0] + "".join(
            f"${key}:{value}" for key, value in pairs.items()
        )
