"""Draws an instance: its operands, members and result types, one node at a time."""

from __future__ import annotations

import inspect
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from functools import partial
from random import Random

import numpy

from .._collections import items, map_items
from .._spec import MEMBER_ROWS, is_real
from ..graph import (
    ElemKind,
    InputDef,
    MemberDef,
    Node,
    NodeValue,
    ResultDef,
    TensorType,
    Type,
    UnknownType,
)
from ..graph.abi import Array, UserType
from ..graph.queries import dtype_of
from ._examples import Sketch, read_value
from ._instances import Body, Call, Graph, Instance, Same, Tensor, check_node, tensors
from ._outcomes import SkipInstance
from ._random_sizes import Sizes
from ._random_values import (
    STYLES,
    Pool,
    Shape,
    draw_data,
    draw_integer,
    draw_integers,
    redrawn,
)
from ._subjects import Made, Slot, Source, Step, Subject, evaluate

# How often each is tried. Any other is tried only if a field allows none of these.
_KIND_WEIGHTS = {
    ElemKind.FLOAT32: 16.0,
    ElemKind.FLOAT64: 2.0,
    ElemKind.FLOAT16: 0.7,
    ElemKind.INT32: 3.0,
    ElemKind.INT64: 3.0,
    ElemKind.INT8: 1.2,
    ElemKind.UINT8: 1.2,
    ElemKind.INT16: 0.3,
    ElemKind.UINT16: 0.2,
    ElemKind.UINT32: 0.4,
    ElemKind.UINT64: 0.2,
    ElemKind.BOOL: 0.7,
}
_INDEX_KINDS = {ElemKind.INT32, ElemKind.INT64}
_INDEX_NAME = re.compile(r"ind(ex|ices)|labels?$|ids$|selected|shape|axes|lengths")
_MASK_NAME = re.compile(r"cond|mask|predicate")
_PLACES_NAME = re.compile(r"ind(ex|ices)|label|ids$|selected|target|position")

_TINY = re.compile(r"(^|_)eps(ilon)?($|_)")
_FLOATS = (0, 0.25, 0.5, 0.5, 1, 1, 1.5, 2, 2, 3, 0.1, 0.3, 0.7, -0.5, -1, -2)
_MEMBER_KINDS = [ElemKind(name) for name in ("float32", "float64", "float16", "bool")]
_MEMBER_KINDS += [ElemKind(name) for name in ("int8", "int32", "int64", "uint8")]
_ARGUMENTS = {
    "int": (1, 2, 3, 7, 11, -5),
    "float": (0.1, 1.5, -2.25, 1 / 3),
    "str": ("a", "two words", "a,b", "1/3", "2/7"),
    "bool": (False, True),
    "tuple": ((1, 2), (3,), ()),
}
_SIGNATURES = [[name] for name in _ARGUMENTS] + [["str"], ["int"] * 3, []]
_SIGNATURES += [["int", "int"], ["int", "int"], ["float", "float"]]

_ATTEMPTS = 12


def _allowed_kinds(field: InputDef) -> list[ElemKind]:
    """Returns the element kinds that are tried for the field."""
    if not field.elem_kinds:
        return list(_KIND_WEIGHTS)
    common = [kind for kind in field.elem_kinds if kind in _KIND_WEIGHTS]
    return common or list(field.elem_kinds)


def _draw_kind(pool: Pool, field: InputDef) -> ElemKind:
    """Draws an element kind, mostly that of the operands before it."""
    if field.type_var in pool.by_type_var:
        return pool.by_type_var[field.type_var]
    allowed = _allowed_kinds(field)
    if not field.elem_kinds and pool.chance(0.8):
        if pool.kinds and _INDEX_NAME.search(field.python_name):
            return ElemKind.INT64
        if _MASK_NAME.search(field.python_name) and pool.chance(0.7):
            return ElemKind.BOOL
    shared = [kind for kind in pool.kinds if kind in allowed]
    if shared and pool.chance(0.85):
        return pool.pick(shared[-2:])
    weights = [_KIND_WEIGHTS.get(kind, 1.0) for kind in allowed]
    return pool.rng.choices(allowed, weights)[0]


