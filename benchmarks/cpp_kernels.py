"""A kernel behind the generated registration, beside a hand-written operator and its expansion.

It needs CMake, a C++ compiler, and ONNXRUNTIME_INCLUDE_DIR.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy
from harness import print_table, verdict

from nodegen import onnx
from nodegen.graph import ElemKind, Module, TensorType
from nodegen.onnx._internal import import_onnxruntime

# The same loop as the starter's, with none of the checks.
BY_HAND = """
#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>

struct Kernel {
  float alpha;
  void Compute(OrtKernelContext* raw) {
    Ort::KernelContext context(raw);
    const auto x = context.GetInput(0);
    const auto info = x.GetTensorTypeAndShapeInfo();
    const float* in = x.GetTensorData<float>();
    float* out = context.GetOutput(0, info.GetShape()).GetTensorMutableData<float>();
    const int64_t size = info.GetElementCount();
    const float slope = alpha;
    for (int64_t i = 0; i < size; ++i) out[i] = in[i] > 0 ? in[i] : slope * in[i];
  }
};

struct Operator : Ort::CustomOpBase<Operator, Kernel> {
  void* CreateKernel(const OrtApi&, const OrtKernelInfo* info) const {
    return new Kernel{Ort::ConstKernelInfo(info).GetAttribute<float>("Alpha")};
  }
  const char* GetName() const { return "LeakyRelu"; }
  size_t GetInputTypeCount() const { return 1; }
  size_t GetOutputTypeCount() const { return 1; }
  auto GetInputType(size_t) const { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }
  auto GetOutputType(size_t) const { return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT; }
};

extern "C" OrtStatus* RegisterCustomOps(OrtSessionOptions* options, const OrtApiBase* base) {
  Ort::InitApi(base->GetApi(ORT_API_VERSION));
  static Operator op;
  static Ort::CustomOpDomain domain = [] {
    Ort::CustomOpDomain made("com.example.timed");
    made.Add(&op);
    return made;
  }();
  Ort::UnownedSessionOptions(options).Add(domain);
  return nullptr;
}
"""
BY_HAND_TARGET = """
cmake_minimum_required(VERSION 3.16)
project(timed CXX)
add_subdirectory(cpp)
add_library(by_hand SHARED by_hand.cc)
target_compile_features(by_hand PRIVATE cxx_std_17)
target_include_directories(by_hand PRIVATE "${ONNXRUNTIME_HEADERS}")
"""


def libraries(project: Path) -> list[Path]:
    """Builds the starter project's library, and the hand-written one."""
    init = [sys.executable, "-m", "nodegen", "init", "--cpp", project]
    subprocess.run(init, check=True, stdout=subprocess.DEVNULL)
    (project / "by_hand.cc").write_text(BY_HAND)
    (project / "CMakeLists.txt").write_text(BY_HAND_TARGET)
    for step in (["-B", "build", "-DCMAKE_BUILD_TYPE=Release"], ["--build", "build"]):
        subprocess.run(
            ["cmake", *step], cwd=project, check=True, stdout=subprocess.DEVNULL
        )
    return [
        next(project.rglob(f"lib{name}.*")) for name in ("timed_kernels", "by_hand")
    ]


def job(size: int, length: int, library: Path | None) -> Callable[[], None]:
    """Runs a chain of nodes, so that the cost of a run itself is small beside theirs."""
    import timed_ops

    function = Module().create_function("main")
    value = function.create_input("x", TensorType(ElemKind.FLOAT32, (size,)))
    for _ in range(length):
        value = function.add(timed_ops.LeakyReluNode(value, alpha=0.99))
    function.create_save("y", value)
    runtime = import_onnxruntime()
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    if library:
        options.register_custom_ops_library(str(library))
    session = runtime.InferenceSession(
        onnx.to_proto(function).SerializeToString(), options
    )
    feeds = {"x": numpy.random.default_rng(0).normal(size=size).astype("float32")}
    return lambda: session.run(None, feeds)


def seconds(run: Callable[[], None], ballast: numpy.ndarray) -> float:
    """Times a run that follows another, with `ballast` passed through the caches between."""
    run()
    ballast += 1
    start = time.thread_time()
    run()
    return time.thread_time() - start


def row(size: int, length: int, caches: str, built: list[Path]) -> list[str]:
    """Takes medians, since the best of such short runs is the luckiest with the caches."""
    ballast = numpy.zeros(10**7 if caches == "cold" else 0)
    runs = [job(size, length, library) for library in (*built, None)]
    rounds = [[seconds(run, ballast) for run in runs] for _ in range(60)]
    times = numpy.median(rounds, axis=0)
    cells = [f"{each / length * 1e6:,.2f} µs" for each in times]
    ratio = verdict(times[0] / times[1], 1.2, at_most=True)
    return [f"{size:,}", caches, *cells, ratio]


if __name__ == "__main__":
    if not (shutil.which("cmake") and os.environ.get("ONNXRUNTIME_INCLUDE_DIR")):
        print("C++ kernels: skipped, for want of CMake or ONNXRUNTIME_INCLUDE_DIR")
        sys.exit()
    with tempfile.TemporaryDirectory() as folder:
        built = libraries(Path(folder, "timed"))
        sys.path.insert(0, str(Path(folder, "timed/src")))
        header = ["Elements", "Caches", "Generated", "By hand", "Expansion", "Ratio"]
        cases = [(4, 1000, "warm"), (4, 1000, "cold"), (10**6, 4, "warm")]
        rows = (row(*case, built) for case in cases)
        print_table("C++ kernels, per node", header, rows)
