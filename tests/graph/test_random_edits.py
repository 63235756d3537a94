"""Random edits, after each of which the use lists must equal ones made from scratch."""

import contextlib
from collections import Counter

import demo_ops as ops
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from kit import FLOAT4, if_reading, start
from nodegen.graph import GraphError, SaveNode, hook_node
from nodegen.passes import eliminate_dead_code, merge_duplicates

PICK = st.integers(0, 10**6)


class Edits(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.module, _, self.x = start()
        self.y = self.module.create_placeholder("y", FLOAT4)
        self.seen = {self.x: None, self.y: None}  # erased nodes stay here

    def functions(self):
        found = list(self.module.functions)
        for function in found:
            found += [body for node in function for body in node.bodies]
        return found

    def function(self, pick):
        functions = self.functions()
        return functions[pick % len(functions)]

    def node(self, pick):
        return list(self.seen)[pick % len(self.seen)]

    def value(self, pick):
        values = [value for node in self.seen for value in node.results]
        return values[pick % len(values)]

    def snapshot(self):
        return str(self.module), [
            sorted((id(u), i) for u, i in v.uses) for n in self.seen for v in n.results
        ]

    @contextlib.contextmanager
    def may_be_refused(self):
        before = self.snapshot()
        try:
            yield
        except GraphError:
            assert self.snapshot() == before

    @rule(f=PICK, a=PICK, b=PICK, kind=st.integers(0, 4), at=st.none() | PICK)
    def add(self, f, a, b, kind, at):
        a, b = self.value(a), self.value(b)
        make = [
            lambda: ops.AddNode(a, b),
            lambda: ops.MulInplaceNode(a, b),
            lambda: ops.ZipNode(
                [a] * 20, b, [a] * 20, firsts_types=[FLOAT4], seconds_types=[]
            ),
            lambda: ops.ResizeNode(a, size=[1, b], result_type=FLOAT4),
            lambda: if_reading(self.module, a, b, depth=2),
        ]
        with self.may_be_refused():
            self.function(f).add(make[kind](), None if at is None else self.node(at))

    @rule(f=PICK, v=PICK, name=st.sampled_from("pq"))
    def save(self, f, v, name):
        with self.may_be_refused():
            self.function(f).create_save(name, self.value(v))

    @rule(n=PICK)
    def erase(self, n):
        node = self.node(n)
        with self.may_be_refused():
            (node.function or self.module.main).erase(node)

    @rule(n=PICK, index=st.integers(0, 2), v=PICK)
    def rewire(self, n, index, v):
        with self.may_be_refused():
            self.node(n).set_input(index, self.value(v))

    @rule(n=PICK, v=st.none() | PICK)
    def set_predicate(self, n, v):
        with self.may_be_refused():
            self.node(n).predicate = None if v is None else self.value(v)

    @rule(n=PICK, v=PICK, count=st.integers(0, 3))
    def set_field(self, n, v, count):
        node, value = self.node(n), self.value(v)
        with self.may_be_refused():
            if isinstance(node, ops.ZipNode):
                node.left = [value] * count
            elif isinstance(node, ops.ResizeNode):
                node.size = [value] * count
            elif isinstance(node, ops.IfNode):
                node.then = if_reading(self.module, value, value).then.clone()

    @rule(old=PICK, new=PICK, f=st.none() | PICK, skip=st.none() | PICK)
    def replace(self, old, new, f, skip):
        with self.may_be_refused():
            self.value(old).replace_all_uses_with(
                self.value(new),
                (f and self.function(f)) or None,
                (skip and self.node(skip)) or None,
            )

    @rule(n=PICK, add=st.booleans())
    def clone_node(self, n, add):
        node = self.node(n)
        with self.may_be_refused():
            clone = node.clone()
            if add and node.function and not isinstance(node, SaveNode):
                node.function.add(clone)

    @rule(n=PICK, how=st.booleans())
    def clone_or_hook(self, n, how):
        node = self.node(n)
        if node.function in self.module.functions and len(self.seen) < 60:
            with self.may_be_refused():
                node.function.clone() if how else hook_node(node.function, node, True)

    @rule(f=PICK, run=st.sampled_from([eliminate_dead_code, merge_duplicates]))
    def run_pass(self, f, run):
        with contextlib.suppress(GraphError):  # there may be a cycle
            run(self.function(f))

    @invariant()
    def use_lists_are_right(self):
        expected = Counter()
        for function in self.functions():
            assert len(function) == len({node.name for node in function})
            for node in function:
                self.seen[node] = None
                slots = [*enumerate(node.inputs), (-1, node.predicate)]
                expected.update((value, node, index) for index, value in slots if value)
        values = {v for node in self.seen for v in node.results} | {
            key[0] for key in expected
        }
        assert Counter((v, *use) for v in values for use in v.uses) == expected
        assert all(
            use.value is v and v.num_uses == len(v.uses)
            for v in values
            for use in v.uses
        )


TestEdits = Edits.TestCase
TestEdits.settings = settings(
    max_examples=100,
    stateful_step_count=40,
    derandomize=True,
    deadline=None,
    database=None,
)
