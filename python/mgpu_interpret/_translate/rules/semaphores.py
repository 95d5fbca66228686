"""Semaphores, which are counters in global memory."""

from typing import Any

from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.ir import Tile
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.refs import Ref
from mgpu_interpret._translate.translator import Value

rule = KernelTranslator.rule


def _scope(eqn: Equation) -> str:
    return " scope device" if eqn.params.get("memory_scope") == "gpu" else ""


def _single(t: KernelTranslator, semaphore: Ref, action: str) -> tuple[str, str]:
    """Returns "%semaphores[%i]" and its type."""
    if any(size != 1 for size in semaphore.shape):
        raise ValueError(f"'{semaphore.root.name}' holds several semaphores; pick one with .at")
    t.log("BARRIER", action, semaphore)
    semaphore.root.is_written = True
    operand = semaphore.operand(t.b)
    return operand.name, operand.type


def signal(t: KernelTranslator, semaphore: Ref, amount: Tile, scope: str = "") -> None:
    target, typed = _single(t, semaphore, "signals")
    t.b.op(f"mgpu.semaphore.signal {target}, {amount}{scope} : {typed}")


def wait(t: KernelTranslator, semaphore: Ref, amount: Tile, clauses: str = "") -> None:
    target, typed = _single(t, semaphore, "waits on")
    t.b.op(f"mgpu.semaphore.wait {target}, {amount}{clauses} : {typed}")


def _on(t: KernelTranslator, semaphore: Ref, device_id: Any, id_type: Any = None) -> Ref:
    if device_id is None:
        return semaphore
    return semaphore.on_device(t.b, t.geometry.devices, device_id, id_type)


@rule("semaphore_signal")
def _signal(t: KernelTranslator, eqn: Equation, *leaves: Value) -> None:
    root, transforms, amount, device_id, core = eqn.params["args_tree"].unflatten(leaves)
    if core is not None:
        raise ValueError("a semaphore of a GPU kernel takes no core_index")
    semaphore = _on(t, t.ref(root, transforms), device_id, eqn.params["device_id_type"])
    signal(t, semaphore, amount, _scope(eqn))


@rule("semaphore_signal_parallel")
def _signal_each(t: KernelTranslator, eqn: Equation, *leaves: Value) -> None:
    signals = zip(*eqn.params["args_tree"].unflatten(leaves), strict=True)
    for root, transforms, amount, device_id in signals:
        signal(t, _on(t, t.ref(root, transforms), device_id), amount)


@rule("semaphore_signal_multicast")
def _signal_all(t: KernelTranslator, eqn: Equation, *leaves: Value) -> None:
    root, transforms, amount = eqn.params["args_tree"].unflatten(leaves)
    everywhere = t.ref(root, transforms).on_all(t.geometry.devices, eqn.params["collective_axes"])
    signal(t, everywhere, amount)
    t.b.op("mgpu.fence.proxy_alias")


@rule("semaphore_wait")
def _wait(t: KernelTranslator, eqn: Equation, *leaves: Value) -> None:
    root, transforms, amount, *rest = eqn.params["args_tree"].unflatten(leaves)
    # Before JAX 0.12.2 it is an operand.
    decrement = rest[0].constant if rest else eqn.params["decrement"]
    if decrement is None:
        raise ValueError("semaphore_wait takes a Python bool for `decrement`")
    keep = "" if decrement else " keep"
    wait(t, t.ref(root, transforms), amount, keep + _scope(eqn))
    t.sync_warpgroup()


@rule("semaphore_read")
def _read(t: KernelTranslator, eqn: Equation, *leaves: Value) -> Tile:
    target, typed = _single(t, t.ref(*eqn.params["args_tree"].unflatten(leaves)), "reads")
    return t.b.tile(
        (), tiles.I32, f"mgpu.atomic.load acquire {target} scope system : {typed} -> i32"
    )


@rule("get_global")
def _get_global(t: KernelTranslator, eqn: Equation) -> Value:
    return t.memory.for_grid("global semaphore", eqn.params["what"])


@rule("get_barrier_semaphore")
def _get_barrier_semaphore(t: KernelTranslator, eqn: Equation) -> Value:
    t.barrier_semaphore = t.barrier_semaphore or t.memory.for_grid(
        "barrier semaphore", eqn.outvars[0].aval
    )
    return t.barrier_semaphore
