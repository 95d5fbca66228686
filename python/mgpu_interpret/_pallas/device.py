"""Answers what host code asks about the GPU or TPU, for a thread that is in a block."""

import contextlib
import contextvars
import dataclasses
import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax.experimental.pallas import tpu as pltpu

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._options import Arch, Options
from mgpu_interpret._pallas import state
from mgpu_interpret._pallas.patches import set_attribute

_CUDA_VERSION = 13000
# The compute capability and the usual number of SMs.
_GPUS = {"sm_90a": ("9.0", 132), "sm_100a": ("10.0", 148), "sm_103a": ("10.3", 148)}
_PROPERTIES: dict[str, Callable[[Options], Any]] = {
    "compute_capability": lambda options: _GPUS[options.arch or "sm_90a"][0],
    "core_count": lambda options: options.sms or _GPUS[options.arch or "sm_90a"][1],
    "shared_memory_per_block_optin": lambda _: 232448,
}
_TPU_KIND = "TPU v6 lite"
_TPU_CORES = 1
_TPU_PROPERTIES: dict[str, Callable[[Options], Any]] = {"num_cores": lambda _: _TPU_CORES}
_assumed: contextvars.ContextVar[Arch | None] = contextvars.ContextVar("arch", default=None)


@contextlib.contextmanager
def assuming(arch: Arch) -> Iterator[None]:
    """Makes that the GPU, for a block that names none."""
    token = _assumed.set(arch)
    try:
        yield
    finally:
        _assumed.reset(token)


def find_arch(compute_capability: tuple[int, ...]) -> str | None:
    spelled = ".".join(map(str, compute_capability))
    return next((arch for arch, (own, _) in _GPUS.items() if own == spelled), None)


def _platform() -> str | None:
    if (target := state.current()) is None:
        return None
    return "tpu" if target.options.is_tpu else "gpu"


class _CudaVersions:
    """Stands in for a module of JAX's CUDA plugin."""

    def __bool__(self) -> bool:
        return _platform() == "gpu"

    def cuda_runtime_get_version(self) -> int:
        return _CUDA_VERSION

    def cuda_supports_multicast(self, _: int) -> bool:
        return True

    cuda_runtime_build_version = cuda_driver_get_version = cuda_runtime_get_version


def _answer(name: str, _: Any) -> Any:
    target = state.current()
    properties = _TPU_PROPERTIES if _platform() == "tpu" else _PROPERTIES
    if target is None or name not in properties:
        # JAX's own lookup comes next.
        raise AttributeError(name)
    options = target.options
    return properties[name](dataclasses.replace(options, arch=options.arch or _assumed.get()))


def _replace_cuda_versions(old: Any, new: Any) -> None:
    """Modules import it by name, before the block or inside it."""
    for module in list(sys.modules.values()):
        if getattr(module, "__dict__", {}).get("cuda_versions", ...) is old:
            vars(module)["cuda_versions"] = new


def _override(undo: contextlib.ExitStack, owner: Any, name: str, rule: Callable[..., Any]) -> None:
    """In a block, `rule` is called in the function's place, with it as the first argument."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        return rule(original, *args, **kwargs) if state.current() else original(*args, **kwargs)

    set_attribute(undo, owner, name, dispatch)


def _take_cpu(original: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    simulated = ("tpu",) if _platform() == "tpu" else ("gpu", "cuda")

    def swap(value: Any) -> Any:
        return "cpu" if isinstance(value, str) and value in simulated else value

    return original(*map(swap, args), **{name: swap(value) for name, value in kwargs.items()})


def _count_cores(original: Callable[..., None], mesh: Any, **fields: Any) -> None:
    """Under `shard_map`, JAX 0.11 takes a mesh's default from the CPU device."""
    if _platform() == "tpu" and fields.get("num_cores") is None:
        fields["num_cores"] = internals.TPU_QUERIES.get_num_device_cores()
    original(mesh, **fields)


def _install_tpu(undo: contextlib.ExitStack) -> None:
    """A TPU that the user's abstract mesh names goes before the simulated one."""
    real_kind = internals.TPU_QUERIES.get_device_kind

    def answer(simulated: Any, original: Callable[[], Any]) -> Any:
        return simulated if _platform() == "tpu" and real_kind() == "cpu" else original()

    for name, simulated in {
        "get_device_kind": _TPU_KIND,
        "get_num_device_cores": _TPU_CORES,
    }.items():
        _override(undo, internals.TPU_QUERIES, name, functools.partial(answer, simulated))
    _override(undo, pltpu.TensorCoreMesh, "__init__", _count_cores)


def install(undo: contextlib.ExitStack) -> None:
    _install_tpu(undo)
    for name in (*_PROPERTIES, *_TPU_PROPERTIES):
        set_attribute(undo, jax.Device, name, property(functools.partial(_answer, name)))
    if internals.cuda_library.cuda_versions is None:
        versions = _CudaVersions()
        _replace_cuda_versions(None, versions)
        undo.callback(_replace_cuda_versions, versions, None)
    _override(undo, jax, "default_backend", lambda _: _platform())
    for owner in (jax, internals.backends):
        for name in ("devices", "local_devices", "device_count", "local_device_count"):
            _override(undo, owner, name, _take_cpu)


def install_for_jax_tests(undo: contextlib.ExitStack) -> None:
    """JAX's test utilities ask the backend itself."""
    if (utilities := internals.import_test_utilities()) is not None:
        _override(undo, utilities, "is_device_cuda", lambda _: _platform() == "gpu")
        _override(undo, utilities, "_get_device_tags", lambda original: {*original(), _platform()})
