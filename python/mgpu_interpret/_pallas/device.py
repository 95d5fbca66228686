"""Answers what host code asks about the GPU or TPU, for a thread that is in a block.

The devices remain those of XLA's CPU backend. JAX's own machinery must still see that, since it
compiles and moves arrays by it, so an answer depends on the module that asks.
"""

import contextlib
import contextvars
import dataclasses
import functools
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import jax
from jax.experimental.pallas import tpu as pltpu

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._options import Arch
from mgpu_interpret._pallas import state
from mgpu_interpret._pallas.patches import set_attribute, set_everywhere


@dataclasses.dataclass(frozen=True)
class _Gpu:
    device_kind: str
    compute_capability: str
    core_count: int
    gigabytes: int
    shared_bytes: int = 232448


_GPUS = {
    "sm_80": _Gpu("NVIDIA A100-SXM4-80GB", "8.0", 108, 80, 166912),
    "sm_89": _Gpu("NVIDIA GeForce RTX 4090", "8.9", 128, 24, 101376),
    "sm_90a": _Gpu("NVIDIA H100 80GB HBM3", "9.0", 132, 80),
    "sm_100a": _Gpu("NVIDIA B200", "10.0", 148, 180),
    "sm_103a": _Gpu("NVIDIA B300", "10.3", 148, 288),
    "sm_120a": _Gpu("NVIDIA GeForce RTX 5090", "12.0", 170, 32, 101376),
}
_CUDA_VERSION = 13000
_TPU_KIND = "TPU v6 lite"
_TPU_CORES = 1
_assumed: contextvars.ContextVar[Arch] = contextvars.ContextVar("arch", default="sm_90a")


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
    return next((arch for arch, gpu in _GPUS.items() if gpu.compute_capability == spelled), None)


def _platform() -> str | None:
    if (target := state.current()) is None:
        return None
    return "tpu" if target.options.is_tpu else "gpu"


def _gpu() -> _Gpu:
    target = state.current()
    assert target is not None
    gpu = _GPUS[target.options.arch or _assumed.get()]
    return dataclasses.replace(gpu, core_count=target.options.sms or gpu.core_count)


def _is_tpu() -> bool:
    return _platform() == "tpu"


def _is_simulated() -> bool:
    """Whether the code that has called a patch is to see the simulated device."""
    asker = sys._getframe(2).f_globals.get("__name__", "")
    return _platform() is not None and not internals.needs_real_device(asker)


def _is_gpu() -> bool:
    """The same for a GPU."""
    asker = sys._getframe(2).f_globals.get("__name__", "")
    return _platform() == "gpu" and not internals.needs_real_device(asker)


def _answer(
    undo: contextlib.ExitStack,
    owner: type,
    name: str,
    rule: Callable[[Any], Any],
    applies: Callable[[], bool] = _is_gpu,
) -> None:
    """Gives an attribute the value `rule(instance)`."""
    original = vars(owner).get(name)

    def get(instance: Any) -> Any:
        if applies():
            return rule(instance)
        if original is None:
            # The class's `__getattr__` comes next.
            raise AttributeError(name)
        return original.__get__(instance, owner)

    set_attribute(undo, owner, name, property(get, getattr(original, "__set__", None)))


def _dispatch(
    original: Any, rule: Callable[..., Any], applies: Callable[[], bool]
) -> Callable[..., Any]:
    """Returns a function that calls `rule`, with the original as its first argument."""

    @functools.wraps(original)
    def dispatch(*args: Any, **kwargs: Any) -> Any:
        if applies():
            return rule(original, *args, **kwargs)
        return original(*args, **kwargs)

    return dispatch


def _override(
    undo: contextlib.ExitStack,
    owner: Any,
    name: str,
    rule: Callable[..., Any],
    applies: Callable[[], bool] = _is_gpu,
) -> None:
    set_attribute(undo, owner, name, _dispatch(getattr(owner, name), rule, applies))


class _CudaVersions:
    """Stands in for a module of JAX's CUDA plugin."""

    def __bool__(self) -> bool:
        return _platform() == "gpu"

    def cuda_runtime_get_version(self) -> int:
        return _CUDA_VERSION

    def cuda_device_count(self) -> int:
        return int(jax.local_device_count())

    def cuda_compute_capability(self, _: int) -> int:
        return int(_gpu().compute_capability.replace(".", ""))

    def cuda_supports_multicast(self, _: int) -> bool:
        return True

    cuda_runtime_build_version = cuda_driver_get_version = cuda_runtime_get_version


def _on_cpu(original: Any) -> Callable[..., Any]:
    """Makes a function that takes a backend's name take the simulated one's, from any caller."""

    @functools.wraps(original)
    def find(*args: Any, **kwargs: Any) -> Any:
        simulated = {"gpu": ("gpu", "cuda"), "tpu": ("tpu",), None: ()}[_platform()]

        def swap(value: Any) -> Any:
            return "cpu" if isinstance(value, str) and value in simulated else value

        return original(*map(swap, args), **{name: swap(value) for name, value in kwargs.items()})

    vars(find)["cache_clear"] = original.cache_clear
    return find


