"""The checks that hold a kernel to its node's reference, or else to its expansion."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from random import Random

from ._agreement import Difference, Tolerance, form, value_difference
from ._checks import has_usual_kinds, outside_domain, shown
from ._edge_cases import is_undefined
from ._instances import Instance, build, fully_known, tensors
from ._kernel_calls import Fault, bare_model, call_library, call_python
from ._kernel_cases import (
    any_graph,
    invalid_instances,
    model_of,
    plain_arrays,
    refusal,
    right_results,
    wide_and_narrow,
)
from ._outcomes import NARROW_IT, Counterexample, SkipInstance
from ._running import Engine, call_apart
from ._subjects import Subject
from ._value_checks import Comparison
from ._worker import Crash, Outputs, limits

# Each crash costs a new process, so shrinking ends once they have taken about this long.
_SECONDS_FOR_CRASHES, _SECONDS_TO_START = 30, 1.5
# An error above this is no mere rounding, even if the kernel is right in a wider kind.
_GROSS_ERROR = 1e-3


class _KernelCheck(Comparison):
    """A kernel gives the right results, changes no input, and does not fail or crash."""

    key = "kernels"
    feeds = 4
    # A second opinion would excuse a kernel that fails only now and then.
    rests_on_runtime = False

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        self._kernel = f"its {self.name} kernel"
        self.sources = (f"by {self.meaning.name}", f"by {self._kernel}")
        self.summary = f"{self._kernel} and {self.meaning.name} give different {{}}"
        self._crashes: list[tuple[Instance, Fault]] = []
        self._seconds_lost = 0.0
        if subject.library.dialect.standard:
            self.effort = 0.2

    def call(self, instance: Instance, expected: Outputs | None) -> Outputs | Fault:
        """Calls the kernel. Raises Crash if that ends its process."""
        raise NotImplementedError

    def further(self, rng: Random, found: Sequence[Instance]) -> Iterator[Instance]:
        return wide_and_narrow(rng, self, found)

    def expected(self, instance: Instance) -> Outputs:
        results = right_results(self.subject, self.meaning, instance)
        # A division by zero may well end native code.
        if is_undefined(self.subject, instance):
            raise outside_domain()
        return results

    def _outcome(self, instance: Instance, expected: Outputs | None) -> Outputs | Fault:
        for crashed, fault in self._crashes:
            if crashed is instance:
                return fault
        if self._seconds_lost >= _SECONDS_FOR_CRASHES:
            raise SkipInstance("its crashes have taken too long")
        try:
            return self.call(instance, expected)
        except Crash as crash:
            self._seconds_lost += limits()[0] if crash.is_timeout else _SECONDS_TO_START
            fault = Fault("does not return", f"it {crash.what}")
            self._crashes.append((instance, fault))
            return fault

    def _may_refuse(self, instance: Instance, fault: Fault) -> bool:
        """Whether the kinds are none that the node lists, or none that PyTorch has."""
        is_standard = self.subject.library.dialect.standard
        return (
            not has_usual_kinds(self.subject, instance)
            or "PyTorch has no dtype" in fault.detail
            or (is_standard and "not implemented for" in fault.detail)
        )

    def _sides(self, instance: Instance) -> tuple[Outputs, Outputs]:
        self.gate(instance)
        expected = self.expected(instance)
        outcome = self._outcome(instance, expected)
        if not isinstance(outcome, Fault):
            return expected, outcome
        if outcome.is_refusal and self._may_refuse(instance, outcome):
            raise SkipInstance(outcome.detail)
        rows = [
            ("expected", f"{', '.join(map(shown, expected))}\t{self.sources[0]}"),
            ("got", outcome.detail),
        ]
        advice = NARROW_IT if outcome.is_refusal else ""
        summary = f"{self._kernel} {outcome.what}"
        raise Counterexample(summary, self.key, instance, rows, advice)

    def got(self, instance: Instance) -> Outputs:
        return self._sides(instance)[1]

    def difference(
        self, instance: Instance, expected: Outputs, got: Outputs
    ) -> Difference | None:
        """Also finds a gross error in one kind alone, since each may have its own code."""
        if found := super().difference(instance, expected, got):
            return found
        forms = [form(tensor.array) for tensor in tensors(instance)]

        def in_these_kinds(other: Instance) -> tuple[Outputs, Outputs]:
            if forms != [form(tensor.array) for tensor in tensors(other)]:
                raise SkipInstance("it has other kinds")
            return self._sides(other)

        own = Tolerance.of(self.subject.trials.tolerance)
        loose = own._replace(relative=max(own.relative, _GROSS_ERROR))
        return value_difference(expected, got, in_these_kinds, instance, loose, False)


class NumpyKernelCheck(_KernelCheck):
    """The check of a kernel that takes arrays."""

    name = "numpy"

    def call(self, instance: Instance, expected: Outputs | None) -> Outputs | Fault:
        # With all data known, each `implied` member has its value.
        graph = build(self.subject, fully_known(instance))
        data = [value and graph.tensors[value].feed for value in graph.root.inputs]
        return call_apart(call_python, self.name, graph.root, data)


class TorchKernelCheck(NumpyKernelCheck):
    """The check of a kernel that takes PyTorch's tensors."""

    name = "torch"


class LibraryCheck(_KernelCheck):
    """The check of an operator in a library, which must also refuse what the definition does."""

    name = "cpp"

    def further(self, rng: Random, found: Sequence[Instance]) -> Iterator[Instance]:
        yield from super().further(rng, found)
        yield from (instance for instance, _ in invalid_instances(self.subject, found))

    def call(self, instance: Instance, expected: Outputs | None) -> Outputs | Fault:
        plain_arrays([tensor.feed for tensor in tensors(instance)])
        graph = any_graph(self.subject, instance)
        feeds = {value.name: tensor.array for value, tensor in graph.tensors.items()}
        like = None if expected is None else plain_arrays(expected)
        model = bare_model(model_of(graph, like or (), has_function=False))
        libraries, kind = self.subject.libraries, type(graph.root)
        return call_apart(call_library, libraries, kind, model, feeds, like)

    def examine(self, instance: Instance) -> bool:
        reason = refusal(self.subject, instance)
        if reason is None:
            return super().examine(instance)
        outcome = self._outcome(instance, None)
        if isinstance(outcome, Fault) and outcome.is_refusal:
            return False
        got = outcome.detail if isinstance(outcome, Fault) else "no error"
        summary = f"{self._kernel} does not refuse an instance that is not valid"
        rows = [("expected", f"an error: {reason}"), ("got", got)]
        advice = "If the definition has changed, build the library again."
        raise Counterexample(summary, self.key, instance, rows, advice)
