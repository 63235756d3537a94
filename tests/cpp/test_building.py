"""`nodegen build` with a folder for C++. Nothing here needs a compiler."""

import shutil
import textwrap
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from kit import ROOT, cli, contents, git, nodegen
from nodegen import Builder
from nodegen.backends import generate_project, sdist_files
from nodegen.emit._cpp import MOST_ELEMENTS
from nodegen.graph._typesystem import _partial

KERNEL = """
nodes:
  Twice:
    inputs: [X]
    results: {Y: x.type}
    kernels: {cpp: true}
"""
ENTRY = '[[tool.nodegen.dialects]]\ndefs = "defs"\nout = "ops"\n'


@pytest.fixture
def project(defs, tmp_path, monkeypatch):
    defs(KERNEL)
    (tmp_path / "pyproject.toml").write_text(f'{ENTRY}cpp = "cpp"\n')
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_the_output_is_checked_like_the_python(project, capsys):
    assert cli("build") == cli("build", "--check") == 0
    first = contents(project / "cpp")
    assert {"nodes.h", "nodes.def", "onnxruntime.cc", "CMakeLists.txt"} <= set(first)
    for damage in (
        lambda path: path.write_bytes(first[path.name] + b"x"),
        type(project).unlink,
    ):
        damage(project / "cpp/nodes.h")
        assert cli("build", "--check") == 1
        assert "cpp: 1 file out of date" in capsys.readouterr().out
        assert cli("build") == 0
        assert contents(project / "cpp") == first


