"""Makes a valid model of a function, or says why there is none.

An unedited model is not judged, and a check that its source failed is not held against
an edited one: such files exist, and runtimes accept many of them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from onnx import ModelProto, ValueInfoProto

from ..graph import Function, GraphError
from ._disputed_types import (
    drop_disputed_parts,
    drop_unconfirmed_sizes,
    without_declared_types,
)
from ._outline import outline, parsed
from ._protos import Functions, by_callee, callees, reachable, training_graphs
from ._residue import InfoResidue, ModelResidue, is_whole, residue_of
from ._types import is_complete
from ._versions import IR_WITH_DEFAULTS
from ._write import _ir_version
from ._write._check import checkable, strictly_inferred, structure_problem, type_problem
from ._write._model import ModelWriter


class Export(NamedTuple):
    """`model` still has its external data where it was loaded from."""

    model: ModelProto
    is_edited: bool


def lacks_rank(info: ValueInfoProto) -> bool:
    """Whether the checker would refuse this as an input or output of a model."""
    if info.type.HasField("tensor_type"):
        return not info.type.tensor_type.HasField("shape")
    return info.type.WhichOneof("value") is None


def _writer_for_edited(first: ModelWriter, ir_version: int) -> ModelWriter:
    writer = ModelWriter(first.root, ir_version, adds_functions=first.adds_functions)
    writer.context.checks_types = True
    return writer


def _as_edited(writer: ModelWriter, model: ModelProto) -> ModelProto:
    """Drops the habits of the source that only an unedited model keeps."""
    needed = _ir_version.for_content(model)
    lists_constants = model.ir_version < IR_WITH_DEFAULTS <= needed
    trusts_source = writer.trusts_bodies or not writer.context.checks_types
    if lists_constants or writer.names.has_clashes or trusts_source:
        return _writer_for_edited(writer, needed).write()
    if model.ir_version < needed:
        model.ir_version = needed
    return model


def _called_functions(model: ModelProto) -> Functions:
    calls = callees([model.graph, *training_graphs(model)])
    return reachable(calls, by_callee(model.functions))


def _drop_uncalled_functions(model: ModelProto, source: bytes) -> None:
    """Drops them, since they may hold weights. What `source` never called stays."""
    functions, kept = by_callee(model.functions), set(_called_functions(model))
    if source and len(kept) < len(functions):
        loaded = parsed(source)
        idle = by_callee(loaded.functions).keys() - _called_functions(loaded).keys()
        kept.update(reachable(idle, functions))
    for index in reversed(range(len(model.functions))):
        if kept.isdisjoint(by_callee([model.functions[index]])):
            del model.functions[index]


def _refuse_untyped_inputs(function: Function) -> None:
    """No runtime loads a model with such an input, unless its file had it so."""
    for input in function.inputs:
        if not is_complete(input.type) and not residue_of(input, InfoResidue):
            raise GraphError(
                f"the element kind of the input '{input.name}' is not known, and no "
                "runtime loads a model without it"
            )


def _source_fails(check: Callable[[ModelProto], str | None], source: bytes) -> bool:
    try:
        return bool(source) and check(checkable(source)) is not None
    except GraphError:
        return True


def _refuse(problem: str | None) -> None:
    if problem is not None:
        raise GraphError(f"the model would not pass onnx's checker: {problem}")


def _settle_types(
    model: ModelProto, light: ModelProto, keeps_lengths: bool
) -> str | None:
    """Declares nothing that onnx disputes. Any other misfit is the graph's own, and is given."""
    bare = without_declared_types(light, keeps_lengths)
    if problem := type_problem(bare):
        return problem
    inferred = strictly_inferred(bare)
    for drop in (drop_disputed_parts, drop_unconfirmed_sizes):
        drop(light, inferred)
        drop(model, inferred)
        if (problem := type_problem(light)) is None:
            break
    return problem


def _with_lengths(writer: ModelWriter, ir_version: int) -> ModelProto:
    """onnx and onnxruntime take a list of sizes whose length they cannot infer for empty.

    They lose sight of the constants behind one at the border of a body or a function.
    """
    again = _writer_for_edited(writer, ir_version)
    again.context.declares_lengths = True
    model = again.write()
    _refuse(_settle_types(model, checkable(outline(model)), keeps_lengths=True))
    return model


def _validated(writer: ModelWriter, model: ModelProto, source: bytes) -> ModelProto:
    light = checkable(outline(model))
    problem = structure_problem(light)
    if problem is not None:
        if not _source_fails(structure_problem, source):
            _refuse(problem)
        return model
    if not type_problem(light) or _source_fails(type_problem, source):
        return model
    if _settle_types(model, light, keeps_lengths=False) is None:
        return model
    return _with_lengths(writer, model.ir_version)


def export(function: Function, adds_functions: bool = False) -> Export:
    """Raises GraphError if the model would not be valid."""
    writer = ModelWriter(function, as_loaded=True, adds_functions=adds_functions)
    model = writer.write()
    residue = residue_of(function.module, ModelResidue)
    source = residue.outline if residue else b""
    if source is None:
        return Export(model, is_edited=True)
    if source and outline(model) == source:
        return Export(model, is_edited=False)
    _refuse_untyped_inputs(function)
    model = _validated(writer, _as_edited(writer, model), source)
    if model.functions:
        _drop_uncalled_functions(model, source if is_whole(function) else b"")
    return Export(model, is_edited=True)
