"""What is tested: a node or a rule's pattern, as steps that read an instance's slots.

A subject also carries clues from its definition's text, which guide the search.
"""

from __future__ import annotations

import ast
import dataclasses
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import NamedTuple, TypeAlias, cast

from .._rewrite import default_version
from ..defs._internal import (
    Bind,
    Construct,
    Default,
    EnumCase,
    EnumClass,
    EqualTo,
    Example,
    Expression,
    Global,
    HelpersModule,
    InputPattern,
    Items,
    KindCase,
    Literal,
    Node,
    NodePattern,
    Omitted,
    OwnDim,
    OwnField,
    Pattern,
    QualifiedHelper,
    ResultOf,
    Rule,
    SameAs,
    ShapeItem,
    Trials,
    Unlisted,
    Variable,
    Wildcard,
    callees_in,
    variables_in,
)
from ..graph import InputDef, MemberDef, NodeDef, ResultDef, helpers
from ._library import Library

_ARITHMETIC = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
_OF_MATH = (ast.Call, ast.Attribute, ast.expr_context)


def _as_python(tree: object) -> object:
    """Copies a checked tree into Python's own nodes. Trees are shared, so none is changed."""
    match tree:
        case list():
            return list(map(_as_python, tree))
        case Variable(name) | Global(name) | QualifiedHelper(name):
            return ast.Name(name, ast.Load())
        case HelpersModule():
            return ast.Name("helpers", ast.Load())
        case EnumClass(enum):
            return ast.Name(enum.python_name, ast.Load())
        case EnumCase(case=case):
            return ast.Constant(case.name)
        case KindCase(name):
            return ast.Constant(name)
        case ast.AST():
            return type(tree)(**{k: _as_python(v) for k, v in ast.iter_fields(tree)})
    return tree


def evaluate(tree: ast.expr, names: Mapping[str, object]) -> object:
    """Evaluates a checked expression.

    A case or a kind that was given by its name stays text.
    """
    plain = _as_python(tree)
    assert isinstance(plain, ast.expr)
    return eval(ast.unparse(plain), {"helpers": helpers, **vars(helpers), **names})


@dataclass
class Clues:
    """What a definition's own text says of the values that are worth trying.

    `words` has the texts that each name is compared with. `constants` are the names
    that are passed to a function, which may want their data.
    """

    numbers: list[float] = dataclasses.field(default_factory=list)
    lists: list[tuple[int, ...]] = dataclasses.field(default_factory=list)
    words: dict[str, list[str]] = dataclasses.field(
        default_factory=lambda: defaultdict(list)
    )
    constants: set[str] = dataclasses.field(default_factory=set)

    def read(self, trees: Iterable[ast.AST]) -> None:
        """Takes in what the trees mention."""
        for part in (part for tree in trees for part in ast.walk(tree)):
            self.add(_plain_value(part))
            for name, word in _comparisons(part):
                self.words[name].append(word)
            if isinstance(part, ast.Call):
                self.constants.update(filter(None, map(_name_in, part.args)))

    def add(self, value: object) -> None:
        """Takes in a number, or a list of them."""
        if isinstance(value, list | tuple):
            if value and all(type(item) is int for item in value):
                self.lists.append(tuple(value))
            for item in value:
                self.add(item)
        is_modest = isinstance(value, int | float) and abs(value) < 1e6
        if is_modest and value not in self.numbers:
            self.numbers.append(cast(float, value))


def _name_in(tree: ast.AST) -> str | None:
    match tree:
        case OwnField(own):
            return own.python_name
        case Variable(name) | OwnDim(name) | ast.Name(name) | ast.Attribute(attr=name):
            return name
    return None


def _is_plain(part: ast.AST) -> bool:
    if isinstance(part, Global | ast.Name):
        return "math" in (getattr(part, "name", None), getattr(part, "id", None))
    return isinstance(part, (*_ARITHMETIC, *_OF_MATH, ast.List, ast.Tuple))


def _plain_value(tree: ast.AST) -> object:
    """Evaluates a number, a list of them, or arithmetic such as `math.sqrt(2)`."""
    if isinstance(tree, ast.Constant):
        return tree.value
    if not isinstance(tree, ast.expr) or not all(map(_is_plain, ast.walk(tree))):
        return None
    try:
        return evaluate(tree, {"math": math})
    except Exception:
        return None


def _texts(trees: Iterable[ast.AST | None]) -> list[str]:
    parts = (part for tree in trees if tree for part in ast.walk(tree))
    values = (part.value for part in parts if isinstance(part, ast.Constant))
    return [value for value in values if isinstance(value, str)]


