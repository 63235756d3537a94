"""With no hints, a comparison runs a model, passes a right twin and fails a wrong one."""

import re
import sys
from pathlib import Path

import numpy
import pytest

from kit import cli
from nodegen.execute import compare
from running_kit import loaded, saved


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))


def ones(kind, name, *dims):
    return f"{kind}{list(dims)} {name} = {{{', '.join('1' * numpy.prod(dims))}}}"


@pytest.fixture
def sizes(capsys):
    """The sizes at which a model is compared with itself."""

    def sizes(text, *options):
        saved("m.onnx", text)
        code = cli("compare", "m.onnx", "m.onnx", *options)
        shown, errors = capsys.readouterr()
        assert code == 0, errors
        listed = re.search(r"with (.*)\.", shown)[1].split(", ")
        return {name: int(size) for name, size in (x.split("=") for x in listed)}

    return sizes


DECODER = """g (float[b, old, 4] cache, float[b, new, 4] x, int64[b, "{}"] mask)
    => (float[?, ?, ?] y) <int64[1] last = {{2}}> {{
    keys = Concat<axis = 1>(cache, x)
    kept = Cast<to = 1>(mask)
    column = Unsqueeze(kept, last)
    y = Mul(keys, column)
}}"""


@pytest.mark.parametrize("total", ["all", "old + new", "old + 1"])
def test_a_mask_covers_the_cache_and_the_new_tokens(sizes, total):
    found = sizes(DECODER.format(total))
    assert found[total] == found["old"] + found["new"]
    assert min(found.values()) > 1


def test_a_dim_may_be_given_as_a_formula(sizes, capsys):
    found = sizes(DECODER.format("all"), "--dim=all=old+new", "--dim=old=20")
    assert found["all"] == 20 + found["new"]
    assert cli("compare", "m.onnx", "m.onnx", "--dim=all=olt+new") == 2
    assert "no input has a dim called 'olt'" in capsys.readouterr().err


def test_audio_outlasts_its_strides(sizes):
    text = f"""g (float[b, 1, n] x) => (float[?, ?, ?] y) <{ones("float", "w", 1, 1, 10)}> {{
        a = Conv<strides = [20]>(x, w)
        y = Conv<strides = [5]>(a, w)
    }}"""
    assert sizes(text)["n"] >= 290  # for two frames


