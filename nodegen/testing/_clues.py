"""What a definition's own text says of the values that are worth trying."""

from __future__ import annotations

import ast
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import cast

from ..defs._internal import (
    Construct,
    Global,
    Literal,
    Node,
    OwnField,
    Rule,
    Variable,
)
from ._packages import Library
from ._trees import evaluate

_ARITHMETIC = (ast.Constant, ast.BinOp, ast.UnaryOp, ast.operator, ast.unaryop)
_OF_MATH = (ast.Call, ast.Attribute, ast.expr_context)


@dataclass
class Clues:
    """`words` has the texts that each name is compared with.

    `constants` are the names that are passed to a function, which may want their data.
    """

    numbers: list[float] = field(default_factory=list)
    lists: list[tuple[int, ...]] = field(default_factory=list)
    words: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    constants: set[str] = field(default_factory=set)

    def read(self, trees: Iterable[ast.AST]) -> None:
        """Takes in what the trees mention."""
        for part in (part for tree in trees for part in ast.walk(tree)):
            self.add(_plain_value(part))
            for name, word in _comparisons(part):
                self.words[name].append(word)
            if isinstance(part, ast.Call):
                self.constants.update(filter(None, map(_name, part.args)))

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


def _name(tree: ast.AST) -> str | None:
    match tree:
        case OwnField(own):
            return own.python_name
        case Variable(name) | ast.Name(name) | ast.Attribute(attr=name):
            return name
    return None


def _is_plain(part: ast.AST) -> bool:
    if isinstance(part, Global | ast.Name):
        return "math" in (getattr(part, "name", None), getattr(part, "id", None))
    return isinstance(part, (*_ARITHMETIC, *_OF_MATH, ast.List, ast.Tuple))


def _plain_value(tree: ast.AST) -> object:
    """That of a number, of a list of them, or of arithmetic such as `math.sqrt(2)`."""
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
    """The names that are compared with a text, or looked up among texts."""
    names: list[ast.expr] = []
    texts: list[str] = []
    match tree:
        case ast.Compare(left, _, others):
            names, texts = [left, *others], _texts([left, *others])
        case ast.Subscript(ast.Dict(keys), key):
            names, texts = [key], _texts(keys)
        case ast.Match(subject, cases):
            names, texts = [subject], _texts(case.pattern for case in cases)
    for name in filter(None, map(_name, names)):
        yield from ((name, text) for text in texts)


def _trees_of(node: Node, library: Library) -> Iterator[ast.AST]:
    expressions = [e for owner in node.lineage() for e in owner.verify]
    expressions += [e for r in node.results for e in (r.rule, r.infer) if e]
    expressions += [member.implied for member in node.members if member.implied]
    yield from (expression.tree for expression in expressions)
    yield from library.notation(node)
    if reference := library.owner(node).references.get(node.name):
        yield from reference.statements


def _passed_on(trees: Iterable[ast.AST], library: Library, clues: Clues) -> None:
    """A member that is handed to another node may have the values of that one's examples."""
    for part in (part for tree in trees for part in ast.walk(tree)):
        if isinstance(part, Construct):
            examples = library.trials(part.callee.node).examples
            for member, value in part.keywords.items():
                given = (example.values.get(member) for example in examples)
                texts = [text for text in given if isinstance(text, str)]
                clues.words[_name(value) or ""] += texts


def _read_examples(node: Node, library: Library, clues: Clues) -> None:
    """A text that one example gives is worth trying with the rest of another."""
    for example in library.trials(node).examples:
        for name, value in example.values.items():
            if isinstance(value, str):
                clues.words[name].append(value)


def node_clues(node: Node, library: Library) -> Clues:
    """From all that the node's definition computes."""
    clues = Clues()
    clues.read(_trees_of(node, library))
    _passed_on(library.notation(node), library, clues)
    _read_examples(node, library, clues)
    # A reference passes every input to some function.
    clues.constants.clear()
    return clues


def rule_clues(rule: Rule, library: Library) -> Clues:
    """From the rule, and from the nodes of its own dialect that it matches."""
    clues = Clues()
    for pattern in rule.pattern.walk():
        if pattern.callee.qualifier is None and not library.dialect.standard:
            clues.read(_trees_of(pattern.callee.node, library))
        _read_examples(pattern.callee.node, library, clues)
        for slot in pattern.slots():
            if isinstance(slot.pattern, Literal):
                clues.add(slot.pattern.value)
    clues.constants.clear()
    clues.read(rule.expressions())
    return clues
