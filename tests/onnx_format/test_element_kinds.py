"""Every kind of value goes into a run, and comes out of it, as what it is."""

import sys
from types import SimpleNamespace

import ml_dtypes
import numpy
import pytest
from onnx import TensorProto, helper, numpy_helper

from kit import cli
from nodegen import onnx
from nodegen.execute import capture, compare, run
from nodegen.graph import GraphError
from nodegen.onnx._internal import import_onnxruntime
from running_kit import loaded, proto, saved

CAST_KINDS = "bfloat16 float8e4m3fn float8e4m3fnuz float8e5m2 float8e5m2fnuz int4 uint4"
NEWER_KINDS = "float8e8m0 float4e2m1 int2 uint2"
BFLOAT = ml_dtypes.bfloat16


def dtype_of(kind):
    return helper.tensor_dtype_to_np_dtype(getattr(TensorProto, kind.upper()))


def passing(type):
    return loaded(f"g ({type} x) => ({type} x) {{}}")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("kind", CAST_KINDS.split())
def test_a_narrow_kind_means_the_same_to_the_runtime(kind):
    f = loaded(f"""g ({kind}[?, ?] x, float[5] z) => (float[?, ?] wide) {{
        wide = Cast<to=1>(x)
        [narrowed] q = Cast<to={getattr(TensorProto, kind.upper())}>(z)
    }}""")
    numbers = numpy.float32([[0, 1, 2], [3, 4, 6], [7, 5, 1]])
    feeds = {"x": numbers.astype(dtype_of(kind)).T, "z": numpy.float32([1, 7, 0, 2, 3])}
    assert run(f, feeds)["wide"].tolist() == numbers.T.tolist()
    [found] = capture(f, feeds, ["narrowed"])["narrowed"]
    assert found.dtype == dtype_of(kind)
    assert found.astype("float32").tolist() == [1, 7, 0, 2, 3]


@pytest.mark.parametrize("kind", [*CAST_KINDS.split(), *NEWER_KINDS.split()])
@pytest.mark.parametrize("shape", [(), (0, 3), (5,)])
def test_a_narrow_kind_comes_back_at_any_size(kind, shape):
    numbers = numpy.resize([1, -2, 0, 3, -1], shape)
    feed = numbers.astype(dtype_of(kind))
    found = run(passing(f"{kind}[]"), {"x": feed})["x"]
    assert (found.dtype, found.shape) == (feed.dtype, shape)
    assert found.astype("float32").tobytes() == feed.astype("float32").tobytes()


@pytest.mark.parametrize("items", [[], [[1.0], [2.0, 3.0]]])
def test_texts_sequences_and_optionals_travel_beside_a_narrow_output(items):
    f = loaded("""
        g (string[2] t, seq(float[?]) s, optional(float[1]) o, float[1, 2] x)
        => (string[2] t2, seq(float[?]) s2, bool has, optional(float[1]) none,
            seq(map(int64, float)) maps, bfloat16[1, 2] y) {
            t2 = Identity(t)
            s2 = Identity(s)
            has = OptionalHasElement(o)
            none = Optional<type=float[1]>()
            maps = ai.onnx.ml.ZipMap<classlabels_int64s=[4, 5]>(x)
            y = Cast<to=16>(x)
        }""")
    feeds = {"t": ["é", "b\0"], "s": items, "o": None, "x": [[1, 2]]}
    found = run(f, feeds)
    assert found["t2"].tolist() == ["é", "b\0"]
    assert [item.tolist() for item in found["s2"]] == items
    assert not found["has"]
    assert found["none"] is None
    assert found["maps"] == [{4: 1, 5: 2}]
    assert found["y"].dtype == BFLOAT
    assert compare(f, f, feeds) is None


@pytest.mark.parametrize(
    ("type", "feed", "expected"),
    [
        ("string[2]", numpy.array([b"abc", "é".encode()]), ["abc", "é"]),
        ("string[1]", numpy.array([b"ab"], object), ["ab"]),
        ("string[1]", numpy.array(["ab"], ">U2"), ["ab"]),
        ("string", b"ab", "ab"),
        ("int32[2]", numpy.array([1, 2], ">i4"), [1, 2]),
        ("optional(double[1])", numpy.array([3], ">f8"), [3]),
        ("int64[2]", numpy.arange(4)[::-2], [3, 1]),
        ("uint8[2]", [1, 255], [1, 255]),
        ("int4[2]", [-8, 7], [-8, 7]),
        ("int64[0]", [], []),
    ],
)
def test_a_feed_is_read_by_its_values(type, feed, expected):
    assert run(passing(type), {"x": feed})["x"].tolist() == expected


