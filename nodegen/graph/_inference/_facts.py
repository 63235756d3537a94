"""Completes an evaluation to facts: contents, and marks for what is not known."""

from __future__ import annotations

import contextlib
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..._spec import ElemKind
from .._ir._constants import constant_value, is_constant
from .._ir._ledger import Facts
from .._ir._node import Node
from .._ir._storage import SaveNode
from .._ir._value import NodeValue
from .._typesystem._contents import (
    MOST_ELEMENTS,
    array_content,
    as_content,
    fitted,
    is_integer,
)
from .._typesystem._merge import as_input, is_precise
from .._typesystem._types import UNKNOWN, Dim, SequenceType, TensorType, Type
from ._evaluation import Evaluation
from ._written import is_written


class Changed(NamedTuple):
    """The mark of a value whose unknown parts an edit may have changed."""

    value: NodeValue


def small_size(type: Type) -> int | None:
    """The number of elements, if that is known and small."""
    if type.__class__ is not TensorType or type.dims is None:
        return None
    for dim in type.dims:
        if dim.__class__ is not int:
            return None
    size: int = math.prod(type.dims)
    if size > MOST_ELEMENTS:
        return None
    return size


def passed_through(derived: Type, operands: Sequence[Facts]) -> Facts | None:
    """The operand whose very type a rule gave, if no other has unknown dims."""
    vague = [facts for facts in operands if not is_precise(facts.type)]
    if len(vague) == 1 and vague[0].type is derived and derived is not UNKNOWN:
        return vague[0]
    return None


def _constant_content(value: NodeValue, kind: ElemKind) -> Iterable[object] | None:
    if is_integer(kind):
        # The file with its data may be gone, and only a use of the data should fail.
        with contextlib.suppress(OSError, ValueError):
            return array_content(constant_value(value))
    return None


def _content(
    evaluation: Evaluation, value: NodeValue, type: Type, size: int
) -> tuple[Dim, ...] | None:
    if is_constant(value):
        items = _constant_content(value, type.elem_kind)
    elif value.node._is_storage:
        return None
    else:
        items = evaluation.content(value)
    if items is None:
        return None
    return fitted(items, type.elem_kind, size)


def _is_static(value: NodeValue, operands: Sequence[Facts]) -> bool:
    if not operands:
        return is_constant(value)
    return operands[0].is_static and all(facts.is_static for facts in operands)


def _small_facts(
    evaluation: Evaluation,
    own: NodeValue,
    size: int,
    operands: Sequence[Facts],
    mark: object,
) -> Facts:
    """A later type may rest on the elements of a small tensor, so those count too."""
    value = evaluation.result(own.index)
    type = evaluation.facts[own.index].type
    is_static = _is_static(value, operands)
    content = None
    # Only an integer, such as a size, can be known of what depends on the inputs' data.
    if is_static or is_integer(type.elem_kind) or type.elem_kind is None:
        content = _content(evaluation, value, type, size)
    if content is not None and is_written(own):
        content = None
    is_static = is_static or content is not None
    if content is None:
        is_vague = is_integer(type.elem_kind) or (is_static and type.rank <= 1)
    else:
        is_vague = None in content
    if not is_vague and type.elem_kind is not None:
        mark = None
    return Facts(type, content, is_static, mark)


def _result_facts(
    evaluation: Evaluation, own: NodeValue, operands: Sequence[Facts], mark: object
) -> Facts:
    facts = evaluation.facts[own.index]
    size = small_size(facts.type)
    if size is not None:
        return _small_facts(evaluation, own, size, operands, mark)
    if is_precise(facts.type):
        if _is_static(evaluation.result(own.index), operands):
            return Facts(facts.type, None, True, mark)
        return facts
    source = passed_through(evaluation.derived[own.index], operands)
    if source is not None:
        mark = source.mark
    if isinstance(facts.type, SequenceType):
        dims = evaluation.content(evaluation.result(own.index))
        return Facts(facts.type, as_content(dims or ()) or None, mark=mark)
    return Facts(facts.type, mark=mark)


def complete(
    evaluation: Evaluation,
    real: Node,
    subject: Node,
    operands: Sequence[Facts],
    is_changed: bool,
) -> list[Facts]:
    """The facts of each result. The evaluated node may be a stand-in for `real`."""
    node, facts = evaluation.node, evaluation.facts
    if isinstance(subject, SaveNode) and node._is_storage:
        if facts[0].type == operands[0].type:
            return [operands[0]]
    elif node._is_storage and subject is node:
        facts[0] = Facts(as_input(facts[0].type))
    for own in real._results:
        if own is not None:
            mark = Changed(own) if is_changed else own
            facts[own.index] = _result_facts(evaluation, own, operands, mark)
    return facts
