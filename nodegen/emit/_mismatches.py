"""Spells the tests of a pattern's members, literals and omitted inputs."""

from __future__ import annotations

from typing import NamedTuple

from ..defs._internal import (
    Bind,
    Bounds,
    EqualTo,
    Literal,
    Member,
    Omitted,
    OperandPattern,
    SameAs,
    Wildcard,
)
from ._guards import ABI_MODULE


class Mismatch(NamedTuple):
    """The code that is true if a test fails, and why. `{}` is what was tested."""

    failure: str
    reason: str


def escaped(text: str) -> str:
    """A reason goes through `str.format`."""
    return text.replace("{", "{{").replace("}", "}}")


def _limits(bounds: Bounds) -> str:
    return f"{bounds.low!r}, {bounds.high!r}"


def why_needed(pattern: OperandPattern) -> str | None:
    """The reason for a miss at an omitted input. None if that is no miss."""
    reason = "{} lacks an input that the pattern has"
    match pattern:
        case Wildcard() | Omitted() | Bind(is_optional=True) | SameAs(is_optional=True):
            return None
        case Bind(variable):
            return f"{reason}; if it may, write `optional({variable.name})`"
    return reason


def not_literal(code: str, pattern: Literal) -> Mismatch:
    """For the operand that `code` reads."""
    if pattern.bounds is None:
        failure = f"not is_literal({code}, {pattern.value!r})"
        return Mismatch(failure, f"{{}} is not the constant {pattern.value}")
    failure = f"not {ABI_MODULE}.is_between({code}, {_limits(pattern.bounds)})"
    low, high = pattern.bounds
    return Mismatch(failure, f"{{}} is not a constant from {low} to {high}")


def not_default(node: str, member: Member) -> Mismatch:
    """For a member that the pattern leaves out."""
    name = member.python_name
    test = f"{ABI_MODULE}.means_default" if member.implied else "has_default"
    reason = f"{{}} sets {name}, which the pattern leaves at its default"
    return Mismatch(f"not {test}({node}, {name!r})", reason)


def not_known(node: str, member: Member) -> Mismatch:
    """For a member whose implied value is to be bound."""
    name = member.python_name
    reason = f"{{}} omits {name}, and the value that this implies is not known"
    return Mismatch(f"not {ABI_MODULE}.knows_member({node}, {name!r})", reason)


def not_equal(node: str, member: Member, pattern: EqualTo, value: str) -> Mismatch:
    """`value` is the code of the pattern's value."""
    name, test = member.python_name, "member_is"
    if pattern.bounds is not None:
        test, value = f"{ABI_MODULE}.member_is_between", _limits(pattern.bounds)
    elif member.implied:
        test = f"{ABI_MODULE}.member_means"
    reason = f"{name} of {{}} is not {escaped(pattern.text)}"
    return Mismatch(f"not {test}({node}, {name!r}, {value})", reason)
