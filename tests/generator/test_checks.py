"""Mistakes in definitions."""

import pytest

from nodegen import Builder, DefinitionError, MemberType


def test_every_problem_is_shown_with_its_line_and_a_suggestion(errors):
    assert (
        errors("""\
        nodes:
          Add:
            input: [LHS]
            members:
              Alpha: flaot
            results:
              Result: broadcast(alpha, alpah)
        """).splitlines()
        == [
            "nodes.yaml:3:5: error: unknown key 'input'; did you mean 'inputs'?",
            "        input: [LHS]",
            "        ^",
            "nodes.yaml:5:14: error: unknown member type 'flaot'; did you mean 'float'?",
            "          Alpha: flaot",
            "                 ^",
            "nodes.yaml:7:32: error: unknown name 'alpah'; did you mean 'alpha'?",
            "          Result: broadcast(alpha, alpah)",
            "                                   ^",
        ]
    )


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("A: {extends: B}, B: {extends: A}", "cycle: A -> B -> A"),
        ("A: {extends: A}", "cycle: A -> A"),
        ("A: {extends: Bse}, Base: {abstract: true}", "did you mean 'Base'"),
        ("A: {extends: B}, B: {}", "'B' is not abstract"),
        (
            "A: {abstract: true, inputs: [X]}, B: {extends: A, inputs: [X]}",
            "'X' is given twice",
        ),
        (
            "Foo: {inputs: [X], results: [Y], gradient: true}, FooGrad: {}",
            "gradient of 'Foo'",
        ),
        ("foo: {}, Foo: {}", "would both be 'FooNode'"),
        ("A: {inputs: [transA], members: {trans_a: int}}", "would both be 'trans_a'"),
        (
            "A: {members: {ResultType: int}, results: [Result]}",
            "would both be 'result_type'",
        ),
        ("A: {modes: [Max, MAX]}", "would both be 'MAX'"),
        ("A: {modes: [Max], members: {Mode: int}}", "'Mode' is given twice"),
        ("A: {inputs: ['+']}", "no letter or digit"),
        ("A: {inputs: {X: {python_name: name}}}", "cannot name a field"),
        ("A: {python_name: Kind}", "reserved"),
        ("A: {members: {X: {type: uint, default: -1}}}", "not a valid uint"),
        ("A: {members: {X: {type: float, default: 1e99}}}", "not a valid float"),
        ("A: {members: {X: {type: ints, default: 1}}}", "is a list"),
        ("A: {members: {X: {type: tensor, default: 1}}}", "cannot have a default"),
        (
            "A: {members: {X: {type: int, wire: name}}}",
            "only for a member that is an enum",
        ),
        ("A: {members: [X]}", "needs a 'type'"),
        ("A: {inputs: {X: {elem_kinds: [float]}}}", "unknown element kind 'float'"),
        ("A: {inputs: [X], overwrites: [Y]}", "unknown input 'Y'"),
        ("A: {results: {R: {aliases: X}}}", "unknown input 'X'"),
        ("A: {results: {R: r.type}}", "unknown name 'r'"),
        ("A: {results: {R: helpers.tensr()}}", "did you mean 'tensor'"),
        ("A: {verify: ['1 +']}", "invalid Python"),
        ("A: {verify: ['(yield)']}", "cannot assign, yield or await"),
        ("A: {verify: ['__import__(\"os\")']}", "unknown name '__import__'"),
        ("A: {methods: 'def f(self): return numpy.pi'}", "unknown name 'numpy'"),
        ("A: {methods: 'return 1'}", "invalid Python"),
        (
            "A: {inputs: [X], methods: 'def x(self): pass'}",
            "already a part of the class",
        ),
        ("A: {gradient: true}", "needs an input and a result"),
        ("A: {since: 2}", "raise 'version'"),
        ("A: {since: 1, until: 1}", "later than 'since'"),
        ("A: {}, B: {op: A}", "both 'A' on the wire"),
        ("A: {side_effects: maybe}", "expected true or false"),
    ],
)
def test_refused(errors, nodes, expected):
    message = errors(f"nodes: {{{nodes}}}")
    assert message.startswith("nodes.yaml:1:") and expected in message


def test_a_python_mistake_points_at_its_call(tmp_path):
    builder = Builder("d")
    node = builder.new_node("A")
    node.add_member(MemberType.INT, "Count", default="many")
    node.add_input(7)
    with pytest.raises(DefinitionError) as caught:
        builder.write(tmp_path)
    assert len(caught.value.problems) == 2
    assert f"{__file__}:" in str(caught.value)
    assert 'node.add_member(MemberType.INT, "Count", default="many")' in str(
        caught.value
    )


def test_building_runs_nothing_from_a_definition(defs, tmp_path):
    trap = f"open({str(tmp_path / 'ran')!r}, 'w')"
    text = f"""
        dialect: {{imports: [no_such_module]}}
        nodes:
          A:
            verify:
              - {trap}
            methods: |
              x = {trap}
        """
    Builder().load(defs(text)).write(tmp_path / "out")
    assert (tmp_path / "out/nodes.py").exists() and not (tmp_path / "ran").exists()
