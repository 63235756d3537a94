"""What the shipped rules leave of small models, and what they must not touch.

`nodegen test onnx` tries each rule by itself. Here they meet folding and each other.
"""

import numpy
import pytest

from kit import sampled
from simplify_fuzz import check
from simplify_kit import checked, model, operators

ROWS = "g (float[n,m,6] x) => (float[n,m,6] y)"
IMAGE = "g (float[n,2,4,4] x) => (float[n,2,?,?] y)"
NORM = {
    "s": (2,),
    "t": (2,),
    "u": (2,),
    "v": numpy.float32([0.5, 2]),
    "w": (2, 2, 3, 3),
}
LAYER_NORM = """
    {mean}  d = Sub(x, mean)  p = Pow(d, two)  {variance}
    e = Add(variance, eps)  r = Sqrt(e)  q = Div(d, r)  h = Mul(q, s)  y = Add(h, t)"""


def case(name, left, text, opset=21, **weights):
    return pytest.param(model(text, opset, **weights), left.split(), id=name)


def layer_norm(opset, left, axis=-1):
    reduce = f"ReduceMean<axes=[{axis}]>({{}})" if opset < 18 else "ReduceMean({}, a)"
    nodes = LAYER_NORM.format(
        mean="mean = " + reduce.format("x"), variance="variance = " + reduce.format("p")
    )
    constants = f"<float two = {{2}}, float eps = {{0.5}}, int64[1] a = {{{axis}}}>"
    text = f"{ROWS} {constants} {{ {nodes} }}"
    return case(f"layer norm {opset} {axis}", left, text, opset, s=(6,), t=(6,))


