"""Instances of nodes that have shapes, and no examples."""

from contextlib import nullcontext, suppress
from random import Random

import pytest

from kit import ROOT
from nodegen import testing
from nodegen.testing._instances import build, tensors
from nodegen.testing._library import libraries
from nodegen.testing._outcomes import SkipInstance
from nodegen.testing._random_instances import complete
from nodegen.testing._subjects import node_subject, rule_subject

DEFS = ROOT / "benchmarks/shaped_defs"


def drawn(folder, name, count):
    """The valid instances that so many draws from nothing give."""
    [library] = libraries(folder)
    nodes, rules = library.dialect.nodes, library.dialect.rewrites.rules
    subjects = [node_subject(node, library) for node in nodes if node.name == name]
    subjects += [rule_subject(rule, library) for rule in rules if rule.name == name]
    [subject] = subjects
    rng, found = Random(0), []
    for _ in range(count):
        with suppress(SkipInstance):
            found.append(complete(rng, subject, {}))
    for instance in found:
        build(subject, instance).function.verify()
    return found


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "least"),
    [
        ("Conv", 120),
        ("GroupedAttention", 120),
        ("Rotary", 120),
        ("JoinRotations", 100),
        ("NegateWeights", 30),
    ],
)
def test_most_draws_fit_and_differ(name, least):
    found = drawn(DEFS, name, 150)
    assert len({tuple(t.array.shape for t in tensors(i)) for i in found}) > least


def test_a_shape_may_read_members_other_inputs_and_omitted_names(defs):
    folder = defs("""
        dialect: {imports: [math]}
        nodes:
          Odd:
            inputs:
              X: {shape: [7, rest...]}
              Past: {shape: [seen, 11], optional: true}
              Mask: {shape: [13 + (seen or 0), "x.dims[0]", math.prod(window)]}
              Parts: {shape: [rest..., 9], variadic: true}
            members: {Window: {type: uints, optional: true, implied: "[2, 5]"}}
        """)
    found = drawn(folder, "Odd", 40)
    assert len(found) == 40
    assert {instance["past"] is None for instance in found} == {True, False}
    assert {instance["window"] is None for instance in found} == {True, False}


def test_heads_in_the_wrong_order_are_found(defs):
    text = (DEFS / "nodes.yaml").read_text()
    right = "k.reshape(b, t, kv_heads, -1).repeat(heads // kv_heads, 2)"
    wrong = "numpy.tile(k.reshape(b, t, kv_heads, -1), (heads // kv_heads, 1))"
    cases = {c.name: c for c in testing.cases(defs(text.replace(right, wrong)))}
    with pytest.raises(AssertionError, match="give different values"):
        cases["GroupedAttention.expand"].run(in_process=True)


@pytest.mark.parametrize("verifies", [True, False])
def test_a_rule_that_verifies_is_not_blamed_for_sizes_it_cannot_see(defs, verifies):
    folder = defs(f"""
        dialect: {{uses: [onnx]}}
        nodes:
          Sum:
            inputs: {{A: {{shape: [dims...]}}, B: {{shape: [dims...]}}}}
            results: {{Y: a.type}}
            expand: onnx.Add(a, b)
        rules:
          Select:
            match: onnx.Add(a, b)
            replace: Sum(a, b)
            verify: {verifies}
            examples: [{{a: "float32[n=2]", b: "float32[m=1]"}}, {{a: "float32[2]"}}]
        """)
    [case] = [case for case in testing.cases(folder) if case.name == "Select.rule"]
    with nullcontext() if verifies else pytest.raises(AssertionError, match="field B"):
        assert case.run(trials=10, in_process=True) > 0
