"""Lists the checks that follow from a dialect, runs them, and words their failures."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_all_start_methods, get_context
from typing import NamedTuple
from unittest import SkipTest

from .._wording import printable
from ..defs._internal import Dialect, Node, Position, Rule, Trials
from ..graph import InputDef, MemberDef
from ._checks import Check, CopiesCheck, TypesCheck
from ._derivative_check import DerivativeCheck
from ._examples import example_text, tensor_text, value_text
from ._instances import Instance, Same, Tensor, is_list, parts
from ._library import Library
from ._outcomes import Counterexample
from ._random_instances import has_default
from ._search import DEFAULT_TRIALS, run_trials
from ._subjects import Subject, node_subject, rule_subject
from ._value_checks import CommutativeCheck, ExpansionCheck, RuleCheck

_LONGEST_LINE = 400
_MOST_SOURCE_LINES = 8

# Fewer than these run in this process, where a debugger can stop in a reference.
_LEAST_CASES = 8
_MOST_PROCESSES = 8


def _entry_of(key: Position | None, trials: Trials) -> Position:
    """Returns where the node is named, in the definition or amendment that has the key."""
    if key is None:
        return trials.entries[0]
    above = [e for e in trials.entries if e.source == key.source and e.line <= key.line]
    return max(above, default=trials.entries[0])


def _source_lines(at: Position) -> list[str]:
    """Returns the line of a key, and those that are indented below it."""
    lines = [at.source.line(at.line)]
    indent = len(lines[0]) - len(lines[0].lstrip())
    while len(lines) < _MOST_SOURCE_LINES:
        line = at.source.line(at.line + len(lines))
        if len(line) - len(line.lstrip()) <= indent:
            break
        lines.append(line)
    numbered = enumerate(lines, at.line)
    return [f"{number:5} | {line[indent:]}" for number, line in numbered if line]


def _head(name: str, summary: str, key: str, trials: Trials) -> list[str]:
    at = trials.places.get(key)
    if at is None:
        related = (p for k, p in trials.places.items() if k.startswith(f"{key}."))
        at = min(related, default=None)
    entry = _entry_of(at, trials)
    lines = [f"{entry}: error: {name}: {summary}"]
    if key == "replace":
        return lines + _source_lines(entry)
    if at is not None and at.source == entry.source:
        lines += _source_lines(at)
    return lines


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_LINE else f"{text[:_LONGEST_LINE]} ..."


def _table(rows: Sequence[tuple[str, str]], width: int) -> list[str]:
    """Lays out labelled rows. A tab in a row's text sets a remark apart."""
    split = [(label, *text.partition("\t")[::2]) for label, text in rows]
    column = max((len(text) for _, text, remark in split if remark), default=0)
    return [
        f"    {label:{width}}  {_clipped(text):{min(column, 60)}}   {remark}".rstrip()
        for label, text, remark in split
    ]


def _instance_rows(instance: Instance) -> list[tuple[str, str]]:
    rows = []
    for name, value in instance.items():
        if isinstance(value, Tensor):
            rows.append((name, tensor_text(value)))
        elif is_list(value) and any(isinstance(p, Tensor) for p in parts(value)):
            for index, part in enumerate(parts(value)):
                text = tensor_text(part) if isinstance(part, Tensor) else "omitted"
                rows.append((f"{name}[{index}]", text))
        elif isinstance(value, Same):
            rows.append((name, f"the same value as {value.slot}"))
        elif value is not None:
            rows.append((name, value_text(value)))
    return rows


def _printable_text(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines))


def _counterexample_report(subject: Subject, mistake: Counterexample) -> str:
    """Reports the definition, the instance, what went wrong, and how to repeat it."""
    name, trials = subject.name, subject.trials
    entries = mistake.instance.items()
    instance = {k: v for k, v in entries if not subject.is_implied(k)}
    given = _instance_rows(instance)
    width = max(len(label) for label, _ in [*given, *mistake.rows])
    lines = _head(name, mistake.summary, mistake.key, trials)
    if given:
        lines += ["", "  The smallest instance found:", *_table(given, width)]
    lines += ["", *_table(mistake.rows, width), ""]
    if mistake.advice:
        lines.append(f"  {mistake.advice}")
    lines.append(f"  To repeat it, add this to {name}:")
    lines.append(f"    examples: [{example_text(instance)}]")
    return _printable_text(lines)


