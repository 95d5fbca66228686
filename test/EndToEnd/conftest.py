import functools

import numpy as np
import pytest

pytest.register_assert_rewrite("harness", "tiles")

from harness import interpret  # noqa: E402
from tiles import Program  # noqa: E402


@pytest.fixture
def run(tmp_path):
    """`harness.interpret`, in a folder of the test's own."""
    return functools.partial(interpret, tmp_path)


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def allow_edge_values():
    """Expected values overflow and divide by zero on purpose."""
    with np.errstate(all="ignore"):
        yield
