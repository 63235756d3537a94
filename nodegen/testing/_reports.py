"""The text of a failure."""

from __future__ import annotations

from collections.abc import Sequence

from ..defs._internal import Position, Trials
from ..graph._internal import printable
from ._examples import example_text, tensor_text, value_text
from ._instances import Instance, Same, Tensor, is_list, parts
from ._outcomes import Mistake
from ._subjects import Subject

_LONGEST_LINE = 400
_MOST_SOURCE_LINES = 8


def _entry_of(key: Position | None, trials: Trials) -> Position:
    """Where the node is named, in the definition or amendment that has the key."""
    if key is None:
        return trials.entries[0]
    above = [e for e in trials.entries if e.source == key.source and e.line <= key.line]
    return max(above, default=trials.entries[0])


def _source_lines(at: Position) -> list[str]:
    """The line of a key, and those that are indented below it."""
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
    """A tab in a row's text sets a remark apart."""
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


def _text(lines: Sequence[str]) -> str:
    return "\n".join(map(printable, lines))


def mistake_report(subject: Subject, mistake: Mistake) -> str:
    """The definition, the instance, what went wrong, and how to repeat it."""
    name, trials = subject.name, subject.trials
    entries = mistake.instance.items()
    instance = {k: v for k, v in entries if not subject.goes_without_saying(k)}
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
    return _text(lines)


def untried_report(
    name: str, trials: Trials, check: str, reasons: Sequence[str], template: str
) -> str:
    """For a check that found no instance."""
    summary = f"found no instance for the check '{check}'; give it an example"
    lines = _head(name, summary, "", trials)
    if reasons:
        lines += ["", "  What most often stood in the way:"]
        lines += [f"    {_clipped(reason)}" for reason in reasons]
    lines += ["", f"  Add one to {name}, with as much as it takes to be valid:"]
    return _text([*lines, f"    examples: [{template}]"])


def missing_report(name: str, trials: Trials, check: str, error: ImportError) -> str:
    """For a check whose runtime is not installed."""
    return _text(_head(name, f"cannot run the check '{check}': {error}", "", trials))