def test_the_examples_committed_cpp_is_current(tmp_path, monkeypatch):
    """If this fails, run `make build`."""
    ignored = shutil.ignore_patterns("build", "src", ".venv")
    project = tmp_path / "acme"
    shutil.copytree(ROOT / "examples/cpp_kernels", project, ignore=ignored)
    monkeypatch.chdir(project)
    # Its Python is not committed.
    assert cli("build", "defs", "-o", "src/acme_ops") == 0
    assert cli("build", "--check") == 0
    [wheel] = WheelBuilder(str(project)).build(versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        folders = {name.partition("/")[0] for name in archive.namelist()}
    assert folders == {"acme_ops", "acme-0.1.0.dist-info"}


def test_an_orphan_goes_and_a_users_file_stays(project, defs):
    assert cli("build") == 0
    (project / "cpp/kernels.cc").write_text("// mine")
    defs(KERNEL.replace("true", "false"))
    assert cli("build") == 0
    names = set(contents(project / "cpp"))
    assert "kernels.cc" in names and "onnxruntime.cc" not in names


def test_a_users_cmake_file_is_not_replaced(project, capsys):
    (project / "cpp").mkdir()
    (project / "cpp/CMakeLists.txt").write_text("project(mine)")
    assert cli("build") == 2
    assert "will not replace" in capsys.readouterr().err
    assert contents(project / "cpp") == {"CMakeLists.txt": b"project(mine)"}
    assert not (project / "ops").exists()


def test_a_build_without_cpp_does_not_vouch_for_it(project, defs):
    assert cli("build") == 0
    defs(KERNEL.replace("Twice", "Thrice"))
    assert cli("build", "defs", "-o", "ops") == 0
    assert cli("build", "--check") == 1
    assert cli("build", "--cpp", "other") == 0
    assert b"struct Thrice" in contents(project / "other")["nodes.h"]


def test_a_hook_notices_cpp_that_git_lacks(project, capsys):
    git("init", cwd=project)
    assert cli("build") == 0
    git("add", "ops", cwd=project)
    assert cli("build", "--git") == 1
    assert "nodes.def" in capsys.readouterr().out


def test_a_builder_writes_the_same(project):
    assert cli("build") == 0
    Builder().load("defs").write("other_ops", cpp="other")
    assert contents(project / "other") == contents(project / "cpp")


def test_an_sdist_has_it(project):
    assert "cpp/nodes.h" in sdist_files(generate_project(project), project)


@pytest.mark.parametrize(
    "entries",
    [
        f'{ENTRY}cpp = "ops"',
        f'{ENTRY}cpp = "ops/cpp"',
        f'{ENTRY}cpp = "cpp"\n{ENTRY.replace("ops", "more")}cpp = "cpp"',
    ],
)
def test_it_needs_a_folder_of_its_own(project, capsys, entries):
    (project / "pyproject.toml").write_text(entries)
    assert cli("build") == 2
    assert "a folder of its own" in capsys.readouterr().err


def test_a_user_replaces_and_adds_templates(project, defs):
    templates = {
        "cpp/nodes.def.jinja": "{% for s in cpp.structs %}X({{ s.name }}){% endfor %}",
        "cpp/extra.h.jinja": "{{ 'a */' | comment }}namespace {{ cpp.namespace }} {}",
    }
    folder = defs(templates, "mine")
    assert cli("build", "defs", "-o", "ops", "--cpp", "cpp", "--templates", folder) == 0
    written = contents(project / "cpp")
    assert written["nodes.def"].endswith(b"\nX(Twice)")
    assert written["extra.h"].endswith(b"\n// a */\nnamespace defs {}")
    assert "extra.h" not in contents(project / "ops")


@pytest.mark.slow
def test_another_hash_seed_gives_the_same_bytes(tmp_path):
    folder = __file__.replace("test_building.py", "awkward")
    for seed in "12":
        outputs = "-o", tmp_path / f"ops{seed}", "--cpp", tmp_path / seed
        nodegen("build", folder, *outputs, PYTHONHASHSEED=seed, check=True)
    assert contents(tmp_path / "1") == contents(tmp_path / "2")


OWN = """
    import functools
    from os import getpid as len_of

    LIMIT = 3
    TWICE = 1
    TWICE = 2
    FILLED = [1]
    FILLED.append(2)
    GROWN = [1]

    def grow(n):
        GROWN.append(n)

    def works_on(items):
        for item in items:
            items.append(item)

    def shifts(items):
        for i, item in enumerate(items):
            items[i - 1] = item

    def parse(digits):
        return int(digits)

    def name(node):
        return node.name

    def n_of(thing):
        return thing.n

    def loops(n):
        return n and loops(n - 1)

    @functools.cache
    def cached(n):
        return n

    def guarded(n):
        try:
            return 1 // n
        except ZeroDivisionError:
            return 0

    def abs(n):
        return len_of()

    def shadowed(n):
        return abs(n)
    """


@pytest.mark.parametrize(
    ("condition", "reason"),
    [
        ("is_constant(x)", "`is_constant` has no"),
        ("x.num_uses == 1", "`self.x.num_uses` has no"),
        ("x.name == 'a'", "`self.x.name` has no"),
        ("self.predicate is None", "`self.predicate` has no"),
        ("table.size > 1", "`self.table.size` has no"),
        ("x is y", "`self.x is self.y` has no"),
        ("list({n, 1}) == [1]", "`{self.n, 1}` has no"),
        ("max(x.dims, key=abs) > 1", "key=abs)` has no"),
        ("f'{n}' == '1'", "has no"),
        ("n < 2**63", "9223372036854775808 does not fit"),
        ("n < 9**9**9", "is too large"),
        ("int('3') == n", "no translation for text"),
        ("'%d' % n == '3'", "no translation for text"),
        ("float(s[1:]) > 0", "no translation for text"),
        ("all(int(letter) for letter in s)", "no translation for text"),
        ("own.parse(n) > own.parse(s)", "no translation for text"),
        ("x != y", "`self.x == self.y` has no"),
        ("own.name(self) == 'a'", "`node.name` has no"),
        ("own.n_of(self) == own.n_of(x)", "`thing.n` has no"),
        ("own.shifts([1, 2])", "`for i, item in enumerate(items):` has no"),
        ("own.loops(n)", "`loops` is recursive"),
        ("own.works_on([])", "`for item in items:` has no"),
        ("own.cached(n)", "`@functools.cache` has no"),
        ("own.guarded(n)", "`try:` has no"),
        ("own.shadowed(n)", "`len_of` has no"),
        ("n < own.TWICE", "`own.TWICE` has no"),
        ("n in own.FILLED", "`own.FILLED` has no"),
        ("n in own.GROWN", "`own.GROWN` has no"),
    ],
)
def test_the_build_names_what_it_leaves(project, defs, capsys, condition, reason):
    nodes = f"""
        dialect: {{imports: [.own]}}
        nodes:
          A:
            inputs: [X, Y]
            members: {{N: int, Table: tensor, S: str}}
            verify: [n < own.LIMIT, "{condition}"]
        """
    defs({"nodes.yaml": nodes, "own.py": OWN})
    assert cli("build") == 0
    summary, left = capsys.readouterr().out.splitlines()[-2:]
    assert summary == "1 expression translated, 1 left to you"
    assert left.startswith("  define A::condition, since") and reason in left


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("inputs: [X]\noverwrites: [X]", "overwrite nothing"),
        ("inputs: [X]\nuntil: 2", "would use it for later versions too"),
        ("inputs: [{X: {variadic: true}}, Z]", "the variadic 'X' must be last"),
        ("inputs: {X: {elem_kinds: [string]}}", "no element kind of 'X'"),
        ("inputs: [X]\nmembers: {W: strs}", "cannot pass 'W', a strs"),
        ("members: {To: elem_kind}\ninputs: [X]", "element kind of 'Y' must be fixed"),
    ],
)
def test_a_kernel_that_onnxruntime_cannot_take(project, defs, capsys, keys, message):
    kind = "to" if "To:" in keys else "'int8'"
    keys += f'\nresults: {{Y: "tensor({kind}, [])"}}\nkernels: {{cpp: true}}'
    defs(f"nodes:\n  A:\n{textwrap.indent(keys, '    ')}")
    assert cli("build") == 2
    error = capsys.readouterr().err
    assert "nodes.yaml:2:3: error: 'A' cannot have a C++ kernel" in error
    assert message in error and not (project / "ops").exists()


def test_both_read_as_much_of_a_shape():
    assert MOST_ELEMENTS == _partial.MOST_ELEMENTS
