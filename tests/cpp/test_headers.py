"""What the generated headers declare, as compilers see it."""

import pytest

from cpp_kit import STRICT, compiled, generate, tool
from kit import ROOT, run

BOTH = pytest.mark.parametrize(
    "compiler", ["g++", pytest.param("clang++", marks=pytest.mark.slow)]
)
AWKWARD_NAMES = r"""
    dialect:
      name: linux
      annotations: {revision: 3, "a b": [1, 2]}
    enums:
      Tensor: [int, "NULL", errno, min, linux, EOF, 2x, "a*/b", größe]
      mode: [a]
    types:
      Ratio: {python: fractions.Fraction, encode: str, decode: fractions.Fraction}
    nodes:
      int:
        doc: |
          Ends a comment */ or opens one /*, then a backslash \
          #error a trigraph ??/
          #error "\u202e" and ??=
        annotations: {opcode: 0x1F}
        inputs: {new: {optional: true}, std: {variadic: true}}
        members:
          errno: {type: int, default: -9223372036854775808, annotations: {bits: 5}}
          min: {type: float, default: -.inf, doc: "last \\"}
          linux: {type: Tensor, default: EOF}
          Case: {type: Tensor, default: "NULL", python_name: "NULL"}
          py: {type: str, default: "a\0??/\"", python_name: py}
          Words: {type: strs, default: [a, b]}
          Mode: {type: mode, default: a}
          int64_t: {type: bools, default: [true]}
          len: {type: scalars, default: [1, 2.5]}
        results: {delete: "tensor('int8', [py.startswith('a') + 1, int64_t[0] + 1])"}
        verify: ['min < 0 or "*/" == "??/"']
      Kind: {modes: [Kind]}
      EOF: {}
      Value: {}
      scale: {members: {scale: {type: float, default: 2}}}
      Holder:
        members:
          Body: function
          Table: tensor
          Shape: type
          Part: Ratio
          Limit: {type: int, optional: true, default: 3}
    """
CHECKS = r"""
#include <cassert>
#include <cerrno>
#include <cstdio>
#include <map>
#include "nodes.h"
#define min(a, b) a
using namespace linux_;

struct Store : Reader, Writer {
  std::map<std::string, std::vector<Item>> items;
  std::optional<std::vector<Item>> member(const char* name, std::string_view) override {
    return items.at(name);
  }
  void member(const char* name, std::string_view, std::vector<Item> all) override {
    items[name] = all;
  }
};

int main() {
  Store store;
  int_().export_to(store);
  const int_ node = int_::import_from(store);
  assert(node.errno_ == INT64_MIN && node.min < -1e38f && node.linux_ == Tensor_::EOF_);
  assert(node.NULL_ == Tensor_::NULL_ && node.py_ == std::string("a\0?\?/\"", 6));
  assert(node.words.size() == 2 && node.len[0] == Scalar(int64_t(1)) && node.len[1] == Scalar(2.5));
  assert(name_of(Tensor_::a_b) == std::string("a*/b") && name_of(int_::kind) == std::string("int"));
  assert(Tensor_::n2x != Tensor_::min && Kind_::kind == Kind::Kind_ && scale().scale == 2);
  assert(Kind_().mode == Kind_::Mode::Kind_ && EOF_::kind != Value::kind);
  Tensor result;
  node.verify(nullptr, {}, result);
  assert(result.kind == ElemKind::int8 && result.size() == 4);

  float numbers[] = {1, 2};
  Holder holder{std::make_shared<int>(7), Tensor(ElemKind::float32, {2}, numbers), {}, "1/3"};
  holder.export_to(store);
  const Holder twin = Holder::import_from(store);
  assert(twin.body == holder.body && twin.table.data<float>()[1] == 2 && twin.part == "1/3");
  assert(!twin.shape.is_known() && twin.limit == 3);
  try {
    holder.limit.reset();
    holder.export_to(store);
  } catch (const Error& error) {
    std::puts(error.what());
  }

#define DEF_DIALECT_revision(value) std::printf("revision %d\n", value);
#define DEF_DIALECT_a_b(...) std::printf("%zu items\n", std::vector<int> __VA_ARGS__.size());
#define DEF_NODE_opcode(Node, value) std::printf("%s %d\n", name_of(Node::kind), value);
#define DEF_FIELD_bits(Node, field, value) std::printf("%zu %d\n", sizeof(Node::field), value);
#include "nodes.def"
}
"""


@BOTH
@pytest.mark.slow
def test_any_name_and_any_doc_compile(defs, tmp_path, compiler):
    cpp = generate(defs(AWKWARD_NAMES), tmp_path)
    # Only GNU's mode defines `linux`, and only the strict one has trigraphs.
    program = compiled(CHECKS, cpp, "-std=gnu++17", "-trigraphs", compiler=compiler)
    assert run(program, check=True).stdout.splitlines() == [
        "Limit is None, which would load as its default",
        "2 items",
        "revision 3",
        "int 31",
        "8 5",
    ]
    assert "// Ends a comment */ or opens one /*" in (cpp / "nodes.h").read_text()


@pytest.mark.parametrize(
    ("name", "namespace"),
    [("time", "time_"), ("std", "std_"), ("my-ops", "my_ops"), ("min", "min")],
)
def test_a_namespace_hides_nothing(defs, tmp_path, name, namespace):
    cpp = generate(defs(f"{{dialect: {{name: {name}}}, nodes: {{A: }}}}"), tmp_path)
    assert f"\nnamespace {namespace} {{" in (cpp / "nodes.h").read_text()


