"""mypy on a user's code."""

import re

from kit import ROOT, python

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
