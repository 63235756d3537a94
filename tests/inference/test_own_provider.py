"""A dialect of one's own may name a provider, whose library may be missing."""

import pytest

from kit import floats, start
from nodegen.graph import Provider, UnknownType, VerificationError
from nodegen_ops.onnx.helpers.provider import OnnxProvider

DEFINITIONS = """
dialect: {provider: %s.Doubling}
nodes:
  Asked: {inputs: [X], results: {Y: unknown()}}
  Told: {inputs: [X], results: {Y: x.type}}
"""

PROVIDER = """
from nodegen.graph.helpers import with_dims

class Doubling:
    def infer(self, node, module):
        if not node.x.dims:
            raise ValueError("it takes no scalar")
        return [with_dims(node.x, node.x.dims * 2)]
"""


def test_it_is_asked_only_where_no_expression_knows(build, tmp_path):
    (tmp_path / "doubling.py").write_text(PROVIDER)
    ops = build(DEFINITIONS % "doubling")
    _, f, x = start(floats(3))
    asked = f.add(ops.AskedNode(x))
    assert f.add(ops.ToldNode(asked)).y.type == floats(3, 3)
    x.result.set_type_unsafe(floats())
    assert asked.y.type == UnknownType()
    with pytest.raises(VerificationError, match="it takes no scalar"):
        f.verify()


def test_without_its_library_types_are_unknown(build, tmp_path):
    (tmp_path / "lacking.py").write_text("import a_library_that_is_not_installed")
    ops = build(DEFINITIONS % "lacking")
    _, f, x = start()
    assert f.add(ops.AskedNode(x)).y.type == UnknownType()
    f.verify()


def test_a_plain_class_gets_the_other_hooks(tmp_path, monkeypatch):
    (tmp_path / "plain_provider.py").write_text(PROVIDER)
    monkeypatch.syspath_prepend(tmp_path)
    provider = Provider.load("plain_provider.Doubling")
    assert isinstance(provider, Provider)
    assert provider.conversions() is None


def test_the_path_in_an_older_scaffold_still_loads():
    old = Provider.load("nodegen.support.onnx_provider.OnnxProvider")
    assert isinstance(old, OnnxProvider)
