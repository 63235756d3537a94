"""What a node can be held to, where its definition leaves the element kinds open."""

from __future__ import annotations

import re

from ..graph import ElemKind, InputDef
from ._graphs import operand_slots
from ._instances import Instance, Tensor, has_empty, has_labels, parts, tensors
from ._outcomes import Refused
from ._subjects import Subject

_ABOUT_KINDS = re.compile(
    r"does not fit (its inputs|in \w+)|; expected one of|is \w+, but \S+ is \w+"
    r"|Type Error|[Tt]ype parameter|dtype"
)
_ABOUT_SIZES = re.compile(r"not known|NotKnown")


def _kinds_by_field(subject: Subject, instance: Instance) -> list[set[ElemKind]]:
    """The kinds in the instance, for each list of allowed kinds. The open one is first."""
    found: dict[tuple[ElemKind, ...], set[ElemKind]] = {(): set()}
    for slot, field in operand_slots(subject):
        given = (
            part for part in parts(instance[slot.name]) if isinstance(part, Tensor)
        )
        found.setdefault(field.elem_kinds, set()).update(t.kind for t in given)
    return list(found.values())


def has_declared_kinds(subject: Subject, instance: Instance) -> bool:
    """Whether every kind is one that its field lists, and like fields have like kinds."""
    open, *listed = _kinds_by_field(subject, instance)
    return not open and all(len(kinds) <= 1 for kinds in listed)


def has_usual_kinds(subject: Subject, instance: Instance) -> bool:
    """As `has_declared_kinds`, but a field that lists none stands for float32."""
    open, *listed = _kinds_by_field(subject, instance)
    return open <= {ElemKind.FLOAT32} and all(len(kinds) <= 1 for kinds in listed)


def is_about_open_kinds(error: str, subject: Subject, instance: Instance) -> bool:
    """Whether a pattern got unusual kinds only since a node of a user's lists none."""
    if not _ABOUT_KINDS.search(error) or has_usual_kinds(subject, instance):
        return False
    dialects = (
        step.definition.dialect
        for step in subject.steps
        for slot in step.slots
        if isinstance(slot.field, InputDef) and not slot.field.elem_kinds
    )
    return any(dialect and not dialect.standard for dialect in dialects)


def is_refused_as_empty(refusal: Refused, instance: Instance) -> bool:
    """Whether a runtime, and not nodegen's own checks, refused an empty tensor."""
    return has_empty(instance) and str(refusal).startswith(("onnxruntime", "PyTorch"))


def is_excused(refusal: Refused, subject: Subject, instance: Instance) -> bool:
    """Whether what an expansion or a derivative builds may fairly refuse the instance."""
    text = str(refusal)
    if _ABOUT_KINDS.search(text):
        return not has_declared_kinds(subject, instance)
    if not has_usual_kinds(subject, instance) and "onnxruntime" in text:
        return True
    # It may need sizes, which it can ask for in many ways.
    if has_labels(instance) and "onnxruntime" not in text:
        return True
    if _ABOUT_SIZES.search(text) or "constant" in text:
        return True
    # numpy lets a scalar have the axes 0 and -1.
    first = next(tensors(instance), None)
    return first is not None and first.array.ndim == 0
