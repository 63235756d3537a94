"""Runs one check in this process, and words its failure."""

from __future__ import annotations

import importlib
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from .._collections import items
from .._wording import printable
from ..defs._internal import Node, Position, Rule, Trials
from ..execute._internal import TORCH_DOMAIN
from ..graph import InputDef, MemberDef
from ._checks import CopiesCheck, TypesCheck
from ._derivative_check import DerivativeCheck
from ._examples import example_text, tensor_text, value_text
from ._given import block_at
from ._instances import Instance, Same, Tensor, is_list
from ._kernel_checks import LibraryCheck, NumpyKernelCheck, TorchKernelCheck
from ._library import Library
from ._outcomes import Counterexample
from ._random_instances import has_default
from ._search import run_trials
from ._subjects import Subject, node_subject, rule_subject
from ._suite import UPGRADE, VECTORS, Entry, Result, Settings, has_own_meaning
from ._upgrade_check import UpgradeCheck, upgrade_position, upgrade_subject
from ._value_checks import CommutativeCheck, ExpansionCheck, RuleCheck

_LONGEST_LINE = 400
_MOST_SOURCE_LINES = 8

_KINDS = (
    CopiesCheck,
    TypesCheck,
    ExpansionCheck,
    CommutativeCheck,
    DerivativeCheck,
    RuleCheck,
    UpgradeCheck,
    NumpyKernelCheck,
    TorchKernelCheck,
    LibraryCheck,
)


def _entry_of(key: Position | None, trials: Trials) -> Position:
    """Returns where the node is named, in the definition or amendment that has the key."""
    if key is None:
        return trials.entries[0]
    above = [e for e in trials.entries if e.source == key.source and e.line <= key.line]
    return max(above, default=trials.entries[0])


def _source_lines(at: Position) -> list[str]:
    """Returns the line of a key, and those that are indented below it."""
    first = at.source.line(at.line)
    indent = len(first) - len(first.lstrip())
    places = islice(block_at(at), _MOST_SOURCE_LINES)
    lines = ((place.line, at.source.line(place.line)) for place in places)
    return [f"{number:5} | {line[indent:]}" for number, line in lines if line]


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
        elif is_list(value) and any(isinstance(p, Tensor) for p in items(value)):
            for index, part in enumerate(items(value)):
                text = tensor_text(part) if isinstance(part, Tensor) else "omitted"
                rows.append((f"{name}[{index}]", text))
        elif isinstance(value, Same):
            rows.append((name, f"the same value as {value.slot}"))
        elif value is not None:
            rows.append((name, value_text(value)))
    return rows


def _printable_text(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines))


def _counterexample_report(
    subject: Subject, mistake: Counterexample, takes_examples: bool
) -> str:
    """Reports the definition, the instance, what went wrong, and how to repeat it."""
    name, trials = subject.name, subject.trials
    entries = mistake.instance.items()
    instance = {k: v for k, v in entries if not subject.is_implied(k)}
    given = _instance_rows(instance)
    width = max(len(label) for label, _ in [*given, *mistake.rows])
    lines = _head(name, mistake.summary, mistake.key, trials)
    if at := mistake.position:
        entry = _entry_of(at, trials)
        place = entry if entry.source == at.source else at
        lines = [f"{place}: error: {name}: {mistake.summary}", *_source_lines(at)]
    if given:
        lines += ["", "  The smallest instance found:", *_table(given, width)]
    lines += ["", *_table(mistake.rows, width), ""]
    if mistake.advice:
        lines.append(f"  {mistake.advice}")
    if mistake.instance and takes_examples:
        lines.append(f"  To repeat it, add this to {name}:")
        lines.append(f"    examples: [{example_text(instance)}]")
    return _printable_text(lines).rstrip()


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


def _is_left_to_runtime(item: Node | Rule, library: Library) -> bool:
    return isinstance(item, Node) and not has_own_meaning(item, library.dialect)


def import_libraries(library: Library) -> None:
    """Imports PyTorch ahead of the checks that need it, since that is slow and large."""
    if any(dialect.domain == TORCH_DOMAIN for dialect, _ in library.dialects()):
        # A check that needs it says what to install.
        with suppress(ImportError):
            importlib.import_module("torch")


def run_check(library: Library, entry: Entry, settings: Settings) -> Result:
    """Runs a check. Raises DefinitionError for an example that cannot be read."""
    item, name = entry.item(library.dialect), entry.about
    if isinstance(item, Rule):
        subject = rule_subject(item, library)
    elif entry.kind == UPGRADE:
        subject = upgrade_subject(item, library)
        subject.name = name
    else:
        subject = node_subject(item, library)
        subject.libraries = settings.libraries
    if entry.kind == LibraryCheck.name and not settings.libraries:
        return Result(skipped="its C++ kernel was not given with --library")
    try:
        if entry.kind == VECTORS:
            from ._vectors import vectors_of

            return vectors_of(subject, settings)
        kind = next(kind for kind in _KINDS if kind.name == entry.kind)
        findings = run_trials(
            kind, subject, settings.seed, settings.trials, settings.model
        )
    except ImportError as error:
        if entry.kind == TorchKernelCheck.name and library.dialect.standard:
            return Result(skipped="PyTorch is not installed")
        summary = f"cannot run the check '{entry.check}': {error}"
        return Result(report=_printable_text(_head(name, summary, "", subject.trials)))
    if (mistake := findings.mistake) is not None:
        if is_frozen := isinstance(item, Node) and entry.kind == UPGRADE:
            mistake.position = upgrade_position(item, library)
        takes_examples = not (
            is_frozen or (isinstance(item, Rule) and item.is_reversed)
        )
        return Result(report=_counterexample_report(subject, mistake, takes_examples))
    if findings.has_evidence:
        return Result(findings.count, remark=findings.remark)
    if findings.missing_meaning:
        return Result(skipped=findings.missing_meaning)
    if findings.lacks_kernel and _is_left_to_runtime(item, library):
        return Result(skipped="the runtime has no kernel for it")
    if entry.kind == UPGRADE:
        return Result(
            skipped="no instance was found, and a frozen node takes no example"
        )
    reasons, template = findings.commonest_reasons(), _template(subject)
    return Result(
        report=_untried_report(name, subject.trials, entry.check, reasons, template)
    )
