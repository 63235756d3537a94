"""`nodegen test`."""

from __future__ import annotations

import argparse
import importlib
import textwrap
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import TYPE_CHECKING

from .._wording import counted, printable_lines
from ._common import DIFFERENT, DONE, Commands, users_code

if TYPE_CHECKING:
    from ..testing._internal import Case, Library, Result

_WIDTH = 96


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a number from 1 up, not '{text}'")
    return int(text)


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser(
        "test",
        help="test definitions against themselves",
        description="Checks each node's types, expansion and derivative, and each rule, "
        "on instances that it finds. Exits with 1 if a check fails.",
    )
    parser.add_argument(
        "defs",
        metavar="DEFS",
        nargs="?",
        help="a folder or a shipped dialect's name; default: the project's dialects",
    )
    parser.add_argument(
        "-k",
        metavar="NAME",
        dest="names",
        action="append",
        help="only this node or rule, or else the checks with this in their names",
    )
    parser.add_argument(
        "--seed", metavar="N", type=int, default=0, help="for the search; default: 0"
    )
    parser.add_argument(
        "--trials",
        metavar="N",
        type=_positive,
        help="about how many graphs each check tries; default: 50",
    )
    parser.set_defaults(run=_run)


def _say(text: str = "") -> None:
    print(printable_lines(text), flush=True)


def _matching(cases: Sequence[Case], name: str) -> list[Case]:
    from ..defs._internal import did_you_mean

    exact = [case for case in cases if name in (case._about, case.name)]
    found = exact or [case for case in cases if name.lower() in case.name.lower()]
    if not found:
        hint = did_you_mean(name, (case._about for case in cases))
        raise ValueError(f"no node, rule or check is called '{name}'{hint}")
    return found


@dataclass
class _Tally:
    """The outcomes so far.

    `unchecked` has the names that could not be checked, by the reason.
    """

    seed: int
    trials: int
    passed: int = 0
    instances: int = 0
    reports: list[str] = field(default_factory=list)
    unchecked: dict[str, list[str]] = field(default_factory=dict)

    def add(self, case: Case, result: Result) -> str:
        """Counts a result, and returns the check's name with what is to be said of it."""
        if result.report:
            self.reports.append(result.report)
            return f"{case._check} FAILED"
        if result.skipped:
            self.unchecked.setdefault(result.skipped, []).append(case.name)
            return f"{case._check} not checked"
        self.passed += 1
        self.instances += result.instances
        return case._check


def _run_dialect(library: Library, cases: Sequence[Case], tally: _Tally) -> None:
    from ..testing._internal import results, without_meaning

    dialect = library.dialect
    package = library.package_name
    with users_code(f"importing the dialect {dialect.name}"):
        importlib.import_module(package)
    by_subject = groupby(cases, lambda case: (case._about, case._is_rule))
    subjects = [(name, list(group)) for (name, _), group in by_subject]
    rules = sum(group[0]._is_rule for _, group in subjects)
    nodes = counted(len(subjects) - rules, "node", ",")
    _say(f"{dialect.name}: {nodes} and {counted(rules, 'rule', ',')}")
    width = max(len(name) for name, _ in subjects)
    digits = len(str(len(subjects)))
    outcomes = results(cases, tally.seed, tally.trials)
    for number, (name, group) in enumerate(subjects, 1):
        failures, passed = len(tally.reports), tally.passed
        checks = ", ".join([tally.add(case, next(outcomes)) for case in group])
        verdict = "ok" if tally.passed > passed else "-"
        if len(tally.reports) > failures:
            verdict = "FAIL"
        count = f"{number:{digits}}/{len(subjects)}"
        _say(f"  {count}  {verdict:4}  {name:{width}}  {checks}")
    chosen = {name for name, _ in subjects}
    why = "it has neither `reference` nor `expand`"
    if dialect.standard:
        why = "its definition says nothing of its types or values"
    if idle := [name for name in without_meaning(dialect) if name in chosen]:
        tally.unchecked.setdefault(why, []).extend(idle)
    _say()


def _conclude(tally: _Tally, seconds: float) -> None:
    for report in tally.reports:
        _say(f"{report}\n")
    for why, names in tally.unchecked.items():
        _say(f"No meaning to check, since {why} ({len(names)}):")
        _say(textwrap.indent(textwrap.fill(", ".join(names), _WIDTH - 2), "  ") + "\n")
    counts = []
    if tally.reports:
        counts.append(f"{counted(len(tally.reports), 'check', ',')} failed")
    if tally.passed:
        instances = counted(tally.instances, "instance", ",")
        counts.append(f"{counted(tally.passed, 'check', ',')} passed on {instances}")
    if unchecked := sum(map(len, tally.unchecked.values())):
        counts.append(f"{unchecked} with no meaning to check")
    _say(f"{', '.join(counts)} (seed {tally.seed}, {seconds:.1f} s)")


def _run(arguments: argparse.Namespace) -> int:
    from ..testing._internal import DEFAULT_TRIALS, cases_of, libraries

    start = time.perf_counter()
    found = {library: cases_of(library) for library in libraries(arguments.defs)}
    every = [case for cases in found.values() for case in cases]
    if not every:
        raise ValueError("the definitions have no node and no rule to test")
    chosen = {c for name in arguments.names or [""] for c in _matching(every, name)}
    tally = _Tally(arguments.seed, arguments.trials or DEFAULT_TRIALS)
    for library, cases in found.items():
        if wanted := [case for case in cases if case in chosen]:
            _run_dialect(library, wanted, tally)
    _conclude(tally, time.perf_counter() - start)
    return DIFFERENT if tally.reports else DONE
