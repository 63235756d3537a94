"""The keys `infer`, `content`, `implied`, `parameters` and `provider`.

The runtime finds the generated methods by their names, so the tests call them.
"""

import sys
from types import ModuleType

import numpy
import pytest

from kit import ROOT, cli, contents, floats, python, start
from nodegen import Builder
from nodegen.graph import ElemKind, TensorType, UnknownType
from nodegen.graph._typesystem._partial import NotKnown
from nodegen.passes import apply_rules, lower

DEFINITIONS = """
dialect: {name: keys, provider: some_library.Provider}
enums: {Rounding: [Up, Down]}
nodes:
  Windowed:
    abstract: true
    inputs: [X]
    members:
      Pads: {type: ints, optional: true, implied: "[s - 1 for s in strides]"}
      Strides: {type: ints, optional: true, implied: "[2] * x.type.rank"}

  Pool:
    extends: Windowed
    gradient: true
    members:
      Rounding: {type: Rounding, optional: true, implied: "'Down'"}
      To: {type: elem_kind, optional: true, implied: "'int32'"}
      Window: {type: ints, optional: true, implied: "x.dims if x.type.rank else None"}
    results:
      Y:
        type: unknown()
        infer: with_dims(x, [max(d // s, 1) for d, s in zip(x.dims, strides)])
      Indices: {optional: true, infer: "tensor(to, [len(pads)])"}
    verify: [len(strides) == x.type.rank]

  Scale:
    inputs: [X]
    members: {Factor: {type: int, optional: true}}
    results: {Y: x.type}

  Stretch:
    inputs: [X]
    members: {Factor: {type: int, optional: true, implied: x.type.rank}}
    results: {Y: "with_dims(x, [factor, self.factor or 0])"}
    expand: Scale(x, factor=factor, y_type=y.type)
    derivative: {X: "Scale(grad, factor=factor)"}

  Reshape:
    inputs: [X, Shape]
    results:
      Y:
        infer: with_dims(x, shape_value(shape))
        content: "[2 * n for n in helpers.shape_value(shape)][: y.type.rank]"
      Parts:
        variadic: true
        infer: "[with_dims(x, [n]) for n in shape_value(shape)]"
        content: "[None for _ in parts] if shape_value(shape) is None else []"
    methods: |
      def target(self) -> object:
          return shape_value(self.shape)

  Map:
    inputs: [X]
    members:
      Body: {type: function, parameters: "[with_dims(x, x.dims[1:])]"}
"""


@pytest.fixture
def ops(build):
    return build(DEFINITIONS)


def value_of(type):
    return start(type)[2]


def test_infer_computes_with_named_dims(ops):
    pool = ops.PoolNode(value_of(floats("n", 8, 1)))
    assert pool._infer_y() == floats("max(n//2, 1)", 4, 1)
    assert pool._infer_indices() == TensorType(ElemKind.INT32, (3,))


def test_infer_leaves_the_constructor_alone(ops):
    x = value_of(floats(4))
    assert ops.PoolNode(x, strides=[0]).indices is None
    with pytest.raises(TypeError, match="y_type"):
        ops.ReshapeNode(x, x, parts_types=[])


def test_an_implied_value_has_the_form_of_a_given_one(ops):
    pool = ops.PoolNode(value_of(floats("n", 8)))
    assert pool.strides is None
    assert pool._implied_strides() == (2, 2)
    assert pool._implied_rounding() is ops.Rounding.DOWN
    assert pool._implied_to() is ElemKind.INT32
    assert floats(*pool._implied_window()) == floats("n", 8)
    assert ops.PoolNode(value_of(floats()))._implied_window() is None


def test_one_implied_reads_another_member_as_given_or_implied(ops):
    x = value_of(floats(4, 4))
    assert ops.PoolNode(x)._implied_pads() == (1, 1)
    assert ops.PoolNode(x, strides=[3, 5])._implied_pads() == (2, 4)
    assert ops.PoolNode(x, strides=[])._implied_pads() == ()


def test_a_grad_node_has_the_implied_values_of_its_node(ops):
    x = value_of(floats(4, 4))
    assert ops.PoolGradNode(x, x, x)._implied_pads() == (1, 1)


@pytest.mark.parametrize(("given", "dims"), [(None, (3, 0)), (5, (5, 5)), (0, (0, 0))])
def test_type_and_expand_read_the_implied_value(ops, given, dims):
    _, f, x = start(floats(1, 1, 1))
    save = f.create_save("out", f.add(ops.StretchNode(x, factor=given)))
    assert save.input.type == floats(*dims)
    lower(f)
    assert save.input.node.factor == dims[0]


def test_a_derivative_reads_the_implied_value(ops):
    stretch = ops.StretchNode(value_of(floats(1, 1, 1)))
    derivative = stretch.definition.dialect.derivatives[ops.Kind.STRETCH][0]
    assert derivative.code(stretch, [stretch.y]).factor == 3


def test_verify_reads_the_implied_value(ops):
    ops.PoolNode(value_of(floats(4, 4))).verify()
    ops.PoolNode(value_of(UnknownType())).verify()