def _untried_report(
    name: str, trials: Trials, check: str, reasons: Sequence[str], template: str
) -> str:
    """Reports a check that found no instance."""
    summary = f"found no instance for the check '{check}'; give it an example"
    lines = _head(name, summary, "", trials)
    if reasons:
        lines += ["", "  What most often stood in the way:"]
        lines += [f"    {_clipped(reason)}" for reason in reasons]
    lines += ["", f"  Add one to {name}, with as much as it takes to be valid:"]
    return _printable_text([*lines, f"    examples: [{template}]"])


def _missing_report(name: str, trials: Trials, check: str, error: ImportError) -> str:
    """Reports a check whose runtime is not installed."""
    return _printable_text(
        _head(name, f"cannot run the check '{check}': {error}", "", trials)
    )


class _Failure(AssertionError):
    """A check failed. Its text is the whole report."""


def _template(subject: Subject) -> str:
    """Returns an example for the user to fill in."""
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
            report = _missing_report(name, subject.trials, self._check, error)
            raise _Failure(report) from None
        if findings.mistake is not None:
            raise _Failure(_counterexample_report(subject, findings.mistake))
        if findings.has_evidence:
            return findings.count
        if findings.missing_meaning:
            raise SkipTest(findings.missing_meaning)
        if findings.lacks_kernel and _is_left_to_runtime(self._item, self._library):
            raise SkipTest("the runtime has no kernel for it")
        reasons, template = findings.commonest_reasons(), _template(subject)
        raise _Failure(
            _untried_report(name, subject.trials, self._check, reasons, template)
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
    """Returns the cases of a dialect's nodes, and then those of its rules."""
    dialect = library.dialect
    found: list[Case] = []
    for node in dialect.nodes:
        found += [Case(library, node, kind) for kind in _checks_of(node, dialect)]
    for rule in dialect.rewrites.rules:
        numbered = enumerate(rule.alternatives, 1)
        found += [Case(library, form, RuleCheck, number) for number, form in numbered]
    return found


def without_meaning(dialect: Dialect) -> list[str]:
    """Names the nodes of which no more can be checked than that they are copied rightly."""
    own = (node for node in dialect.nodes if node.grad_of is None)
    return [node.name for node in own if len(list(_checks_of(node, dialect))) == 1]


# What the forked processes work on.
_shared: list[tuple[Case, int, int]] = []


class Result(NamedTuple):
    """A case passed on `instances`, unless it has a `report` or a reason to be `skipped`."""

    instances: int = 0
    report: str = ""
    skipped: str = ""


def _result(case: Case, seed: int, trials: int) -> Result:
    try:
        return Result(case.run(seed, trials))
    except _Failure as failure:
        return Result(report=str(failure))
    except SkipTest as skip:
        return Result(skipped=str(skip))


def _shared_result(index: int) -> Result:
    return _result(*_shared[index])


def _process_count(cases: Sequence[Case]) -> int:
    """Chooses how many processes to fork.

    A fork has the built package, but is not always safe.
    """
    if sys.platform != "linux" or len(cases) < _LEAST_CASES:
        return 1
    if threading.active_count() > 1 or "torch" in sys.modules:
        return 1
    if "fork" not in get_all_start_methods():
        return 1
    return min(len(os.sched_getaffinity(0)), _MOST_PROCESSES)


def results(cases: Sequence[Case], seed: int, trials: int) -> Iterator[Result]:
    """Yields the result of each case, in order. It does not depend on which process ran it."""
    count = _process_count(cases)
    if count == 1:
        yield from (_result(case, seed, trials) for case in cases)
        return
    _shared[:] = [(case, seed, trials) for case in cases]
    pool = ProcessPoolExecutor(count, get_context("fork"))
    try:
        yield from pool.map(_shared_result, range(len(cases)))
    finally:
        pool.shutdown(cancel_futures=True)
        _shared.clear()