def _takes_only_indices(field: InputDef) -> bool:
    """Whether the field allows no kind but those that indices have."""
    return bool(field.elem_kinds) and set(field.elem_kinds) <= _INDEX_KINDS


def _looks_like_index(pool: Pool, field: InputDef, kind: ElemKind) -> bool:
    """Whether an operand looks like a shape, axes or places, and not like data."""
    if kind not in _INDEX_KINDS:
        return False
    if field.elem_kinds:
        if not _takes_only_indices(field):
            return False
        # A node of integers alone computes with them.
        return pool.has_data or bool(_INDEX_NAME.search(field.python_name))
    is_apart = bool(pool.kinds) and kind not in pool.kinds[:1]
    return is_apart or bool(_INDEX_NAME.search(field.python_name))


def _indices(pool: Pool, shape: Shape) -> Array:
    """Draws indices that lie within one of the instance's sizes, from either end."""
    size = max(pool.pick((min(pool.lead, default=1), pool.pick(pool.lead or (1,)))), 1)
    least = pool.pick((0, 0, -size))
    places = [pool.rng.randrange(least, size) for _ in range(math.prod(shape))]
    return numpy.array(places).reshape(shape)


def _index_data(pool: Pool, name: str, shape: Shape | None) -> Array:
    if shape is not None:
        return _indices(pool, shape)
    if pool.chance(0.85 if _PLACES_NAME.search(name) else 0.05):
        return _indices(pool, pool.shape())
    is_single = re.search(r"axis|^k$|depth|^n$", name)
    if pool.chance(0.85 if is_single else 0.05):
        return numpy.array(draw_integer(pool, name)).reshape(pool.pick(((), (), (1,))))
    return numpy.array(draw_integers(pool, name))


def _filler(pool: Pool) -> float:
    """Draws a number that a condition may be waiting for."""
    if pool.clues.numbers and pool.chance(0.65):
        return pool.pick(pool.clues.numbers)
    if pool.chance(0.3):
        size = max(pool.size(), 1)
        return pool.pick((size, size, 1 / size, math.sqrt(size), size**-0.5))
    return pool.pick((0, 1, -1, 2, 0.5, 3, 4, -2))


def _operand_data(pool: Pool, kind: ElemKind, shape: Shape, is_wanted: bool) -> Array:
    if is_wanted and kind is not ElemKind.STRING and pool.chance(0.5):
        return numpy.full(shape, _filler(pool)).astype(dtype_of(kind))
    style = pool.style if pool.chance(0.6) else pool.pick(list(STYLES))
    return draw_data(pool.rng, kind, shape, style, pool.clues.numbers)


def _sketched_kind(pool: Pool, field: InputDef, sketch: Sketch) -> ElemKind:
    """Chooses a kind.

    Bare data gets the one that the other operands or its own numbers suggest.
    """
    if sketch.kind is not None:
        return sketch.kind
    if sketch.data is None or field.type_var in pool.by_type_var:
        return _draw_kind(pool, field)
    natural = {"b": ElemKind.BOOL, "i": ElemKind.INT64}.get(sketch.data.dtype.kind)
    allowed = _allowed_kinds(field)
    names_indices = _INDEX_NAME.search(field.python_name)
    takes_floats = any(map(is_real, allowed)) and not names_indices
    preferred = [*filter(is_real, pool.kinds), ElemKind.FLOAT32, ElemKind.INT64]
    if natural is ElemKind.BOOL or (natural and not takes_floats):
        preferred.insert(0, natural)
    return next((kind for kind in preferred if kind in allowed), allowed[0])


def _sketched_shape(pool: Pool, sketch: Sketch, sizes: dict[str, int]) -> Shape | None:
    if sketch.data is not None:
        return sketch.data.shape
    if sketch.dims is None or sketch.sizes is None:
        return None
    shape = []
    for dim, size in zip(sketch.dims, sketch.sizes, strict=True):
        if size is None:
            size = pool.pick((1, 2, 3, 4, 5))
        shape.append(sizes.setdefault(dim, size) if isinstance(dim, str) else size)
    return tuple(shape)


