"""The checks that follow from a dialect's definitions, one by one."""

from __future__ import annotations

from collections.abc import Iterator
from unittest import SkipTest

from ..defs._internal import Dialect, Node, Rule
from ..graph import InputDef, MemberDef
from ._checks import Check
from ._members import has_default
from ._node_copies import CopiesCheck
from ._node_derivatives import DerivativeCheck
from ._node_types import TypesCheck
from ._node_values import CommutativeCheck, ExpansionCheck
from ._packages import Library
from ._patterns import rule_subject
from ._reports import missing_report, mistake_report, untried_report
from ._rules import RuleCheck
from ._subjects import Subject, node_subject
from ._trials import DEFAULT_TRIALS, run_trials


class Failure(AssertionError):
    """A check failed. Its text is the whole report."""


def _template(subject: Subject) -> str:
    """An example for the user to fill in."""
    entries = []
    for slot in subject.slots.values():
        if isinstance(slot.field, InputDef) and slot.literal is None:
            kinds = [kind.value for kind in slot.field.elem_kinds]
            kind = "float32" if "float32" in kinds or not kinds else kinds[-1]
            text = f'"{kind}[2, 3]"'
            entries.append(f"{slot.name}: {f'[{text}]' if slot.is_list else text}")
        elif isinstance(slot.field, MemberDef) and not has_default(slot.field):
            entries.append(f"{slot.name}: ...")
    return f"{{{', '.join(entries)}}}"


class Case:
    """One check of one node or rule, with a `name` such as `Softmax.derivative`."""

    def __init__(
        self, library: Library, item: Node | Rule, kind: type[Check], number: int = 1
    ) -> None:
        self._library, self._item, self._kind = library, item, kind
        self._about, self._is_rule = item.name, isinstance(item, Rule)
        # Each alternative of a rule's pattern is a case.
        self._check = kind.name if number == 1 else f"{kind.name}_{number}"
        # pytest takes a parameter's id from `__name__`.
        self.name = self.__name__ = f"{item.name}.{self._check}"

    def __repr__(self) -> str:
        return self.name

    def _subject(self) -> Subject:
        if isinstance(self._item, Rule):
            return rule_subject(self._item, self._library)
        return node_subject(self._item, self._library)

    def run(self, seed: int = 0, trials: int = DEFAULT_TRIALS) -> int:
        """Runs the check on random instances, and returns how many passed.

        Raises AssertionError with a report if one fails, if none is found, or if a
        runtime is missing. Raises `unittest.SkipTest` if the check needs a node that
        nothing can compute, and DefinitionError for an example that cannot be read.
        """
        __tracebackhide__ = True
        subject, name = self._subject(), self._item.name
        try:
            findings = run_trials(self._kind, subject, seed, trials)
        except ImportError as error:
            report = missing_report(name, subject.trials, self._check, error)
            raise Failure(report) from None
        if findings.mistake is not None:
            raise Failure(mistake_report(subject, findings.mistake))
        if findings.has_evidence:
            return findings.count
        if findings.missing_meaning:
            raise SkipTest(findings.missing_meaning)
        if findings.lacks_kernel and _is_left_to_runtime(self._item, self._library):
            raise SkipTest("the runtime has no kernel for it")
        reasons, template = findings.commonest_reasons(), _template(subject)
        raise Failure(
            untried_report(name, subject.trials, self._check, reasons, template)
        )


def _has_own_meaning(node: Node, dialect: Dialect) -> bool:
    return node.name in dialect.references or node.name in dialect.rewrites.expansions


def _is_left_to_runtime(item: Node | Rule, library: Library) -> bool:
    return isinstance(item, Node) and not _has_own_meaning(item, library.dialect)


def _states_types(node: Node) -> bool:
    expressions = (e for r in node.results for e in (r.rule, r.infer, r.content) if e)
    return any(expression.text != "unknown()" for expression in expressions)


def _checks_of(node: Node, dialect: Dialect) -> Iterator[type[Check]]:
    yield CopiesCheck
    has_own = _has_own_meaning(node, dialect)
    if not (has_own or dialect.standard):
        return
    if has_own or _states_types(node):
        yield TypesCheck
    if node.name in dialect.references and node.name in dialect.rewrites.expansions:
        yield ExpansionCheck
    if "commutative" in node.flags:
        yield CommutativeCheck
    if node.name in dialect.rewrites.derivatives:
        yield DerivativeCheck


def cases_of(library: Library) -> list[Case]:
    """Those of the nodes, and then those of the rules."""
    dialect = library.dialect
    found = [Case(library, n, k) for n in dialect.nodes for k in _checks_of(n, dialect)]
    for rule in dialect.rewrites.rules:
        numbered = enumerate(rule.alternatives, 1)
        found += [Case(library, form, RuleCheck, number) for number, form in numbered]
    return found


def without_meaning(dialect: Dialect) -> list[str]:
    """The nodes of which no more can be checked than that they are copied rightly."""
    own = (node for node in dialect.nodes if node.grad_of is None)
    return [node.name for node in own if len(list(_checks_of(node, dialect))) == 1]
