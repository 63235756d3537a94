"""A dialect's Markdown reference."""

from __future__ import annotations

import re

from .._spec import FLAGS
from ..defs._internal import (
    Dialect,
    Expression,
    Field,
    Input,
    Member,
    Named,
    Node,
    Plain,
    Result,
)
from ._layout import literal
from ._render import environment

_LINK = re.compile(r"(https?://[\w./#%-]*\w)", re.ASCII)


def text(content: object) -> str:
    """Markdown that shows as this text, on one line. Bare web addresses become links."""
    parts = _LINK.split(" ".join(str(content).split()))
    escaped = [
        re.sub(r"[\\`*_{}\[\]<>#|~&$]|^[-+=]|(?<=^\d)[.)]", r"\\\g<0>", p)
        for p in parts
    ]
    escaped[1::2] = [f"<{address}>" for address in parts[1::2]]
    return "".join(escaped)


def _versions(item: Node | Field) -> list[str]:
    return [
        f"{end} {getattr(item, end)}"
        for end in ("since", "until")
        if getattr(item, end)
    ]


def _expressions(field: Field) -> dict[str, Expression | None]:
    """Returns a field's expressions by their keys in YAML."""
    if isinstance(field, Member):
        return {"implied": field.implied, "parameters": field.parameters}
    if isinstance(field, Result):
        return {"type": field.rule, "infer": field.infer, "content": field.content}
    return {}


def field_notes(field: Field) -> list[str]:
    flags = ("optional", "variadic", "setter")
    notes = [flag for flag in flags if getattr(field, flag, False)]
    if isinstance(field, Member):
        notes.insert(0, field.type_name)
        if isinstance(field.default, Named):
            notes.append(f"default {field.default.name}")
        elif field.default is not None:
            notes.append(f"default {field.default!r}")
    for key, expression in _expressions(field).items():
        if expression is not None:
            notes.append(f"{key}: {expression.text}")
    if isinstance(field, Result) and field.aliases:
        notes.append(f"aliases {field.aliases}")
    if isinstance(field, Input) and field.elem_kinds:
        notes.append(" or ".join(field.elem_kinds))
    if isinstance(field, Input) and field.shape is not None:
        notes.append(f"shape: {field.shape_text}")
    notes += _versions(field)
    if field.annotations:
        notes.append(f"annotations: {literal(field.annotations)}")
    return notes


def node_notes(node: Node) -> list[str]:
    flags = (*FLAGS, "fused_activation", "gradient")
    notes = [flag.replace("_", " ") for flag in flags if getattr(node, flag)]
    notes += [f"overwrites {name}" for name in node.overwrites]
    notes += _versions(node)
    if not node.serialize:
        notes.append("not serialised")
    return notes


def plain(data: Plain) -> str:
    """A part of an example, on one line."""
    if isinstance(data, dict):
        return "{" + ", ".join(f"{k}: {plain(v)}" for k, v in data.items()) + "}"
    if isinstance(data, list):
        return f"[{', '.join(map(plain, data))}]"
    return "null" if data is None else data


def reference_page(dialect: Dialect) -> str:
    env = environment([])
    env.filters.update(
        text=text, plain=plain, field_notes=field_notes, node_notes=node_notes
    )
    return env.get_template("parts/reference.md.jinja").render(dialect=dialect)
