"""Mistakes in definitions. Most are files in tests/cases/rejected."""

import re

import pytest

from nodegen import Builder, DefinitionError, MemberType


# Python words these messages, and differently from one release to the next.
@pytest.mark.parametrize("node", ["{verify: ['1 +']}", "{methods: 'return 1'}"])
def test_invalid_python(errors, node):
    message = errors(f"nodes: {{A: {node}}}")
    assert message.startswith("nodes.yaml:1:")
    assert "invalid Python" in message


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


def test_code_that_overflows_the_parser_is_refused_with_a_reason(errors):
    text = errors(f"nodes: {{N: {{verify: ['{'-' * 20_000}1']}}}}")
    assert re.search(r"invalid Python: \w", text)