def _draw_operand(
    pool: Pool, slot: Slot, field: InputDef, sketch: Sketch, sizes: dict[str, int]
) -> Tensor:
    """Fills in what `sketch` leaves open. `sizes` has and gains those of named dims."""
    if slot.literal is not None and sketch.kind is None:
        sketch = replace(sketch, kind=_draw_kind(pool, field))
    kind = _sketched_kind(pool, field, sketch)
    shape = _sketched_shape(pool, sketch, sizes)
    as_index = _looks_like_index(pool, field, kind)
    is_wanted = slot.name in pool.clues.constants
    if sketch.data is not None:
        array = sketch.data
    elif as_index:
        array = _index_data(pool, field.python_name, shape)
    else:
        if shape is None and is_wanted and pool.chance(0.3):
            shape = pool.pick(((), (), (1,), (1, 1)))
        array = _operand_data(
            pool, kind, pool.shape() if shape is None else shape, is_wanted
        )
    is_constant = sketch.is_constant
    if is_constant is None:
        is_bare = sketch.data is not None
        odds = 0.85 if is_wanted or as_index else 0.1
        is_constant = not sketch.is_sequence and (is_bare or pool.chance(odds))
    # The scales in an example are structure, although they are no integers.
    is_bare_float = sketch.kind is None and len(field.elem_kinds) == 1
    as_index = as_index or (is_bare_float and sketch.data is not None)
    array = array.astype(dtype_of(kind))
    tensor = Tensor(
        array, is_constant, sketch.dims, as_index, sketch.is_sequence, sketch.bounds
    )
    return redrawn(pool.rng, tensor, pool.style) if sketch.bounds else tensor


def _draw_float(pool: Pool, name: str) -> float:
    if _TINY.search(name):
        return pool.pick((1e-5, 1e-3, 0.1, 0.5))
    if pool.clues.numbers and pool.chance(0.25):
        return float(pool.pick(pool.clues.numbers))
    return float(pool.pick(_FLOATS))


def _draw_call(pool: Pool, type: UserType) -> Call:
    """Draws arguments that a user's class may take. The constructor has the last word."""
    cls = type.python
    if inspect.isclass(cls) and issubclass(cls, Enum):
        return Call((pool.pick(list(cls)).value,))
    hints = list(map(str, getattr(cls, "__annotations__", {}).values()))
    if not hints or pool.chance(0.2):
        hints = pool.pick(_SIGNATURES)
    arguments = []
    for hint in hints:
        named = sorted((name for name in _ARGUMENTS if name in hint), key=hint.index)
        choices: Sequence[object] = _ARGUMENTS[named[0] if named else "int"]
        arguments.append(pool.pick(choices))
    return Call(tuple(arguments))


def _draw_tensor_type(pool: Pool) -> Type:
    kind = pool.kinds[0] if pool.kinds else ElemKind.FLOAT32
    return TensorType(kind, pool.shape())


def _draw_constant(pool: Pool) -> Tensor:
    kind = pool.pick((ElemKind.FLOAT32, ElemKind.FLOAT32, ElemKind.INT64))
    shape = pool.pick(((1,), pool.shape()))
    return Tensor(draw_data(pool.rng, kind, shape, pool.style), True, is_index=True)


def _draw_body(pool: Pool) -> Body:
    """Draws a body that passes its parameters on."""
    count = pool.pick((len(pool.shapes), 1, 0))
    outputs: Sequence[int | Tensor] = range(count) or [_draw_constant(pool)]
    return Body((UnknownType(),) * count, tuple(outputs))


def _draw_text(pool: Pool, slot: Slot, field: MemberDef) -> str:
    """Draws a text that is mentioned somewhere, since any other may mean nothing."""
    words = pool.clues.words[slot.name] + pool.clues.words[field.python_name]
    if isinstance(field.default, str):
        words = [*words, field.default]
    return pool.pick(list(dict.fromkeys(words)) or ("a", "", "täxt"))


