"""The types and contents that ONNX's operators derive, against what really is computed."""

import numpy
import onnx as reference
import pytest

import type_fuzz
import type_sweep
from kit import floats, start
from nodegen.graph import VerificationError, helpers
from nodegen.onnx import load, to_proto
from nodegen_ops import onnx as ops
from nodegen_ops.onnx.helpers.cast import kind_of_number
from opset_sweep import all_node_cases
from type_fuzz import ints
from type_kit import (
    computed,
    feeds_for,
    is_known,
    single,
    watcher,
    with_sizes,
    wrong_claims,
)

SIZES = [{"n": 2, "h": 6, "w": 5}, {"n": 1, "h": 9, "w": 12}]

HALVES = "f = Cast<to=1>(s) k = Constant<value_float=2.0>() half = Div(f, k)"


def parsed(text, opset=21):
    return reference.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": {opset}]>
        g (float[n, h, w] x) => (y) <int64 zero = {{0}}, int64 one = {{1}}> {{
            s = Shape(x) {text}
        }}""")


def checked(model, sizes=SIZES):
    """The model's values, once onnxruntime has borne out their types."""
    module, watch = load(model), watcher(model)
    module.main.verify()
    values = computed(module)
    for size in sizes:
        assert not wrong_claims(values, watch(feeds_for(model, size)), size)
    return values


@pytest.mark.slow
@pytest.mark.parametrize(
    ("variant", "share"),
    list(zip(type_sweep.VARIANTS, [0.8, 0.6, 0.9, 0.75], strict=True)),
)
def test_no_type_contradicts_a_node_case(variant, share):
    # The long expansions take most of the time, so only some of them are tried.
    cases = [
        case
        for index, case in enumerate(all_node_cases())
        if len(case.model.graph.node) < 10 or index % 10 == 0
    ]
    options = type_sweep.VARIANTS[variant]
    verdicts = [type_sweep.judge(case, *options) for case in cases]
    assert not [fault for faults, _ in verdicts for fault in faults]
    assert sum(is_whole for _, is_whole in verdicts) > share * len(cases)


@pytest.mark.slow
@pytest.mark.parametrize("make", type_fuzz.MAKERS)
def test_formulas_agree_with_onnxruntime(make):
    trials = [type_fuzz.trial(make, seed) for seed in range(25)]
    assert not [fault for faults, _, _ in trials for fault in faults]
    assert sum(runs for _, runs, _ in trials) > 50
    assert sum(is_whole for _, _, is_whole in trials) > 5