def _comparisons(tree: ast.AST) -> Iterator[tuple[str, str]]:
    """Yields each name that is compared with a text, or looked up among texts, with that text."""
    names: list[ast.expr] = []
    texts: list[str] = []
    match tree:
        case ast.Compare(left, _, others):
            names, texts = [left, *others], _texts([left, *others])
        case ast.Subscript(ast.Dict(keys), key):
            names, texts = [key], _texts(keys)
        case ast.Match(subject, cases):
            names, texts = [subject], _texts(case.pattern for case in cases)
    for name in filter(None, map(_name_in, names)):
        yield from ((name, text) for text in texts)


def _conditions(node: Node) -> list[Expression]:
    """Returns the expressions that a valid node must meet: in `verify`, and in shapes."""
    sizes = [item.size for field in node.inputs for item in field.shape or ()]
    expressions = [e for owner in node.lineage() for e in owner.verify]
    return expressions + [size for size in sizes if isinstance(size, Expression)]


def _trees_of(node: Node, library: Library) -> Iterator[ast.AST]:
    expressions = _conditions(node)
    expressions += [e for r in node.results for e in (r.rule, r.infer) if e]
    expressions += [member.implied for member in node.members if member.implied]
    yield from (expression.tree for expression in expressions)
    yield from library.notation(node)
    if reference := library.owner(node).references.get(node.name):
        yield from reference.statements


def _passed_on(trees: Iterable[ast.AST], library: Library, clues: Clues) -> None:
    """Notes, for a member that is handed to another node, the texts in that node's examples."""
    for part in (part for tree in trees for part in ast.walk(tree)):
        if isinstance(part, Construct):
            examples = library.trials(part.callee.node).examples
            for member, value in part.keywords.items():
                given = (example.values.get(member) for example in examples)
                texts = [text for text in given if isinstance(text, str)]
                clues.words[_name_in(value) or ""] += texts


def _read_examples(node: Node, library: Library, clues: Clues) -> None:
    """Notes the texts in a node's examples, which are worth trying with other values."""
    for example in library.trials(node).examples:
        for name, value in example.values.items():
            if isinstance(value, str):
                clues.words[name].append(value)


def node_clues(node: Node, library: Library) -> Clues:
    """Gathers clues from all that the node's definition computes."""
    clues = Clues()
    clues.read(_trees_of(node, library))
    _passed_on(library.notation(node), library, clues)
    _read_examples(node, library, clues)
    # A reference passes every input to some function.
    clues.constants.clear()
    return clues


def _rule_clues(rule: Rule, library: Library) -> Clues:
    """Gathers clues from the rule, and from the nodes of its own dialect that it matches."""
    clues = Clues()
    for pattern in rule.pattern.walk():
        is_own = library.owner(pattern.callee.node).domain == library.dialect.domain
        if is_own and not library.dialect.standard:
            clues.read(_trees_of(pattern.callee.node, library))
        _read_examples(pattern.callee.node, library, clues)
        for slot in pattern.slots():
            if isinstance(slot.pattern, Literal):
                clues.add(slot.pattern.value)
    clues.constants.clear()
    clues.read(rule.expressions())
    return clues


@dataclass(frozen=True, eq=False)
class Slot:
    """One choice that an instance makes, for `field`.

    It is a list if it stands for the whole of a variadic field. `literal` is the data
    that a pattern asks for there, and `count` the least number of results.
    """

    name: str
    field: InputDef | MemberDef | ResultDef
    may_be_none: bool
    is_list: bool = False
    literal: object = None
    count: int = 0


class Made(NamedTuple):
    """The result at `place` of an earlier step."""

    step: Step
    place: int


# Where an operand comes from. None is omitted.
Source: TypeAlias = Slot | Made | None


@dataclass(eq=False)
class Step:
    """One node. Its arguments go by the fields' Python names.

    `slots` are those that are drawn with it, and `names` has the variables that stand
    for its results. `divisions` pairs each name that its shapes or conditions divide
    with the divisor.
    """

    definition: NodeDef
    examples: Sequence[Example]
    shapes: Mapping[str, Sequence[ShapeItem]] = dataclasses.field(default_factory=dict)
    divisions: tuple[tuple[str, str | int], ...] = ()
    operands: dict[str, Source | list[Source]] = dataclasses.field(default_factory=dict)
    members: dict[str, Slot | ast.expr] = dataclasses.field(default_factory=dict)
    results: dict[str, Slot] = dataclasses.field(default_factory=dict)
    slots: list[Slot] = dataclasses.field(default_factory=list)
    names: dict[str, int] = dataclasses.field(default_factory=dict)


