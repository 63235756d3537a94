"""The C++ and the Python give the same types and refusals, under the sanitizers."""

import importlib
import itertools
import random
import subprocess
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy
import pytest

from cpp_kit import compiled
from kit import ROOT, cli
from nodegen.graph import ElemKind, GraphError, Module, TensorType, VerificationError
from nodegen.graph.abi import DeclaredDef
from nodegen.graph.helpers import unknown

pytestmark = pytest.mark.slow
HERE = Path(__file__).parent
SANITIZERS = (
    "-fsanitize=address,undefined,float-cast-overflow",
    "-fno-sanitize-recover=all",
)
HUGE = [2**31, 2**32 + 1, 2**53 + 1, 2**62, 2**63 - 1, -(2**63), -(2**62) - 1]
REALS = [0.0, -0.0, 0.1, 0.5, 1.0, 1.5, 2.5, -2.5, 3.0, -7.25, 1e30]
REALS += [float("inf"), -float("inf"), float("nan")]
KINDS = ["float32"] * 4 + ["int8", "int64", "bool"]

# What the build leaves to the user.
GLOW = """
Tensor glow::Slice::type_of_result(const Tensor&, const Tensor& result) const { return result; }
Tensor glow::AdaptiveAvgPool::type_of_result(const Tensor& input, const Tensor& result) const {
  if (input.dims.empty()) throw Error("the input has no batch");
  return result;
}
"""
NPU = """
using Tensors = std::vector<Tensor>;
Tensor npu::MaxPool::type_of_y(const Tensor&, const Tensor&) const { return {}; }
Tensors npu::Group::type_of_results(const Tensors& args, const Tensors&) const { return args; }
bool npu::Group::condition(const Tensors& args, const Tensors&) const {
  return args.size() == arity(body);
}
"""


class Operand(NamedTuple):
    type: TensorType
    data: tuple = ()


class Sampler:
    """Draws one field at a time, from few enough values that they often fit together."""

    def __init__(self, definition):
        self.random = random.Random(definition.name)
        self.reads_data = definition.name == "FromData"

    def int(self, low):
        if self.random.random() < 0.04:
            return self.random.choice(HUGE)
        return self.random.choice([low, -1 if low else 1, 0, 1, 1, 2, 2, 3, 4, 7])

    def item(self, type):
        choice = self.random.choice
        if not isinstance(type, str):
            return choice(list(type))
        if type in ("int", "uint"):
            return self.int(-3 if type == "int" else 0)
        return choice(
            {
                "bool": [False, True],
                "float": REALS,
                "double": [*REALS, 2.0**63, 1e308],
                "scalar": [3, -3, 3.0, 0.5],
                "str": ["", "a", "b", "éb", "abc"],
                "function": [0, 1, 2, 3],  # the number of its parameters
                "elem_kind": list(map(ElemKind, KINDS)),
            }[type]
        )

    def member(self, field):
        if field.optional and self.random.random() < 0.4:
            return None
        if isinstance(field.type, str) and field.type.endswith("s"):
            count = self.random.choice([0, 1, 2, 2, 2, 3, 4, 4, 6])
            return tuple(self.item(field.type[:-1]) for _ in range(count))
        return self.item(field.type)

    def operand(self, field, others):
        if field.optional and self.random.random() < 0.3:
            return None
        if self.reads_data:
            data = tuple(self.int(0) for _ in range(self.random.randrange(1, 4)))
            return Operand(TensorType(ElemKind.INT64, [len(data)]), data)
        rank = self.random.choice([0, 1, 1, 2, 2, 3, 3, 4, 4, 5])
        dims = [min(abs(self.int(0)), 2**62) for _ in range(rank)]
        if others and self.random.random() < 0.7:
            like = self.random.choice(others).type.dims
            for axis in range(rank):
                if like and self.random.random() < 0.9:
                    dims[axis] = like[axis - rank] if rank <= len(like) else like[0]
        kind = ElemKind(self.random.choice(KINDS))
        if self.random.random() < 0.15:
            return Operand(TensorType(kind, dims, 0.5, self.random.randrange(3)))
        return Operand(TensorType(kind, dims))

    def varied(self, items, draw):
        place = self.random.randrange(len(items))
        return (*items[:place], draw(), *items[place + 1 :])

    def field(self, field, definition, instance):
        old = instance.get(field.name)
        if field in definition.members:
            if isinstance(old, tuple) and old and self.random.random() < 0.5:
                return self.varied(old, lambda: self.item(field.type[:-1]))
            return self.member(field)
        if isinstance(old, Operand) and old.type.dims and self.random.random() < 0.5:
            dims = self.varied(old.type.dims, lambda: self.random.randrange(5))
            return old if old.data else Operand(TensorType(old.type.elem_kind, dims))
        others = [
            o for f in definition.inputs for o in listed(instance.get(f.name)) if o
        ]
        if field in definition.results and not field.needs_type:
            return None
        if field.variadic:
            return [
                self.operand(field, others) for _ in range(self.random.randrange(4))
            ]
        return self.operand(field, others)


