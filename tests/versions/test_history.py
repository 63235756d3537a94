"""What `freeze`, `build`, `test` and `compat` hold a dialect's history to."""

import shutil
import tarfile
import zipfile

import pytest

from kit import ROOT, cli, git, python, run, start
from nodegen import passes
from versions_kit import install

MANIFEST = "frozen.json"


def files_of(folder):
    paths = filter(lambda path: path.is_file(), folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def says(capsys):
    """Runs a command, and returns its exit code and all that it printed."""

    def run(*arguments):
        capsys.readouterr()
        return cli(*arguments), "".join(capsys.readouterr())

    return run


def test_freeze_copies_the_definitions_and_never_replaces_them(project, change, says):
    (project / "defs/unused.py").write_text("")
    assert says("freeze") == (0, "history/v3: version 3 of chip is frozen\n")
    copy, today = files_of(project / "history/v3"), files_of(project / "defs")
    assert copy.keys() == {"nodes.yaml", "gains.py", MANIFEST}
    assert all(copy[name] == today[name] for name in ("nodes.yaml", "gains.py"))
    assert "frozen already" in says("freeze")[1]
    change("nodes:", "# A comment.\nnodes:")
    code, text = says("freeze")
    assert code == 2 and "never replaced, and differs in nodes.yaml" in text
    assert files_of(project / "history/v3") == copy
    assert sorted(p.name for p in (project / "history").iterdir()) == ["v1", "v2", "v3"]


@pytest.mark.parametrize(
    "edits, message",
    [
        ((", history: ../history", ""), "unknown name 'v2'; a rule may name the last"),
        (("../history", "old"), "'history' lies among the definitions"),
        (("v2.Shift(x, by=by)", "v1.Shift(x, by=by)"), "dialect's own, which is v2"),
        (("onnx.Mul(x, x)\n  Group", "v2.Rectify(x)\n  Group"), "unknown name 'v2'"),
        (
            ("Factor: float", "Gain: float", "factor", "gain"),
            "Scale changed since version 2: the member 'Factor' was removed or renamed; add a migration",
        ),
        (("default: 0.5", "default: 1"), "Leaky changed since version 2: the default"),
        (("  Rectify:", "  Relu:"), "Rectify is gone in version 3"),
        (("default: 0}", "}"), "the member 'Offset' is new and required"),
        (("replace: Shift(x, by)", "replace: v2.Rectify(x)"), "mixes versions"),
        (
            ("replace: Shift(x, by)", "replace: Shift(x, by)\n    group: up"),
            "has no group",
        ),
        (
            ("replace: Shift(x, by)", "replace: Shift(x, [by])\n    reversible: true"),
            "'ByAsInput' cannot be reversed: with its sides swapped",
        ),
        (
            ("replace: Square(x)", "replace: Square(x)\n    reversible: true"),
            "only a migration",
        ),
        (("com.chip", "com.other"), "a history keeps one domain"),
        (("[.gains]", "[.gains, math as v1]"), "'v1' names a frozen version"),
    ],
)
def test_a_build_refuses(project, change, says, edits, message):
    change(*edits)
    for command in ("build", "freeze"):
        code, text = says(command)
        assert code == 2 and message in text
    assert not (project / "chip_ops").exists() and not (project / "history/v3").exists()


@pytest.mark.parametrize(
    "file, edits, subject",
    [
        ("nodes.yaml", ("default: 0.5", "default: 1"), "Leaky"),
        ("nodes.yaml", ("onnx.Relu(x)", "onnx.Abs(x)"), "Rectify"),
        (
            "nodes.yaml",
            ("{Factor: float}", "{Factor: float, N: {type: int, default: 0}}"),
            "Scale",
        ),
        ("nodes.yaml", ("  Square:", "  Cube: {}\n  Square:"), "Cube"),
        ("nodes.yaml", ("Shift(x, by)\n  By", "Shift(x, by + 1)\n  By"), "ByAsInput"),
        ("gains.py", ("8.0", "9.0"), "gains.py"),
    ],
)
def test_a_frozen_number_keeps_its_meaning(project, change, says, file, edits, subject):
    assert cli("freeze") == cli("build") == 0
    change(*edits, file=f"defs/{file}")
    code, text = says("build")
    assert code == 2 and f"but {subject} changed" in text and "raise 'version'" in text


def test_what_no_file_depends_on_may_change_under_a_frozen_number(project, change):
    assert cli("freeze") == 0
    change(
        *("  Rectify:\n", "  Rectify:  # a comment\n    doc: Drops the negatives.\n"),
        *("onnx.Relu(x)", "onnx.Relu( x )\n    derivative: {X: grad}"),
        *("FuseSquare", "MakeSquare"),
    )
    change("What Boost", "What a Boost", file="defs/gains.py")
    assert cli("build") == cli("compat") == 0


def test_a_frozen_copy_may_not_be_edited(project, change, says):
    assert cli("build") == 0
    for name in ("nodes.yaml", "gains.py", MANIFEST):
        path = project / "history/v1" / name
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert cli("build", "--check") == 0
    change("8.0", "9.0", file="history/v1/gains.py")
    code, text = says("build", "--check")
    assert code == 2 and "v1 is frozen, but this file was changed" in text
    # It can be amended on purpose, as the message says.
    old = (
        '"gains.py": "'
        + files_of(project)[f"history/v1/{MANIFEST}"]
        .decode()
        .split('"gains.py": "')[1][:17]
    )
    change(old, text.split("enter ")[1].split(" in ")[0], file=f"history/v1/{MANIFEST}")
    assert (
        cli("build") == 0
        and "9.0" in (project / "chip_ops/v1/helpers/gains.py").read_text()
    )
    (project / f"history/v2/{MANIFEST}").write_text("<<<<<<<")
    assert "is damaged" in says("build")[1]


def test_a_build_repeats_no_work_for_the_history(project, change, monkeypatch):
    from nodegen.defs._check_dialect import Loader
    from nodegen.emit import _render

    assert cli("build") == 0
    loaded, rendered, load, render = [], [], Loader.load, _render.render
    monkeypatch.setattr(
        Loader, "load", lambda *a, **k: loaded.append(a[1]) or load(*a, **k)
    )
    monkeypatch.setattr(
        _render, "render", lambda *a: rendered.append(a[0].version) or render(*a)
    )
    assert cli("build") == 0 and not loaded
    change("FuseSquare", "MakeSquare")
    assert (
        cli("build") == 0
        and [path.name for path in loaded] == ["defs"]
        and rendered == [3]
    )


def test_a_version_may_not_go_missing(project, says):
    shutil.rmtree(project / "history/v1")
    assert "which came before this version, is gone" in says("build")[1]


def test_the_package_follows_the_history(project, defs):
    other = defs("nodes: {Other: }", "other")
    assert cli("build") == cli("build", other, "-o", "chip_ops/v7") == 0
    (project / "chip_ops/v2/nodes.py").write_text(
        (project / "chip_ops/v1/nodes.py").read_text()
    )
    assert cli("build", "--check") == 1
    shutil.rmtree(project / "history")
    install(project, 1)
    assert cli("build") == 0
    assert [path.name for path in (project / "chip_ops").glob("v*")] == ["v7"]
    assert cli("build", other, "-o", "chip_ops/v7", "--check") == 0


@pytest.mark.slow
def test_a_frozen_version_keeps_the_version_of_what_it_uses(
    defs, tmp_path, monkeypatch, build
):
    base = """
        dialect: {name: base, version: 1, history: ../history}
        nodes: {Gain: {inputs: [X], results: {Y: x.type}, reference: x * 2}}
        """
    top = """
        dialect: {name: top, version: 1, history: ../history, uses: [{defs: ../../base/defs, package: pinned_base}]}
        nodes: {Loud: {inputs: [X], results: {Y: x.type}, expand: base.Gain(x)}}
        """
    rule = "rules: {R: {match: v1.Gain(x), replace: Twice(x)}}"
    assert (
        cli("freeze", defs(base, "base/defs"))
        == cli("freeze", defs(top, "top/defs"))
        == 0
    )
    base, top = (
        t.replace("n: 1", "n: 2").replace("Gain", "Twice") for t in (base, top)
    )
    assert (
        cli("build", defs(base + rule, "base/defs"), "-o", tmp_path / "pinned_base")
        == 0
    )
    ops = build(defs(top, "top/defs"))
    _, f, x = start()
    f.create_save("y", f.add(ops.v1.LoudNode(x)))
    passes.lower(f)
    assert type(f.saves[0].input.node).__module__ == "pinned_base.v1.nodes"
    assert cli("test", tmp_path / "top/defs", "-k", "upgrade", "--trials", 3) == 0


@pytest.mark.slow
def test_right_migrations_pass_both_ways(project, change, says):
    code, text = says("test", "--trials", 5, "-k", "v2.")
    assert code == 0 and text.count("upgrade") >= 7
    shutil.rmtree(project / "history/v2")
    install(project, 2)
    code, text = says("test", "--trials", 5, "-k", ".rule")
    assert code == 0 and "SplitScaleReluReversed" in text


@pytest.mark.parametrize(
    "name, file, edits, message",
    [
        (
            "ByAsInput",
            "nodes.yaml",
            ("replace: Shift(x, by)", "replace: Shift(x, -by)"),
            "the rule changes the values",
        ),
        (
            "ByAsMember",
            "nodes.yaml",
            ("by=float(", "by=int("),
            "the rule changes the values",
        ),
        (
            "v2.Shift",
            "nodes.yaml",
            ("    replace: Shift(", "    where: by < 100\n    replace: Shift("),
            "an instance does not convert",
        ),
        (
            "v2.Clamp",
            "nodes.yaml",
            ("numpy.maximum", "numpy.minimum"),
            "converting it changes the values",
        ),
        (
            "v2.Clamp",
            "nodes.yaml",
            ("{MinVal: int}", "{MinVal: int}\n    verify: [min_val >= 0]"),
            "an instance does not convert",
        ),
        (
            "v2.Rectify",
            "nodes.yaml",
            ("onnx.Relu(x)", "onnx.Clip(x, 0, 60)"),
            "converting it changes the values",
        ),
        (
            "v2.Rectify",
            "nodes.yaml",
            ("    expand: onnx.Relu(x)\n", ""),
            "it no longer runs",
        ),
        ("v2.Boost", "gains.py", ("8.0", "8.5"), "converting it changes the values"),
    ],
)
@pytest.mark.slow
def test_a_mistake_is_caught(project, change, says, name, file, edits, message):
    change(*edits, file=f"defs/{file}")
    code, text = says("test", "-k", name)
    assert code == 1 and f"{name}: {message}" in text
    assert "defs/nodes.yaml:" in text and "add this to v2" not in text


@pytest.mark.slow
def test_a_cached_pass_does_not_outlive_a_change(project, change, says):
    assert cli("test", "-k", "v2.Clamp") == 0
    assert "cached" in says("test", "-k", "v2.Clamp")[1]
    change("numpy.maximum", "numpy.minimum")
    assert cli("test", "-k", "v2.Clamp") == 1


@pytest.mark.slow
def test_a_node_without_a_meaning_must_still_convert(versions, tmp_path, says):
    first = "nodes: {Tag: {inputs: [X], members: {A: int}, results: {Y: x.type}}}\n"
    rule = (
        "rules: {R: {match: 'v1.Tag(x, a=a)', where: a != 0, replace: 'Tag(x, b=a)'}}"
    )
    versions(first, first.replace("A:", "B:") + rule)
    code, text = says("test", tmp_path / "defs", "-k", "upgrade")
    assert code == 1 and "`a != 0` does not hold" in text


def test_compat_compares_with_the_last_frozen_version(project, change, says):
    code, text = says("compat")
    assert (
        code == 1
        and "Shift: the member 'By' was removed or renamed\n    breaks: callers\n"
        in text
    )
    assert "'until'" not in text and "a migration converts files" in text
    change("  Rectify:", "  Relu:")
    assert (
        "Rectify: the node was removed or renamed\n    breaks: callers and saved files"
        in says("compat")[1]
    )
    assert says("compat", "history/v1", "history/v2")[1].count("saved files") == 0


def test_compat_and_freeze_say_what_they_lack(defs, says):
    assert "add `history: ../history`" in says("freeze", defs("nodes: {A: }"))[1]
    assert "run `nodegen freeze`" in says("compat", defs("dialect: {history: ../h}"))[1]


def test_a_new_project_has_a_history(tmp_path, monkeypatch, says):
    assert cli("init", tmp_path) == 0
    monkeypatch.chdir(tmp_path)
    assert cli("freeze") == cli("build", "--check") == 0
    assert says("compat") == (0, "No breaking changes.\n")


def test_the_reference_lists_the_migrations(project, says):
    text = says("docs")[1]
    assert "frozen versions are 1, 2" in text and "v2.Shift(x, by=by)" in text


@pytest.mark.slow
def test_generated_versions_pass_mypy(project, change):
    change("def gain(side):", "def gain(side: object) -> float:", file="defs/gains.py")
    assert cli("build") == 0
    paths = f"{ROOT}:{ROOT / 'generated'}"
    done = python(
        "-m",
        "mypy",
        "--strict",
        "--allow-untyped-defs",
        "--allow-untyped-calls",
        "-p",
        "chip_ops",
        MYPYPATH=paths,
    )
    assert "chip_ops/" not in done.stdout and "source files" in done.stdout


@pytest.mark.slow
def test_pre_commit_stops_a_change_to_a_frozen_version(
    project, change, tmp_path_factory
):
    template = ROOT / "templates/starter/pre-commit-config.yaml.jinja"
    shutil.copy(template, project / ".pre-commit-config.yaml")
    options = {"cwd": project, "PRE_COMMIT_HOME": tmp_path_factory.mktemp("home")}

    def commit():
        git("add", ".")
        return git("commit", "-m", "Change", check=False, **options)

    git("init")
    run("pre-commit", "install", check=True, **options)
    assert cli("freeze") == cli("build") == 0 and commit().returncode == 0
    for file in ("history/v1/nodes.yaml", "defs/nodes.yaml"):
        change("onnx.Max", "onnx.Min", file=file)
        done = commit()
        assert done.returncode == 1 and "is frozen" in done.stderr
        git("reset", "--hard")


@pytest.mark.parametrize(
    "backend, module, table",
    [
        ("hatchling", "hatchling.build", "[tool.hatch.build.hooks.nodegen]"),
        ("setuptools", "setuptools.build_meta", "[tool.nodegen.setuptools]"),
    ],
)
@pytest.mark.slow
def test_archives_have_the_old_versions(
    project, released, defs, backend, module, table
):
    pyproject = f"""
        [build-system]
        requires = ["{backend}", "nodegen"]
        build-backend = "{module}"
        [project]
        name = "shop"
        version = "1"
        [[tool.nodegen.dialects]]
        defs = "defs"
        out = "src/shop/ops"
        {table}
        [tool.hatch.build.targets.sdist]
        only-include = ["src"]
        """
    defs({"pyproject.toml": pyproject, "src/shop/__init__.py": ""}, ".")
    history = files_of(project / "history")
    # This builds the wheel from the sdist.
    python("-m", "build", "--no-isolation", project, check=True)
    with tarfile.open(next(project.glob("dist/*.tar.gz"))) as sdist:
        assert {f"shop-1/history/{name}" for name in history} < set(sdist.getnames())
    with zipfile.ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        wheel.extractall(project / "site")
    command = (
        "convert",
        released.file,
        "-o",
        "new.onnx",
        "--dialect",
        "shop.ops",
        "--verify",
    )
    python("-m", "nodegen", *command, cwd=project / "site", check=True)


RICH = """
dialect: {name: acme, version: 1, history: ../history, uses: [onnx], imports: [math as m, .own]}
nodes:
  Fold:
    inputs: {X: {shape: [rows, columns]}}
    results: {Y: "with_dims(x, [rows, columns])"}
    methods: |
      def gain(self):
          return m.e
    expand: onnx.Mul(x, self.gain())
    gradient: true
    derivative: {X: "onnx.Mul(grad, self.gain())"}
"""


@pytest.mark.parametrize(
    "old, new, message",
    [
        ("shape: [rows, columns]", "shape: [columns, rows]", "its inputs' shapes"),
        ("(x, [rows, columns])", "(x, [rows, 1])", "its result 1"),
        ("m.e", "m.pi", "its method 'gain'"),
        ("math as m", "cmath as m", "'m' is another module"),
        ("    gradient:", "    side_effects: true\n    gradient:", "its flags"),
        ("(grad, self.gain())", "(grad, 2)", "its derivative"),
        ("gain(self):", "gain(self) -> float:", None),
        ("      def gain", "      def more(self): ...\n      def gain", None),
        ("math as m", "math as m, cmath", None),
        ("def half(x):", "def half(x: float) -> float:", None),
    ],
)
def test_all_that_decides_a_meaning_is_frozen(defs, says, tmp_path, old, new, message):
    files = {"nodes.yaml": RICH, "own.py": "def half(x):\n    return x / 2\n"}
    assert cli("freeze", defs(files)) == 0
    folder = defs({name: text.replace(old, new) for name, text in files.items()})
    code, text = says("build", folder, "-o", tmp_path / "ops")
    assert code == (2 if message else 0) and (message or "updated") in text


def test_freeze_follows_links_and_keeps_the_order(defs, tmp_path, says):
    text = "dialect: {name: acme, version: 5, history: ../history}"
    (tmp_path / "link").symlink_to(defs(text, "real/defs"))
    assert cli("freeze", tmp_path / "link") == 0
    assert (tmp_path / "real/history/v5").is_dir()
    assert (
        "comes too late" in says("freeze", defs(text.replace("5", "3"), "real/defs"))[1]
    )
