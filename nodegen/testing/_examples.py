"""Reads an entry of `examples` as a partial instance, and writes an instance as one."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy

from .._collections import items
from .._spec import MEMBER_ROWS, parse_number
from ..defs._internal import Example, Plain, did_you_mean, fail, has_data
from ..graph import (
    ElemKind,
    InputDef,
    MemberDef,
    NodeDef,
    ResultDef,
    TensorType,
    Type,
    UnknownType,
)
from ..graph.abi import Array, UserType
from ..graph.dims import Dim
from ..graph.queries import dtype_of
from ._instances import Body, Call, Instance, Same, Tensor, is_list
from ._subjects import Slot

_OPERAND = re.compile(
    r"(?P<constant>constant\s+)?(?P<sequence>sequence<)?(?P<kind>\w+)"
    r"\[(?P<dims>[^]]*)\](?(sequence)>)"
    r"(\s*=\s*(?P<data>.*)|\s+in\s+(?P<range>.*))?",
    re.DOTALL,
)
_FORMS = "a type such as 'float32[n, 3]', or data"
# The data of a larger tensor is left out of a printed example.
_MOST_PRINTED = 5000


@dataclass(frozen=True, eq=False)
class Sketch:
    """What an example says of a tensor. The search fills in what is None."""

    kind: ElemKind | None = None
    dims: tuple[Dim, ...] | None = None
    sizes: tuple[int | None, ...] | None = None
    data: Array | None = None
    is_constant: bool | None = None
    is_sequence: bool = False
    bounds: tuple[float, float] | None = None


def _kind(name: str) -> ElemKind:
    names = [kind.value for kind in ElemKind]
    if name not in names:
        raise ValueError(f"unknown element kind '{name}'{did_you_mean(name, names)}")
    return ElemKind(name)


def _dim(text: str) -> tuple[Dim, int | None]:
    """Reads a dim and its size, from `3`, `n`, `?` or `n=3`."""
    label, _, size = (part.strip() for part in text.partition("="))
    if label.isdigit():
        return int(label), int(label)
    if not (label == "?" or label.isidentifier()) or not (size or "0").isdigit():
        raise ValueError(f"a dim is a size, a name or '?', not '{text.strip()}'")
    return None if label == "?" else label, int(size) if size else None


def _numbers(given: Plain) -> object:
    if isinstance(given, list):
        return list(map(_numbers, given))
    try:
        return parse_number(str(given))
    except ValueError:
        raise ValueError(f"expected {_FORMS}, not '{given}'") from None


def _shaped(data: Array, sizes: tuple[int | None, ...]) -> Array:
    """Gives data its shape. It may be flat, if the type has its sizes."""
    if data.ndim == len(sizes):
        pairs = zip(sizes, data.shape, strict=True)
        sizes = tuple(found if size is None else size for size, found in pairs)
    return data.reshape([-1 if size is None else size for size in sizes])


def _bounds(text: str, kind: ElemKind) -> tuple[float, float]:
    """Reads a range such as `-8..7`, which includes both ends."""
    dtype = dtype_of(kind)
    try:
        low, high = map(int if dtype.kind in "iu" else float, text.split(".."))
    except ValueError:
        raise ValueError(
            f"expected a range of {kind.value} such as 0..7, not '{text}'"
        ) from None
    if dtype.kind not in "iuf":
        raise ValueError(f"{kind.value} takes no range")
    limits = numpy.finfo(dtype) if dtype.kind == "f" else numpy.iinfo(dtype)
    if not limits.min <= low <= high <= limits.max:
        raise ValueError(f"the range {text} is empty, or does not fit {kind.value}")
    return low, high


def _sketch(given: Plain) -> Sketch:
    found = _OPERAND.fullmatch(given.strip()) if isinstance(given, str) else None
    if found is None:
        return Sketch(data=numpy.array(_numbers(given)))
    kind = _kind(found["kind"])
    pairs = [_dim(text) for text in found["dims"].split(",") if found["dims"].strip()]
    dims, sizes = tuple(d for d, _ in pairs), tuple(size for _, size in pairs)
    is_constant, data = True if found["constant"] else None, None
    if found["data"]:
        data = _shaped(numpy.array(json.loads(found["data"]), dtype_of(kind)), sizes)
        is_constant = bool(found["constant"])
    bounds = _bounds(found["range"], kind) if found["range"] else None
    return Sketch(kind, dims, sizes, data, is_constant, bool(found["sequence"]), bounds)


def _type(given: Plain) -> Type:
    if given == "?":
        return UnknownType()
    sketch = _sketch(given)
    if sketch.kind is None:
        raise ValueError(f"expected a type, not '{given}'")
    return TensorType(sketch.kind, sketch.dims)


def _constant(given: Plain) -> Tensor:
    sketch = _sketch(given)
    if sketch.data is None:
        raise ValueError(f"'{given}' lacks its data, as in 'float32[2] = [1, 2]'")
    if sketch.kind is None and sketch.data.dtype.kind == "f":
        return Tensor(sketch.data.astype("float32"), True, is_index=True)
    return Tensor(sketch.data, True, is_index=True)


def _body(given: Plain) -> Body:
    if not isinstance(given, dict) or given.keys() - {"parameters", "outputs"}:
        raise ValueError("a body has the keys 'parameters' and 'outputs'")
    outputs = [
        int(str(output)) if str(output).isdigit() else _constant(output)
        for output in _listed(given.get("outputs") or [])
    ]
    parameters = map(_type, _listed(given.get("parameters") or []))
    return Body(tuple(parameters), tuple(outputs))


def _argument(given: Plain) -> object:
    if isinstance(given, list):
        return tuple(map(_argument, given))
    try:
        return ast.literal_eval(str(given))
    except (ValueError, SyntaxError):
        return given


def _listed(given: Plain) -> list[Plain]:
    return given if isinstance(given, list) else [given]


def _member(field: MemberDef, given: Plain) -> object:
    if isinstance(field.type, UserType):
        return Call(tuple(map(_argument, _listed(given))))
    if field.is_enum:
        names = [case.value for case in field.type]
        if given not in names:
            raise ValueError(f"'{given}' is not one of {', '.join(names)}")
        return given
    row = MEMBER_ROWS[field.type]
    readers = {"Type": _type, "Array": _constant, "Function": _body}
    if row.item in readers:
        return readers[row.item](given)
    if row.is_list:
        return field.convert([row.parse(str(item)) for item in _listed(given)])
    return field.convert(row.parse(str(given)))


def read_value(slot: Slot, given: Plain, slots: Mapping[str, Slot]) -> object:
    """Reads one value of an example.

    Raises ValueError or TypeError if it does not fit the slot.
    """
    if given is None:
        return None
    if isinstance(slot.field, MemberDef):
        return _member(slot.field, given)
    read = _type if isinstance(slot.field, ResultDef) else _sketch
    if slot.is_list:
        return tuple(None if item is None else read(item) for item in _listed(given))
    is_name = isinstance(given, str) and given in slots
    if is_name and isinstance(slots[str(given)].field, InputDef):
        return Same(str(given))
    return read(given)


def _answers(field: ResultDef, given: Plain) -> list[Sketch]:
    sketches = list(map(_sketch, _listed(given) if field.variadic else [given]))
    if any(sketch.data is None for sketch in sketches):
        raise ValueError("a known answer gives the data of each result of the field")
    return sketches


def read_example(
    example: Example, slots: Mapping[str, Slot], node: NodeDef | None = None
) -> tuple[Instance, dict[str, list[Sketch]]]:
    """Reads an example as a partial instance, and its known answers for `node`'s results.

    Raises DefinitionError if it cannot.
    """
    results = {field.python_name: field for field in node.results} if node else {}
    partial: dict[str, object] = {}
    answers: dict[str, list[Sketch]] = {}
    for name, given in example.values.items():
        is_answer = name in results and has_data(given)
        if name not in slots and not is_answer:
            choices = ", ".join([*slots, *(f"the data of {name}" for name in results)])
            message = f"an example cannot choose '{name}'; it may give {choices}"
            raise fail(example.position, message)
        try:
            if is_answer:
                answers[name] = _answers(results[name], given)
            if name in slots and is_answer:
                types = [_type_of(answer, results[name]) for answer in answers[name]]
                partial[name] = tuple(types) if slots[name].is_list else types[0]
            elif name in slots:
                partial[name] = read_value(slots[name], given, slots)
        except (ValueError, TypeError, OverflowError) as error:
            raise fail(example.position, f"the example's '{name}': {error}") from None
    for name, value in partial.items() if answers else ():
        if any(isinstance(p, Sketch) and p.data is None for p in items(value)):
            message = f"the example has a known answer, so '{name}' needs its data too"
            raise fail(example.position, message)
    return partial, answers


def _type_of(answer: Sketch, field: ResultDef) -> Type:
    """Returns the type to give a result that has a known answer."""
    if field.needs_type and answer.kind is not None:
        return TensorType(answer.kind, answer.dims)
    return UnknownType()


def data_text(array: Array) -> str:
    """Spells an array as JSON, with no more digits than the elements have."""
    if array.ndim:
        return f"[{', '.join(data_text(array[i, ...]) for i in range(len(array)))}]"
    if array.dtype.kind in "biuOU":
        return json.dumps(array.item())
    if not numpy.isfinite(array):
        return json.dumps(float(array))
    text = str(array[()])
    return text if text == "-0.0" else text.removesuffix(".0")


def tensor_text(tensor: Tensor) -> str:
    """Spells a tensor's type and its data."""
    dims = ["?" if dim is None else str(dim) for dim in tensor.dims]
    if tensor.array.size == 0:
        pairs = zip(dims, tensor.array.shape, strict=True)
        dims = [dim if dim.isdigit() else f"{dim}={size}" for dim, size in pairs]
    type = f"{tensor.kind.value}[{', '.join(dims)}]"
    if tensor.is_sequence:
        type = f"sequence<{type}>"
    if tensor.is_constant:
        type = f"constant {type}"
    if tensor.array.size > _MOST_PRINTED:
        return type
    return f"{type} = {data_text(tensor.array) if tensor.array.size else '[]'}"


