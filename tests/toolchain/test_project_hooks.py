"""nodegen inside a user's project, with the real pre-commit, pip and build backends."""

import sysconfig
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest
import yaml

from kit import ROOT, cli, git, nodegen, python, run, sampled

DEFS = "nodes: {Relu: {inputs: [X]}}"
OWN_IMPORT = "dialect: {imports: [.own]}"
DIALECT = '[[tool.nodegen.dialects]]\ndefs = "defs"\nout = "src/shop/ops"\n'
BACKENDS = {
    "hatchling": ("hatchling.build", "[tool.hatch.build.hooks.nodegen]"),
    "setuptools": ("setuptools.build_meta", "[tool.nodegen.setuptools]"),
}


@pytest.mark.slow
def test_pre_commit_stops_a_commit_with_stale_output(defs, tmp_path, checkout):
    repo = defs({"pyproject.toml": DIALECT, "defs/a.yaml": DEFS}, "repo")
    revision = git("rev-parse", "HEAD", cwd=checkout).stdout.strip()
    options = {"cwd": repo, "PRE_COMMIT_HOME": tmp_path / "home"}

    def commit(hook, *paths):
        config = f"repos: [{{repo: '{checkout}', rev: '{revision}', hooks: [{{id: {hook}}}]}}]"
        (repo / ".pre-commit-config.yaml").write_text(config)
        git("add", ".pre-commit-config.yaml", *paths, cwd=repo)
        return git("commit", "-m", "Change", check=False, **options)

    git("init", cwd=repo)
    run("pre-commit", "install", check=True, **options)
    assert (
        "(missing)" in commit("nodegen-check", ".").stderr
        and not (repo / "src").exists()
    )
    assert (
        commit("nodegen-build").returncode == 1
        and (repo / "src/shop/ops/a.py").exists()
    )
    assert "not added to git" in commit("nodegen-build").stderr
    assert commit("nodegen-build", ".").returncode == 0
    (repo / "defs/a.yaml").write_text(DEFS.replace("X", "Y"))
    assert (
        commit("nodegen-check", ".").returncode
        == commit("nodegen-build").returncode
        == 1
    )
    assert commit("nodegen-check", ".").returncode == 0
    defs({"defs/d.yaml": OWN_IMPORT, "defs/own.py": "A = 1\n"}, "repo")
    commit("nodegen-build", "defs")
    assert "helpers/own.py" in commit("nodegen-build").stderr
    assert commit("nodegen-check", ".").returncode == 0
    defs({"defs/own.py": "A = 2\n"}, "repo")
    assert "+A = 2" in commit("nodegen-check", ".").stderr


def test_build_with_git_fails_until_the_output_is_added(defs, monkeypatch):
    repo = defs({"pyproject.toml": DIALECT, "defs/a.yaml": DEFS}, "repo")
    monkeypatch.chdir(repo)
    git("init")
    assert cli("build", "--git") == 1  # it writes the output
    assert cli("build", "--git") == 1  # git does not track that
    git("add", ".")
    assert cli("build", "--git") == 0


def test_the_hooks_stay_out_of_other_stages(defs, tmp_path):
    def local_hooks(path):
        return yaml.safe_load((ROOT / path).read_text())["repos"][0]["hooks"]

    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    hooks += local_hooks(".pre-commit-config.yaml")
    hooks += local_hooks("templates/starter/pre-commit-config.yaml.jinja")
    for hook in hooks:
        hook.update(entry="true", language="system")
    config = yaml.safe_dump({"repos": [{"repo": "local", "hooks": hooks}]})
    repo = defs({".pre-commit-config.yaml": config}, "repo")
    git("init", cwd=repo)
    git("add", ".", cwd=repo)
    options = {"cwd": repo, "check": True, "PRE_COMMIT_HOME": tmp_path / "home"}
    for stage, count in (("pre-commit", 4), ("post-commit", 0)):
        done = run("pre-commit", "run", "--hook-stage", stage, **options)
        assert done.stdout.count("Passed") == count


@pytest.fixture(params=BACKENDS)
def project(request, defs):
    backend, switch = BACKENDS[request.param]
    pyproject = (
        f'[build-system]\nrequires = ["{request.param}", "nodegen"]\nbuild-backend = "{backend}"\n'
        f'[project]\nname = "shop"\nversion = "1"\n{DIALECT}{switch}\n'
    )
    files = {
        "pyproject.toml": pyproject,
        "defs/sub/a.yaml": DEFS,
        "defs/dialect.yaml": OWN_IMPORT,
        "defs/own.py": "from .. import ReluNode\nfrom .sub import deep\n",
        "defs/sub/deep.py": "",
        "src/shop/__init__.py": "",
    }
    return defs({**files, ".gitignore": "src/shop/ops/\n"}, "shop")


IMPORT = "from shop.ops.helpers.own import ReluNode"


@pytest.mark.parametrize(
    "flags", sampled([["--wheel"], []], 2), ids=["wheel", "wheel-from-sdist"]
)
@pytest.mark.slow
def test_a_wheel_has_the_nodes(project, tmp_path, flags):
    python("-m", "build", "--no-isolation", *flags, project, check=True)
    with zipfile.ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        assert wheel.namelist().count("shop/ops/py.typed") == 1
        wheel.extractall(tmp_path / "site")
    python("-c", IMPORT, cwd=tmp_path / "site", check=True)


