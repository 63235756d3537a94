"""Makes a valid model of a function, or says why there is none.

An unedited model is not judged, and a check that its source failed is not held against
an edited one: such files exist, and runtimes accept many of them.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import deepcopy
from typing import NamedTuple

from onnx import (
    GraphProto,
    ModelProto,
    TensorProto,
    TypeProto,
    checker,
    defs,
    shape_inference,
)

from ..graph import Function, GraphError
from ..graph.queries import types_agree
from ._external import has_origin, inline, is_external, is_weight
from ._opsets import IR_WITH_DEFAULTS, canonical
from ._protos import (
    OBJECTIONS,
    Functions,
    all_graphs,
    all_tensors,
    by_callee,
    callees,
    one_line,
    outline,
    parsed,
    reachable,
    remove_where,
    stand_in,
    training_graphs,
)
from ._residue import InfoResidue, ModelResidue, is_whole, residue_of
from ._spans import Span, has_token
from ._types import is_complete, is_list_of_sizes, read_type
from ._write_model import ModelWriter, ir_version_for_content


class Export(NamedTuple):
    """A model that is ready to save. Its external data is still where it was loaded from."""

    model: ModelProto
    is_edited: bool
    new_spans: list[Span]  # of the weights that no file had


def export(function: Function, adds_functions: bool = False) -> Export:
    """Returns the model of a function. Raises GraphError if it would not be valid."""
    writer = ModelWriter(function, as_loaded=True, adds_functions=adds_functions)
    spans = writer.context.new_spans = []
    model = writer.write()
    residue = residue_of(function.module, ModelResidue)
    source = residue.outline if residue else b""
    if source is None:
        return Export(model, is_edited=True, new_spans=spans)
    if source and outline(model) == source:
        return Export(model, is_edited=False, new_spans=spans)
    _refuse_untyped_inputs(function)
    model = _validated(writer, _as_edited(writer, model), source)
    if model.functions:
        _drop_uncalled_functions(model, source if is_whole(function) else b"")
    if residue is not None and not model.training_info:
        loaded = {domain for domain, _ in residue.ops if domain}
        _drop_imports(model, loaded - writer.context.used_domains)
    return Export(model, is_edited=True, new_spans=spans)


def _writer_for_edited(first: ModelWriter, ir_version: int) -> ModelWriter:
    writer = ModelWriter(first.root, ir_version, adds_functions=first.adds_functions)
    writer.context.checks_types = True
    writer.context.new_spans = first.context.new_spans
    return writer


def _as_edited(writer: ModelWriter, model: ModelProto) -> ModelProto:
    """Drops the habits of the source that only an unedited model keeps."""
    needed = ir_version_for_content(model)
    lists_constants = model.ir_version < IR_WITH_DEFAULTS <= needed
    trusts_source = writer.trusts_bodies or not writer.context.checks_types
    if lists_constants or writer.context.names.has_clashes or trusts_source:
        return _writer_for_edited(writer, needed).write()
    if model.ir_version < needed:
        model.ir_version = needed
    return model


def _called_functions(model: ModelProto) -> Functions:
    calls = callees([model.graph, *training_graphs(model)])
    return reachable(calls, by_callee(model.functions))


def _drop_uncalled_functions(model: ModelProto, source: bytes) -> None:
    """Drops the functions whose calls are gone, since they may hold weights."""
    functions, kept = by_callee(model.functions), set(_called_functions(model))
    if source and len(kept) < len(functions):
        loaded = parsed(source)
        idle = by_callee(loaded.functions).keys() - _called_functions(loaded).keys()
        kept.update(reachable(idle, functions))
    remove_where(model.functions, lambda f: kept.isdisjoint(by_callee([f])))


def _drop_imports(model: ModelProto, domains: set[str]) -> None:
    """Drops the imports of domains whose last node is gone, unless a function needs them."""
    for function in model.functions:
        domains -= {function.domain, *(entry.domain for entry in function.opset_import)}
    if len(domains) < len(model.opset_import):  # a model must import something
        remove_where(model.opset_import, lambda entry: entry.domain in domains)


def _refuse_untyped_inputs(function: Function) -> None:
    """Refuses an input without an element kind, unless its file had it so."""
    for input in function.inputs:
        if not is_complete(input.type) and not residue_of(input, InfoResidue):
            raise GraphError(
                f"the element kind of the input '{input.name}' is not known, and no "
                "runtime loads a model without it"
            )


def _source_fails(check: Callable[[ModelProto], str | None], source: bytes) -> bool:
    try:
        return bool(source) and check(_checkable(source)) is not None
    except GraphError:
        return True


def _refuse(problem: str | None) -> None:
    if problem is not None:
        raise GraphError(f"the model would not pass onnx's checker: {problem}")


def _settle_types(
    model: ModelProto, light: ModelProto, keeps_lengths: bool
) -> str | None:
    """Takes back the declarations that onnx disputes. Returns any problem that remains."""
    bare = _without_declared_types(light, keeps_lengths)
    if problem := _type_problem(bare):
        return problem
    inferred = _strictly_inferred(bare)
    for drop in (_drop_disputed_parts, _drop_unconfirmed_sizes):
        drop(light, inferred)
        drop(model, inferred)
        if (problem := _type_problem(light)) is None:
            break
    return problem


def _validated(writer: ModelWriter, model: ModelProto, source: bytes) -> ModelProto:
    light = _checkable(outline(model))
    problem = _structure_problem(light)
    if problem is not None:
        if not _source_fails(_structure_problem, source):
            _refuse(problem)
        return model
    if not _type_problem(light) or _source_fails(_type_problem, source):
        return model
    if _settle_types(model, light, keeps_lengths=False) is None:
        return model
    # onnx and onnxruntime take a list of sizes whose length they cannot infer for empty.
    # They lose sight of the constants behind one at the border of a body or a function.
    again = _writer_for_edited(writer, model.ir_version)
    again.context.declares_lengths = True
    model = again.write()
    _refuse(_settle_types(model, _checkable(outline(model)), keeps_lengths=True))
    return model


_ONNX_DOMAINS = ("", "ai.onnx.ml", "ai.onnx.training", "ai.onnx.preview.training")
_UNCHECKED_DOMAIN = "nodegen.unchecked"


def _set_foreign_nodes_apart(model: ModelProto) -> None:
    """Hides from the checker the operators that other tools put in ONNX's domains."""
    local = {(function.domain, function.name) for function in model.functions}
    for graph in all_graphs(model):
        for node in graph.node:
            domain = canonical(node.domain)
            if domain not in _ONNX_DOMAINS or (domain, node.op_type) in local:
                continue
            if not defs.has(node.op_type, domain):
                node.domain = _UNCHECKED_DOMAIN
    for opsets in (model.opset_import, *(f.opset_import for f in model.functions)):
        opsets.add(domain=_UNCHECKED_DOMAIN, version=1)