def test_the_items_of_a_sequence_are_read_by_their_values():
    feed = [numpy.array([1, 2], ">f4"), [3]]
    found = run(passing("seq(float[?])"), {"x": feed})["x"]
    assert [item.tolist() for item in found] == [[1, 2], [3]]


@pytest.mark.parametrize(
    ("type", "feed", "expected"),
    [
        ("int8[1]", [300], "300 does not fit"),
        ("int4[1]", [8], "8 does not fit"),
        ("float16[1]", [1e6], "does not fit"),
        ("int64[1]", [1.5], "it holds float64"),
        ("string[1]", [b"\xff"], "utf-8"),
        ("string[1]", numpy.array([3], object), "3 is not text"),
        ("seq(float[1])", [numpy.float64([1])], "'x:0' is float64"),
        ("seq(float[1])", 3, "is no list"),
    ],
)
def test_a_feed_that_would_change_is_refused(type, feed, expected):
    with pytest.raises(GraphError, match=expected):
        run(passing(type), {"x": feed})


@pytest.mark.parametrize("indices", [[1], [[0, 1]]])
def test_a_sparse_constant_is_captured_dense(indices):
    model = proto("g (float[2, 2] x) => (float[2, 2] y) { y = Add(x, c) }")
    parts = map(numpy_helper.from_array, (numpy.float32([5]), numpy.int64(indices)))
    sparse = helper.make_sparse_tensor(*parts, [2, 2])
    node = helper.make_node("Constant", [], ["c"], "c", sparse_value=sparse)
    model.graph.node.insert(0, node)
    found = capture(onnx.load(model), {}, ["c"])
    assert found["c"][0].tolist() == [[0, 5], [0, 0]]


def test_a_file_of_feeds_holds_every_kind():
    saved(
        "m.onnx",
        """g (bfloat16[3] h, float8e5m2[3] e, int4[3] i, seq(float[2]) s, string[1] t)
        => (float[3] y) {
            yes = Constant<value = bool {1}>()
            [all] a, b, c, d = If(yes) <
                then_branch = one () => (float[3] p, float[3] q, float[3] r, int64 n) {
                    p = Cast<to=1>(h) q = Cast<to=1>(e) r = Cast<to=1>(i)
                    n = SequenceLength(s) },
                else_branch = two () => (float[3] p, float[3] q, float[3] r, int64 n) {
                    p = Cast<to=1>(h) q = Identity(p) r = Identity(p) n = Size(t) }>
            y = Sum(a, b, c)
        }""",
    )
    feeds = {
        "h": numpy.array([1, 2, 3], BFLOAT),
        "e": numpy.float32([8, 16, 32]),
        "i": numpy.int8([-8, 0, 7]),
        "s:0": numpy.float32([1, 2]),
        "t": numpy.array([b"a"]),
    }
    numpy.savez("in.npz", **feeds)
    assert cli("hook", "m.onnx", "y", "--inputs", "in.npz", "-o", "out.npz") == 0
    assert numpy.load("out.npz")["y"].tolist() == [1, 18, 42]
    assert cli("compare", "m.onnx", "m.onnx") == 0


@pytest.mark.parametrize("kind", ["bfloat16", "float8e5m2", "int4"])
def test_hook_writes_a_narrow_value_as_numbers(kind, capsys):
    to = getattr(TensorProto, kind.upper())
    saved("m.onnx", f"g (float[2] x) => ({kind}[2] y) {{ y = Cast<to={to}>(x) }}")
    numpy.savez("in.npz", x=numpy.float32([-2, 4]))
    assert cli("hook", "m.onnx", "y", "--inputs", "in.npz", "-o", "out.npz") == 0
    assert "min -2, mean 1, max 4" in capsys.readouterr().out
    assert numpy.load("out.npz")["y"].tolist() == [-2, 4]


@pytest.mark.parametrize(("given", "calls"), [(None, 1), ("1", 1), ("0", 0)])
def test_telemetry_is_off_unless_the_user_chose(monkeypatch, given, calls):
    import_onnxruntime()  # the real one must start with the tests' own setting
    environment, disabled = {}, []
    if given:
        environment["ORT_DISABLE_TELEMETRY"] = given
    runtime = SimpleNamespace(disable_telemetry_events=lambda: disabled.append(True))
    monkeypatch.setattr("os.environ", environment)
    monkeypatch.setitem(sys.modules, "onnxruntime", runtime)
    import_onnxruntime()
    assert environment == {"ORT_DISABLE_TELEMETRY": given or "1"}
    assert len(disabled) == calls