def constant(name, *numbers):
    return f"{name} = Constant<value_ints={list(numbers)}>()"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y = Size(x)", ["h*n*w"]),
        ("y = ReduceProd(s)", ["h*n*w"]),
        ("y = ReduceMax(s)", ["max(h, n, w)"]),
        ("y = Shape<start=-2>(x)", ["h", "w"]),
        (f"{constant('i', -1, 0)} y = Gather(s, i)", ["w", "n"]),
        ("y, b, c = Split<num_outputs=3>(s)", ["n"]),
        (f"{constant('r', 2)} y = Tile(s, r)", ["n", "h", "w"] * 2),
        (
            f"""{constant("a", 0)} {constant("t", 2, 3)} u = Unsqueeze(s, a)
            e = Expand(u, t) y = Transpose(e)""",
            ["n", "n", "h", "h", "w", "w"],
        ),
        (
            f"""{constant("b", -1)} {constant("e", -9)} {constant("a", 0)}
            y = Slice(s, b, e, a, b)""",
            ["w", "h", "n"],
        ),
        (
            f"""{constant("b", -1)} c = Concat<axis=0>(b, s) q = Equal(c, b)
            y = Where(q, one, c)""",
            [1, "n", "h", "w"],
        ),
        (f"{constant('a', -7, 7)} {constant('b', 2, -2)} y = Div(a, b)", [-3, -3]),
        (f"{constant('a', -7, 7)} {constant('b', 2, -2)} y = Mod(a, b)", [1, -1]),
        (f"{constant('a', -7)} {constant('b', 2)} y = Mod<fmod=1>(a, b)", [-1]),
        (
            """f = Cast<to=1>(s) k = Constant<value_float=2.0>() m = Mul(f, k)
            r = Floor(m) y = Cast<to=7>(r)""",
            ["2*n", "2*h", "2*w"],
        ),
        ("k = Constant<value_float=-2.5>() y = Cast<to=7>(k)", [-2]),
        ("k = Constant<value_int=3>() y = Range(zero, k, one)", [0, 1, 2]),
        ("k = Shape(s) y = ConstantOfShape<value=int64[1] {4}>(k)", [4, 4, 4]),
        ("b = Cast<to=3>(s) y = Cast<to=7>(b)", None),
        ("y = Equal(s, one)", None),
        (f"{HALVES} y = Identity(half)", None),
        (
            f"{HALVES} r = Ceil(half) y = Cast<to=7>(r)",
            [f"({n} + 1)//2" for n in "nhw"],
        ),
        (f"{HALVES} y = Cast<to=7>(half)", ["n//2", "h//2", "w//2"]),
        (f"{HALVES} r = Round(half) y = Cast<to=7>(r)", None),
    ],
)
def test_contents(text, expected):
    content = helpers.shape_value(checked(parsed(text))["y"])
    assert content == (expected and tuple(expected))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            """c = Constant<value=bool {1}>() k = Size(s)
            y, z = Loop(k, c, x) <body = b (int64 i, bool go, a) => (on, out, each) {
                on = Identity(go) out = Concat<axis=0>(a, a) each = Relu(x)
            }>""",
            {"y": "float32[*]", "z": "float32[?, n, h, w]"},
        ),
        (
            """t = ReduceSum<keepdims=0>(x)
            y, z = Scan(t, x) <
                num_scan_inputs=1, scan_input_axes=[1], scan_output_axes=[-1],
                body = b (a, row) => (out, each) { out = Neg(a) each = Add(row, a) }
            >""",
            {"y": "float32[]", "z": "float32[n, w, h]"},
        ),
        (
            """k = Gather(s, zero) c = Equal(k, one)
            y = If(c) <
                then_branch = a () => (p) { p = Relu(x) },
                else_branch = b () => (q) { q = Concat<axis=1>(x, x) }
            >""",
            {"y": "float32[n, ?, w]"},
        ),
        (
            """q = SequenceConstruct(x, x)
            y = SequenceMap(q) <
                body = b (float[] a) => (float[] p) { p = Transpose(a) }
            >""",
            {"y": "sequence<float32[w, h, n]>"},
        ),
    ],
)
def test_bodies(text, expected):
    model = parsed(text)
    values = computed(load(model))
    assert {name: str(values[name].type) for name in expected} == expected
    checked(model)


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        ("k = Gather(s, one)", "h"),
        ("k = Constant<value_int=2>()", 2),
        ("k = Constant<value_int=4>()", None),
        ("r = Shape<start=1, end=2>(x) k = Concat<axis=0>(r, r)", "h"),
        (
            "r = Shape<start=1, end=2>(x) t = Add(r, r) u = Sub(r, r) k = Concat<axis=0>(t, u)",
            None,
        ),
    ],
)
def test_a_sequence_knows_a_length_that_all_its_parts_have(split, expected):
    text = f"d = Concat<axis=1>(x, x) {split} y = SplitToSequence<axis=1>(d, k)"
    assert checked(parsed(text))["y"].type.element.dims == ("n", expected, "w")


def test_an_element_of_a_sequence_follows_the_split_that_made_it():
    model = parsed(f"""{constant("k", 1, 2, 3)}
        q = SplitToSequence<axis=1>(x, k) y = SequenceAt(q, one)""")
    values = checked(model, SIZES[:1])
    assert values["y"].dims == ("n", 2, "w")
    assert helpers.shape_value(values["q"]) is None
    lengths = values["q"].node.split.node
    for edit in ((2, 1, 3), (1, 4, 1)):
        lengths.value_ints = edit
        assert values["y"].dims == ("n", edit[1], "w")


@pytest.mark.parametrize(("n", "dims"), [(1, (6, 5)), (2, (2, 6, 5))])
def test_a_branch_for_other_dims_is_no_fault(n, dims):
    model = parsed(f"""{constant("a", 0)} k = Gather(s, zero) c = Equal(k, one)
        y = If(c) <
            then_branch = t () => (p) {{ p = Squeeze(x, a) }},
            else_branch = e () => (q) {{ q = Identity(x) }}
        >""")
    module = load(with_sizes(model, SIZES[0] | {"n": n}))
    module.main.verify()
    assert computed(module)["y"].dims == dims


def test_a_loop_still_runs_after_its_input_gets_other_dims():
    model = parsed("""c = Constant<value=bool {1}>() k = Size(s)
        y = Loop(k, c, x) <body = b (int64 i, bool go, float[n, h, w] a) => (on, out) {
            on = Identity(go) out = Neg(a)
        }>""")
    model.graph.output[0].type.CopyFrom(model.graph.input[0].type)
    module = load(model)
    module.main.inputs[0].result.set_type_unsafe(floats("n", 4, 4))
    assert computed(module)["y"].type.rank == 3
    saved = to_proto(module)
    reference.checker.check_model(saved, full_check=True)
    checked(saved, [{"n": 2}])


