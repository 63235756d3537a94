"""What generated classes do."""

import ast
import importlib
import inspect
import statistics
from fractions import Fraction
from pathlib import Path

import demo_ops as ops
import pytest

from kit import FLOAT4, ROOT, contents, floats, python, reference, start
from nodegen import Builder, MemberType, graph
from nodegen.defs import _names
from nodegen.defs._names import field_name
from nodegen.graph import GraphError, GraphGradMapper, NodeValue, abi


def pool(input, **options):
    types = {"values_type": FLOAT4, "indices_type": FLOAT4}
    return ops.PoolNode(
        input, **{"mode": ops.PoolNode.Mode.MAX, "kernels": [2, 2], **types, **options}
    )


def test_fields_and_patterns():
    _, _, x = start()
    node = pool(x)
    assert (node.kernels, node.mask, node.rounding) == ((2, 2), None, ops.Rounding.DOWN)
    assert (node.window_size(), node.kind) == (4, ops.Kind.POOL)
    assert (ops.PoolNode.InputIndex.MASK, ops.PoolNode.ResultIndex.INDICES) == (1, 1)
    assert ops.NODE_DEFS[node.kind] is node.definition and not hasattr(node, "__dict__")
    match ops.AddNode(node.values, x):
        case ops.AddNode(lhs=NodeValue(node=ops.PoolNode(kernels=(2, 2)) as found)):
            assert found is node
        case _:
            pytest.fail("no match")
    with pytest.raises(AttributeError):
        node.kernels = (3, 3)


def test_several_variadic_fields():
    module, f, x = start()
    y = module.create_placeholder("y", FLOAT4)
    node = f.add(
        ops.ZipNode([x, x], y, [x], firsts_types=[], seconds_types=[FLOAT4] * 2)
    )
    node.left = [y]
    assert (node.left, node.middle, node.right) == ((y.result,), y.result, (x.result,))
    assert [use.index for use in x.result.uses] == [2]
    assert [node.input_name(i) for i in range(3)] == ["Left", "Middle", "Right"]
    assert (node.firsts, node.seconds) == ((), node.results)


def test_a_computed_size_is_a_use():
    module, f, x = start()
    n, m = (module.create_placeholder(name, FLOAT4) for name in "nm")
    node = f.add(ops.ResizeNode(x, size=[2, n]))
    n.result.replace_all_uses_with(m)
    assert node.size == (2, m.result) and node.input_name(1) == "Size"
    node.size = [5]
    assert node.inputs == (x.result,) and not m.users


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda x: ops.AddNode(x, 1.0), "AddNode, field RHS"),
        (lambda x: ops.AddNode(None, x), "AddNode, field LHS"),
        (lambda x: ops.ReluNode(pool(x)), "ReluNode, field Input.*has 2 results"),
        (lambda x: ops.ReluNode(x, result_type="float"), "ReluNode, field Result"),
        (lambda x: ops.ReluNode(x, name=3), "ReluNode, field name"),
        (lambda x: ops.LeakyReluNode(x, alpha="1"), "LeakyReluNode, field Alpha"),
        (lambda x: ops.LeakyReluNode(x, alpha=1e39), "does not fit"),
        (lambda x: pool(x, kernels=[-1]), "PoolNode, field Kernels"),
        (lambda x: pool(x, kernels=[1.5]), "PoolNode, field Kernels"),
        (lambda x: pool(x, kernels={1, 2}), "expected a sequence"),
        (lambda x: pool(x, mode=ops.Rounding.DOWN), "PoolNode, field Mode"),
        (lambda x: pool(x, values_type=None), "PoolNode, field Values"),
        (lambda x: ops.ScaleNode(x, by=0.5), "expected a fractions.Fraction"),
        (
            lambda x: ops.ZipNode(x, x, [], firsts_types=[], seconds_types=[]),
            "field Left",
        ),
        (
            lambda x: ops.AddNode(x, start(floats(3))[2]),
            "AddNode, field Result.*broadcast",
        ),
        (lambda x: ops.BinaryNode(), "abstract"),
    ],
)
def test_a_bad_argument_names_node_and_field(make, expected):
    with pytest.raises(GraphError, match=expected):
        make(start()[2])


def test_user_types_compare_by_their_functions(build):
    ops = build("""
        types:
          Loose: {python: float, equal: math.isclose}
        nodes:
          A: {members: {X: Loose}}
        """)
    a, b = ops.ANode(x=1.0), ops.ANode(x=1.0 + 1e-12)
    assert a.is_equal(b) and a.structural_hash() == b.structural_hash()
    assert not a.is_equal(ops.ANode(x=2.0))


def test_extra_results():
    node = ops.ScaleNode(start()[2], by=Fraction(1, 2))
    assert node.add_extra_result(FLOAT4) is node.results[0]


