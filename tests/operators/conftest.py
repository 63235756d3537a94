from pathlib import Path

import pytest

from nodegen import Builder, fx


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    defs = Path(__file__).parents[1] / "fixtures/operators"
    Builder().load(defs).write(folder / "kernels_ops")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield __import__("kernels_ops")


@pytest.fixture
def ops(package):
    return fx.register(package)
