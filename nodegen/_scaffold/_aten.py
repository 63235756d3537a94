"""Definitions from PyTorch's operator schemas."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from .._folders import shipped
from ..defs._internal import camel_case, did_you_mean
from ..fx._internal import Argument, Return, find_target, is_operator, schema_of
from ._files import Definition, Scaffold, existing, present

# isort: split
# After `fx._internal`, which says what to install if this is missing.
import torch

# Beyond the core set: what undecomposed exports of vision and language models use.
_COMMON = (
    (Path(__file__).parent / "common_aten_ops.txt").read_text(encoding="utf-8").split()
)


def _all_ops() -> list[str]:
    """Asks the dispatcher, as `dir(torch.ops.aten)` lists only those already looked up."""
    names = torch._C._dispatch_get_all_op_names()
    return sorted(
        name.removeprefix("aten::") for name in names if name.startswith("aten::")
    )


def _operator(op: str) -> torch._ops.OpOverload:
    target = find_target("aten", op)
    assert is_operator(target)
    return target


def _readable_name(op: str, joint: str = "") -> str:
    name, _, overload = op.partition(".")
    if name.startswith("__") and name.endswith("__"):
        prefix, suffix = "Dunder", ""
    else:
        prefix = "Private" * name.startswith("_")
        suffix = "Inplace" * name.endswith("_")
    if overload:
        suffix += joint + camel_case(overload)
    return prefix + camel_case(name) + suffix


def _names(ops: Sequence[str], earlier: dict[str, Definition]) -> dict[str, str]:
    """Names all operators, so that a name does not depend on which are asked for."""
    names = {node["op"]: name for name, node in earlier.items()}
    taken = {name.lower() for name in names.values()}
    counts = Counter(_readable_name(op).lower() for op in ops)
    for op in sorted(set(ops) - names.keys(), key=lambda op: ("." in op, op)):
        name = _readable_name(op)
        if counts[name.lower()] > 1 or name.lower() in taken:
            name = _readable_name(op, "Overload")
        while name.lower() in taken:
            name += "Alt"
        names[op] = name
        taken.add(name.lower())
    return names


def _member(argument: Argument) -> Definition:
    default = getattr(argument.default, "value", argument.default)
    member = present(type=argument.member_type, optional=argument.optional, setter=True)
    if isinstance(default, tuple):
        default = list(default)
    if default is not None:
        member["default"] = default
    return member


def _result(result: Return, inputs: set[str]) -> Definition:
    field = present(variadic=True)
    if not result.is_list:
        field = present(type="unknown()")
    if result.aliases in inputs:
        field["aliases"] = result.aliases
    return field


def _definition(op: str) -> Definition:
    target = _operator(op)
    schema = schema_of(target)
    tensors = [
        argument for argument in schema.arguments if argument.member_type is None
    ]
    written = [argument.name for argument in tensors if argument.is_written]
    names = {argument.name for argument in tensors}
    writes_other = any(a.is_written for a in schema.arguments if a.member_type)
    return {
        "doc": f"Calls torch.ops.{target}.",
        "op": op,
        "inputs": {
            a.name: present(optional=a.optional, variadic=a.is_list) for a in tensors
        },
        "members": {a.name: _member(a) for a in schema.arguments if a.member_type},
        "results": {r.name: _result(r, names) for r in schema.returns},
        **present(
            overwrites=written or None,
            # An operator that neither gives nor writes anything is there for its effect.
            side_effects=writes_other or not (schema.returns or written),
            random=torch.Tag.nondeterministic_seeded in target.tags,
            data_parallel=torch.Tag.pointwise in target.tags,
        ),
    }


def _selected(wanted: Iterable[str], ops: Sequence[str]) -> set[str]:
    """Returns the operators that were asked for. A bare name means all its overloads."""
    chosen = set()
    for text in wanted:
        name = (
            text.removeprefix("torch.ops.").removeprefix("aten::").removeprefix("aten.")
        )
        matches = [
            op for op in ops if name in (op, op.partition(".")[0], f"{op}.default")
        ]
        if not matches:
            raise ValueError(
                f"PyTorch has no operator '{text}'{did_you_mean(name, ops)}"
            )
        chosen.update(matches)
    return chosen


def _file_of(name: str, node: Definition) -> str:
    return f"ops_{node['op'].lstrip('_')[0].lower()}"


def from_aten(out: Path, wanted: Sequence[str], everything: bool) -> Scaffold:
    ops = _all_ops()
    own = existing(out)[1]
    names = _names(ops, own or existing(shipped("node_defs") / "aten")[1])
    if everything:
        chosen = set(ops)
    elif wanted:
        chosen = _selected(wanted, ops)
    else:
        core = torch.Tag.core
        chosen = {op for op in ops if op in _COMMON or core in _operator(op).tags}
    # Scaffolding again only adds.
    chosen |= {node["op"] for node in own.values()}.intersection(ops)
    settings = {"name": "aten", "domain": "aten", "standard": True}
    settings["provider"] = "nodegen_ops.aten.helpers.provider.AtenProvider"
    settings["imports"] = ["math"]
    return Scaffold(
        "the schemas of PyTorch",
        settings,
        {names[op]: _definition(op) for op in chosen},
        _file_of,
    )