def _quoted(text: str) -> str:
    is_word = text.isidentifier() and text.isascii() and text.lower() != "null"
    return text if is_word else json.dumps(text)


def _argument_text(argument: object) -> str:
    if isinstance(argument, int | float):
        return repr(argument)
    return json.dumps(repr(argument))


def value_text(value: object) -> str:
    """Spells a slot's value as YAML, on one line."""
    match value:
        case Tensor():
            return json.dumps(tensor_text(value))
        case Same(slot):
            return _quoted(slot)
        case Call(arguments):
            return f"[{', '.join(map(_argument_text, arguments))}]"
        case Body(parameters, outputs):
            texts = value_text(parameters), value_text(outputs)
            return "{{parameters: {}, outputs: {}}}".format(*texts)
        case ElemKind():
            return str(value.value)
        case bytes():
            return _quoted(value.decode(errors="surrogateescape"))
        case Type() | str():
            return _quoted(str(value))
    if is_list(value):
        return f"[{', '.join(map(value_text, items(value)))}]"
    return json.dumps(value, default=repr)


def example_text(instance: Instance) -> str:
    """Spells an entry of `examples` that gives this very instance."""
    entries = (f"{name}: {value_text(value)}" for name, value in instance.items())
    return f"{{{', '.join(entries)}}}"