def test_get_grad_sums_the_gradients_of_a_value_used_twice():
    module, f, x = start()
    add, seed = f.add(ops.AddNode(x, x)), module.create_placeholder("seed", FLOAT4)
    mapper = GraphGradMapper(f, ops.AddNode)
    with pytest.raises(GraphError, match="no gradient"):
        add.get_grad(mapper)
    mapper.add_gradient(add, seed)
    grad = add.get_grad(mapper)
    assert grad.inputs == (x.result, x.result, add.result, seed.result)
    assert mapper.get_gradient(x).node.inputs == grad.results
    f.verify()


def test_grad_of_a_node_with_an_omitted_input_and_an_unused_result():
    _, f, x = start()
    node, mapper = f.add(pool(x)), GraphGradMapper(f, ops.AddNode)
    mapper.add_gradient(node.values, x)
    grad = node.get_grad(mapper)
    assert (grad.mode, grad.kernels) == (node.mode, node.kernels)
    assert (
        grad.grad_of_original_output_named_indices
        is grad.grad_of_input_named_mask
        is None
    )


def test_the_visitor_falls_back_through_bases():
    class Names(ops.Visitor):
        def visit_add(self, node):
            return "add"

        def visit_binary(self, node):
            return "binary"

        def visit_save(self, node):
            return "save"

    _, f, x = start()
    nodes = [
        ops.AddNode(x, x),
        ops.SubNode(x, x),
        f.create_save("y", x),
        ops.ReluNode(x),
        x,
    ]
    assert list(map(Names().visit, nodes)) == ["add", "binary", "save", None, None]


@pytest.mark.parametrize(
    "doc",
    [
        '\\alpha """ {{ x }} "',
        "two\n  lines\n",
        " padded ",
        "it's \0 \u2028 \x0c",
        '"""\nraise 1/0\n"""',
    ],
)
def test_a_doc_stays_text(build, doc):
    builder = Builder("d")
    builder.new_node("A").set_docstring(doc).add_member(
        "str", "S", default=doc, doc=doc
    )
    ops = build(builder)
    assert ops.ANode.__doc__ == ops.ANode().s == doc


def test_names_that_python_reserves(build):
    ops = build({"class.yaml": """
            enums: {Kind: [if], Type: [3D]}
            nodes:
              If:
                inputs: [from, self, inputs]
                members: {lambda: float, name: str, int: int, len: Type, broadcast: Kind}
                results: {type: from_.type}
                verify: [int_ == 1]
              Not: {inputs: [In]}
              ReLU: {}
              Relu: {}
            """})
    _, _, x = start()
    node = ops.IfNode(
        x, x, x, lambda_=1, name_="n", int_=1, len=ops.Type.N3D, broadcast=ops.Kind_.IF
    )
    node.verify()
    assert node.type.type == FLOAT4 and node.input_name(0) == "from"
    assert ops.NotNode(x).in_ is x.result and ops.Kind.RE_LU != ops.Kind.RELU
    folder = Path(ops.__file__).parent
    python(
        "-m",
        "mypy",
        "--strict",
        "--cache-dir",
        ROOT / ".mypy_cache",
        folder,
        cwd=ROOT,
        check=True,
    )


@pytest.mark.parametrize(
    ("wire", "expected"),
    {
        "LHS": "lhs",
        "transA": "trans_a",
        "IsNaN": "is_nan",
        "Convolution3D": "convolution3d",
        "UseFP16Sum": "use_fp16_sum",
        "a.b-c": "a_b_c",
        "2d": "n2d",
        "_x": "x",
        "Größe": "größe",
    }.items(),
)
def test_snake_case(wire, expected):
    assert field_name(wire) == expected


@pytest.mark.parametrize(
    ("own", "expected"), [("{doc: Own.}", "Added.\n\nOwn."), ("{}", "Added.")]
)
def test_an_amendments_doc_goes_above_the_nodes_own(build, own, expected):
    files = {"a.yaml": "amend: {A: {doc: Added.}}", "b.yaml": f"nodes: {{A: {own}}}"}
    assert build(files).ANode.__doc__ == expected


def test_amend_and_methods_across_files(build):
    ops = build(
        {
            "a.yaml": '''
            nodes:
              A:
                inputs: [X]
                results: {Y: unknown()}
                methods: |
                  def to_b(self) -> BNode:
                      return BNode(note="""one
                   two""")
            ''',
            "b.yaml": """
            amend:
              A: {commutative: true, results: {Y: x.type}, fused_activation: true}
            nodes:
              B:
                members: {Note: str}
                methods: |
                  def kind_of_a(self) -> object:
                      return ANode.kind
            """,
        }
    )
    node = ops.ANode(start()[2])
    assert node.definition.commutative and node.y.type == FLOAT4
    assert node.to_b().note == "one\n two" and node.to_b().kind_of_a() is ops.Kind.A
    assert not node.has_fused_activation
    node.fused_activation = ops.FusedActivation.RELU
    assert node.has_fused_activation and node.fused_activation_args == ()


