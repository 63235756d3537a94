"""Generated rules are typed. Mistakes in them are files in tests/cases/rejected."""

from kit import ROOT, cli, python, reference
from nodegen import Builder


def test_compiled_rules_pass_mypy(tmp_path):
    assert cli("build", ROOT / "tests/fixtures/rules", "-o", tmp_path / "rule_ops") == 0
    for name in ("alternatives", "optional_and_approx"):
        case = ROOT / f"tests/cases/accepted/{name}.yaml"
        Builder().load(case).write(tmp_path / name)
    python(
        "-m",
        "mypy",
        "--strict",
        "--cache-dir",
        ROOT / ".mypy_cache",
        *tmp_path.iterdir(),
        cwd=ROOT,
        check=True,
    )


def test_the_reference_example_builds(build):
    assert [rule.name for rule in build(reference("example/fuse")).RULES] == [
        "FuseLinear"
    ]