SIMPLIFIED = [
    case(
        "no-ops",
        "Exp",
        ROWS
        + """<float one = {1}, int64[1] z = {0}, int64[1] far = {9223372036854775807}>
        { a = Cast<to=1>(x)  b = Identity(a)  c = Mul(one, b)  d = Slice(c, z, far, z)
          e = Transpose<perm=[0,1,2]>(d)  f = Dropout(e)  y = Exp(f) }""",
    ),
    case(
        "a shape from the types",
        "Reshape",
        """g (float[n,m,6] x) => (float[n,m,2,3] y) <int64[2] parts = {2,3}>
        { s = Shape<end=2>(x)  t = Concat<axis=0>(s, parts)  y = Reshape(x, t) }""",
    ),
    case(
        "a known dim of an open shape",
        "Mul",
        ROWS + """<int64 i = {2}>
        { s = Shape(x)  k = Gather(s, i)  f = Cast<to=1>(k)  y = Mul(x, f) }""",
    ),
    case(
        "one size asked twice",
        "Shape Exp Concat",
        """g (float[n,m] x) => (int64[4] s, float[n,m] e)
        { a = Shape(x)  e = Exp(x)  b = Shape(e)  s = Concat<axis=0>(a, b) }""",
    ),
    case(
        "transposes",
        "Transpose",
        """g (float[3,3,3] x) => (float[3,3,3] y)
        { a = Transpose<perm=[2,0,1]>(x)  y = Transpose<perm=[0,2,1]>(a) }""",
    ),
    case(
        "normalisation after a padded convolution",
        "Conv",
        IMAGE + """<int64[8] p = {0,0,1,0,0,0,2,1}> { a = Pad(x, p)  b = Conv(a, w)
        y = BatchNormalization(b, s, t, u, v) }""",
        **NORM,
    ),
    case(
        "a product and its bias",
        "Gemm",
        "g (float[n,3] x) => (float[n,2] y) { a = MatMul(x, w)  y = Add(b, a) }",
        w=(3, 2),
        b=(2,),
    ),
    case(
        "a large norm without a scale",
        "Expand LayerNormalization",
        """g (float[n,4096] x) => (float[n,4096] y) <float e = {0.5}> {
        m = ReduceMean<axes=[1]>(x)  d = Sub(x, m)  p = Mul(d, d)  v = ReduceMean<axes=[1]>(p)
        a = Add(v, e)  r = Sqrt(a)  y = Div(d, r) }""",
        17,
    ),
    layer_norm(17, "LayerNormalization"),
    layer_norm(21, "LayerNormalization"),
    case(
        "gelu",
        "Gelu",
        ROWS
        + """<float r = {1.4142135}, float one = {1}, float half = {0.5}>
        { a = Div(x, r)  b = Erf(a)  c = Add(b, one)  d = Mul(x, c)  y = Mul(d, half) }""",
    ),
    case(
        "the parts of a sequence",
        "Split Add",
        """g (float[n,4] x) => (float[n,2] y) <int64 two = {2}, int64 i = {0}, int64 j = {1}>
        { s = SplitToSequence<axis=1>(x, two)  a = SequenceAt(s, i)  b = SequenceAt(s, j)
          y = Add(a, b) }""",
    ),
]
KEPT = [
    case(
        "a normalisation that is training",
        "Conv BatchNormalization",
        IMAGE + "{ a = Conv(x, w)  y, b, c, d, e = BatchNormalization(a, s, t, u, v) }",
        13,
        **NORM,
    ),
    case(
        "a shift after dequantised weights",
        "DequantizeLinear Conv Add",
        IMAGE
        + "<float k = {0.5}> { w = DequantizeLinear(q, k)  a = Conv(x, w)  y = Add(a, k) }",
        q=numpy.ones((2, 2, 1, 1), "int8"),
    ),
    case(
        "parts that lose their axis",
        "SplitToSequence SequenceAt",
        """g (float[3,2] x) => (float[?,?] y) <int64 one = {1}>
        { s = SplitToSequence<keepdims=0>(x, one)  y = SequenceAt(s, one) }""",
    ),
    layer_norm(15, "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add"),
    layer_norm(21, "ReduceMean Sub Pow ReduceMean Add Sqrt Div Mul Add", axis=1),
    case(
        "a zero that broadcasts",
        "Add",
        "g (float[1] x) => (float[3] y) <float[3] z = {0,0,0}> { y = Add(x, z) }",
    ),
    case(
        "a small number is no zero",
        "Add",
        ROWS + "<float z = {1e-12}> { y = Add(x, z) }",
    ),
    case(
        "a slice that reverses",
        "Slice",
        ROWS
        + """<int64[1] a = {-1}, int64[1] b = {-100}> { y = Slice(x, a, b, a, a) }""",
    ),
    case(
        "dims that only swap",
        "Shape Shape Concat Reshape",
        """g (float[n,m] x) => (float[m,n] y) { a = Shape<start=1>(x)  b = Shape<end=1>(x)
        s = Concat<axis=0>(a, b)  y = Reshape(x, s) }""",
    ),
    case(
        "a cast that rounds",
        "Cast Cast",
        ROWS + "{ a = Cast<to=10>(x)  y = Cast<to=1>(a) }",
    ),
    case(
        "padding with ones",
        "Pad Conv",
        IMAGE + """<int64[8] p = {0,0,1,1,0,0,1,1}, float one = {1}>
        { a = Pad(x, p, one)  y = Conv(a, w) }""",
        w=(2, 2, 3, 3),
    ),
    case(
        "padding that crops",
        "Pad Conv",
        IMAGE + "<int64[8] p = {0,0,-1,0,0,0,0,0}> { a = Pad(x, p)  y = Conv(a, w) }",
        w=(2, 2, 3, 3),
    ),
    case(
        "a convolution with two readers",
        "Conv BatchNormalization Add",
        IMAGE
        + "{ a = Conv(x, w)  b = BatchNormalization(a, s, t, u, v)  y = Add(a, b) }",
        **NORM,
    ),
    case(
        "a large filter with two readers",
        "Conv BatchNormalization Conv",
        """g (float[n,2,16,16] x) => (float[n,2,?,?] y)
        { a = Conv(x, w)  b = BatchNormalization(a, s, t, u, v)  y = Conv(b, w) }""",
        **NORM | {"w": (2, 2, 7, 7)},
    ),
    case(
        "a shift along the rows",
        "Conv Add",
        IMAGE + "{ a = Conv(x, w)  y = Add(a, t) }",
        **NORM,
    ),
    case(
        "a bias that adds dims",
        "MatMul Add",
        "g (float[n,3] x) => (float[5,n,2] y) { a = MatMul(x, w)  y = Add(b, a) }",
        w=(3, 2),
        b=(5, 1, 2),
    ),
    case(
        "clips that do not meet",
        "Clip Clip",
        ROWS + """<float a = {-1}, float b = {0}, float c = {1}, float d = {2}>
        { h = Clip(x, a, b)  y = Clip(h, c, d) }""",
    ),
    case(
        "a dropout whose mask is read",
        "Dropout",
        "g (float[n] x) => (float[n] y, bool[n] mask) { y, mask = Dropout(x) }",
    ),
]


@pytest.mark.parametrize(("made", "left"), SIMPLIFIED + KEPT)
def test_what_is_left(made, left):
    assert operators(checked(made).graph) == left


@pytest.mark.parametrize("first", sampled(range(0, 120, 30), 4))
def test_random_graphs_keep_their_values(first):
    assert sum(map(check, range(first, first + 30))) > 100
