"""The notation is checked into a tree, which other tools can walk and store."""

import pickle

import pytest

from nodegen.defs._internal import (
    Bind,
    Construct,
    Default,
    Literal,
    ResultOf,
    SameAs,
    load_dialect,
    variables_in,
)

TEXT = """\
nodes:
  Add: {inputs: [A, B], results: {Y: a.type}}
  Clip: {inputs: [X, Low], members: {Axis: {type: int, default: 0}}, results: [Y]}
rules:
  R: {match: "Add(Clip(x, 0), x)", where: [x.type.rank == 1], replace: "Add(x, 1)"}
"""


def test_a_rule_keeps_its_shape_and_its_names_through_a_pickle(defs):
    dialect = pickle.loads(pickle.dumps(load_dialect(defs(TEXT))))
    (rule,) = dialect.rewrites.rules
    add, clip = rule.pattern.walk()
    x = clip.inputs["x"].variable
    assert add.inputs == {"a": ResultOf(clip, 0), "b": SameAs(x)}
    assert clip.inputs == {"x": Bind(x), "low": Literal(0)}
    assert clip.members == {"axis": Default()}
    assert variables_in(rule.conditions[0].tree) == {x}
    assert isinstance(rule.replacement.result, Construct)
    assert rule.replacement.result.callee.node is add.callee.node
    with pytest.raises(AttributeError):
        x.name = "y"