def _draw_item(pool: Pool, slot: Slot, field: MemberDef) -> object:
    name = field.python_name
    match MEMBER_ROWS[field.type].item:
        case "bool":
            return pool.chance(0.5)
        case "int":
            number = draw_integer(pool, name)
            return abs(number) if field.type == "uint" else number
        case "float":
            return _draw_float(pool, name)
        case "complex":
            return pool.pick((_draw_float, draw_integer))(pool, name)
        case "str":
            return _draw_text(pool, slot, field)
        case "bytes":
            return pool.pick((b"", b"a", b"a\x00b"))
        case "ElemKind":
            return pool.pick(_MEMBER_KINDS)
        case "Type":
            return _draw_tensor_type(pool)
        case "Array":
            return _draw_constant(pool)
    return _draw_body(pool)


def default_of(field: MemberDef) -> object:
    """Returns a member's default, as an instance holds it."""
    if field.is_enum and field.default is not None:
        return field.default.value
    return field.default


def has_default(field: MemberDef) -> bool:
    """Whether a caller may leave the member out."""
    return field.default is not None or field.may_be_none


def _draw_member(pool: Pool, slot: Slot, field: MemberDef) -> object:
    """Draws a value for the member, which the node may yet refuse."""
    if has_default(field) and pool.chance(pool.caution):
        return default_of(field)
    if isinstance(field.type, UserType):
        return _draw_call(pool, field.type)
    if field.is_enum:
        return pool.pick(list(field.type)).value
    row = MEMBER_ROWS[field.type]
    if not row.is_list:
        return _draw_item(pool, slot, field)
    if row.item == "int":
        numbers = draw_integers(pool, field.python_name)
        return tuple(map(abs, numbers)) if field.type == "uints" else numbers
    length = pool.pick((1, 2, len(pool.lead), pool.size()))
    return tuple(_draw_item(pool, slot, field) for _ in range(length))


def _draw_result(pool: Pool, slot: Slot, field: ResultDef) -> object:
    """Draws whether an optional result exists, how many a variadic one has, and their types."""
    if slot.is_list:
        return (UnknownType(),) * (slot.count or pool.pick((1, 2, 2, 3)))
    if slot.may_be_none and pool.chance(max(pool.caution, 0.3)):
        return None
    if field.needs_type and not slot.may_be_none and pool.chance(0.8):
        return _draw_tensor_type(pool)
    return UnknownType()


def _sources(step: Step) -> Iterator[tuple[InputDef, Source]]:
    for field in step.definition.inputs:
        source = step.operands[field.python_name]
        for item in source if isinstance(source, list) else [source]:
            yield field, item


def _literal_sketch(slot: Slot, given: object) -> Sketch:
    """Sketches a pattern's literal, of which only the kind is open."""
    kind = getattr(given, "kind", None)
    return Sketch(kind, data=numpy.array(slot.literal), is_constant=True)


