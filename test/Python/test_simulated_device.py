"""Each way in which a library asks JAX about the device, before it picks a kernel or skips."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import default_backend, lax, local_devices
from jax._src import lib
from jax.extend.backend import backends, get_backend, get_default_device
from jax.lax import platform_dependent
from jax.sharding import AbstractDevice, AbstractMesh, PartitionSpec
from kernels import X, assert_same, handover, newest_jax, python, run_clean
from mgpu_interpret import interpret

EARLIER = jnp.asarray(X)


def _find_devices():
    x = jnp.ones(4)
    yield from (*x.devices(), *x.sharding.device_set, x.device, x.addressable_shards[0].device)
    yield from (*EARLIER.devices(), get_default_device(), *jax.devices(), *jax.devices("gpu"))
    yield from (*local_devices(backend="cuda"), *get_backend("gpu").devices())
    yield from jax.make_mesh((2,), ("x",)).devices.flat


@pytest.mark.parametrize(
    ("options", "kind", "capability", "cores"),
    [
        ({}, "NVIDIA H100 80GB HBM3", "9.0", 132),
        ({"arch": "sm_80"}, "NVIDIA A100-SXM4-80GB", "8.0", 108),
        ({"arch": "SM_120"}, "NVIDIA GeForce RTX 5090", "12.0", 170),
        ({"arch": "sm_100a"}, "NVIDIA B200", "10.0", 148),
        ({"arch": "sm_103a", "sms": 6}, "NVIDIA B300", "10.3", 6),
    ],
)
def test_every_device_is_the_simulated_one(options, kind, capability, cores):
    with interpret(**options):
        for device in _find_devices():
            assert (device.platform, device.device_kind) == ("gpu", kind)
            assert (device.compute_capability, device.core_count) == (capability, cores)
            assert str(device) == f"cuda:{device.id}"
            assert repr(device) == f"CudaDevice(id={device.id})"
            assert device.client.platform == "gpu"


def _ask_the_backend():
    backend, device = get_backend(), jax.devices()[0]
    names = default_backend(), backend.platform, device.platform, EARLIER.platform()
    return {*names}, "cuda" in backend.platform_version, "cuda" in backends()


def test_the_backend_is_cuda_only_in_the_block():
    with interpret():
        assert _ask_the_backend() == ({"gpu"}, True, True)
        assert jax.device_count("gpu") == jax.local_device_count("cuda") == 4
        assert len(local_devices(backend="gpu")) == 4
        assert jax.config.jax_default_device == "gpu"
        assert lib.cuda_versions.cuda_runtime_get_version() >= 12080
        stats = jax.devices()[0].memory_stats()
        assert EARLIER.nbytes <= stats["bytes_in_use"] < stats["bytes_limit"]
    assert _ask_the_backend() == ({"cpu"}, False, False)
    with pytest.raises(RuntimeError, match="gpu"):
        local_devices(backend="gpu")


def test_a_mesh_has_the_gpu_only_in_the_block():
    mesh, seen = jax.make_mesh((2,), ("x",)), []

    @jax.shard_map(mesh=mesh, in_specs=(), out_specs=PartitionSpec())
    def ask():
        device = jax.sharding.get_abstract_mesh().abstract_device
        seen.append((device.platform, device.device_kind, device.num_cores))
        return jnp.zeros(())

    with interpret("sm_100a"):
        jax.jit(ask)()
    jax.jit(ask)()
    assert seen == [("gpu", "NVIDIA B200", 148), ("cpu", "cpu", None)]


def test_a_device_that_the_user_has_named_stays():
    named = AbstractMesh((), (), abstract_device=AbstractDevice("NVIDIA H200", 8, "gpu"))
    with interpret("sm_100a"):
        device = named.abstract_device
        assert (device.device_kind, device.num_cores) == ("NVIDIA H200", 8)


@newest_jax
def test_jaxs_description_of_the_gpu():
    gpu_info = pytest.importorskip("jax._src.gpu_info")
    with interpret("sm_100a", sms=4):
        info = gpu_info.get_gpu_info()
    assert (info.compute_capability, info.core_count) == (100, 4)


@pytest.mark.parametrize("transform", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_platform_dependent_takes_the_kernel(transform):
    function = transform(lambda x: platform_dependent(x, cuda=handover(), default=lax.neg))
    assert_same(run_clean(function, X), X + 1)
    assert_same(function(X), -X)


def test_the_rest_of_jax_still_runs_on_the_cpu():
    matrix = np.diag([3.0, 2.0]).astype(np.float32)
    with interpret():
        x = jax.device_put(matrix, jax.devices("gpu")[1])
        assert_same(jnp.diag(x @ x), np.float32([9, 4]))
        assert_same(np.from_dlpack(x), matrix)
        assert_same(jax.pure_callback(np.negative, jax.typeof(x), x), -matrix)


@pytest.mark.parametrize("level", [None, "warpgroup", "lowered"])
def test_the_hlo_names_the_mosaic_kernel(level):
    with interpret(level=level):
        lowered = jax.jit(handover()).lower(X)
        assert "custom_call @mosaic_gpu_v2" in lowered.as_text()
        for text in (lowered.as_text("hlo"), lowered.compile().as_text()):
            assert 'custom_call_target="mosaic_gpu_v2"' in text
        other = jax.jit(lambda x: jax.pure_callback(np.negative, jax.typeof(x), x))
        assert "mosaic_gpu" not in other.lower(X).as_text()


def test_jaxs_test_utilities():
    """In a process of its own, since they install signal handlers."""
    done = python(
        "-c",
        """
import mgpu_interpret
from jax._src import test_util as jtu

def ask():
    return [tag for tag in ("cpu", "gpu", "cuda", "tpu") if jtu.test_device_matches([tag])]

with mgpu_interpret.interpret("sm_100a"):
    print(ask(), jtu.device_under_test(), jtu.is_cuda_compute_capability_equal("10.0"))
    print(jtu.device_kind_match("B200"), jtu.is_cuda_version_at_least(12, 8))
    jtu.run_on_devices("cuda")(jtu.skip_on_devices("cpu")(print))("runs")
    from jax._src.pallas.mosaic_gpu.interpret.params import InterpretGPUParams
    print(ask())
print(ask())
""",
    )
    assert done.stdout.splitlines() == [
        "['gpu', 'cuda'] gpu True",
        "B200 True",
        "runs",
        "['cpu', 'gpu', 'cuda']",
        "['cpu']",
    ], done.stderr
