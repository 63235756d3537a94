"""How long builds take, as whole commands, against the libraries that they rest on."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import yaml
from harness import best_of, keep_bytecode, print_table, timed, verdict

from nodegen._folders import shipped

NODE = """\
  Node{0}:
    doc: Node number {0}.
    inputs: [Input, Other{0}]
    members:
      Kernels: uints
      Alpha: {{type: float, default: {0}.5, setter: true}}
    results:
      Result: broadcast(input, other{0})
    verify:
      - len(kernels) == input.type.rank - 2
"""
MEANING = """\
    reference: numpy.maximum(input, alpha * other{0})
    expand: onnx.Max(input, onnx.Mul(other{0}, alpha))
"""
RULE = """\
  Fuse{0}:
    match: onnx.Relu(Node{0}(x, y, kernels=k, alpha=a))
    where: a > {0}
    replace: Node{0}(onnx.Relu(x), y, kernels=k, alpha=a)
"""


def plain_dialect(count: int) -> str:
    return "nodes:\n" + "".join(map(NODE.format, range(count)))


def full_dialect(count: int) -> str:
    """Nodes with references and expansions to ONNX, and a rule for every tenth."""
    nodes = "".join(map((NODE + MEANING).format, range(count)))
    rules = "".join(map(RULE.format, range(0, count, 10)))
    return f"dialect: {{uses: [onnx]}}\nnodes:\n{nodes}rules:\n{rules}"


def python(*arguments: object) -> int:
    """Runs to the end. Gives the peak memory of the largest process, in MB."""
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_maxrss // 1024


class Project:
    def __init__(self, scratch: Path, source: Path | str) -> None:
        self.root = Path(tempfile.mkdtemp(dir=scratch))
        self.defs, self.out = self.root / "defs", self.root / "out"
        self.edits = itertools.count()
        if isinstance(source, Path):
            shutil.copytree(source, self.defs)
        else:
            self.defs.mkdir()
            (self.defs / "nodes.yaml").write_text(source)

    def build(self, *flags: str) -> int:
        os.environ["NODEGEN_CACHE_DIR"] = str(self.root / "cache")
        return python("-m", "nodegen", "build", self.defs, "-o", self.out, *flags)

    def build_cold(self) -> int:
        for folder in (self.out, self.root / "cache"):
            shutil.rmtree(folder, ignore_errors=True)
        return self.build()

    def edit_and_build(self) -> None:
        """Gives one node in the largest file of nodes a new member, which every table shows."""
        texts = ("\n" + path.read_text() for path in self.defs.glob("*.yaml"))
        text = max((text for text in texts if "\nnodes:\n" in text), key=len)
        name = text.partition("\nnodes:\n")[2].split(":")[0].strip()
        member = f"{{Edit{next(self.edits)}: {{type: int, default: 0}}}}"
        (self.defs / "edit.yaml").write_text(
            f"amend: {{{name}: {{members: {member}}}}}"
        )
        self.build()


def build_row(label: str, project: Project) -> list[str]:
    black = ("-m", "black", "-q", "--check", "--no-cache", "--workers", 1, project.out)
    cold, format_all = best_of(
        2, project.build_cold, lambda: python(*black), clock=time.perf_counter
    )
    project.build()
    start, edit, idle, check = best_of(
        5,
        lambda: python("-c", "import black"),
        project.edit_and_build,
        project.build,
        lambda: project.build("--check"),
        clock=time.perf_counter,
    )
    cells = ((max(idle, check), start, 1), (edit, start, 5), (cold, format_all, 1))
    return [
        label,
        *(
            f"{ours:.2f} s, {verdict(ours / theirs, most, True)}"
            for ours, theirs, most in cells
        ),
    ]


def large_rows(scratch: Path) -> list[list[str]]:
    text = full_dialect(1000)
    project, with_ruff = Project(scratch, text), Project(scratch, text)
    settings = '[tool.nodegen]\nformatter = "ruff"\n'
    (with_ruff.root / "pyproject.toml").write_text(settings)
    project.build()
    imports = "Importing yaml and jinja2", lambda: python("-c", "import yaml, jinja2")
    parse = "Parsing their YAML", lambda: yaml.load(text, yaml.CSafeLoader)
    pairs = [
        ("Second build", with_ruff.build_cold, with_ruff.build, imports, 1.5),
        ("One edit", None, project.edit_and_build, parse, 8),
        ("Cold build with ruff", None, with_ruff.build_cold, parse, 30),
    ]
    rows = []
    for label, before, job, (against, peer), most in pairs:
        ours, theirs = [], []
        for _ in range(3):
            if before:
                before()
            ours.append(timed(job)[0])
            theirs.append(timed(peer)[0])
        ratio = verdict(min(ours) / min(theirs), most, True)
        rows.append([label, f"{min(ours):.2f} s", against, ratio])
    return rows


def import_row(name: str) -> list[str]:
    code = f"import nodegen_ops.{name} as ops; print(next(iter(ops.NODE_DEFS.values())).node_class)"
    ours, theirs = best_of(
        5,
        lambda: python("-c", code),
        lambda: python("-c", "import xdsl.dialects.arith"),
    )
    return [name, f"{ours:.2f} s", f"{theirs:.2f} s", verdict(ours / theirs, 1, True)]


def main() -> None:
    dialects = sorted(shipped("node_defs").iterdir())
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        keep_bytecode(folder)
        print_table(
            "1,000 nodes that use ONNX, in CPU time",
            ["Job", "nodegen", "Against", "Ratio"],
            large_rows(scratch),
        )
        sources: dict[str, Path | str] = {
            "200 in one file": plain_dialect(200),
            **{p.name: p for p in dialects},
        }
        print_table(
            "Builds, in wall time",
            [
                "Definitions",
                "Unchanged / `import black`",
                "One edit / `import black`",
                "Cold / `black --check`",
            ],
            [
                build_row(label, Project(scratch, source))
                for label, source in sources.items()
            ],
        )
        (small, _), (large, memory) = (
            timed(Project(scratch, plain_dialect(n)).build_cold) for n in (300, 3000)
        )
        cells = [
            f"{small:.1f} s",
            f"{large:.1f} s",
            verdict(large / small / 10, 1.5, True),
            f"{memory} MB",
        ]
        print_table(
            "Cold builds of one file",
            ["300", "3,000", "Per node", "Largest process"],
            [cells],
        )
        print_table(
            "Importing a dialect and one class",
            ["Dialect", "nodegen", "`xdsl.dialects.arith`", "Ratio"],
            [import_row(p.name) for p in dialects],
        )


if __name__ == "__main__":
    main()