def listed(content):
    return content if isinstance(content, list) else [content]


def mapped(content, change):
    changed = [None if item is None else change(item) for item in listed(content)]
    return changed if isinstance(content, list) else changed[0]


def python_node(cls, instance, skips_rules=False):
    module, names = Module(), map("x{}".format, itertools.count())

    def value(operand):
        if operand.data:
            return module.create_constant("c", numpy.array(operand.data, "int64"))
        return module.create_placeholder(next(names), operand.type)

    def body(count):
        """Returns its parameters, which have the operands' types while those last."""
        function = module.create_body("body")
        given = [operand.type for operand in instance[definition.inputs[0].name]]
        for type in (given + [TensorType(ElemKind.BOOL, [])] * count)[:count]:
            function.create_save(next(names), function.create_input(next(names), type))
        return function

    definition, main, keywords = cls.definition, module.create_function("main"), {}
    for member in definition.members:
        given = instance[member.name]
        keywords[member.python_name] = (
            body(given) if member.type == "function" else given
        )
    for result in definition.results:
        name = result.python_name.rstrip("_") + (
            "_types" if result.variadic else "_type"
        )
        if result.needs_type:
            keywords[name] = mapped(instance[result.name], lambda given: given.type)
        elif skips_rules and not result.variadic:
            keywords[name] = unknown()
    node = cls(
        *[mapped(instance[f.name], value) for f in definition.inputs], **keywords
    )
    return main.add(node)


def problem_count(cls, instance):
    try:
        python_node(cls, instance, skips_rules=True).verify()
    except VerificationError as error:
        # A wrong rank hides the problems of its dims.
        return len(error.problems) + 6 * str(error).count("but its shape is")
    except (GraphError, TypeError, ValueError):
        return 99
    return 0


def instances(cls, least):
    """Walks towards valid instances, and then yields their neighbours, valid or not."""
    definition = cls.definition
    sampler = Sampler(definition)
    fields = [*definition.inputs, *definition.members, *definition.results]
    fields = [f for f in fields if getattr(f, "needs_type", True)]
    current = {result.name: None for result in definition.results}
    for field in fields:
        current[field.name] = sampler.field(field, definition, current)
    best, valid = problem_count(cls, current), 0
    for step in range(3000):
        changed = dict(current)
        for field in sampler.random.sample(fields, min(len(fields), 1 + step % 2)):
            changed[field.name] = sampler.field(field, definition, current)
        count = problem_count(cls, changed)
        if count <= best or (best and sampler.random.random() < 0.01):
            current, best = changed, count
        if best == 0 or step % 10 == 0:
            yield changed
        valid += count == 0
        if valid >= least:
            return


def item_words(field, item):
    if isinstance(item, ElemKind) or not isinstance(field.type, str):
        if field.by_number:
            return f"i {list(field.type).index(item)}"
        return f"s '{item.value}"
    if field.type == "function":
        return f"b {item}"
    if isinstance(item, float):
        is_narrow = field.type in ("float", "floats")
        return f"f {float(numpy.float32(item)) if is_narrow else item:.17g}"
    return f"s '{item}" if isinstance(item, str) else f"i {int(item)}"


def member_words(definition, instance):
    given = [m for m in definition.members if instance[m.name] is not None]
    words = [len(given)]
    for member in sorted(given, key=lambda member: member.name):
        value = instance[member.name]
        items = value if isinstance(value, tuple) else [value]
        words += [member.name, len(items), *(item_words(member, i) for i in items)]
    return " ".join(map(str, words))


