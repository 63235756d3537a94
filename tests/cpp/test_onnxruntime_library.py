"""The library that the generated CMakeLists.txt builds, in onnxruntime itself."""

import importlib
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
import onnx.parser
import onnxruntime
import pytest

import nodegen.onnx
from cpp_kit import STRICT, generate, require_onnxruntime_headers, tool
from kit import run
from nodegen.graph import ElemKind, Module

pytestmark = pytest.mark.slow
DEFS = Path(__file__).with_name("kernels")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    require_onnxruntime_headers()
    folder = tmp_path_factory.mktemp("a [folder] with spaces")
    cpp = generate(DEFS, folder, "native_ops")
    shutil.copy(DEFS / "kernels.cc", cpp)
    tool("g++")
    flags = "-DCMAKE_BUILD_TYPE=None", f"-DCMAKE_CXX_FLAGS={' '.join(STRICT)}"
    run(tool("cmake"), "-S", cpp, "-B", folder / "build", *flags, check=True)
    run("cmake", "--build", folder / "build", check=True)
    return folder


@pytest.fixture
def session(folder):
    def start(model):
        if isinstance(model, str):
            opsets = '["": 21, "com.example.native": 1]'
            text = model.replace("native.", "com.example.native.")
            header = f"<ir_version: 10, opset_import: {opsets}>"
            model = onnx.parser.parse_model(f"{header} g {text}")
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4
        [library] = (folder / "build").glob("*native_kernels.*")
        options.register_custom_ops_library(str(library))
        return onnxruntime.InferenceSession(model.SerializeToString(), options)

    return start


def results(session, **feeds):
    return [array.tolist() for array in session.run(None, feeds)]


def floats(*numbers):
    return numpy.array(numbers, "float32")


def repeat(kind="float", members=""):
    return f"({kind}[n] x) => ({kind}[m] y) {{ y = native.Repeat {members} (x) }}"


def test_each_call_has_its_own_sizes_and_checks(session):
    running = session(repeat())
    for size in (3, 3, 0, 100, 100, 1, 3):
        x = numpy.arange(size, dtype="float32")
        if size < 100:
            assert results(running, x=x) == [x.tolist() * 2]
        else:
            with pytest.raises(Exception, match="Repeat: `n < 100` does not hold"):
                results(running, x=x)


def test_a_result_follows_the_kind_of_its_input(session):
    running = session(repeat("int8", "<Times = 3>"))
    assert results(running, x=numpy.array([-1, 2], "int8")) == [[-1, 2] * 3]
    with pytest.raises(Exception, match="double"):
        session(repeat("double"))


@pytest.mark.parametrize("kind", ["BFLOAT16", "FLOAT8E4M3FN", "INT4", "UINT64"])
def test_an_input_without_elem_kinds_takes_any(session, kind):
    running = session(f"""(float[n] x) => (float[n] y) {{
        narrow = Cast <to = {getattr(onnx.TensorProto, kind)}> (x)
        copy = native.Copy(narrow, x)
        y = Cast <to = 1> (copy)
    }}""")
    assert results(running, x=floats(1, 2, 6)) == [[1, 2, 6]]


def test_threads_share_a_session(session):
    running = session(repeat())

    def is_right(number):
        x = numpy.arange(number % 7, dtype="float32") + number
        return results(running, x=x) == [x.tolist() * 2]

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(2000)))


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ("<Times = 13>", "unlucky"),
        ("<Times = 14>", "no std::exception"),
        ("<Times = 15>", "wrong T for a tensor of float32"),
        ("<Times = -1>", "Times: expected an int from 0 up"),
        ("<Times = 2.5>", "Times: it has the wrong type"),
        ("<Times = [1, 2]>", "Times: it has the wrong type"),
        (f"<Times = {2**62}>", "does not fit in 64 bits"),
    ],
)
def test_a_failure_is_an_error_of_onnxruntime(session, members, message):
    with pytest.raises(Exception, match=message):
        results(session(repeat(members=members)), x=floats(1, 2))