def test_an_image_has_as_many_patches_as_there_are_positions(sizes):
    weights = f'{ones("float", "k", 1, 7, 3, 3)}, {ones("float", "places", 25)}'
    text = f"""g (float[b, c, h, w] x) => (float[?, ?] y) <{weights}> {{
        patches = Conv<strides = [3, 3]>(x, k)
        flat = Flatten(patches)
        y = Add(flat, places)
    }}"""
    found = sizes(text)
    assert (found["c"], found["h"] // 3, found["w"] // 3) == (7, 5, 5)


def test_sizes_that_no_type_tells_are_asked_for(sizes, capsys):
    text = "g (float[n] x) => (float y) <int64 i = {20000}> { y = Gather(x, i) }"
    assert sizes(text, "--dim=n=20001") == {"n": 20001}
    assert cli("simplify", "m.onnx", "-o", "out.onnx", "--verify") == 2
    assert "--dim NAME=SIZE" in capsys.readouterr().err
    assert not Path("out.onnx").exists()


def test_an_index_into_one_row_is_zero():
    f = loaded("""g (int64[2, 3] kinds, float[1] row) => (float[2, 3] y) {
        y = Gather(row, kinds) }""")
    assert compare(f, f) is None


@pytest.mark.parametrize(
    ("type", "right", "wrong"),
    [
        ("float[1]", "y = Relu(x)", "y = Identity(x)"),
        ("float[1]", "y = Abs(x)", "y = Neg(x)"),
        (
            "float[2]",
            "c = Constant<value_float = 6.0>() y = Min(x, c)",
            "y = Identity(x)",
        ),
        ("int64[2, 3]", "y = Mul(x, x)", "y = Identity(x)"),
        ("int32[2, 3]", "y = Abs(x)", "y = Identity(x)"),
        ("bool[1]", "n = Not(x) y = Or(x, n)", "y = Identity(x)"),
        ("float[1]", "y = Log(x)", "y = Sqrt(x)"),
    ],
)
@pytest.mark.parametrize("seed", [0, 1, 2])
@pytest.mark.slow
def test_made_up_numbers_hide_no_mistake(type, right, wrong, seed):
    for name, nodes in (("a.onnx", right), ("b.onnx", wrong)):
        saved(name, f"g ({type} x) => ({type} y) {{ {nodes} }}")
    assert cli("compare", "a.onnx", "a.onnx", "--seed", seed) == 0
    assert cli("compare", "a.onnx", "b.onnx", "--seed", seed) == 1


@pytest.mark.parametrize("wrong", ["y = Identity(x)", "n = Neg(x) y = Mul(n, m)"])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_mask_keeps_some_elements_and_drops_some(wrong, seed):
    text = """g (float[1, 2] x, int64[1, 2] mask) => (float[1, 2] y) {{
        m = Cast<to = 1>(mask) {} }}"""
    saved("a.onnx", text.format("y = Mul(x, m)"))
    saved("b.onnx", text.format(wrong))
    assert cli("compare", "a.onnx", "b.onnx", "--seed", seed) == 1


def scaled(factor, nodes="t = Tanh(x)", kind="float"):
    return loaded(f"""g ({kind}[64] x) => ({kind}[64] y) {{
        {nodes}
        wide = Constant<value = double {{{factor:e}}}>()
        factor = CastLike(wide, x)
        y = Mul(t, factor) }}""")


TANH = "d = Add(x, x) s = Sigmoid(d) n = Neg(d) r = Sigmoid(n) t = Sub(s, r)"


@pytest.mark.parametrize(
    ("kind", "factor", "error"),
    [
        ("float", 1e-7, 0.01),
        ("float", 1.0, 0.001),
        ("float", 1e12, 0.001),
        ("float16", 1.0, 0.03),
        ("float16", 1e-3, 0.03),
        ("double", 1.0, 1e-5),
    ],
)
def test_the_tolerance_suits_the_values(kind, factor, error):
    f = scaled(factor, kind=kind)
    assert compare(f, scaled(factor, TANH, kind)) is None
    assert compare(f, scaled(factor * (1 + error), kind=kind))


def test_a_given_tolerance_is_not_scaled():
    assert compare(scaled(1e-7), scaled(2e-7), atol=1e-5) is None
    assert compare(scaled(1e12), scaled(1e12, TANH), rtol=0, atol=1e-5)


def test_rounding_in_half_precision_counts_after_a_cast():
    text = """g ({0}[64] x) => (float[64] y) <float wide = {{{1}}}> {{
        k = CastLike(wide, x) t = Mul(x, k) y = Cast<to = 1>(t) }}"""
    for kind, agrees in (("float16", True), ("float", False)):
        a, b = (loaded(text.format(kind, factor)) for factor in (1.0, 1.001))
        assert (compare(a, b) is None) == agrees


def test_a_mask_does_not_widen_the_tolerance_or_flatter_the_accuracy(capsys):
    text = """g (float[4] x) => (float[4] y)
        <float[4] bias = {{0, -1e4, -1e9, -1e9}}, float k = {{{}}}> {{
        p = Mul(x, k) y = Add(p, bias) }}"""
    saved("a.onnx", text.format("1.0"))
    saved("b.onnx", text.format("1.01").replace(" p = ", " q = ").replace("(p,", "(q,"))
    assert cli("compare", "a.onnx", "b.onnx", "--all") == 1
    assert "40.0 dB  Add 'y'" in capsys.readouterr().out


def test_large_values_are_no_mask(capsys):
    text = (
        "g (float[2] x) => (float[2] y) <float[2] k = {{1e12, {}}}> {{ y = Mul(x, k) }}"
    )
    saved("a.onnx", text.format("1e10"))
    saved("b.onnx", text.format("2e10"))
    numpy.savez("in.npz", x=numpy.ones(2, "float32"))
    assert cli("compare", "a.onnx", "b.onnx", "--all", "--inputs=in.npz") == 1
    assert "40.0 dB  Mul 'y'" in capsys.readouterr().out


def test_an_inner_value_that_is_all_rounding_is_no_difference():
    text = """g (float[64] x) => (float[64] y) {{
        m = ReduceMean(x) c = Sub(x, m) {} y = Add(c, rest) }}"""
    a = loaded(text.format("rest = ReduceMean(c)"))
    b = loaded(text.format("again = ReduceMean(x) rest = Sub(m, again)"))
    assert compare(a, b) is None


def test_a_name_that_a_quantiser_moved_is_compared_once_it_is_true():
    text = """g (float[64] x) => (float[64] y) <float step = {{0.01}}, {} zero = {{0}}> {{
        {} }}"""
    exact = loaded(text.format("uint8", "t = Tanh(x) on = Relu(t) y = Exp(on)"))
    quantised = """on = Tanh(x) q = QuantizeLinear(on, step, zero)
        d = DequantizeLinear(q, step, zero) y = Exp(d)"""
    clipping, signed = (loaded(text.format(k, quantised)) for k in ("uint8", "int8"))
    assert compare(exact, clipping, atol=0.02) is None
    assert compare(clipping, exact, atol=0.02) is None
    assert compare(exact, signed, atol=0.02).name == "on"


RULES = """
dialect: {uses: [onnx]}
nodes:
  Rows: {inputs: [X], results: {Y: x.type}, verify: [x.type.rank == 2], expand: onnx.Abs(x)}
rules:
  Select: {match: onnx.Abs(x), replace: Rows(x)}
"""


def test_rewrite_refuses_only_what_its_rules_made_invalid(capsys):
    Path("rules.yaml").write_text(RULES)
    command = ["rewrite", "m.onnx", "--rules", "rules.yaml", "-o", "out.onnx"]
    saved("m.onnx", "g (float[3] x) => (float[3] y) { y = Abs(x) }")
    assert cli(*command) == 2
    assert "rank == 2" in capsys.readouterr().err
    assert not Path("out.onnx").exists()
    saved(
        "m.onnx",
        """g (float[2, 3] x, float[5] z) => (float[?, ?] y) {
        a = Abs(x) y = Add(a, z) }""",
    )
    assert cli(*command) == 0