def test_builder_and_yaml_give_the_same_package(tmp_path):
    b = Builder("acme", domain="com.acme", version=2).include_module("math")
    b.new_node("Add").add_gradient().commutative().extends("Binary").set_docstring(
        "Adds two tensors element by element."
    )
    b.new_node("Binary").abstract().data_parallel().add_result(
        "broadcast(lhs, rhs)"
    ).add_input("LHS").add_input("RHS")
    (
        b.new_node("Pool")
        .set_docstring("Reduces each window of the input to one element.")
        .add_input("Input", elem_kinds=[graph.ElemKind.FLOAT32, "float16"])
        .add_input("Mask", optional=True)
        .add_member(MemberType.UINTS, "Kernels")
        .add_member(MemberType.FLOAT, "Epsilon", default=1e-5, setter=True)
        .add_member("Rounding", "Rounding", default="Down", since=2)
        .add_enum_case("Max")
        .add_enum_case("Average")
        .add_result_from_ctor_arg("Values")
        .add_result_from_ctor_arg("Indices")
        .add_verification("len(kernels) == input.type.rank - 2")
        .add_extra_method(
            "def window_size(self) -> int:\n    return math.prod(self.kernels)"
        )
    )
    b.new_node("Split").add_input("Input").add_member(
        MemberType.INT, "Axis", default=0
    ).add_result_from_ctor_arg("Parts", variadic=True)
    b.new_backend_specific_node("Accumulate").add_overwritten_input("Total").add_input(
        "Total"
    ).add_input("Terms", variadic=True).set_has_side_effects()
    b.new_enum("Rounding", ["Nearest", "Down"]).write(tmp_path / "a")
    Builder().load(reference("example/acme")).write(tmp_path / "b")
    a, b = (
        {k: v.partition(b"\n")[2] for k, v in contents(tmp_path / d).items()}
        for d in "ab"
    )
    assert a == b


def test_node_modules_load_lazily_and_the_runtime_stays_light():
    code = """
import sys, nodegen_ops.glow as glow
glow.AddNode
print(*sys.modules)"""
    loaded = set(python("-c", code, check=True).stdout.split())
    assert "nodegen_ops.glow.arithmetic" in loaded
    assert not loaded & {
        "nodegen_ops.glow.shapes",
        "numpy",
        "onnx",
        "black",
        "yaml",
        "jinja2",
    }


def test_another_format_version_is_refused(build, monkeypatch):
    monkeypatch.setattr(abi, "FORMAT_VERSION", 2)
    with pytest.raises(ImportError, match="regenerate it with `nodegen build`"):
        build("nodes: {A: }")


def test_the_generator_knows_the_runtime():
    assert sorted(_names.ALL_HELPERS) == sorted(graph.helpers.__all__)
    for name in set(_names.ALL_HELPERS) - {"ElemKind"}:
        ours, real = _names.HELPER_SIGNATURES[name], getattr(graph.helpers, name)
        assert inspect.getfullargspec(ours)[:5] == inspect.getfullargspec(real)[:5]
    for classes, names in (
        ([graph.NodeValue], _names.VALUE_ATTRIBUTES),
        (graph.Type.__subclasses__(), _names.TYPE_ATTRIBUTES),
    ):
        assert {n for cls in classes for n in dir(cls) if n[0] != "_"} == set(names)
    for module, names in _names.RUNTIME_NAMES.items():
        assert all(hasattr(importlib.import_module(module), name) for name in names)


def test_node_keeps_to_the_frozen_reserved_names():
    public = {
        n for n in (*dir(graph.Node), *graph.Node.__annotations__) if n[0].islower()
    }
    assert public <= _names.RESERVED_FIELDS
    assert len(_names.RESERVED_FIELDS) == 43


@pytest.mark.parametrize(
    "dialect", sorted(p.name for p in (ROOT / "node_defs").iterdir())
)
def test_the_median_class_is_short(dialect):
    lengths = [
        node.end_lineno - node.lineno + 1
        for path in (ROOT / "generated/nodegen_ops" / dialect).glob("[!_]*.py")
        for node in ast.parse(path.read_text()).body
        if isinstance(node, ast.ClassDef)
    ]
    # onnxruntime's fused operators have twice as many fields.
    assert statistics.median(lengths) <= (70 if dialect == "onnxruntime" else 40)


def test_late_imports_from_several_modules_pass_a_linter(defs, tmp_path):
    folder = defs("nodes: {A: {methods: 'def others(self): return BNode, CNode'}}")
    for name in "BC":
        (folder / f"{name}.yaml").write_text(f"nodes: {{{name}: {{}}}}")
    Builder("it").load(folder).write(tmp_path / "ops")
    check = ["check", "--isolated", "--no-cache", "--select", "E402"]
    python("-m", "ruff", *check, tmp_path / "ops", check=True)