class _Drawing:
    """One attempt at the slots of one step."""

    def __init__(self, pool: Pool, graph: Graph, given: Instance) -> None:
        self.pool, self.graph, self.given = pool, graph, given
        self.values = dict(graph.instance)
        self.sizes: dict[str, int] = {}
        for tensor in tensors(self.values):
            pool.earlier.append(tensor.array.shape)
            pairs = zip(tensor.dims, tensor.array.shape, strict=True)
            self.sizes |= {dim: size for dim, size in pairs if isinstance(dim, str)}
        for value in self.values.values():
            self._note_numbers(value)

    def _note_numbers(self, value: object) -> None:
        if isinstance(value, Tensor) and value.is_index and value.array.ndim == 1:
            value = tuple(value.array.tolist())
        if type(value) is int:
            self.pool.counts.append(value)
        elif type(value) is tuple and all(type(item) is int for item in value):
            self.pool.lists.append(value)

    def _note_operand(self, field: InputDef, operand: object) -> None:
        if isinstance(operand, Same):
            operand = self.values.get(operand.slot)
        dims: tuple[object, ...] | None
        if isinstance(operand, Tensor):
            kind, dims = operand.kind, operand.array.shape
            is_data = not operand.is_index
        elif isinstance(operand, NodeValue):
            kind, dims = operand.elem_kind, operand.dims
            is_data = not (self.pool.has_data and _takes_only_indices(field))
        else:
            return
        if kind is not None and field.type_var is not None:
            self.pool.by_type_var.setdefault(field.type_var, kind)
        if kind is not None and is_data:
            self.pool.kinds.append(kind)
        if dims is not None and is_data:
            sizes = [self.sizes.get(str(dim), dim) for dim in dims]
            self.pool.shapes.append(
                tuple(s if isinstance(s, int) else 2 for s in sizes)
            )

    def _one_operand(self, slot: Slot, field: InputDef, given: object) -> object:
        if isinstance(given, Sketch):
            given = _draw_operand(self.pool, slot, field, given, self.sizes)
        self._note_operand(field, given)
        self._note_numbers(given)
        return given

    def _open_operand(self, slot: Slot, field: InputDef) -> object:
        """Draws whether an operand is there, how often, and whether it is another slot's value."""
        pool = self.pool
        if field in self.graph.subject.absent:
            return () if slot.is_list else None
        if slot.is_list:
            return (Sketch(),) * pool.pick((1, 2, 2, 2, 3, 3, 4))
        if slot.may_be_none and pool.chance(max(pool.caution, 0.3)):
            return None
        others = [name for name, v in self.values.items() if isinstance(v, Tensor)]
        may_share = self.graph.subject.is_rule and others and slot.literal is None
        if may_share and pool.chance(0.04):
            return Same(pool.pick(others))
        return Sketch()

    def _planned(self, slot: Slot, field: InputDef) -> object:
        if slot.name in self.given:
            given = self.given[slot.name]
        else:
            given = self._open_operand(slot, field)
        if slot.literal is not None:
            return _literal_sketch(slot, given)
        return given

    def _operand(self, slot: Slot, field: InputDef, given: object) -> object:
        if slot.is_list:
            given = items(given or ())
        return map_items(given, partial(self._one_operand, slot, field))

    def _other(self, slot: Slot) -> object:
        field, exists = slot.field, slot.field not in self.graph.subject.absent
        if slot.name in self.given:
            return self.given[slot.name]
        if isinstance(field, ResultDef):
            return _draw_result(self.pool, slot, field) if exists else None
        assert isinstance(field, MemberDef)
        if not exists and has_default(field):
            return default_of(field)
        return _draw_member(self.pool, slot, field)

    def fill(self, step: Step) -> Instance:
        """Returns the instance so far, with the step's slots drawn."""
        sources = list(_sources(step))
        self.pool.has_data = not all(map(_takes_only_indices, step.definition.inputs))
        # What is there already constrains what is drawn, wherever it stands.
        for field, source in sources:
            if isinstance(source, Made):
                for value in items(self.graph.value(source)):
                    self._note_operand(field, value)
            elif source is not None and source.name in self.values:
                for part in items(self.values[source.name]):
                    self._note_operand(field, part)
            elif source is not None and field.type_var is not None:
                given = items(self.given.get(source.name))
                for kind in filter(None, (getattr(p, "kind", None) for p in given)):
                    self.pool.by_type_var.setdefault(field.type_var, kind)
        if step.shapes:
            self._fill_by_shapes(step)
        for field, source in sources:
            if isinstance(source, Slot):
                self._fill_slot(source, field)
        for slot in step.slots:
            self._fill_slot(slot, slot.field)
        return self.values

    def _fill_slot(self, slot: Slot, field: object) -> None:
        if slot.name in self.values:
            return
        if isinstance(field, InputDef):
            given = self._planned(slot, field)
            self.values[slot.name] = self._operand(slot, field, given)
            return
        value = self.values[slot.name] = self._other(slot)
        is_counted = slot.is_list and value is not None
        self._note_numbers(len(items(value)) if is_counted else value)

    def _settled(self, sizes: Sizes, field: InputDef, operand: object) -> object:
        """Binds the names in the field's shape to the sizes that an operand already has."""
        if isinstance(operand, Same):
            self._settled(sizes, field, self.values.get(operand.slot))
        elif isinstance(operand, Tensor):
            sizes.bind(field, operand.array.shape)
        elif isinstance(operand, NodeValue) and operand.dims is not None:
            sizes.bind(field, [self.sizes.get(str(dim), dim) for dim in operand.dims])
        elif isinstance(operand, Sketch):
            shape = _sketched_shape(self.pool, operand, self.sizes)
            if shape is not None:
                sizes.bind(field, shape)
                return replace(operand, sizes=shape)
        elif operand is None:
            sizes.names.setdefault(field.python_name, None)
        return operand

    def _fitted(self, sizes: Sizes, field: InputDef, operand: object) -> object:
        """Gives a sketch that has no sizes those that the field's shape asks for."""
        if not isinstance(operand, Sketch) or operand.sizes is not None:
            return operand
        shape = sizes.draw(field) if operand.data is None else None
        return operand if shape is None else replace(operand, dims=shape, sizes=shape)

    def _fill_by_shapes(self, step: Step) -> None:
        """Draws the names, then the members, and then the operands, which rest on both."""
        sizes, plans = Sizes(self.pool, step), {}
        for field, source in _sources(step):
            settle = partial(self._settled, sizes, field)
            if isinstance(source, Slot) and source.name not in self.values:
                if source not in plans:
                    plans[source] = field, map_items(
                        self._planned(source, field), settle
                    )
            elif isinstance(source, Slot):
                map_items(self.values[source.name], settle)
            else:
                map_items(self.graph.value(source), settle)
        # Members are drawn to suit a shape, so these stand in for the real ones.
        known = len(self.pool.shapes)
        for field, plan in plans.values():
            for part in items(map_items(plan, partial(self._fitted, sizes, field))):
                if isinstance(part, Tensor):
                    self.pool.shapes.append(part.array.shape)
                elif isinstance(part, Sketch) and part.sizes is not None:
                    self.pool.shapes.append(tuple(size or 0 for size in part.sizes))
        self._fill_members(step, sizes)
        del self.pool.shapes[known:]
        for slot, (field, plan) in plans.items():
            fitted = map_items(plan, partial(self._fitted, sizes, field))
            self.values[slot.name] = self._operand(slot, field, fitted)
            # A later input's shape may read this one's dims.
            self._settled(sizes, field, self.values[slot.name])

    def _fill_members(self, step: Step, sizes: Sizes) -> None:
        drawn = {}
        for field in step.definition.members:
            name, source = field.python_name, step.members.get(field.python_name)
            if isinstance(source, Slot):
                if source.name not in self.values and source.name not in self.given:
                    drawn[name] = source
                self._fill_slot(source, field)
                sizes.names[name] = self.values[source.name]
            elif source is None:
                sizes.names[name] = field.default
            else:
                # One that reads the pattern's variables stays open.
                with suppress(Exception):
                    sizes.names[name] = evaluate(source, {})
        sizes.make_divisible(drawn)
        self.values |= {slot.name: sizes.names[name] for name, slot in drawn.items()}