def _divisions(node: Node) -> Iterator[tuple[str, str | int]]:
    for expression in _conditions(node):
        for part in ast.walk(expression.tree):
            match part:
                case ast.BinOp(left, ast.Mod() | ast.FloorDiv(), right):
                    name = _name_in(left)
                    divisor = _name_in(right) or _plain_value(right)
                    if name is not None and isinstance(divisor, str | int):
                        yield name, divisor


def _new_step(node: Node, library: Library, examples: Sequence[Example]) -> Step:
    shapes = {f.python_name: f.shape for f in node.inputs if f.shape is not None}
    divisions = tuple(_divisions(node)) if shapes else ()
    return Step(library.definition(node), examples, shapes, divisions)


@dataclass(eq=False)
class Subject:
    """A node or a rule's pattern under test.

    `steps` end with the node, or with the last part of the pattern. `listed` are the
    results that the pattern lists, and `alternatives` all the forms of a rule.
    `libraries` have a node's C++ kernel.
    """

    name: str
    library: Library
    steps: Sequence[Step]
    trials: Trials
    clues: Clues
    opsets: Mapping[str, int]
    alternatives: Sequence[Rule] = ()
    listed: Sequence[Source] = ()
    libraries: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.is_rule = bool(self.alternatives)
        self.slots = {slot.name: slot for step in self.steps for slot in step.slots}
        # The fields that the graph's versions of the nodes lack.
        self.absent = {
            slot.field
            for step in self.steps
            for slot in step.slots
            if not slot.field.exists_at(self._version(step.definition))
        }

    def is_implied(self, name: str) -> bool:
        """Whether a slot can have only one value, given the others."""
        slot = self.slots[name]
        if slot.literal is None:
            return slot.field in self.absent
        assert isinstance(slot.field, InputDef)
        step = next(step for step in self.steps if slot in step.slots)
        peers = [f for f in step.definition.inputs if f.type_var == slot.field.type_var]
        has_peer = slot.field.type_var is not None and len(peers) > 1
        return has_peer or len(slot.field.elem_kinds) == 1

    def _version(self, definition: NodeDef) -> int:
        domain = definition.domain or ""
        return self.opsets.get(domain) or default_version(domain, definition.dialect)


def _open_results(node: Node, definition: NodeDef) -> list[ResultDef]:
    """Returns the result fields whose types, number or presence are up to the caller."""
    pairs = zip(node.results, definition.results, strict=True)
    return [
        field
        for result, field in pairs
        if field.needs_type
        or (result.rule is None and (field.may_be_none or field.variadic))
    ]


def _result_slot(name: str, field: ResultDef, count: int = 0) -> Slot:
    """Returns the slot of a result field, of which `count` results must exist."""
    may_be_none = field.may_be_none and not field.variadic and not count
    return Slot(name, field, may_be_none, field.variadic, count=count)


def node_subject(node: Node, library: Library) -> Subject:
    """Returns the subject of a node, whose every field is a slot."""
    definition = library.definition(node)
    trials = library.trials(node)
    step = _new_step(node, library, ())
    for input in definition.inputs:
        may_be_none = input.may_be_none and not input.variadic
        slot = Slot(input.python_name, input, may_be_none, input.variadic)
        step.operands[slot.name] = slot
        step.slots.append(slot)
    for result in _open_results(node, definition):
        step.results[result.python_name] = _result_slot(result.python_name, result)
    step.slots += step.results.values()
    for member in definition.members:
        slot = Slot(member.python_name, member, member.may_be_none)
        step.members[slot.name] = slot
        step.slots.append(slot)
    clues = node_clues(node.grad_of or node, library)
    return Subject(node.name, library, [step], trials, clues, library.opsets([node]))