def _add_cuda(original: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    backends = original()
    return backends | {"cuda": backends["cpu"]}


def _take_own_branch(original: Callable[..., Any], *args: Any, **branches: Any) -> Any:
    own = branches.get("tpu" if _is_tpu() else "cuda") or branches.get("default")
    return own(*args) if own else original(*args, **branches)


def _count_memory(_: Any, device: Any) -> dict[str, int]:
    shards = (shard for array in jax.live_arrays() for shard in array.addressable_shards)
    used = sum(shard.data.nbytes for shard in shards if shard.device == device)
    return {"bytes_limit": _gpu().gigabytes * 10**9, "bytes_in_use": used}


def _install_functions(undo: contextlib.ExitStack) -> None:
    backends, versions = internals.backends, internals.cuda_library.cuda_versions
    for name in ("get_backend", "local_devices"):
        original = getattr(backends, name)
        set_everywhere(undo, name, original, _on_cpu(original))
    for original, rule, applies in [
        (backends.default_backend, lambda _: _platform(), _is_simulated),
        (backends.backends, _add_cuda, _is_gpu),
        (jax.lax.platform_dependent, _take_own_branch, _is_simulated),
    ]:
        set_everywhere(undo, original.__name__, original, _dispatch(original, rule, applies))
    if versions is None:
        set_everywhere(undo, "cuda_versions", None, _CudaVersions())


def _install_gpu(undo: contextlib.ExitStack) -> None:
    answers: dict[str, Callable[[Any], Any]] = {
        "platform": lambda _: "gpu",
        "device_kind": lambda _: _gpu().device_kind,
        "device_vendor": lambda _: "NVIDIA Corporation",
        "compute_capability": lambda _: _gpu().compute_capability,
        "core_count": lambda _: _gpu().core_count,
        "shared_memory_per_block_optin": lambda _: _gpu().shared_bytes,
    }
    for name, rule in answers.items():
        _answer(undo, jax.Device, name, rule)
    _override(undo, jax.Device, "__str__", lambda _, device: f"cuda:{device.id}")
    _override(undo, jax.Device, "__repr__", lambda _, device: f"CudaDevice(id={device.id})")
    _override(undo, jax.Device, "memory_stats", _count_memory)
    _answer(undo, internals.Client, "platform", answers["platform"])
    _answer(undo, internals.Client, "platform_version", lambda _: f"cuda {_CUDA_VERSION}")
    _answer(undo, internals.Array, "platform", lambda _: lambda: "gpu")
    _install_abstract_gpu(undo, answers | {"num_cores": answers["core_count"]})
    if table := internals.GPU_TABLE:
        # What JAX does not find there it asks the device for, which knows `sms`.
        def omit_own(original: Callable[[], dict[str, Any]]) -> dict[str, Any]:
            return {kind: row for kind, row in original().items() if kind != _gpu().device_kind}

        _override(undo, *table, omit_own)


def _install_abstract_gpu(
    undo: contextlib.ExitStack, answers: dict[str, Callable[[Any], Any]]
) -> None:
    """A mesh outlives a block, so it holds the CPU. A device that the user has named stays."""
    owner = jax.sharding.AbstractDevice
    slots = {name: vars(owner)[name] for name in ("device_kind", "num_cores", "platform")}

    def answer(name: str, device: Any) -> Any:
        is_cpu = slots["platform"].__get__(device) == "cpu"
        return answers[name](device) if is_cpu else slots[name].__get__(device)

    for name in slots:
        _answer(undo, owner, name, functools.partial(answer, name))


def _count_cores(original: Callable[..., None], mesh: Any, **fields: Any) -> None:
    """Under `shard_map`, JAX 0.11 takes a mesh's default from the CPU device."""
    if fields.get("num_cores") is None:
        fields["num_cores"] = internals.TPU_QUERIES.get_num_device_cores()
    original(mesh, **fields)


def _install_tpu(undo: contextlib.ExitStack) -> None:
    """A TPU that the user's abstract mesh names goes before the simulated one."""
    queries = internals.TPU_QUERIES
    real_kind = queries.get_device_kind

    def answer(simulated: Any, original: Callable[[], Any]) -> Any:
        return simulated if real_kind() == "cpu" else original()

    _override(undo, queries, "get_device_kind", functools.partial(answer, _TPU_KIND), _is_tpu)
    _override(undo, queries, "get_num_device_cores", functools.partial(answer, _TPU_CORES), _is_tpu)
    _override(undo, pltpu.TensorCoreMesh, "__init__", _count_cores, _is_tpu)
    _answer(undo, jax.Device, "num_cores", lambda _: _TPU_CORES, _is_tpu)


def _list_device_tags(original: Callable[[], set[str]]) -> set[str | None]:
    """A test that is written for JAX's interpreter asks for the CPU, on which that runs."""
    if _is_tpu():
        return {*original(), "tpu"}
    frame: types.FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__") in (__name__, internals.TEST_UTILITIES):
        frame = frame.f_back
    is_for_interpreter = frame and any(map(internals.is_of_interpreter, frame.f_globals.values()))
    return {*original(), "cpu"} if is_for_interpreter else {*original()}


def install(undo: contextlib.ExitStack) -> None:
    _install_functions(undo)
    _install_gpu(undo)
    _install_tpu(undo)


def install_for_jax_tests(undo: contextlib.ExitStack) -> None:
    utilities = sys.modules[internals.TEST_UTILITIES]
    _override(undo, utilities, "_get_device_tags", _list_device_tags, _is_simulated)
