"""How long builds take, as whole commands, against black's own start-up and speed."""

import itertools
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import best_of, print_table, timed, verdict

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


def python(*arguments: object) -> int:
    """Runs to the end. Gives the peak memory of the largest process, in MB."""
    process = subprocess.Popen(
        [sys.executable, *map(str, arguments)], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_maxrss // 1024


class Project:
    def __init__(self, scratch: Path, source: Path | int) -> None:
        self.root = Path(tempfile.mkdtemp(dir=scratch))
        self.defs, self.out = self.root / "defs", self.root / "out"
        self.edits = itertools.count()
        if isinstance(source, Path):
            shutil.copytree(source, self.defs)
        else:
            self.defs.mkdir()
            (self.defs / "nodes.yaml").write_text(
                "nodes:\n" + "".join(map(NODE.format, range(source)))
            )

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
    cold, format_all = best_of(2, project.build_cold, lambda: python(*black))
    project.build()
    start, edit, idle, check = best_of(
        5,
        lambda: python("-c", "import black"),
        project.edit_and_build,
        project.build,
        lambda: project.build("--check"),
    )
    cells = ((max(idle, check), start, 1), (edit, start, 5), (cold, format_all, 1))
    return [
        label,
        *(
            f"{ours:.2f} s, {verdict(ours / theirs, most, True)}"
            for ours, theirs, most in cells
        ),
    ]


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
        sources: dict[str, Path | int] = {
            "200 in one file": 200,
            **{p.name: p for p in dialects},
        }
        print_table(
            "Builds",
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
            timed(Project(scratch, n).build_cold) for n in (300, 3000)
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
    header = ["Dialect", "nodegen", "`xdsl.dialects.arith`", "Ratio"]
    print_table(
        "Importing a dialect and one class",
        header,
        [import_row(p.name) for p in dialects],
    )


if __name__ == "__main__":
    main()