def _checkable(outline: bytes) -> ModelProto:
    """The model of an outline, without what onnx cannot judge."""
    model = parsed(outline)
    for tensor in all_tensors(model):
        if is_external(tensor) and has_origin(tensor) and not is_weight(tensor):
            inline(tensor)
        elif is_external(tensor) or has_token(tensor):
            tensor.CopyFrom(stand_in(tensor))
    _set_foreign_nodes_apart(model)
    return model


def _objection(check: Callable[[ModelProto], object], model: ModelProto) -> str | None:
    try:
        check(model)
    except OBJECTIONS as error:
        return one_line(error)[:600]
    return None


def _structure_problem(model: ModelProto) -> str | None:
    """Returns the checker's objection to names, operators or attributes, if it has one.

    It also wants the type and rank of each input and output, which may not be known.
    """
    typed = deepcopy(model)
    for info in (*typed.graph.input, *typed.graph.output):
        if info.type.WhichOneof("value") in (None, "tensor_type"):
            tensor = info.type.tensor_type
            tensor.elem_type = tensor.elem_type or TensorProto.FLOAT
            tensor.shape.SetInParent()
    return _objection(checker.check_model, typed)


def _strictly_inferred(model: ModelProto) -> ModelProto:
    """Returns the model with onnx's types. Raises what onnx does if a type does not fit."""
    return shape_inference.infer_shapes(model, check_type=True, strict_mode=True)


