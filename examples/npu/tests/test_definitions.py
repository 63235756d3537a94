"""The checks of `nodegen test`, one by one."""

from pathlib import Path
from typing import Any

import pytest

from nodegen import testing


@pytest.mark.parametrize("case", testing.cases(Path(__file__).parents[1] / "defs"))
def test_definition(case: Any) -> None:
    case.run()