class _Planner:
    """Reads a pattern in the order in which it binds its names."""

    def __init__(self, pattern: Pattern, library: Library) -> None:
        self.library = library
        self.steps: list[Step] = []
        self._bound: dict[Variable, Source] = {}
        self._taken = {variable.name for variable in pattern.variables()}
        for part in pattern.parts:
            self._step(part)
        self.listed = [self._bound[variable] for variable in pattern.listed]
        self._share_out_slots()

    def _free_name(self, field: str) -> str:
        """Names what the pattern does not: by its field's name, numbered if that is taken."""
        numbered = (f"{field}_{number}" for number in count(2))
        name = field
        while name in self._taken:
            name = next(numbered)
        self._taken.add(name)
        return name

    def _step(self, pattern: NodePattern) -> Step:
        node = pattern.callee.node
        step = _new_step(node, self.library, self.library.trials(node).examples)
        self._add_results(step, pattern)
        for member in step.definition.members:
            self._add_member(step, member, pattern)
        # A variadic input that has one name is bound ahead of the operands.
        inputs = sorted(
            step.definition.inputs,
            key=lambda f: not f.variadic
            or isinstance(pattern.inputs[f.python_name], Items),
        )
        operands = {f.python_name: self._input(f, pattern) for f in inputs}
        for field in step.definition.inputs:
            step.operands[field.python_name] = operands[field.python_name]
        self.steps.append(step)
        return step

    def _add_results(self, step: Step, pattern: NodePattern) -> None:
        for place, result in enumerate(pattern.results):
            if isinstance(result, Bind):
                self._bound[result.variable] = Made(step, place)
                step.names[result.variable.name] = place
        for field in _open_results(pattern.callee.node, step.definition):
            needed = max(len(pattern.results), 1) - step.definition.results.index(field)
            name = self._free_name(field.python_name)
            step.results[field.python_name] = _result_slot(name, field, max(needed, 0))

    def _add_member(self, step: Step, field: MemberDef, node: NodePattern) -> None:
        name = field.python_name
        match node.members[name]:
            case Default():
                pass
            case Wildcard():
                step.members[name] = Slot(
                    self._free_name(name), field, field.may_be_none
                )
            case Bind(variable):
                slot = Slot(variable.name, field, field.may_be_none)
                step.members[name] = self._bound[variable] = slot
            case EqualTo(value):
                step.members[name] = value

    def _input(self, field: InputDef, node: NodePattern) -> Source | list[Source]:
        pattern = node.inputs[field.python_name]
        if isinstance(pattern, Items):
            return [self._operand(field, item, False) for item in pattern.items]
        if isinstance(pattern, Unlisted):
            if not node.is_open:
                return [] if field.variadic else None
            pattern = Wildcard()
        return self._operand(field, pattern, field.variadic)

    def _operand(self, field: InputDef, pattern: InputPattern, is_list: bool) -> Source:
        match pattern:
            case Omitted(alias):
                if alias:
                    self._bound[alias] = None
                return None
            case ResultOf(node, place):
                return Made(self._step(node), place)
            case SameAs(variable):
                return self._bound[variable]
            case Bind(variable, is_optional):
                slot = Slot(variable.name, field, is_optional, is_list)
                self._bound[variable] = slot
                return slot
            case Literal(data, variable=alias):
                name = alias.name if alias else self._free_name(field.python_name)
                slot = Slot(name, field, False, literal=data)
                if alias:
                    self._bound[alias] = slot
                return slot
            case Wildcard():
                may_be_none = field.may_be_none and not field.variadic
                name = self._free_name(field.python_name)
                return Slot(name, field, may_be_none, is_list)
        raise NotImplementedError(f"no instance can be drawn for {pattern}")

    def _read_by(self, step: Step) -> Iterator[object]:
        for operand in step.operands.values():
            yield from operand if isinstance(operand, list) else [operand]
        yield from step.results.values()
        for member in step.members.values():
            if isinstance(member, ast.expr):
                variables = sorted(variables_in(member), key=lambda v: v.name)
                yield from map(self._bound.get, variables)
            else:
                yield member

    def _share_out_slots(self) -> None:
        """Gives each slot to the first step that reads it, with which it is drawn."""
        drawn = set()
        for step in self.steps:
            for source in self._read_by(step):
                if isinstance(source, Slot) and source not in drawn:
                    drawn.add(source)
                    step.slots.append(source)


def _slot_names(rule: Rule, library: Library) -> set[str]:
    steps = _Planner(rule.pattern, library).steps
    return {slot.name for step in steps for slot in step.slots}


def _own_trials(rule: Rule, forms: Sequence[Rule], library: Library) -> Trials:
    """Returns the rule's trials, without what the examples choose for another alternative."""
    foreign = {name for form in forms for name in _slot_names(form, library)}
    foreign -= _slot_names(rule, library)
    examples = tuple(
        Example(position, {k: v for k, v in values.items() if k not in foreign})
        for position, values in rule.trials.examples
    )
    return dataclasses.replace(rule.trials, examples=examples)


def rule_subject(rule: Rule, library: Library) -> Subject:
    """Returns the subject of a rule, whose variables, wildcards and literals are slots."""
    rules = library.dialect.rewrites.all_rules
    forms = next(whole for whole in rules if whole.name == rule.name).alternatives
    plan, trials = _Planner(rule.pattern, library), _own_trials(rule, forms, library)
    nodes = [pattern.callee.node for pattern in rule.pattern.walk()]
    nodes += [callee.node for callee in callees_in(*rule.expressions())]
    clues, opsets = _rule_clues(rule, library), library.opsets(nodes)
    return Subject(
        rule.name, library, plan.steps, trials, clues, opsets, forms, plan.listed
    )