def test_a_branch_that_runs_must_fit():
    model = parsed(f"""{constant("a", 0)} k = Gather(s, zero) c = Greater(k, one)
        y = If(c) <
            then_branch = t () => (p) {{ p = Squeeze(x, a) }},
            else_branch = e () => (q) {{ q = Identity(x) }}
        >""")
    with pytest.raises(VerificationError, match="cannot squeeze"):
        load(with_sizes(model, SIZES[0])).main.verify()


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (single("Reshape", [[2, 3], ints(4, -1)]), "cannot reshape"),
        (single("Reshape", [[2, 3], ints(-1, -1)]), "not a shape"),
        (single("Concat", [[2, 3], [3, 3]], axis=1), "must be equal"),
        (single("Softmax", [[2, 3]], axis=2), "out of range"),
        (single("Transpose", [[2, 3]], perm=[0, 0]), "not a permutation"),
        (single("Gemm", [[2, 3], [4, 5]]), "must be equal"),
        (single("Split", [[5], ints(2, 2)], 2), "must be equal"),
        (single("Conv", [[1, 2, 5], [4, 3, 1]]), "does not fit"),
        (single("MaxPool", [[1, 2, 5]], kernel_shape=[2], strides=[1, 1]), "strides"),
    ],
)
def test_verify_reports_what_cannot_run(model, message):
    with pytest.raises(type_fuzz.REFUSALS):
        watcher(model)(feeds_for(model, {}))
    with pytest.raises(VerificationError, match=message):
        load(model).main.verify()


def test_a_name_that_is_no_identifier_survives_where_it_is_only_copied():
    model = reference.parser.parse_model(f"""
        <ir_version: 10, opset_import: ["": 21]>
        g (float[n, 6] x) => (y) {{
            {constant("t", 2, -1)} {constant("p", 0, 0, 1, 0, 0, 1)}
            s = Shape<end=1>(x) c = Concat<axis=0>(s, t) r = Reshape(x, c) y = Pad(r, p)
        }}""")
    model.graph.input[0].type.tensor_type.shape.dim[0].dim_param = "batch size"
    assert checked(model, [{"batch size": 3}])["y"].dims == ("batch size", 2, 5)


IMAGE, FILTER = [1, 2, 7, 6], [2, 2, 3, 2]
SAME = {"auto_pad": "SAME_LOWER", "strides": [2, 1]}


@pytest.mark.parametrize(
    ("model", "members"),
    [
        (single("Conv", [IMAGE, FILTER]), "kernel_shape strides dilations pads"),
        (single("Conv", [IMAGE, FILTER], **SAME), "pads"),
        (single("ConvTranspose", [IMAGE, FILTER], **SAME), "pads output_padding"),
        (single("ConvTranspose", [IMAGE, FILTER], output_shape=[8, 6]), "pads"),
        (single("MaxPool", [IMAGE], kernel_shape=[2, 4], **SAME), "pads dilations"),
        (single("Transpose", [IMAGE]), "perm"),
        (single("ReduceSum", [IMAGE], opset=11), "axes"),
        (single("Squeeze", [IMAGE], opset=11), "axes"),
        (single("Split", [IMAGE], 3, opset=11, axis=3), "split"),
        (single("Shape", [IMAGE], start=1), "end"),
        (single("ConstantOfShape", [ints(2)]), "value"),
        (single("EyeLike", [[2, 3]]), "dtype"),
        (
            single("GRU", [[3, 1, 2], [1, 12, 2], [1, 12, 4]], hidden_size=4),
            "activations",
        ),
        (single("Attention", [IMAGE] * 3, opset=23), "scale"),
    ],
)
def test_stating_an_implied_member_changes_no_value(model, members):
    rng = numpy.random.default_rng(0)
    feeds = {
        name: rng.random(ones.shape, "float32")
        for name, ones in feeds_for(model, {}).items()
    }
    module = load(model)
    node = computed(module)["y0"].node
    for name in members.split():
        assert getattr(node, name) is None
        setattr(node, name, getattr(node, f"_implied_{name}")())
    if "pads" in members:
        node.auto_pad = "NOTSET"
    if getattr(node, "output_shape", None):
        node.output_shape = None
    found = watcher(to_proto(module))(feeds)
    for name, expected in watcher(model)(feeds).items():
        numpy.testing.assert_allclose(found[name], expected, rtol=1e-5, strict=True)


def test_every_numbered_kind_is_the_one_that_a_file_loads_as():
    for number in reference.TensorProto.DataType.values()[1:]:
        model = single("Identity", [[1]])
        model.graph.input[0].type.tensor_type.elem_type = number
        [x] = load(model).main.inputs
        assert kind_of_number(number) in (x.result.elem_kind, None)
        assert kind_of_number(number) or number > 28


def test_a_constructor_refuses_nothing_on_account_of_a_derived_type():
    module, _, x = start(floats(2, 3))
    total = ops.AddNode(x, module.create_placeholder("other", floats(4)))
    assert not is_known(total.c.type)
    with pytest.raises(VerificationError, match="cannot broadcast"):
        module.main.add(total).verify()