@pytest.mark.slow
def test_archives_hold_what_was_generated_and_no_more(project, defs):
    defs({"table.json.jinja": "[{{ nodes | length }}]"}, "shop/templates")
    defs({"old.h.jinja": "int n;", "kinds.h.jinja": "int k;"}, "shop/templates")
    defs({"old.yaml": "nodes: {Old: }"}, "shop/defs")
    pyproject = project / "pyproject.toml"
    text = pyproject.read_text().replace(DIALECT, DIALECT + 'templates = "templates"\n')
    # Neither backend is told of the definitions, or of the generated package.
    text += '[tool.hatch.build.targets.sdist]\nonly-include = ["src"]\n'
    text += '[tool.setuptools]\npackages = ["shop"]\npackage-dir = {"" = "src"}\n'
    pyproject.write_text(text + "include-package-data = false\n")
    defs({"own.py": "from . import old", "old.py": ""}, "shop/defs")
    python("-m", "build", "--no-isolation", "--wheel", project, check=True)
    defs({"own.py": "from .sub import deep"}, "shop/defs")
    (project / "defs/old.yaml").unlink()
    (project / "templates/old.h.jinja").unlink()
    python("-m", "build", "--no-isolation", "--wheel", "--sdist", project, check=True)

    out = project / "src/shop/ops"
    files = filter(Path.is_file, out.rglob("*"))
    generated = {path.relative_to(out).as_posix(): path.read_bytes() for path in files}
    assert {"table.json", "kinds.h", "helpers/sub/deep.py"} < generated.keys()
    with zipfile.ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        names = [name for name in wheel.namelist() if name.startswith("shop/ops/")]
        assert {
            name.removeprefix("shop/ops/"): wheel.read(name) for name in names
        } == generated
    with tarfile.open(next(project.glob("dist/*.tar.gz"))) as sdist:
        names = [item.name.removeprefix("shop-1/") for item in sdist if item.isfile()]
    assert {"defs/sub/a.yaml", "defs/sub/deep.py", "templates/kinds.h.jinja"} < set(
        names
    )
    shipped = [
        name.removeprefix("src/shop/ops/")
        for name in names
        if name.startswith("src/shop/ops/")
    ]
    assert sorted(shipped) == sorted(generated)


@pytest.mark.slow
def test_an_sdist_holds_what_links_lead_to(project, defs, tmp_path):
    defs({"b.yaml": "nodes: {B: }", "lib/c.yaml": "nodes: {C: }"}, "far")
    defs({"part": "text"}, "shop/a_parts")
    defs({"t.txt.jinja": "{% include 'parts/part' %}"}, "shop/templates")
    defs("nodes: {D: }", "shop/base")
    defs(
        {"dialect.yaml": "dialect: {uses: [{defs: ../base, package: base}]}"},
        "shop/defs",
    )
    (project / "defs/b.yaml").symlink_to(tmp_path / "far/b.yaml")
    (project / "defs/lib").symlink_to(tmp_path / "far/lib")
    (project / "templates/parts").symlink_to("../a_parts")
    pyproject = project / "pyproject.toml"
    with_templates = DIALECT + 'templates = "templates"\n'
    pyproject.write_text(pyproject.read_text().replace(DIALECT, with_templates))
    python("-m", "build", "--no-isolation", "--sdist", project, check=True)
    with tarfile.open(next(project.glob("dist/*.tar.gz"))) as sdist:
        members = {member.name.partition("/")[2]: member for member in sdist}
        assert len(members) == len(sdist.getnames())
    needed = [
        "defs/b.yaml",
        "defs/lib/c.yaml",
        "templates/parts/part",
        "base/nodes.yaml",
    ]
    for name in needed:
        assert members[name].isfile()


@pytest.mark.parametrize("ignored", sampled(["src/shop/ops/", "src/"], 2))
@pytest.mark.slow
def test_an_editable_install_has_the_nodes(project, tmp_path, ignored):
    (project / ".gitignore").write_text(ignored)
    venv.create(tmp_path / "env")
    site = next((tmp_path / "env").glob("lib/*/site-packages"))
    (site / "outer.pth").write_text(
        f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})"
    )
    interpreter = tmp_path / "env/bin/python"
    run(
        interpreter,
        "-m",
        "pip",
        "install",
        "--no-build-isolation",
        "-e",
        project,
        check=True,
    )
    run(interpreter, "-c", IMPORT, cwd=tmp_path / "env", check=True)


@pytest.mark.slow
def test_a_backend_uses_the_projects_formatter(project, defs):
    text = (project / "pyproject.toml").read_text()
    setting = '[tool.nodegen]\nformatter = "ruff"\n'
    odd = "nodes: {Odd: {methods: 'def f(self): return f\"{1+2}\"'}}"
    defs({"pyproject.toml": setting + text, "defs/odd.yaml": odd}, "shop")
    python("-m", "build", "--no-isolation", "--wheel", project, check=True)
    with zipfile.ZipFile(next(project.glob("dist/*.whl"))) as wheel:
        assert b"{1 + 2}" in wheel.read("shop/ops/odd.py")


def test_a_bad_definition_fails_the_build(project):
    (project / "defs/sub/a.yaml").write_text("nodes: {Relu: {imputs: [X]}}")
    done = python("-m", "build", "--no-isolation", "--wheel", project)
    assert (
        done.returncode
        and "a.yaml:1:16: error: unknown key" in done.stdout + done.stderr
    )


@pytest.mark.slow
def test_init_gives_a_project_that_builds_and_passes(tmp_path):
    folder = tmp_path / "My Nodes"
    assert 'pip install -e ".[test]"' in nodegen("init", folder, check=True).stdout
    python("-m", "pytest", "-q", cwd=folder, check=True)
    python(
        "-m", "build", "--wheel", folder, check=True
    )  # isolated: it must find nodegen
    git("init", cwd=folder)
    git("add", ".", cwd=folder)
    run("pre-commit", "run", cwd=folder, check=True, PRE_COMMIT_HOME=tmp_path / "home")
    assert "already has" in nodegen("init", folder).stderr
