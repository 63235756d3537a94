"""Checks `examples` and `tolerance`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum

from .._spec import parse_float
from ._check_nodes import NodeChecker
from ._drafts import Draft, Given, Options
from ._model_dialect import TOLERANT, Example, Plain, Trials
from ._model_nodes import Node
from ._model_notation import Pattern
from ._source import Position, Report, Text, locate

# Tells apart the fields of one name in a pattern.
_NUMBERED = re.compile(r"_\d+$")
_TYPE_ALONE = re.compile(r"\?|[\w <]+\[[^]]*\]>?(\s+in\s.*)?")


def _plain(value: object) -> Plain:
    """Brings data from YAML or from Python into one form."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if value is None or (isinstance(value, Text) and value.is_null):
        return None
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    if isinstance(value, Enum) and not isinstance(value.value, str):
        return value.name
    if isinstance(value, Enum):
        return str(value.value)
    return str(value)


def has_data(given: Plain) -> bool:
    """Whether an example gives a tensor's elements, and not only its type."""
    if isinstance(given, list):
        return any(map(has_data, given))
    return isinstance(given, str) and not _TYPE_ALONE.fullmatch(given.strip())


def _field_names(nodes: Iterable[Node]) -> dict[str, str]:
    """Maps each way to name a field to its Python name."""
    fields = [field for node in nodes for field in node.fields]
    names = {field.name: field.python_name for field in fields}
    return names | {field.python_name: field.python_name for field in fields}


def _is_among(name: str, names: Mapping[str, str]) -> bool:
    return name in names or _NUMBERED.sub("", name) in names


def _example(
    given: Given, names: Mapping[str, str], what: str, report: Report
) -> Example:
    values: dict[str, Plain] = {}
    if not isinstance(given.value, Mapping):
        message = f"an example maps names to values, not {given.value!r:.60}"
        report.error(given.position, message)
        return Example(given.position, values)
    for key, value in given.value.items():
        name = str(key)
        if not _is_among(name, names):
            report.unknown(given.position, what, key, names)
        values[names.get(name, name)] = _plain(value)
    return Example(given.position, values)


def _number(value: object, at: Position, report: Report) -> float:
    try:
        number = parse_float(str(value))
    except ValueError:
        number = -1.0
    if not number >= 0:
        message = f"a tolerance is a number from 0 up, not '{value}'"
        report.error(locate(value, at), message)
    return number


def check_tolerance(given: Given | None, report: Report) -> dict[str, float]:
    """Returns the tolerance by its keys. A single number is for values and derivatives."""
    if given is None:
        return {}
    value, at = given
    if not isinstance(value, Mapping):
        return dict.fromkeys(("values", "derivative"), _number(value, at, report))
    for key in value.keys() - set(TOLERANT):
        report.unknown(at, "key", key, TOLERANT)
    return {str(key): _number(number, at, report) for key, number in value.items()}


def _places(node: Node, checker: NodeChecker) -> dict[str, Position]:
    """Finds where each key was written, in the node or else in a base.

    An input's derivative goes by `derivative.<input>`, and a condition by `verify.<text>`.
    """
    names = _field_names([node])
    places: dict[str, Position] = {}
    for owner in reversed(list(node.lineage())):
        given = checker.options[owner.name].given
        lists = checker.drafts[owner.name].lists
        places |= {key: setting.position for key, setting in given.items()}
        for condition in lists["verify"]:
            text = " ".join(str(condition.value).split())
            places[f"verify.{text}"] = condition.position
        for draft in lists["derivative"]:
            places[f"derivative.{names.get(draft.name)}"] = draft.position
        for draft in lists["results"]:
            for key, setting in draft.settings:
                places[f"{key}.{names.get(draft.name)}"] = setting.position
    return places


def node_trials(
    node: Node, checker: NodeChecker, amendments: Sequence[Draft], report: Report
) -> Trials:
    """Returns a node's examples, with those of its bases, and the nearest tolerance."""
    names = _field_names([node])
    examples: list[Example] = []
    # A base's known answers are not those of a node that computes something else.
    outdated: set[str] = set()
    for owner in node.lineage():
        for given in checker.drafts[owner.name].lists["examples"]:
            at, values = _example(given, names, "field", report)
            kept = {
                name: value
                for name, value in values.items()
                if name not in outdated or not has_data(value)
            }
            examples.append(Example(at, kept))
        if checker.options[owner.name].given.keys() & {"reference", "expand"}:
            outdated = {result.python_name for result in node.results}
    return Trials(
        tuple(examples),
        check_tolerance(checker.inherited(node, "tolerance"), report),
        _places(node, checker),
        (node.position, *(amendment.position for amendment in amendments)),
        len(examples) - len(checker.drafts[node.name].lists["examples"]),
    )


def pattern_examples(options: Options, variables: Iterable[str]) -> list[Example]:
    """Returns the examples of a rule or a named pattern, which may name `variables`."""
    names = {name: name for name in variables}
    listed = options.listed("examples")
    return [_example(given, names, "variable", options.report) for given in listed]


def _pattern_names(pattern: Pattern) -> dict[str, str]:
    names = _field_names(node.callee.node for node in pattern.walk())
    return names | {variable.name: variable.name for variable in pattern.variables()}


def _within(example: Example, names: Mapping[str, str]) -> Example:
    """The part of an example that one alternative has names for."""
    values = {
        names.get(name, name): value
        for name, value in example.values.items()
        if _is_among(name, names)
    }
    return Example(example.position, values)


def _combined(groups: Sequence[Sequence[Example]]) -> tuple[Example, ...]:
    """Merges the nth examples of all groups. A later group wins, and a short one repeats."""
    combined = []
    for index in range(max(map(len, groups))):
        chosen = [group[index % len(group)] for group in groups if group]
        values = {k: v for example in chosen for k, v in example.values.items()}
        combined.append(Example(chosen[-1].position, values))
    return tuple(combined)


def rule_trials(
    options: Options,
    alternatives: Sequence[tuple[Pattern, Sequence[Sequence[Example]]]],
    tolerance: Mapping[str, float],
) -> list[Trials]:
    """Returns the examples for each alternative, given those of its named patterns.

    An example names variables, and the fields that a pattern leaves open.
    """
    own_names = [_pattern_names(pattern) for pattern, _ in alternatives]
    examples = pattern_examples(options, (name for own in own_names for name in own))
    places = {key: setting.position for key, setting in options.given.items()}
    trials = []
    for own, (_, inlined) in zip(own_names, alternatives, strict=True):
        combined = _combined([*inlined, [_within(e, own) for e in examples]])
        inherited = len(combined) - len(examples)
        trials.append(
            Trials(combined, tolerance, places, (options.position,), inherited)
        )
    return trials
