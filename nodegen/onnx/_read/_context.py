"""What the readers of one model's graphs share."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from onnx import ModelProto, TensorProto, ValueInfoProto

from ..._folders import real_path
from ...graph import Function, Module, Type
from ...graph._internal import Dialect
from .._codec import DEFAULT_CODEC
from .._external import is_external, set_origin
from .._protos import by_callee
from .._residue import GraphResidue
from .._types import read_type
from .._versions import find_definition, opset_versions
from ._typed_node import TypedImport
from ._wire_node import Form


class Context:
    """The module that is being built, and what has been learnt of its file so far."""

    def __init__(
        self, proto: ModelProto, dialects: Sequence[Dialect], path: Path | None
    ) -> None:
        self.proto = proto
        self.module = Module()
        self.opsets = self.module.opsets = opset_versions(proto.opset_import)
        self.functions = by_callee(proto.functions)
        self.annotated_graphs: list[GraphResidue] = []
        self.has_external_data = False
        self.data_files: set[Path] = set()
        self.forms: dict[bytes, Form] = {}
        self.codec = DEFAULT_CODEC
        self.imports: dict[tuple[str, str], TypedImport | None] = {}
        # By the name of an empty graph, what makes the body that it stands for.
        self.stand_ins: dict[str, Callable[[], Function]] = {}
        self._dialects, self._path = dialects, path
        self._types: dict[bytes, Type] = {}

    def locate(self, tensors: Iterable[TensorProto]) -> None:
        """Ties the tensors that have external data to the model's file."""
        for tensor in filter(is_external, tensors):
            self.has_external_data = True
            if file := set_origin(tensor, self._path):
                self.data_files.add(real_path(file))

    def import_for(self, op: tuple[str, str]) -> TypedImport | None:
        """`op` is a domain and a name. None if no dialect defines that operator."""
        if op not in self.imports:
            typed = self.imports[op] = self._new_import(*op)
            if typed is not None and self.codec is DEFAULT_CODEC:
                self.codec = typed.codec
        return self.imports[op]

    def _new_import(self, domain: str, op: str) -> TypedImport | None:
        version = self.opsets.get(domain)
        if version is None and not domain:
            # Before IR version 3 there were no opsets, and only the first operators.
            version = 1
        found = find_definition(self._dialects, domain, op, version)
        if found is None:
            return None
        return TypedImport(*found)

    def type_of(self, info: ValueInfoProto) -> Type:
        """The type that `info` declares. Each different one is read only once."""
        key = info.type.SerializeToString()
        if key not in self._types:
            self._types[key] = read_type(info.type)
        return self._types[key]
