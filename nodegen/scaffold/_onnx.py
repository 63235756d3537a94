"""Definitions from ONNX schemas. One class covers versions while its fields keep their meaning."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import onnx

from .._folders import shipped
from ..defs._internal import ELEM_KINDS, camel_case, upper_snake_case
from ._files import Definition, Inline, Scaffold, existing, present
from ._schemas import Parameter, Version, read_schema

# The versions at which an operator's meaning changed in a way that its schema hides.
_NEW_MEANING = {
    # Broadcasting went from aligning at `axis` to numpy's rule.
    7: "Add And Div Equal Greater Less Mul Or PRelu Pow Sub Xor"
    # `is_test` went, and with it the default of training.
    " BatchNormalization Dropout",
    2: "Pad",  # another order of the pads
    6: "Tile",
    9: "Scan",  # no batch axis
    11: "Resize",  # other default coordinates
    14: "BatchNormalization",  # other outputs
    16: "RoiAlign",  # other default coordinates
    21: "GroupNormalization",  # scale and bias per channel
}
Run = list[Version]  # the versions of one class


def _names(parameters: Sequence[Parameter]) -> list[str]:
    return [parameter.name.lower() for parameter in parameters]


def _keeps_places(old: Sequence[Parameter], new: Sequence[Parameter]) -> bool:
    """Parameters may be renamed, and come or go at the end, but not move."""
    moved = any(
        name in _names(new) and _names(new).index(name) != i
        for i, name in enumerate(_names(old))
    )
    return not moved and all(
        a.variadic == b.variadic for a, b in zip(old, new, strict=False)
    )


def _continues(run: Run, new: Version) -> bool:
    last = run[-1]
    if not new.domain and new.op in _NEW_MEANING.get(new.since, "").split():
        return False
    if not (
        _keeps_places(last.inputs, new.inputs)
        and _keeps_places(last.outputs, new.outputs)
    ):
        return False
    dropped = {name.lower() for name in last.attributes.keys() - new.attributes.keys()}
    if dropped & set(_names(new.inputs)):
        return False  # an attribute became an input
    for side in ("inputs", "outputs"):
        counts = [len(getattr(version, side)) for version in run]
        if counts[-1] < min(max(counts), len(getattr(new, side))):
            return False  # a place that was dropped is used again
    earlier = {name for version in run for name in version.attributes}
    return all(
        last.attributes.get(name) == a
        for name, a in new.attributes.items()
        if name in earlier
    )


def _runs(versions: Iterable[Version]) -> list[Run]:
    runs: list[Run] = []
    for version in sorted(versions, key=lambda version: version.since):
        if runs and _continues(runs[-1], version):
            runs[-1].append(version)
        else:
            runs.append([version])
    return runs


def _span(run: Run, has: Callable[[Version], bool]) -> dict[str, Any]:
    since = next((b.since for a, b in pairwise(run) if has(b) and not has(a)), None)
    until = next((b.since for a, b in pairwise(run) if has(a) and not has(b)), None)
    return {"since": since, "until": until}


def _value_field(
    run: Run, side: str, index: int, pinned: int
) -> tuple[str, Definition]:
    having = [version for version in run if index < len(getattr(version, side))]
    forms: list[Parameter] = [getattr(version, side)[index] for version in having]
    # The name is the one in the newest version that has been scaffolded before.
    name = forms[max(sum(version.since <= pinned for version in having) - 1, 0)].name
    optional, variadic = any(form.optional for form in forms), forms[-1].variadic
    span = _span(run, having.__contains__)
    field = present(optional=optional, variadic=variadic)
    if having[-1] is run[-1]:
        field |= present(type_var=forms[-1].type_var)
    if side == "outputs" and not (optional or variadic or any(span.values())):
        field = Inline(type="unknown()", **field)
    if side == "inputs" and all(form.kinds for form in forms):
        field["elem_kinds"] = [
            k for k in ELEM_KINDS if any(k in (form.kinds or ()) for form in forms)
        ]
    return name, Inline(field | present(**span))


def _value_fields(run: Run, side: str, pinned: int) -> dict[str, Definition]:
    fields: dict[str, Definition] = {}
    for index in range(max(len(getattr(version, side)) for version in run)):
        name, field = _value_field(run, side, index, pinned)
        fields[f"{name}{index}" if name in fields else name] = field
    return fields


def _members(run: Run) -> dict[str, Definition]:
    attributes = {name: a for version in run for name, a in version.attributes.items()}
    return {
        name: present(
            type=type,
            default=list(default) if isinstance(default, tuple) else default,
            optional=default is None and not required,
            setter=True,
            **_span(run, lambda version, name=name: name in version.attributes),  # type: ignore[misc]
        )
        for name, (type, default, required) in sorted(attributes.items())
    }


def _definition(
    run: Run, until: int | None, pinned: int, doc: str, home: str
) -> Definition:
    first = run[0]
    header = present(
        doc=doc,
        op=first.op,
        domain=None if first.domain == home else first.domain,
        since=first.since if first.since > 1 else None,
        until=until,
    )
    inputs, results = (
        _value_fields(run, side, pinned) for side in ("inputs", "outputs")
    )
    return {**header, "inputs": inputs, "members": _members(run), "results": results}


class _Names:
    """A class keeps the name that an earlier scaffold gave it."""

    def __init__(self, earlier: dict[str, Definition], home: str) -> None:
        self._earlier = {
            (n.get("domain", home), n.get("op", name), n.get("since", 1)): name
            for name, n in earlier.items()
        }
        self._taken = set(map(upper_snake_case, earlier))
        self._known_ops = {key[:2] for key in self._earlier}

    def give(self, first: Version, is_newest: bool) -> str:
        if name := self._earlier.get(first[:3]):
            return name
        name = camel_case(first.op)
        if not is_newest or first[:2] in self._known_ops:
            name += f"V{first.since}"
        while upper_snake_case(name) in self._taken:
            name = (camel_case(first.domain.rpartition(".")[2]) or "Onnx") + name
        self._taken.add(upper_snake_case(name))
        return name


def scaffold_versions(
    versions: Sequence[Version],
    settings: dict[str, Any],
    earlier_folder: Path,
    doc: Callable[[Version], str],
) -> dict[str, Definition]:
    home = settings["domain"]
    old_settings, earlier = existing(earlier_folder)
    pins = (
        {home: old_settings.get("version", 1), **old_settings.get("versions", {})}
        if earlier
        else {}
    )
    by_op, names, nodes = defaultdict(list), _Names(earlier, home), {}
    for version in versions:
        by_op[version.domain != home, version.domain, version.op].append(version)
    for (_, domain, _), history in sorted(by_op.items()):
        runs = _runs(history)
        for run, following in zip(runs, [*runs[1:], None], strict=True):
            name = names.give(run[0], following is None)
            node = _definition(
                run,
                (following and following[0].since) or None,
                pins.get(domain, 2**31),
                doc(run[-1]),
                home,
            )
            nodes[name] = {
                key: value
                for key, value in node.items()
                if (key, value) != ("op", name)
            }
    return nodes


def dialect_settings(name: str, home: str, newest: dict[str, int]) -> dict[str, Any]:
    others = Inline(
        sorted((domain, v) for domain, v in newest.items() if domain != home)
    )
    return {
        "name": name,
        "domain": home,
        "version": newest[home],
        **present(versions=others or None),
        "standard": True,
    }


def _newest(versions: Sequence[Version]) -> dict[str, int]:
    return {
        v.domain: v.since for v in sorted(versions, key=lambda version: version.since)
    }


def _file_of(name: str, node: Definition) -> str:
    """Short files keep the import of one class quick."""
    return (node.get("domain") or "").replace(".", "_") or f"ops_{name[0].lower()}"


def _specification(version: Version) -> str:
    page = "Changelog-ml" if version.domain == "ai.onnx.ml" else "Changelog"
    anchor = f"{version.domain}.{version.op}-{version.since}".lstrip(".")
    return f"See https://github.com/onnx/onnx/blob/main/docs/{page}.md#{anchor}"


def from_onnx(out: Path) -> Scaffold:
    versions = list(map(read_schema, onnx.defs.get_all_schemas_with_history()))
    settings = dialect_settings(
        "onnx", "", _newest(versions) | {"": onnx.defs.onnx_opset_version()}
    )
    earlier = out if existing(out)[1] else shipped("node_defs") / "onnx"
    nodes = scaffold_versions(versions, settings, earlier, _specification)
    return Scaffold("the schemas of onnx", settings, nodes, _file_of)


def from_onnxruntime(out: Path) -> Scaffold:
    """The operators that onnxruntime adds to onnx's."""
    from ..execute._onnxruntime import import_onnxruntime

    schemas = (
        import_onnxruntime().capi.onnxruntime_pybind11_state.get_all_operator_schema()
    )
    versions = [read_schema(s) for s in schemas if not onnx.defs.has(s.name, s.domain)]
    settings = dialect_settings("onnxruntime", "com.microsoft", _newest(versions))
    doc = "See https://github.com/microsoft/onnxruntime/blob/main/docs/ContribOperators.md"
    nodes = scaffold_versions(versions, settings, out, lambda version: doc)
    return Scaffold("the schemas of onnxruntime", settings, nodes, _file_of)
