"""Checks the notation for a piece of graph to build."""

from __future__ import annotations

import ast
from collections import ChainMap
from collections.abc import Collection, Mapping

from .._spec import MEMBER_ROWS
from ._check_calls import (
    Catalog,
    accepts,
    can_hold,
    case_named,
    count_text,
    exactly,
    is_none,
    member_named,
    operands_by_field,
    result_counts,
    written_value,
)
from ._check_expressions import Resolver, Snippet, node_scope
from ._drafts import Given
from ._model_nodes import Enum, Field, Member, Node, Result, Value
from ._model_notation import (
    AsOperand,
    Assignment,
    Body,
    Callee,
    Condition,
    Construct,
    EnumCase,
    Global,
    KindCase,
    OpenType,
    OwnField,
    Resolved,
    Variable,
)
from ._source import Position, fail


class Context:
    """The names that the snippets of one expansion, derivative or rule share."""

    def __init__(
        self, catalog: Catalog, outer: dict[str, Resolved], node: Node | None = None
    ) -> None:
        self.catalog = catalog
        # The node's fields, and the variables so far.
        self.names: dict[str, Resolved] = {}
        if node is not None:
            self.names |= node_scope(node)
        dialects: dict[str, Resolved] = {q: Global(q) for q in catalog.qualified}
        self.scope = ChainMap(self.names, dialects, outer)
        # What only a rule's other alternatives bind, and where this one is written.
        self.unbound: Mapping[str, Position] = {}
        # Whether the snippets also serve other nodes, or other alternatives.
        self.is_shared = False

    def bind(
        self, name: str, is_value: bool = False, field: Field | None = None
    ) -> Variable:
        """A new variable, which hides any earlier meaning of `name`."""
        variable = Variable(name, is_value, field)
        self.names[name] = variable
        return variable


