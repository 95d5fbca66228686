"""DMAs and semaphores, on this core or on another."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret import _sources
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.ir import Index, Tile, UnsupportedError, quote
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.rules import semaphores
from mgpu_interpret._translate.tpu import padding
from mgpu_interpret._translate.tpu.memory import Buffer
from mgpu_interpret._translate.tpu.translator import TpuTranslator
from mgpu_interpret._translate.tpu.windows import Span, check_match
from mgpu_interpret._translate.translator import Value

rule = TpuTranslator.rule

# A device and a core, each None if it is the agent's own.
type _Place = tuple[Index | None, Index | None]


def _find(t: TpuTranslator, eqn: Equation, device_id: Any, core_index: Any = None) -> _Place:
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
    if t.probe and root is t.probe.semaphore:
        t.probe.hold(*place, amount)
        return
    semaphore = t.window(internals.TransformedRef(root, tuple(transforms)), *place)
    semaphores.signal(t, semaphore.as_ref(), amount)


@rule("semaphore_read")
def _read(t: TpuTranslator, eqn: Equation, *leaves: Value) -> Value:
    root, _ = eqn.params["args_tree"].unflatten(leaves)
    if t.probe and root is t.probe.semaphore:
        t.warn("this count may include signals from the next launch")
    return KernelTranslator.rules["semaphore_read"](t, eqn, *leaves)


@rule("get_barrier_semaphore")
def _get_barrier_semaphore(t: TpuTranslator, eqn: Equation) -> Buffer:
    if t.probe:
        return t.probe.semaphore
    name = "barrier semaphore"
    if name not in t.singletons:
        t.singletons[name] = t.buffers.for_aval(name, eqn.outvars[0].aval)
    return t.singletons[name]


@rule("get_global")
def _get_global(t: TpuTranslator, eqn: Equation) -> Buffer:
    return t.buffers.for_aval("global semaphore", eqn.params["what"])


def _count_unpadded(t: TpuTranslator, *refs: Value) -> list[Tile] | None:
    """`emit_pipeline` rounds a block at the edge up to whole tiles."""
    is_pipeline = t.helper is not None and t.helper.file == _sources.TPU_PIPELINE
    if not is_pipeline and t.option("buffer_bounds") != "padded":
        return None
    transformed = [ref for ref in refs if isinstance(ref, internals.TransformedRef)]
    sides = (padding.count_unpadded(t.b, ref.ref, ref.transforms) for ref in transformed)
    least = functools.partial(functools.reduce, functools.partial(arithmetic.binary, t.b, "min"))
    return [least(counts) for counts in zip(*filter(None, sides), strict=False)] or None


def _for_each_choice(t: TpuTranslator, refs: Sequence[Value], emit: Callable[..., None]) -> None:
    """Calls `emit` with plain refs, in a branch for each that `pl.select_ref` may pick."""
    for i, ref in enumerate(refs):
        if choice := internals.split_choice(ref):
            index, options = choice
            index = tiles.from_index(t.b, tiles.to_index(t.b, index))
            index = arithmetic.clamp(t.b, 0, index, len(options) - 1)
            for number, option in enumerate(options):
                with t.b.when(arithmetic.compare(t.b, "eq", index, number)):
                    _for_each_choice(t, [*refs[:i], option, *refs[i + 1 :]], emit)
            return
    emit(*refs)


@rule("dma_start")
def _start(t: TpuTranslator, eqn: Equation, *leaves: Value) -> None:
    *refs, device_id = eqn.params["tree"].unflatten(leaves)
    if eqn.params["add"]:
        raise UnsupportedError("a DMA that adds")
    _for_each_choice(t, refs, functools.partial(_copy, t, _find(t, eqn, device_id)))


def _copy(
    t: TpuTranslator, place: _Place, source: Value, target: Value, received: Value, sent: Value
) -> None:
    if received is None:
        raise UnsupportedError("a DMA without a semaphore")
    b = t.b
    read, written = t.window(source), t.window(target, *place)
    signals = [t.window(received, *place), *([] if sent is None else [t.window(sent)])]
    if (counts := _count_unpadded(t, source, target)) is None:
        t.start_dma(read, written, *signals)
        return
    check_match(read, written)
    spans = [Span(0, tiles.to_index(b, count)) for count in counts]
    t.start_dma(read.slice(b, spans), moved := written.slice(b, spans), *signals)
    # The semaphores count the padding too.
    whole, part = (tiles.from_index(b, window.count_bytes(b)) for window in (written, moved))
    rest = arithmetic.binary(b, "sub", whole, part)
    with b.when(arithmetic.compare(b, "gt", rest, 0)):
        for semaphore in signals:
            semaphores.signal(t, semaphore.as_ref(), rest)


@rule("dma_wait")
def _wait(t: TpuTranslator, eqn: Equation, *leaves: Value) -> None:
    """A wait for the sending side comes with the two sides swapped."""
    _, ref, semaphore, _, _ = eqn.params["tree"].unflatten(leaves)
    if semaphore is None:
        raise UnsupportedError("a DMA without a semaphore")

    def wait(ref: Value, semaphore: Value) -> None:
        size = tiles.from_index(t.b, t.window(ref).count_bytes(t.b))
        semaphores.wait(t, t.window(semaphore).as_ref(), size)

    _for_each_choice(t, [ref, semaphore], wait)