def _type_problem(model: ModelProto) -> str | None:
    """Returns the objection of onnx's strict inference, if it has one."""
    return _objection(_strictly_inferred, model)


def _graphs(model: ModelProto) -> list[GraphProto]:
    return [graph for graph in all_graphs(model) if isinstance(graph, GraphProto)]


def _without_declared_types(model: ModelProto, keeps_lengths: bool) -> ModelProto:
    """A copy that declares only the types which onnx cannot infer."""
    bare = deepcopy(model)
    local = {(function.domain, function.name) for function in model.functions}
    for graph in _graphs(bare):
        given = {info.name for info in graph.input}
        for node in graph.node:
            is_call = (node.domain, node.op_type) in local
            if not is_call and not defs.has(node.op_type, canonical(node.domain)):
                given.update(node.output)
        if keeps_lengths:
            for info in (*graph.value_info, *graph.output):
                if is_list_of_sizes(read_type(info.type)):
                    given.add(info.name)
        for info in graph.output:
            if info.name not in given:
                info.ClearField("type")
        kept = [info for info in graph.value_info if info.name in given]
        del graph.value_info[:]
        graph.value_info.extend(kept)
    return bare


def _drop_conflict(declared: TypeProto, inferred: TypeProto) -> None:
    """Takes out of a declared type what the inferred one contradicts."""
    ours, theirs = read_type(declared), read_type(inferred)
    is_same_form = (ours.elem_kind, ours.rank) == (theirs.elem_kind, theirs.rank)
    if is_same_form and declared.tensor_type.shape.dim:
        for dim, size in zip(declared.tensor_type.shape.dim, theirs.dims, strict=True):
            if isinstance(size, int) and dim.dim_value != size:
                dim.ClearField("dim_value")
        return
    declared.CopyFrom(inferred)
    for dim in declared.tensor_type.shape.dim:
        dim.ClearField("value")


def _with_inferred(
    model: ModelProto, inferred: ModelProto
) -> Iterator[tuple[TypeProto, TypeProto]]:
    """Yields each type that `model` declares, with the one that `inferred` has for it."""
    for graph, twin in zip(_graphs(model), _graphs(inferred), strict=False):
        found = {info.name: info.type for info in (*twin.value_info, *twin.output)}
        for info in (*graph.value_info, *graph.output):
            yield info.type, found.get(info.name, TypeProto())


def _drop_disputed_parts(model: ModelProto, inferred: ModelProto) -> None:
    """Takes out of the declared types what onnx's inference contradicts.

    Its checker would refuse them. It is not always right: before opset 22 it gives a pool
    with `ceil_mode` a window too many. So its dims are not taken over.
    """
    for ours, theirs in _with_inferred(model, inferred):
        if not types_agree(read_type(ours), read_type(theirs)):
            _drop_conflict(ours, theirs)


def _drop_unconfirmed_sizes(model: ModelProto, inferred: ModelProto) -> None:
    """Leaves only the numbers that `inferred` has too. From others, onnx may go astray."""
    for ours, theirs in _with_inferred(model, inferred):
        sizes = read_type(theirs).dims or ()
        for axis, dim in enumerate(ours.tensor_type.shape.dim):
            if sizes[axis : axis + 1] != (dim.dim_value,):
                dim.ClearField("dim_value")
