"""Folds `amend` entries into the nodes that they name."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from .._model._drafts import Draft, Given
from .._model._source import Report
from ._options import by_name, is_valid_name

FIELD_GROUPS = ("inputs", "members", "results")
UNKNOWN_RULE = "unknown()"


def amended(
    nodes: dict[str, Draft], amendments: Sequence[Draft], report: Report
) -> dict[str, Draft]:
    """New drafts: those of the builder stay as they are, so that it can write again."""
    by_target = defaultdict(list)
    for amendment in amendments:
        if not is_valid_name(amendment.name, amendment.position, report):
            continue
        if amendment.name not in nodes:
            report.unknown(amendment.position, "node", amendment.name, nodes)
        by_target[amendment.name].append(amendment)
    merged = dict(nodes)
    for name, node in nodes.items():
        if name in by_target:
            merged[name] = _merge(node, by_target[name], report)
    return merged


def _merge(node: Draft, amendments: list[Draft], report: Report) -> Draft:
    parts = [node, *amendments]
    merged = Draft(node.name, node.position, _merge_settings(node, amendments))
    for part in parts:
        for key, items in part.lists.items():
            if key not in FIELD_GROUPS:
                merged.lists[key] += items
    _allow_one("modes", [part.lists["modes"] for part in amendments], node, report)
    for group in FIELD_GROUPS:
        fields = by_name(node.lists[group], "field", report)
        added = [
            [f for f in a.lists[group] if f.name not in fields] for a in amendments
        ]
        _allow_one(group, added, node, report)
        for amendment in amendments:
            for name, field in by_name(amendment.lists[group], "field", report).items():
                if name in fields:
                    fields[name] = _merge_field(fields[name], field)
                else:
                    fields[name] = field
        merged.lists[group] = list(fields.values())
    return merged


def _merge_settings(node: Draft, amendments: list[Draft]) -> list[tuple[str, Given]]:
    """One amendment's `doc` goes above the node's own. A further one is a repeat."""
    own = list(node.settings)
    added = [setting for amendment in amendments for setting in amendment.settings]
    below, above = _find_doc(own), _find_doc(added)
    if below is not None and above is not None:
        own.remove(("doc", below))
        text = f"{above.value.rstrip()}\n\n{below.value}"
        added[added.index(("doc", above))] = "doc", Given(text, above.position)
    return own + added


def _find_doc(settings: list[tuple[str, Given]]) -> Given | None:
    docs = (given for key, given in settings if key == "doc")
    return next((given for given in docs if isinstance(given.value, str)), None)


def _allow_one(
    group: str, additions: list[list[Draft]], node: Draft, report: Report
) -> None:
    """The order of what two amendments add would depend on the order of the files."""
    places = [added[0].position for added in additions if added]
    if len(places) > 1:
        report.repeated(f"an addition to the {group} of '{node.name}'", *places[:2])


def _merge_field(field: Draft, amendment: Draft) -> Draft:
    """A type rule may take the place of `unknown()`; no other key is given twice."""
    gives_type = any(key == "type" for key, _ in amendment.settings)
    kept = [
        (key, given)
        for key, given in field.settings
        if not (gives_type and key == "type" and given.value == UNKNOWN_RULE)
    ]
    return replace(field, settings=kept + amendment.settings)
