"""Checks enums and user-defined member types."""

from __future__ import annotations

from collections.abc import Sequence

from ..._spec import MEMBER_ROWS
from .._model import _names
from .._model._drafts import Draft, Given
from .._model._nodes import Enum, Named, UserType
from .._model._source import Position, Report
from ._options import Namespace, Options, by_name

FUSED_ACTIVATION = "FusedActivation"
_ACTIVATIONS = ("NONE", "RELU", "CLIP", "TANH", "SIGMOID", "LEAKY_RELU")


def enum_cases(cases: Sequence[Given], report: Report) -> tuple[Named, ...]:
    names = Namespace(report, "rename one")
    drafts = by_name((Draft(*given) for given in cases), "case", report)
    checked = tuple(
        Named(
            name=name,
            python_name=_names.upper_snake_case(name),
            position=draft.position,
        )
        for name, draft in drafts.items()
    )
    for case in checked:
        names.claim(case.python_name, f"the case '{case.name}'", case.position)
    return checked


def _enum(options: Options) -> Enum:
    cases = options.listed("cases")
    if not cases:
        options.report.error(options.position, f"the enum '{options.name}' has no case")
    return Enum(
        name=options.name,
        python_name=_names.enum_name(options.name),
        position=options.position,
        cases=enum_cases(cases, options.report),
    )


def default_activations(at: Position) -> Enum:
    cases = tuple(
        Named(name=name, python_name=name, position=at) for name in _ACTIVATIONS
    )
    return Enum(
        name=FUSED_ACTIVATION, python_name=FUSED_ACTIVATION, position=at, cases=cases
    )


def _user_type(options: Options) -> UserType:
    options.require("python")
    paths = {key: options.path(key) for key in ("equal", "hash", "encode", "decode")}
    if paths["encode"] or paths["decode"]:
        options.require("encode", "decode")
    return UserType(
        name=options.name,
        python_name=_names.enum_name(options.name),
        position=options.position,
        python=options.path("python") or "object",
        functions={key: path for key, path in paths.items() if path},
    )


def check_types(
    enums: Sequence[Draft], types: Sequence[Draft], report: Report
) -> dict[str, Enum | UserType]:
    enum_ids = set(map(id, enums))
    checked: dict[str, Enum | UserType] = {}
    for name, draft in sorted(by_name([*enums, *types], "type", report).items()):
        if name in MEMBER_ROWS:
            report.error(draft.position, f"'{name}' is a built-in member type")
        if id(draft) in enum_ids:
            checked[name] = _enum(Options(draft, report))
        else:
            checked[name] = _user_type(Options(draft, report))
    return checked
