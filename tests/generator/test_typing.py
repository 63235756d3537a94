"""mypy on a user's code."""

import re

from kit import ROOT, python
from nodegen import NodeBuilder
from nodegen._spec import FLAGS

PROGRAM = """
from nodegen.graph import ElemKind, Module, NodeValue, TensorType
from nodegen_ops import glow

module = Module()
f = module.create_function("main")
x = module.create_placeholder("x", TensorType(ElemKind.FLOAT32, (4,)))
leaky = f.add(glow.LeakyReluNode(x, alpha=0.1))
leaky.input = x
slope: float = leaky.alpha
rank: int = leaky.result.type.rank + 1
match f.node("add"):
    case glow.AddNode(lhs=NodeValue(node=glow.TopKNode(k=k))):
        count: int = k

glow.LeekyReluNode(x, alpha=0.1)  # class
glow.AddNode(x, x, nmae="sum")  # keyword
print(leaky.alhpa)  # field
glow.AddNode(x)  # arity
glow.LeakyReluNode(x, alpha="0.1")  # member type
glow.AddNode(x, 1.0)  # not a value
leaky.alpha = 0.2  # read-only
"""


def test_mypy_reports_the_seven_mistakes_and_nothing_else(tmp_path):
    (tmp_path / "user.py").write_text(PROGRAM)
    report = python(
        "-m",
        "mypy",
        "--strict",
        "--cache-dir",
        ROOT / ".mypy_cache",
        tmp_path / "user.py",
        cwd=ROOT,
    ).stdout
    flagged = {int(line) for line in re.findall(r"user\.py:(\d+): error", report)}
    planted = {n for n, line in enumerate(PROGRAM.split("\n"), 1) if "#" in line}
    assert len(planted) == 7 and flagged == planted, report


def test_mypy_knows_just_the_flag_methods_that_a_builder_has(tmp_path):
    calls = [f"Builder().new_node('N').{flag}()" for flag in FLAGS]
    (tmp_path / "user.py").write_text(
        "\n".join(["from nodegen import Builder", *calls])
    )
    options = ["--strict", "--cache-dir", ROOT / ".mypy_cache"]
    report = python("-m", "mypy", *options, tmp_path / "user.py", cwd=ROOT).stdout
    flagged = {int(line) for line in re.findall(r"user\.py:(\d+): error", report)}
    missing = {n for n, flag in enumerate(FLAGS, 2) if not hasattr(NodeBuilder, flag)}
    assert missing
    assert flagged == missing, report