def test_shape_value_stops_an_expression_unless_none_is_welcome(ops):
    module, _, x = start()
    types = {"y_type": floats(None, None), "parts_types": [floats(None)]}
    shape = module.create_constant("shape", numpy.array([1, 4]))
    fixed = ops.ReshapeNode(x, shape, **types)
    assert fixed.target() == (1, 4)
    assert fixed._infer_y() == floats(1, 4)
    assert fixed._infer_parts() == [floats(1), floats(4)]
    assert fixed._content_of_y() == [2, 8]
    fed = ops.ReshapeNode(x, x, **types)
    assert fed._infer_y() == TensorType(ElemKind.FLOAT32, None)
    assert fed._content_of_parts() == [None]
    for method in (fed._infer_parts, fed._content_of_y):
        with pytest.raises(NotKnown):
            method()


def test_parameters(ops):
    module, _, x = start(floats("n", 3))
    node = ops.MapNode(x, body=module.create_body("body"))
    assert node._parameters_of_body() == [floats(3)]
    assert node.definition.dialect.provider == "some_library.Provider"


def test_the_generated_code_is_typed(defs, tmp_path):
    Builder().load(defs(DEFINITIONS)).write(tmp_path / "keys")
    cache = ("--cache-dir", ROOT / ".mypy_cache")
    python("-m", "mypy", "--strict", *cache, tmp_path / "keys", cwd=ROOT, check=True)


def test_the_reference_has_each_key(defs, capsys):
    assert cli("docs", defs(DEFINITIONS)) == 0
    reference = capsys.readouterr().out
    for key in ("infer", "content", "implied", "parameters"):
        assert f"{key}: " in reference
    assert "some_library.Provider" in reference


def test_a_builder_and_an_amendment_give_the_same_keys(defs, tmp_path):
    amended = defs("""
        dialect: {name: a, provider: b.C}
        nodes:
          A:
            members: {Axis: {type: int, optional: true}, Body: function}
            results: {Y: unknown()}
        amend:
          A:
            members: {Axis: {implied: 1}, Body: {parameters: "[]"}}
            results: {Y: {infer: tensor('int64'), content: "[axis]"}}
        """)
    Builder().load(amended).write(tmp_path / "amended")
    builder = Builder("a", provider="b.C")
    node = builder.new_node("A")
    node.add_member("int", "Axis", optional=True, implied="1")
    node.add_member("function", "Body", parameters="[]")
    node.add_result("unknown()", "Y", infer="tensor('int64')", content="[axis]")
    builder.write(tmp_path / "built")

    def code(folder):
        files = contents(tmp_path / folder)
        # The first line names the source.
        return [files[name].partition(b"\n")[2] for name in ("nodes.py", "_defs.py")]

    assert code("amended") == code("built")
    assert b"def _content_of_y" in code("built")[0]


NEW_WORDS = ["shape_value", "known_values", "minimum", "maximum", "min", "max", "abi"]


@pytest.mark.parametrize("word", NEW_WORDS)
def test_a_field_a_method_an_enum_and_a_variable_may_have_a_new_name(build, word):
    other = "min" if word == "max" else "max"
    ops = build(f"""
        enums: {{{word}: [{word}]}}
        nodes:
          Field:
            inputs: [X]
            members: {{{word}: int}}
            results: {{Y: "with_dims(x, [{other}({word}, {word})])"}}
          Method:
            inputs: [X]
            results:
              Y: with_dims(x, [{word}(x) for {word} in [self.{word}]])
            methods: |
              def {word}(self, x):
                  return None
        rules:
          Same:
            match: Method({word})
            where: {other}({word}.type.rank, 1) == 1
            replace: Field({word}, {word}=3)
        """)
    _, f, x = start()
    save = f.create_save("out", f.add(ops.MethodNode(x)))
    assert save.input.type == floats(None)
    apply_rules(f, ops.RULES)
    assert getattr(save.input.node, word) == 3
    assert save.input.type == floats(3)


@pytest.mark.parametrize("word", NEW_WORDS)
def test_an_import_may_have_a_new_name(build, monkeypatch, word):
    library = ModuleType("own_library")
    setattr(library, word, lambda dims: len(dims) + 6)
    monkeypatch.setitem(sys.modules, "own_library", library)
    ops = build(f"""
        dialect: {{imports: [own_library.{word}]}}
        nodes:
          A:
            inputs: [X]
            results: {{Y: "with_dims(x, [{word}(x.dims)])"}}
            methods: |
              def size(self):
                  return {word}([])
        """)
    node = ops.ANode(value_of(floats(4)))
    assert node.y.type == floats(7)
    assert node.size() == 6
    assert ops.ANode(value_of(UnknownType())).y.type == UnknownType()


@pytest.mark.parametrize("word", NEW_WORDS)
def test_a_node_may_have_a_new_name(build, word):
    ops = build(f"""
        nodes:
          {word}: {{inputs: [X], results: {{Y: x.type}}}}
          Outer: {{inputs: [X], results: {{Y: x.type}}, expand: {word}(x)}}
        """)
    _, f, x = start()
    save = f.create_save("out", f.add(ops.OuterNode(x)))
    lower(f)
    assert save.input.node.definition.name == word