def _hints(rng: Random, step: Step) -> tuple[dict[str, object], list[Shape]]:
    """Reads one of the examples of a step's own node, for the slots that it has in a pattern.

    With it come the shapes that the example has where the pattern has another node.
    """
    given: dict[str, object] = {}
    shapes = []
    for name, plain in rng.choice(step.examples).values.items():
        source = (step.operands | step.members | step.results).get(name)
        with suppress(ValueError, TypeError):
            if isinstance(source, Slot) and source.literal is None:
                given[source.name] = read_value(source, plain, {})
            elif isinstance(source, Made):
                sketch = read_value(Slot(name, InputDef(name, name), False), plain, {})
                if isinstance(sketch, Sketch) and sketch.sizes is not None:
                    shapes.append(tuple(size or 2 for size in sketch.sizes))
    return given, shapes


def _some_optional_inputs(
    rng: Random, subject: Subject, step: Step
) -> dict[str, object]:
    slots = [s for s in step.slots if s.may_be_none and isinstance(s.field, InputDef)]
    names = [slot.name for slot in slots if slot.field not in subject.absent]
    return {name: Sketch() for name in names if rng.random() < 0.6 / len(names)}


def _new_pool(rng: Random, subject: Subject, caution: float | None = None) -> Pool:
    """Returns a new pool with random sampling settings."""
    if caution is None:
        caution = rng.choice((0.1, 0.25, 0.5, 0.8))
    style, plainness = rng.choice(list(STYLES)), rng.choice((0.0, 0.1, 0.4, 0.8))
    return Pool(rng, subject.clues, style, caution, plainness)


