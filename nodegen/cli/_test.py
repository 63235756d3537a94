"""`nodegen test`."""

from __future__ import annotations

import argparse
import signal
import sys
import textwrap
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from .._folders import real_files
from .._wording import counted, printable_lines
from ._common import DIFFERENT, DONE, Commands
from ._model_options import add_library_option, dim_and_size

if TYPE_CHECKING:
    from ..testing._internal import Entry, ModelFile, Result, Settings, Suite

_WIDTH = 96


def positive(text: str) -> int:
    """Parses an option that takes an integer from 1 up."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a number from 1 up, not '{text}'")
    return int(text)


def add_search_options(parser: argparse.ArgumentParser, names_help: str) -> None:
    """Adds the options that say which instances to look for."""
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
        help=names_help,
    )
    parser.add_argument(
        "--seed", metavar="N", type=int, default=0, help="for the search; default: 0"
    )
    parser.add_argument(
        "--from",
        dest="model",
        metavar="MODEL",
        type=Path,
        help="also take this model's own nodes and matches, with their sizes and constants",
    )
    parser.add_argument(
        "--dim",
        action="append",
        type=dim_and_size,
        default=[],
        metavar="NAME=SIZE",
        help="an open dim of the model's inputs; default: a small size that fits",
    )
    parser.add_argument(
        "--trust",
        action="store_true",
        help="open a .pt2 file even if that runs code from it",
    )


def model_file(arguments: argparse.Namespace) -> ModelFile | None:
    """Returns the model of `--from`."""
    from ..testing._internal import ModelFile

    if not arguments.model:
        return None
    path = arguments.model.resolve(strict=True)
    return ModelFile(path, tuple(arguments.dim), arguments.trust)


def register(commands: Commands) -> None:
    """Adds the command."""
    parser = commands.add_parser(
        "test",
        help="test definitions against themselves",
        description="Checks each node's types, expansion, derivative and kernels, and each rule, "
        "on instances that it finds. Exits with 1 if a check fails.",
    )
    add_search_options(
        parser, "only this node or rule, or else the checks with this in their names"
    )
    parser.add_argument(
        "--trials",
        metavar="N",
        type=positive,
        help="about how many graphs each check tries; default: 50",
    )
    add_library_option(parser)
    parser.add_argument(
        "--no-cache",
        action="store_true",
        help="also run the checks that passed, and whose inputs have not changed since",
    )
    parser.add_argument(
        "--in-process",
        action="store_true",
        help="run the checks in this process, without limits or cache, for a debugger",
    )
    parser.set_defaults(run=_run)


def _say(text: str = "") -> None:
    print(printable_lines(text), flush=True)


def matching(entries: Sequence[Entry], name: str) -> list[Entry]:
    """Returns the checks that `-k` chooses. Raises ValueError if there is none."""
    exact = [
        entry
        for entry in entries
        if name in (entry.about, entry.about.rpartition(".")[2], entry.name)
    ]
    found = exact or [entry for entry in entries if name.lower() in entry.name.lower()]
    if not found:
        from ..defs._internal import did_you_mean

        hint = did_you_mean(name, (entry.about for entry in entries))
        raise ValueError(f"no node, rule or check is called '{name}'{hint}")
    return found


class _Tally:
    """The outcomes so far.

    `unchecked` has the names that could not be checked, by the reason.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.passed = self.cached = self.instances = 0
        self.reports: list[str] = []
        self.remarks: list[str] = []
        self.unchecked: dict[str, list[str]] = {}

    def add(self, entry: Entry, result: Result, is_cached: bool) -> str:
        """Counts a result, and returns the check's name with what is to be said of it."""
        if result.report:
            self.reports.append(result.report)
            return f"{entry.check} FAILED"
        if result.skipped:
            self.unchecked.setdefault(result.skipped, []).append(entry.name)
            return f"{entry.check} not checked"
        if result.remark:
            self.remarks.append(
                textwrap.shorten(f"{entry.name}: {result.remark}", 2 * _WIDTH)
            )
        self.passed += 1
        self.cached += is_cached
        self.instances += result.instances
        return f"{entry.check} (cached)" if is_cached else entry.check


def _run_dialect(
    suite: Suite, entries: Sequence[Entry], tally: _Tally, in_process: bool
) -> None:
    by_subject = groupby(entries, lambda entry: (entry.about, entry.kind == "rule"))
    subjects = [(name, list(group)) for (name, _), group in by_subject]
    rules = sum(group[0].kind == "rule" for _, group in subjects)
    nodes = counted(len(subjects) - rules, "node", ",")
    _say(f"{suite.name}: {nodes} and {counted(rules, 'rule', ',')}")
    width = max(len(name) for name, _ in subjects)
    digits = len(str(len(subjects)))
    with closing(suite.results(entries, tally.settings, in_process)) as outcomes:
        for number, (name, group) in enumerate(subjects, 1):
            failures, passed = len(tally.reports), tally.passed
            checks = ", ".join([tally.add(entry, *next(outcomes)) for entry in group])
            verdict = "ok" if tally.passed > passed else "-"
            if len(tally.reports) > failures:
                verdict = "FAIL"
            count = f"{number:{digits}}/{len(subjects)}"
            _say(f"  {count}  {verdict:4}  {name:{width}}  {checks}")
    chosen = {name for name, _ in subjects}
    why = "it has neither `reference` nor `expand`"
    if suite.is_standard:
        why = "its definition says nothing of its types or values"
    if idle := [name for name in suite.idle if name in chosen]:
        tally.unchecked.setdefault(why, []).extend(idle)
    _say()


def _conclude(tally: _Tally, seconds: float) -> None:
    if tally.remarks:
        _say("\n".join(["Instances:", *(f"  {line}" for line in tally.remarks), ""]))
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
    if tally.cached:
        counts.append(f"{tally.cached:,} of them cached")
    if unchecked := sum(map(len, tally.unchecked.values())):
        counts.append(f"{unchecked} with no meaning to check")
    _say(f"{', '.join(counts)} (seed {tally.settings.seed}, {seconds:.1f} s)")


@contextmanager
def _exiting_on_sigterm() -> Iterator[None]:
    """Lets SIGTERM run the handlers at exit, which remove the scratch package."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


@_exiting_on_sigterm()
def _run(arguments: argparse.Namespace) -> int:
    from ..testing._internal import DEFAULT_TRIALS, Settings, Suite, libraries

    start = time.perf_counter()
    uses_cache = not (arguments.no_cache or arguments.in_process)
    model = model_file(arguments)
    suites = [Suite(library, uses_cache) for library in libraries(arguments.defs)]
    every = [entry for suite in suites for entry in suite.entries]
    if not every:
        raise ValueError("the definitions have no node and no rule to test")
    chosen = {e for name in arguments.names or [""] for e in matching(every, name)}
    if arguments.library and all(entry.kind != "cpp" for entry in every):
        raise ValueError(
            "--library needs a node with a meaning and `kernels: {cpp: true}`"
        )
    trials, files = arguments.trials or DEFAULT_TRIALS, real_files(arguments.library)
    tally = _Tally(Settings(arguments.seed, trials, model, files))
    for suite in suites:
        if wanted := [entry for entry in suite.entries if entry in chosen]:
            _run_dialect(suite, wanted, tally, arguments.in_process)
    _conclude(tally, time.perf_counter() - start)
    return DIFFERENT if tally.reports else DONE