TWO_DIALECTS = r"""
#include <cassert>
#include "acme_cpp/nodes.h"
#include "more_cpp/nodes.h"

int main() {
  using Sizes = std::vector<int64_t>;
  acme::Tensor x, y;
  x.kind = acme::ElemKind::float32;
  x.dims = {2, 0, 3};
  acme::Keep().verify(x, y);
  assert(y.is_known() && y.size() == 0 && y.dims == x.dims);
  compute(acme::LeakyRelu(), x, y);
  assert(y.dims == (Sizes{2, 0, 3}) && Sizes{2} != y.dims && y.dims.at(2) == y.dims[2]);
  assert(Sizes(y.dims.rbegin(), y.dims.rend()) == (Sizes{3, 0, 2}));
  assert(acme::Tensor(x.kind, {x.dims.begin() + 2, x.dims.end()}).size() == 3);
  x.dims = {};
  assert(x.is_known() && x.size() == 1 && x.dims != acme::Tensor().dims);

  float in = -4, out = 0;
  acme::Tensor scalar(x.kind, {}, &out);
  compute(acme::LeakyRelu(), acme::Tensor(x.kind, {}, &in), scalar);
  assert(out == -1);

  more::Tensor theirs(more::ElemKind::int8, Sizes(y.dims)), result;
  const more::Keep node;
  node.verify(theirs, result);
  assert(result.dims.size() == 3 && std::isnan(node.a) && std::signbit(node.b[0]));
  assert(node.b[1] == 0x1p53 && node.c == "\"?\?/\303\251" && std::isinf(std::get<double>(node.d)));
}
"""
KERNEL = """
#include "nodes.h"
void acme::compute(const LeakyRelu& node, const Tensor& x, Tensor& y) {
  const float* in = x.data<float>();
  float* out = y.data<float>();
  for (int64_t i = 0; i < x.size(); ++i) out[i] = in[i] > 0 ? in[i] : node.alpha * in[i];
}
"""
KEEP = """
    nodes:
      Keep:
        inputs: [X]
        members:
          A: {type: float, default: .nan}
          B: {type: doubles, default: [-0.0, 9007199254740993]}
          C: {type: str, default: '"??/é'}
          D: {type: scalar, default: .inf}
        results: {Y: x.type}
        expand: onnx.Identity(x)
      LeakyRelu:
        inputs: {X: {elem_kinds: [float32]}}
        members: {Alpha: {type: float, default: 0.25}}
        results: {Y: x.type}
        kernels: {cpp: true}
    """


@pytest.mark.slow
def test_a_program_has_two_dialects_and_two_units(defs, tmp_path):
    for name in ("more", "acme"):
        nodes = f"\n    dialect: {{name: {name}, uses: [onnx]}}{KEEP}"
        cpp = generate(defs(nodes, f"{name}_defs"), tmp_path, name)
    (tmp_path / "other.cc").write_text(KERNEL)
    run(compiled(TWO_DIALECTS, cpp, tmp_path / "other.cc"), check=True)


LEFT_TO_THE_USER = """
    dialect: {name: acme, imports: [operator, .own], verification: .own}
    nodes:
      Odd:
        backend_specific: true
        inputs: {X: {shape: ["operator.index(3)"]}}
        members: {N: {type: int, optional: true, implied: operator.index(4)}}
        results: {Y: "operator.pos(x.type)", Z: "with_dims(y, [n])"}
        verify: [own.depth(3) > 0, n > 0, is_constant(x)]
    """
OWN = """
    def depth(n):
        return n and depth(n - 1) + 1

    def verify(node):
        return True
    """
USES = """
#include "nodes.h"
using namespace acme;
int refusing = 0;
#define PARAMETERS (const Tensor&, const Tensor&, const Tensor&) const
int64_t Odd::dim_0_of_x PARAMETERS { return refusing == 1 ? 2 : 3; }
std::optional<int64_t> Odd::implied_n PARAMETERS { return refusing == 2 ? 0 : 4; }
Tensor Odd::type_of_y PARAMETERS { return Tensor(ElemKind::int32, {}); }
bool Odd::condition PARAMETERS { return refusing != 3; }
bool Odd::condition_1 PARAMETERS { return refusing != 4; }
#ifndef FORGET
bool Odd::verification PARAMETERS { return refusing != 5; }
#endif

int main() {
  for (; refusing < 7; ++refusing) {
    Tensor x(ElemKind::int8, {refusing == 6 ? -1 : 3}), y, z;
    try {
      Odd().verify(x, y, z);
      std::printf("%s %d\\n", name_of(z.kind), int(z.size()));
    } catch (const Error& error) {
      std::puts(error.what());
    }
  }
}
"""


@pytest.mark.slow
def test_what_has_no_translation_is_the_users_to_define(defs, tmp_path):
    cpp = generate(defs({"nodes.yaml": LEFT_TO_THE_USER, "own.py": OWN}), tmp_path)
    assert run(compiled(USES, cpp), check=True).stdout.splitlines() == [
        "int32 4",
        "Odd: X: dim 0 is 3, but operator.index(3) is 2",
        "Odd: `n > 0` does not hold",
        "Odd: `is_constant(x)` does not hold",
        "Odd: `own.depth(3) > 0` does not hold",
        "Odd: `.own.verify(self)` does not hold",
        "Odd: X: its element kind and dims must be known",
    ]
    with pytest.raises(AssertionError, match="Odd::verification"):
        compiled(USES, cpp, "-DFORGET")


@pytest.mark.slow
@pytest.mark.parametrize("folder", ["node_defs/glow", "examples/npu/defs"])
def test_clang_takes_the_shipped_dialects(folder, tmp_path):
    # test_agreement.py gives them to g++.
    cpp = generate(ROOT / folder, tmp_path)
    (cpp / "main.cc").write_text('#include "nodes.h"\n#include "nodes.def"\n')
    run(tool("clang++"), *STRICT, "-fsyntax-only", cpp / "main.cc", check=True)