class Notation(Resolver):
    """Checks one snippet in which a call may construct a node."""

    own_node_name = "node"

    def __init__(
        self, given: Given, context: Context, may_read_results: bool = False
    ) -> None:
        super().__init__(Snippet(given), context.scope, context.is_shared)
        self.context = context
        self._may_read_results = may_read_results

    def callee(self, tree: ast.expr) -> Callee | None:
        """The node that `tree` calls, if it is such a call."""
        known: Collection[str] = self.scope
        if self.bound:
            known = self.bound.union(self.scope)
        return self.context.catalog.find(tree, self.snippet, known)

    def is_single(self, tree: ast.expr) -> bool:
        """Whether this is surely one value of the graph."""
        field = self._field(tree)
        if isinstance(field, Value):
            return not field.variadic
        meaning = self._meaning(tree)
        if isinstance(meaning, Variable):
            return meaning.is_value
        return self.callee(tree) is not None

    def _meaning(self, tree: ast.expr) -> Resolved | None:
        if isinstance(tree, ast.Name) and tree.id not in self.bound:
            return self.context.names.get(tree.id)
        return None

    def _field(self, tree: ast.expr) -> Field | None:
        """The field that `tree` stands for, if it is the name of one."""
        meaning = self._meaning(tree)
        if isinstance(meaning, OwnField | Variable):
            return meaning.field
        return None

    def body(self, counts: range | None, what: str) -> Body:
        """The whole snippet. Its number of results must be in `counts`, as `what` has."""
        statements, last = self.snippet.assignments_and_result()
        assignments = tuple(map(self._assignment, statements))
        if counts is not None:
            self._check_count(last, counts, what)
        return Body(assignments, self._results(last, counts), self.snippet.text)

    def condition(self) -> Condition:
        """The whole snippet, as an entry of `where`."""
        text, naming = self.snippet.text, self.snippet.naming()
        if naming is None:
            return Condition(text, self.expression().tree)
        name, tree = naming
        if name in self.context.names:
            message = f"'{name}' is bound already; to compare it, write =="
            raise fail(self.snippet.position, message)
        try:
            if self.callee(tree):
                message = "a node is made under 'replace', not here"
                raise self.snippet.error(tree, message)
            value = self.resolve(tree)
        finally:
            # So that one fault is not reported again at each use of the name.
            variable = self.context.bind(name)
        return Condition(text, value, variable)

    def _assignment(self, statement: ast.Assign) -> Assignment:
        names = self.snippet.assigned_names(statement)
        is_unpacked = isinstance(statement.targets[0], ast.Tuple)
        tree = statement.value
        is_value, field = False, None
        value: ast.expr
        if callee := self.callee(tree):
            is_value = True
            value = self._construct(tree, callee, len(names))
        else:
            if not is_unpacked:
                is_value, field = self.is_single(tree), self._field(tree)
            value = self.resolve(tree)
        targets = tuple(self.context.bind(name, is_value, field) for name in names)
        return Assignment(targets, value, is_unpacked)

    def _check_count(self, tree: ast.expr, counts: range, what: str) -> None:
        if callee := self.callee(tree):
            given = result_counts(callee.node)
            fits = bool(_shared_counts(given, counts))
        elif (items := _listed_results(tree)) is not None:
            given = exactly(len(items))
            fits = len(items) in counts
        else:
            given = exactly(1)
            fits = 1 in counts or not self._is_one_result(tree)
        if not fits:
            has = f"{what} has {count_text(counts)}"
            raise self.snippet.error(tree, f"this gives {count_text(given)}, but {has}")

    def _is_one_result(self, tree: ast.expr) -> bool:
        if is_none(tree):
            return False
        return self.is_single(tree) or written_value(tree) is not None

    def _results(self, tree: ast.expr, counts: range | None) -> ast.expr:
        callee = self.callee(tree)
        if callee is not None and counts is not None:
            count = _shared_counts(result_counts(callee.node), counts)[0]
            return self._construct(tree, callee, count)
        if (items := _listed_results(tree)) is not None:
            return ast.Tuple(list(map(self._operand, items)), ast.Load())
        if self._is_one_result(tree):
            return self._operand(tree)
        return self.resolve(tree)

    def visit_Name(self, node: ast.Name) -> ast.expr:
        name = node.id
        is_local = name in self.bound or name in self.context.names
        # Otherwise `max` would be a value in one alternative and a builtin in the next.
        if name in self.context.unbound and not is_local:
            read = self.snippet.at(node.lineno, node.col_offset)
            message = (
                f"this alternative does not bind '{name}', which is read at {read}"
            )
            raise fail(self.context.unbound[name], message)
        return super().visit_Name(node)

    def visit_Call(self, tree: ast.Call) -> ast.AST:
        if callee := self.callee(tree):
            return self._construct(tree, callee, 1)
        return self.generic_visit(tree)

    def _construct(self, call: ast.expr, callee: Callee, count: int) -> Construct:
        """A node that gives `count` results."""
        assert isinstance(call, ast.Call)
        node = callee.node
        if count not in result_counts(node):
            has = f"{node.name} has {count_text(result_counts(node))}"
            verb = "is" if count == 1 else "are"
            raise self.snippet.error(call, f"{has}, but {count} {verb} taken here")
        operands = []
        given = operands_by_field(node, call, self.snippet, self.is_single)
        for field, tree in given:
            if field.variadic:
                operands.append(self._operands(tree))
            else:
                operands.append(self._operand(tree))
        keywords = self._keywords(call, callee)
        for open_type in _open_types(node, count):
            keywords.setdefault(open_type.result.keyword, open_type)
        return Construct(callee, tuple(operands), keywords)

    def _operand(self, tree: ast.expr) -> ast.expr:
        field = self._field(tree)
        if isinstance(field, Result) and not self._may_read_results:
            message = f"an expansion cannot read its own result '{field.python_name}'"
            raise self.snippet.error(tree, message)
        if self.is_single(tree) or is_none(tree):
            return self.resolve(tree)
        return AsOperand(self.resolve(tree))

    def _operands(self, tree: ast.expr) -> ast.expr:
        if not isinstance(tree, ast.List | ast.Tuple):
            return self.resolve(tree)
        items = []
        for item in tree.elts:
            if isinstance(item, ast.Starred):
                items.append(self.resolve(item))
            else:
                items.append(self._operand(item))
        return ast.List(items, ast.Load())

    def _keywords(self, call: ast.Call, callee: Callee) -> dict[str, ast.expr]:
        node = callee.node
        type_keywords = [result.keyword for result in node.results]
        keywords: dict[str, ast.expr] = {}
        for keyword in call.keywords:
            if keyword.arg in type_keywords:
                keywords[keyword.arg] = self.resolve(keyword.value)
                continue
            member = member_named(node, keyword, self.snippet, type_keywords)
            name = member.python_name
            if name in keywords:
                raise self.snippet.error(keyword, f"the member '{name}' is given twice")
            keywords[name] = self.member_value(callee, member, keyword.value)
        for member in node.members:
            if member.is_required and member.python_name not in keywords:
                message = f"{node.name} needs the member '{member.python_name}'"
                raise self.snippet.error(call, message)
        return keywords

    def member_value(self, callee: Callee, member: Member, tree: ast.expr) -> ast.expr:
        """The checked value for a member. Text may name an enum's case, or a kind."""
        if not self._may_fit(member, tree):
            owner = f"the member '{member.python_name}' of {callee.node.name}"
            fault = f"is of type {member.type_name}, which `{ast.unparse(tree)}` is not"
            raise self.snippet.error(tree, f"{owner} {fault}")
        if isinstance(tree, ast.Constant) and isinstance(tree.value, str):
            if member.type == "elem_kind":
                return KindCase(tree.value)
            if isinstance(member.type, Enum):
                case = case_named(member.type, tree.value)
                assert case is not None
                return EnumCase(callee, member.type, case)
        return self.resolve(tree)

    def _may_fit(self, member: Member, tree: ast.expr) -> bool:
        if written := written_value(tree):
            return accepts(member, written.value)
        field = self._field(tree)
        if isinstance(field, Member):
            return can_hold(member, field)
        if not isinstance(member.type, str):
            return not self.is_single(tree)
        row = MEMBER_ROWS[member.type]
        if isinstance(tree, ast.List | ast.Tuple | ast.ListComp):
            return row.is_list
        return (row.computable and not row.is_list) or not self.is_single(tree)


def _shared_counts(given: range, wanted: range) -> range:
    return range(max(given.start, wanted.start, 1), min(given.stop, wanted.stop))


def _listed_results(tree: ast.expr) -> list[ast.expr] | None:
    """The items of a tuple whose length can be seen."""
    if not isinstance(tree, ast.Tuple):
        return None
    if any(isinstance(item, ast.Starred) for item in tree.elts):
        return None
    return tree.elts


def _open_types(node: Node, count: int) -> list[OpenType]:
    """The types that make `count` results exist, where no rule computes them."""
    spare = max(count - sum(not result.variadic for result in node.results), 0)
    types = []
    for index, result in enumerate(node.results):
        if result.rule is not None:
            continue
        if result.variadic:
            types.append(OpenType(result, spare))
            spare = 0
        elif result.needs_type or (result.may_be_none and index < count):
            types.append(OpenType(result))
    return types
