"""examples/npu, on small models."""

import shutil

import numpy
import onnx
import pytest

from exported_models import example_feeds, exported
from kit import nodegen, run
from npu_kit import assert_typed, built_example, compiled
from partition_kit import stock_run
from running_kit import saved


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return built_example(tmp_path_factory.mktemp("example"))


@pytest.mark.slow
def test_a_resnet_ends_as_one_group_without_transposes(project):
    model = exported("resnet", "legacy")
    onnx.save(model, project / "resnet.onnx")
    assert compiled(project, "resnet.onnx")[:2] == [
        "group0: 20 Conv, 8 Add, 1 MaxPool",
        "left: 2 Transpose",
    ]
    feeds = example_feeds("resnet", batch=3)
    found = stock_run(project / "compiled.onnx", feeds)["state"]
    numpy.testing.assert_allclose(found, stock_run(model, feeds)["state"], atol=1e-4)


@pytest.mark.slow
def test_it_says_what_stays_on_the_cpu_and_why(project):
    saved(
        project / "limits.onnx",
        """g (float[n, 1, 9, 9] x) => (float[n, 1, 3, 3] y) <float[1, 1, 1, 1] w = {2}> {
            [wide] a = Conv<strides = [3, 3]>(x, w)  b = Softmax(a)  [sine] y = Sin(b) }""",
    )
    first, left, wide, sine, verdict = compiled(project, "limits.onnx")
    assert (first, left) == ("group0: 1 Softmax", "left: 1 Conv, 1 Sin")
    assert wide.startswith("  wide stays on the CPU: SelectConv: ")
    assert wide.endswith("max(strides) <= 2` does not hold")
    assert sine == "  sine stays on the CPU: no rule's pattern ends in Sin"
    assert verdict == "The values agree."


@pytest.mark.slow
def test_other_spellings_of_its_layers_are_selected_too(project):
    saved(
        project / "spellings.onnx",
        """g (float[2, 3, 4] x, float[2, 1, 3, 3] mask, float[2, 3, 4, 5] image)
            => (float[2, 3, 1] y, float[2, 3] mean)
            <int64[4] split = {2, 3, 2, 2}, int64[3] join = {2, 3, 4}, int64[2] axes = {2, 3},
             float scale = {0.5}, float[4, 1] w = {1, 2, 3, 4}> {
            heads = Reshape<allowzero = 1>(x, split)
            q = Transpose<perm = [0, 2, 1, 3]>(heads)
            k = Transpose<perm = [0, 2, 3, 1]>(heads)
            a = MatMul(q, k)  b = Mul(a, scale)  c = Add(b, mask)  d = Softmax(c)
            e = MatMul(d, q)  f = Transpose<perm = [0, 2, 1, 3]>(e)
            joined = Reshape<allowzero = 1>(f, join)
            unbiased = MatMul(joined, w)  y = Relu(unbiased)
            mean = ReduceMean<keepdims = 0>(image, axes) }""",
    )
    assert compiled(project, "spellings.onnx")[:2] == [
        "group0: 1 Attention, 1 Dense, 1 GlobalPool",
        "left: 1 Transpose",
    ]


@pytest.mark.slow
def test_its_definitions_pass_their_checks(project):
    output = nodegen("test", "--trials", 2, cwd=project, check=True).stdout
    assert "49 checks passed" in output


@pytest.mark.slow
def test_it_is_short_and_typed(project):
    scripts = [*project.glob("*.py"), *project.glob("tests/*.py")]
    assert sum(len(path.read_text().splitlines()) for path in scripts) < 100
    assert_typed(project / "compile_model.py", project / "src/npu_ops")


@pytest.mark.skipif(not shutil.which("c++"), reason="needs a C++ compiler")
def test_its_header_compiles(project):
    (project / "use.cpp").write_text("""#include "cpp/opcodes.h"
        static_assert(static_cast<int>(npu::Opcode::Attention) == 0x12);
        static_assert(npu::Conv::kind == npu::Kind::Conv);
        static_assert(npu::kInstructions[3].opcode == npu::Opcode::Conv);
        static_assert(npu::kInstructions[3].unit[0] == 'm');
        static_assert(sizeof npu::kInstructions == 10 * sizeof(npu::Instruction));""")
    flags = "-std=c++17", "-Wall", "-Werror", "-fsyntax-only"
    run("c++", *flags, "use.cpp", cwd=project, check=True)