def _shapes_for_later_steps(rng: Random, subject: Subject) -> Iterator[Shape]:
    """Draws shapes that would suit a node which reads the result of a node without shapes."""
    for step in subject.steps:
        for field, source in _sources(step) if step.shapes else ():
            if isinstance(source, Made) and not source.step.shapes:
                shape = Sizes(_new_pool(rng, subject), step).draw(field)
                if shape is not None:
                    yield shape


def _repeats_an_axis(node: Node, step: Step, instance: Instance) -> bool:
    """Whether `axes` names an axis twice.

    Runtimes let that pass, but no definition means it.
    """
    first = next(filter(None, node.inputs), None)
    rank = len(first.dims or ()) if first else 0
    for slot in step.slots:
        if slot.field.python_name != "axes":
            continue
        given = instance[slot.name]
        listed = (
            given.array.ravel().tolist() if isinstance(given, Tensor) else items(given)
        )
        axes = [axis for axis in listed if isinstance(axis, int)]
        if len({axis + rank if axis < 0 else axis for axis in axes}) < len(axes):
            return True
    return False


def _graph_so_far(subject: Subject, instance: Instance, count: int) -> Graph:
    graph = Graph(subject, instance)
    for step in subject.steps[:count]:
        graph.add(step)
    return graph


def complete(
    rng: Random,
    subject: Subject,
    given: Instance,
    caution: float | None = None,
    verifies: bool = True,
) -> Instance:
    """Completes an instance node by node, redrawing a node that fails.

    Raises SkipInstance if none fits.
    """
    hints = {
        s: _hints(rng, s) for s in subject.steps if s.examples and rng.random() < 0.7
    }
    wished = [shape for _, shapes in hints.values() for shape in shapes]
    wished += _shapes_for_later_steps(rng, subject)
    graph = Graph(subject, {})
    for count, step in enumerate(subject.steps, 1):
        choices = (items(given.get(slot.name, Sketch())) for slot in step.slots)
        is_open = any(isinstance(part, Sketch) for parts in choices for part in parts)
        earlier, hinted = graph.instance, hints.get(step, ({}, []))[0]
        # Else retries would favour what is easiest, which is to omit them.
        wanted = _some_optional_inputs(rng, subject, step) if caution is None else {}
        for attempt in range(_ATTEMPTS):
            pool = _new_pool(rng, subject, caution if attempt == 0 else None)
            if wished and count == 1:
                pool.earlier, pool.plainness = [rng.choice(wished)], 0.7
            kept = {k: v for k, v in hinted.items() if rng.random() > attempt / 8}
            instance = _Drawing(pool, graph, wanted | kept | dict(given)).fill(step)
            try:
                graph.instance = instance
                node = graph.add(step)
                if verifies:
                    check_node(node)
                if caution is None and _repeats_an_axis(node, step, instance):
                    raise SkipInstance("it names an axis twice")
                break
            except SkipInstance:
                if not is_open or attempt == _ATTEMPTS - 1:
                    raise
                graph = _graph_so_far(subject, earlier, count - 1)
    graph.instance = {name: graph.instance[name] for name in subject.slots}
    if verifies:
        graph.hand_on()
    return graph.instance
