"""Checks that a node's two meanings agree, and that its operands may be swapped."""

from __future__ import annotations

from itertools import pairwise

import numpy

from ._agreement import Difference, has_numbers, is_float
from ._checks import Comparison, outside_domain, shown
from ._engines import Engine
from ._graphs import operand_slots
from ._instances import (
    Instance,
    Tensor,
    data_tensors,
    has_empty,
    map_tensors,
    parts,
    tensors,
)
from ._meanings import (
    ReferenceFailed,
    by_expansion,
    by_reference,
    first_meaning,
    leaves_its_domain,
)
from ._outcomes import NARROW_IT, Mistake, Refused, Unfit, error_rows
from ._promises import has_usual_kinds, is_excused, is_refused_as_empty
from ._subjects import Subject
from ._worker import Outputs


def _excuse_kinds(subject: Subject, instance: Instance, difference: Difference) -> None:
    kinds = {getattr(d, "dtype", None) for d in (difference.expected, difference.got)}
    if len(kinds) > 1 and not has_usual_kinds(subject, instance):
        raise Unfit("the node does not say that it takes these element kinds")


def _plain(tensor: Tensor) -> Tensor:
    if tensor.is_index:
        return tensor
    return tensor.holding(numpy.ones((4,) * tensor.array.ndim, tensor.array.dtype))


class ExpansionCheck(Comparison):
    """The expansion gives what the reference does."""

    name = key = "expand"
    sources = ("by its reference", "by its expansion")
    summary = "its expansion and its reference give different {}"

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        self._reference = by_reference(subject)
        self._expansion = by_expansion(subject, engine)
        self.meanings = [self._expansion]

    def _is_accident(self, instance: Instance, failure: ReferenceFailed) -> bool:
        """Whether the reference trips over a size or a number, and does not mean to refuse.

        It takes the same ranks and members with even sizes and plain data. Operands whose
        shapes differ are left out: numpy and ONNX broadcast in different places.
        """
        shapes = {tensor.array.shape for tensor in data_tensors(instance)}
        if len(shapes) != 1 or has_empty(instance) or failure.is_deliberate:
            return False
        if not has_usual_kinds(self.subject, instance):
            return False
        try:
            self._reference(map_tensors(instance, _plain))
        except Unfit:
            return False
        return True

    def expected(self, instance: Instance) -> Outputs:
        try:
            return self._reference(instance)
        except ReferenceFailed as failure:
            if not self._is_accident(instance, failure):
                raise
            results = self._expansion(instance)
            if not has_numbers(results):
                raise
            rows = error_rows(
                f"{', '.join(map(shown, results))}\t{self.sources[1]}", failure
            )
            summary = "its reference fails where its expansion does not"
            raise Mistake(summary, "reference", instance, rows, NARROW_IT) from None

    def got(self, instance: Instance) -> Outputs:
        try:
            return self._expansion(instance)
        except Refused as refusal:
            is_corner = is_refused_as_empty(refusal, instance)
            if is_corner or is_excused(refusal, self.subject, instance):
                raise
            if leaves_its_domain(self.subject, instance):
                raise outside_domain() from None
            expected = ", ".join(map(shown, self.expected(instance)))
            rows = error_rows(f"{expected}\t{self.sources[0]}", refusal)
            summary = "its expansion fails where its reference does not"
            raise Mistake(summary, self.key, instance, rows, NARROW_IT) from None

    def excuse(self, instance: Instance, difference: Difference) -> None:
        _excuse_kinds(self.subject, instance, difference)
        # An integer cannot show that it came from a NaN.
        may_hide = difference.element is not None and not is_float(difference.expected)
        if may_hide and leaves_its_domain(self.subject, instance):
            raise outside_domain()


class CommutativeCheck(Comparison):
    """Another order of the operands gives the same results."""

    name = key = "commutative"
    sources = ("in this order", "in the other order")
    summary = "it is marked commutative, but the order of its inputs changes the {}"
    effort = 0.6

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        self._meaning = first_meaning(subject, engine)

    def _reordered(self, instance: Instance) -> Instance:
        """Two neighbours change places; which two follows from the data."""
        names = [slot.name for slot, _ in operand_slots(self.subject)]
        given = [part for name in names for part in parts(instance[name])]
        pairs = list(pairwise(part for part in given if isinstance(part, Tensor)))
        if not pairs:
            raise Unfit("it has fewer than two operands")
        total = sum(sum(tensor.array.tobytes()) for tensor in tensors(instance))
        a, b = pairs[total % len(pairs)]
        return map_tensors(instance, lambda tensor: {a: b, b: a}.get(tensor, tensor))

    def expected(self, instance: Instance) -> Outputs:
        return self._meaning(instance)

    def got(self, instance: Instance) -> Outputs:
        return self._meaning(self._reordered(instance))

    def excuse(self, instance: Instance, difference: Difference) -> None:
        _excuse_kinds(self.subject, instance, difference)
