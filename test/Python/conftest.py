import jax
import pytest

jax.config.update("jax_num_cpu_devices", 4)

pytest.register_assert_rewrite("kernels")


@pytest.fixture
def one_core(monkeypatch):
    """Keeps a sweep to one process, since each takes seconds to import JAX."""
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0})


@pytest.fixture
def warpgroup_grain(monkeypatch):
    monkeypatch.setattr("kernels.DEFAULTS", {"level": "warpgroup"})


@pytest.fixture(params=[None, "warpgroup", "lowered"])
def level(request, monkeypatch):
    monkeypatch.setattr("kernels.DEFAULTS", {"level": request.param})
    return request.param