def operand_words(operand):
    if operand is None:
        return ["-"]
    type = operand.type
    details = [0] if type.scale is None else [1, type.scale, type.offset]
    data = [len(operand.data), *operand.data]
    return [type.elem_kind.value, type.rank, *type.dims, *details, *data]


def request(definition, instance):
    words = [definition.name, member_words(definition, instance)]
    words += [len(definition.inputs), len(definition.results)]
    for field in (*definition.inputs, *definition.results):
        if getattr(field, "needs_type", True):
            operands = listed(instance[field.name])
            words += [len(operands), *(w for o in operands for w in operand_words(o))]
        else:
            words.append("0" if field.variadic else "1 ?")
    return " ".join(map(str, words))


def type_text(type):
    kind = "unknown" if type.elem_kind is None else type.elem_kind.value
    dims = "".join(f"{d if isinstance(d, int) else -1}," for d in type.dims or ())
    text = f" {kind}[{'*' if type.dims is None else dims}]"
    if type.scale is not None:
        text += f"s{type.scale + 0.0:.17g}"
    return text if type.offset is None else f"{text}o{type.offset}"


def python_answer(cls, instance):
    try:
        node = python_node(cls, instance)
        node.verify()
    except (GraphError, TypeError, ValueError) as error:
        return f"refused: {error}"
    types = "".join(
        type_text(value.type) for value in node.results if value is not None
    )
    return f"{member_words(cls.definition, instance)} ->{types}"


def may_overflow(line):
    """Whether a request has a huge number, or is for a node that makes them of small ones."""
    is_huge = any(len(word.lstrip("-")) > 8 or "e+" in word for word in line.split())
    return is_huge or line.startswith(("Power ", "Shifts "))


def agree(line, ours, theirs):
    if "does not fit in 64 bits" in theirs and may_overflow(line):
        return True
    if ours.startswith("refused") or theirs.startswith("refused"):
        return ours.startswith("refused") and theirs.startswith("refused")
    # Its type is the user's to give.
    if line.startswith("MaxPool") and " Window " in line:
        return ours.partition("->")[0] == theirs.partition("->")[0]
    return ours == theirs


@pytest.mark.parametrize(
    ("name", "defs", "users_part", "least"),
    [
        ("glow", ROOT / "node_defs/glow", GLOW, 20),
        ("npu", ROOT / "examples/npu/defs", NPU, 60),
        ("awkward", HERE / "awkward", "", 120),
    ],
    ids=["glow", "npu", "awkward"],
)
def test_types_and_refusals_agree(name, defs, users_part, least, tmp_path, monkeypatch):
    package, cpp = f"{name}_twin", tmp_path / "cpp"
    options = "--cpp", cpp, "--templates", HERE / "driver"
    assert cli("build", defs, "-o", tmp_path / package, *options) == 0
    program = compiled(f'#include "driver.h"\n{users_part}\n', cpp, *SANITIZERS)
    monkeypatch.syspath_prepend(tmp_path)
    ops = importlib.import_module(package)
    lines, answers, valid = [], [], Counter()
    for row in ops.NODE_DEFS.values():
        if isinstance(row, DeclaredDef):
            continue
        cls = getattr(ops, row.class_name)
        valid[row.name] = 0
        for instance in instances(cls, least):
            lines.append(request(row, instance))
            answers.append(python_answer(cls, instance))
            valid[row.name] += not answers[-1].startswith("refused")
            if not row.serialize and "an int from 0 up" in answers[-1]:
                del lines[-1], answers[-1]
    done = subprocess.run(
        [program], input="\n".join(lines), capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    cases = list(zip(lines, answers, done.stdout.splitlines(), strict=True))
    wrong = {case[0].split()[0]: case for case in cases if not agree(*case)}
    assert not wrong, "\n\n".join("\n".join(case) for case in wrong.values())
    assert [name for name, count in valid.items() if count < 10] == []
    refused = len(lines) - valid.total()
    print(f"{name}: {valid.total()} valid and {refused} refused instances")
    assert min(valid.total(), refused) > 500
