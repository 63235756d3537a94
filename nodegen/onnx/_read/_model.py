"""Turns a ModelProto into a module."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from onnx import ModelProto

from ...graph import Module
from ...graph._internal import Dialect, set_provider, set_residue, take_as_loaded
from .._outline import outline
from .._protos import all_tensors, initializer_tensors
from .._residue import ModelResidue
from .._versions import PROVIDER
from ._context import Context
from ._graph import GraphReader


def read_model(
    model: ModelProto,
    dialects: Sequence[Dialect],
    path: Path | None,
    is_onnx_syntax: bool,
) -> Module:
    """Consumes `model`: what is left of it is the module's residue."""
    context = Context(model, dialects, path)
    context.locate(initializer_tensors(model.graph))
    source = outline(model)
    function = context.module.create_function(model.graph.name or "main")
    GraphReader(context, model.graph, function, None).read()
    model.ClearField("graph")
    # Only those of local functions are left.
    context.locate(all_tensors(model))
    residue = ModelResidue(
        proto=model,
        ops=frozenset(context.imports),
        has_external_data=context.has_external_data,
        is_onnx_syntax=is_onnx_syntax,
        data_files=frozenset(context.data_files),
        outline=source,
        dialects=tuple(dialect.package for dialect in dialects),
        annotated_graphs=tuple(context.annotated_graphs),
    )
    set_residue(context.module, residue)
    set_provider(context.module, PROVIDER)
    take_as_loaded(context.module)
    return context.module
