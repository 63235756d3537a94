"""Every planted mistake is caught without an example, and no right twin is blamed.

tests/sweeps/planted_sweep.py does the same under twenty seeds.
"""

import re

import pytest
import yaml

from kit import ROOT, sampled
from nodegen import testing
from planted_kit import mistaken, write_twins

PLANTED = "".join(p.read_text() for p in (ROOT / "tests/fixtures/planted").iterdir())
NAMES = re.findall(r"^  (\w+):\n(?!    abstract)", PLANTED, re.MULTILINE)


@pytest.fixture(scope="module")
def right(tmp_path_factory):
    return testing.cases(write_twins(tmp_path_factory.mktemp("right") / "defs", True))


@pytest.fixture(scope="module")
def wrong(tmp_path_factory):
    folder = write_twins(tmp_path_factory.mktemp("wrong") / "defs", False)
    return {case._about: case for case in mistaken(testing.cases(folder))}


def report_of(case, **options):
    with pytest.raises(AssertionError) as caught:
        case.run(**options)
    return str(caught.value)


def evidence(report):
    """Without the lines of the file, which move when an example is added."""
    return re.sub(r"yaml:\d+", "", report.partition("smallest")[2])


def test_none_has_an_example():
    assert len(NAMES) >= 50
    assert "examples" not in PLANTED


@pytest.mark.parametrize("name", sampled(sorted(NAMES), 5))
def test_the_mistake_is_caught(wrong, name):
    report = report_of(wrong[name])
    path, line = re.match(rf"(.*):(\d+):\d+: error: {name}: ", report).groups()
    with open(path) as file:
        assert file.readlines()[int(line) - 1] == f"  {name}:\n"
    assert re.search(r"^    expected .*\n    got ", report, re.MULTILINE)
    assert len(yaml.safe_load(report.splitlines()[-1])["examples"]) == 1


@pytest.mark.parametrize("name", sampled(sorted(NAMES), 5))
def test_the_right_twin_passes(right, name):
    counts = [case.run(seed=1, trials=3) for case in right if case._about == name]
    assert counts
    assert all(counts)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 2])
def test_extreme_data_blames_no_right_twin(right, seed):
    text = (ROOT / "tests/fixtures/planted/arithmetic.yaml").read_text()
    cases = [case for case in mistaken(right) if f"\n  {case._about}:\n" in text]
    assert len(cases) >= 20
    assert all(case.run(seed) for case in cases)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["AnyRotation", "BitsRotated", "BarelyLeaky"])
def test_a_rare_mistake_takes_no_luck(wrong, name):
    assert all(report_of(wrong[name], seed=seed, trials=10) for seed in range(4))


@pytest.mark.slow
def test_each_printed_example_repeats_its_failure(wrong, tmp_path):
    """With no trials to speak of, and another seed, only the example can find it."""
    names = ["LossyRatio", "Doubled", "Differences", "Biased", "Rounded", "Average"]
    names += ["Threshold", "Stronger", "Permute", "Reshapes", "Rounds", "SameShape"]
    reports = {name: report_of(wrong[name]) for name in names}
    folder = write_twins(tmp_path / "defs", False)
    for path in folder.iterdir():
        text = path.read_text()
        for name, report in reports.items():
            text = text.replace(
                f"  {name}:\n", f"  {name}:\n{report.splitlines()[-1]}\n"
            )
        path.write_text(text)
    for case in mistaken(testing.cases(folder)):
        if case._about in names:
            again = report_of(case, seed=99, trials=1)
            assert evidence(again) == evidence(reports[case._about])
