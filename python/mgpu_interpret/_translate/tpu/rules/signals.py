"""DMAs and semaphores, on this core or on another."""

from collections.abc import Mapping
from typing import Any

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.ir import Index, UnsupportedError, quote
from mgpu_interpret._translate.rules import semaphores
from mgpu_interpret._translate.tpu.memory import Buffer
from mgpu_interpret._translate.tpu.translator import TpuTranslator
from mgpu_interpret._translate.tpu.windows import start_dma
from mgpu_interpret._translate.translator import Value

rule = TpuTranslator.rule


def _find(
    t: TpuTranslator, eqn: Equation, device_id: Any, core_index: Any = None
) -> tuple[Index | None, Index | None]:
    """Returns the device and the core that an op names, each None if it is the agent's own."""
    b, devices = t.b, t.geometry.devices
    if isinstance(device_id, Mapping):
        device_id = dict(device_id)
        for axis in set(t.core_axes) & device_id.keys():
            if core_index is not None:
                raise ValueError(f"core_index and the axis {axis!r} of device_id both name a core")
            core_index = device_id.pop(axis)
        device_id = device_id or None
    device = core = None
    if device_id is not None:
        device, others = devices.find(b, device_id, eqn.params["device_id_type"])
        if others:
            axes = (*devices.names, *t.core_axes)
            raise ValueError(f"a device id may have the axes {axes}, found {tuple(others)}")
    if core_index is not None:
        core = tiles.to_index(b, core_index)
        exists = b.value(f"arith.cmpi ult, {b.index(core)}, {b.index(t.cores)} : index")
        b.op(f"mgpu.assert {exists}, ", quote(f"a core index must be less than {t.cores}"))
    return device, core


@rule("semaphore_signal")
def _signal(t: TpuTranslator, eqn: Equation, *leaves: Value) -> None:
    root, transforms, amount, device_id, core_index = eqn.params["args_tree"].unflatten(leaves)
    place = _find(t, eqn, device_id, core_index)
    semaphore = t.window(internals.TransformedRef(root, tuple(transforms)), *place)
    semaphores.signal(t, semaphore.as_ref(), amount)


@rule("get_barrier_semaphore")
def _get_barrier_semaphore(t: TpuTranslator, eqn: Equation) -> Buffer:
    name = "barrier semaphore"
    if name not in t.singletons:
        t.singletons[name] = t.buffers.for_aval(name, eqn.outvars[0].aval)
    return t.singletons[name]


@rule("get_global")
def _get_global(t: TpuTranslator, eqn: Equation) -> Buffer:
    return t.buffers.for_aval("global semaphore", eqn.params["what"])


@rule("dma_start")
def _start(t: TpuTranslator, eqn: Equation, *leaves: Value) -> None:
    source, target, received, sent, device_id = eqn.params["tree"].unflatten(leaves)
    if eqn.params["add"]:
        raise UnsupportedError("a DMA that adds")
    if received is None:
        raise UnsupportedError("a DMA without a semaphore")
    place = _find(t, eqn, device_id)
    start_dma(
        t.b,
        t.window(source),
        t.window(target, *place),
        t.window(received, *place),
        None if sent is None else t.window(sent),
    )


@rule("dma_wait")
def _wait(t: TpuTranslator, eqn: Equation, *leaves: Value) -> None:
    """A wait for the sending side comes with the two sides swapped."""
    _, ref, semaphore, _, _ = eqn.params["tree"].unflatten(leaves)
    if semaphore is None:
        raise UnsupportedError("a DMA without a semaphore")
    size = tiles.from_index(t.b, t.window(ref).count_bytes(t.b))
    semaphores.wait(t, t.window(semaphore).as_ref(), size)
