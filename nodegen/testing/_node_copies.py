"""Checks that a node survives cloning, saving and loading."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator

from .. import onnx
from ..graph import Function, GraphError, MemberDef, Node, NodeValue, Type
from ..graph._internal import UserType, member_value, types_agree
from ..onnx._internal import ModelWriter
from ._checks import Check
from ._engines import Engine
from ._graphs import build, reason
from ._instances import Instance
from ._outcomes import Mistake, Refused, error_rows
from ._subjects import Subject


def _member_key(field: MemberDef, value: object) -> Hashable:
    if isinstance(value, Function):
        return len(value.inputs), len(value.outputs)
    return field.key(value)


def _operand(value: NodeValue | None) -> str:
    return "nothing" if value is None else f"{value.name}: {value.type}"


def _is_kept(old: Type, new: Type) -> bool:
    """A file may leave out what can be derived, but it contradicts nothing."""
    return types_agree(old, new) and (old.dims is None or new.dims is not None)


def _changes(old: Node, new: Node) -> Iterator[tuple[str, object, object]]:
    """Each part that differs, as it was and as it is."""
    if type(old) is not type(new):
        yield "class", type(old).__name__, type(new).__name__
        return
    before, after = (list(map(_operand, node.inputs)) for node in (old, new))
    if before != after:
        yield "list of inputs", ", ".join(before), ", ".join(after)
    for index, field in enumerate(old.definition.members):
        was, now = member_value(old, index), member_value(new, index)
        if _member_key(field, was) != _member_key(field, now):
            yield f"member {field.name}", repr(was), repr(now)
    old_types, new_types = ([v.type for v in n.results if v] for n in (old, new))
    if len(old_types) != len(new_types) or not all(map(_is_kept, old_types, new_types)):
        texts = (", ".join(map(str, types)) for types in (old_types, new_types))
        yield "list of result types", next(texts), next(texts)


def _can_be_saved(node: Node) -> bool:
    types = (member.type for member in node.definition.members)
    own = (type for type in types if isinstance(type, UserType))
    return node.definition.serialize and all("encode" in t.functions for t in own)


class CopiesCheck(Check):
    """The node need not be valid: a file keeps one that is not, too."""

    name = "copies"
    verifies = False

    def __init__(self, subject: Subject, engine: Engine) -> None:
        super().__init__(subject, engine)
        members = subject.steps[0].definition.members
        # A user's own encoding is what is likeliest to lose something.
        has_own = any(isinstance(member.type, UserType) for member in members)
        self.effort = 3.0 if has_own else 0.25

    def _reloaded(self, function: Function) -> Function:
        try:
            model = ModelWriter(function).write()
        except GraphError as error:
            # A save may refuse, so long as it does not garble.
            raise Refused(reason(error)) from None
        return onnx.load(model, [self.subject.library.package]).main

    def _compare(
        self, how: str, copy: Callable[[], Function], node: Node, instance: Instance
    ) -> None:
        try:
            changes = list(_changes(node, copy().node(node.name)))
        except Refused:
            raise
        # A user's type brings its own code.
        except Exception as error:
            rows = error_rows("the same node", reason(error))
            raise Mistake(f"it cannot be {how}", "", instance, rows) from None
        if changes:
            part, was, now = changes[0]
            rows = [("expected", str(was)), ("got", str(now))]
            raise Mistake(f"its {part} changes when it is {how}", "", instance, rows)

    def examine(self, instance: Instance) -> bool:
        graph = build(self.subject, instance, verifies=False)
        node, function = graph.root, graph.function
        graph.save(node.results)
        self._compare("cloned", lambda: graph.module.clone().main, node, instance)
        if _can_be_saved(node):
            self._compare(
                "saved and loaded", lambda: self._reloaded(function), node, instance
            )
        return True