@pytest.mark.parametrize(
    "member",
    [
        "Axes = [1.5]",
        "Axes = 1",
        "Axes = int64[1] {1}",
        "Wides = double[1, 1] {1}",
        "Gains = float[0] {}",
        "Alpha = [1.5]",
        "ByName = 1",
        'Table = string[1] {"a"}',
        'Axes = ["a"]',
        'Gains = ["a"]',
        "Axes : tensors = [int64[1] {1}]",
        "Wides : tensors = [double[1] {1}]",
        "Axes = body () => (int64 z) { z = Constant <value_int = 1> () }",
    ],
)
def test_an_attribute_of_another_type_is_refused(session, member):
    with pytest.raises(Exception, match=f"{member.split()[0]}: it has the wrong type"):
        session(f"() => (double[14] y) {{ y = native.Echo <Count = 4, {member}> () }}")


@pytest.mark.parametrize(
    "model",
    [
        """(bool c) => (double[14] z) { z = If (c) <
            then_branch = t () => (double[14] y) { y = native.Echo <Count = 4> () },
            else_branch = e () => (double[14] w) {
                w = native.Echo <Count = 4, Axes = ["a"]> ()
            }> }""",
        """() => (double[14] z) { z = native.Outer <Given = ["a"]> () }
        <domain: "com.example.native", opset_import: ["com.example.native": 1]>
        Outer <Given> () => (y) {
            y = native.Echo <Count = 4, Axes: strings = @Given> ()
        }""",
    ],
    ids=["body", "function"],
)
def test_a_nested_list_of_strings_is_refused(session, model):
    with pytest.raises(Exception, match="Axes: it has the wrong type"):
        session(model)


def test_optional_fields_are_pointers(session):
    running = session(
        """(float[n] x, float[m] b, float g) => (float[n] p, float[n] q, int64 c) {
        p = native.Offset(x, b)
        q, c = native.Offset(x, "", g)
    }"""
    )
    gain = numpy.array(3, "float32")
    found = results(running, x=floats(1, 2), b=floats(10, 20), g=gain)
    assert found == [[11, 22], [3, 6], 2]
    with pytest.raises(Exception, match="Bias: dim 0 is 1, but n is 2 in X"):
        results(running, x=floats(1, 2), b=floats(10), g=gain)


def test_variadic_fields_are_vectors(session):
    running = session("""(float[n] x, int32[2] k) => (int64[3] y, int32 a, int32 b) {
        y = native.Lengths(x, k, x)
        a, b = native.Halves(k)
    }""")
    k = numpy.array([7, 8], "int32")
    assert results(running, x=floats(1, 2, 3), k=k) == [[3, 2, 3], 7, 8]
    too_few = session("(int32[2] k) => (int32 a) { a = native.Halves(k) }")
    with pytest.raises(Exception, match="number of results"):
        results(too_few, k=k)


def test_a_shape_may_come_from_data(session):
    running = session("(int64[2] s) => (float[a, b] y) { y = native.Zeros(s) }")
    for dims in ((2, 3), (1, 4), (0, 2)):
        assert running.run(None, {"s": numpy.array(dims)})[0].shape == dims


def test_a_kind_that_a_helper_hides_is_refused(session):
    running = session("""(float[n] x) => (int64[1] y) {
        mask = native.Mask(x)
        y = native.Lengths(mask)
    }""")
    with pytest.raises(Exception, match='write its type as tensor\\("bool"'):
        results(running, x=floats(1))


def test_members_arrive_as_nodegen_saves_them(session, folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    monkeypatch.delitem(sys.modules, "native_ops", raising=False)
    ops = importlib.import_module("native_ops")
    function = Module().create_function("main")
    node = ops.EchoNode(
        flag=False,
        count=-(2**40),
        wide=1e-300,
        text="é\0",
        by_name=ops.Rounding.DOWN,
        by_number=ops.Rounding.DOWN,
        to=ElemKind.FLOAT16,
        amount=0.5,
        maybe=0,
        axes=[],
        gains=[0.5, 2],
        wides=[1e-300],
        table=numpy.array([5, 6], "int32"),
    )
    function.create_save("y", function.add(node))
    alpha = float(numpy.float32(0.1))
    given = [0, -(2**40), alpha, 1e-300, 3, 1, 1, 1, 0.5, 0, 0, 2.5, 1e-300, 6]
    assert results(session(nodegen.onnx.to_proto(function.module))) == [given]
    bare = session("() => (double[14] y) { y = native.Echo <Count = 4> () }")
    assert results(bare) == [[1, 4, alpha, 0.25, 3, 0, 0, 0, 1, -1, 9, 9, 9, -1]]
    with pytest.raises(Exception, match="Echo: Count: it is missing"):
        session("() => (double[14] y) { y = native.Echo() }")
