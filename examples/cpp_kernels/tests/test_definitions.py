"""The checks of `nodegen test`, one by one."""

from pathlib import Path

import pytest

from nodegen import testing


@pytest.mark.parametrize("case", testing.cases(Path(__file__).parents[1] / "defs"))
def test_definition(case):
    case.run()
