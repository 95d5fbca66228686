import jax
import pytest

jax.config.update("jax_num_cpu_devices", 4)

pytest.register_assert_rewrite("kernels")
