"""Loads, stores and atomic updates."""

from typing import Any

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.arithmetic import binary, compare
from mgpu_interpret._translate.ir import Tile, tile_type
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.memory import as_stored
from mgpu_interpret._translate.refs import Ref, View
from mgpu_interpret._translate.translator import Value

rule = KernelTranslator.rule


def _operand(t: KernelTranslator, ref: Ref, mask: Tile | None) -> View:
    return (ref.check_elements(t.b, mask) if mask else ref).operand(t.b)


def _mask_clause(t: KernelTranslator, ref: Ref, mask: Tile | None) -> str:
    return f" mask {tiles.broadcast(t.b, mask, ref.shape)}" if mask else ""


def _warn_if_outside(t: KernelTranslator, ref: Ref) -> None:
    for part, extent in zip(ref.box, ref.base_shape, strict=True):
        first, room = tiles.from_index(t.b, part.start), extent - (part.size - 1) * part.step
        edges = compare(t.b, "lt", first, 0), compare(t.b, "ge", first, room)
        with t.b.when(binary(t.b, "or", *edges)):
            t.warn(f"out_of_bounds_reads lets this load reach outside '{ref.root.name}'")


def load(t: KernelTranslator, ref: Ref, mask: Tile | None = None) -> Tile:
    t.log("SHARED_MEMORY", "reads", ref)
    source = _operand(t, ref, mask)
    clipped = " clipped" if t.option("out_of_bounds_reads") == "uninitialized" else ""
    if clipped:
        _warn_if_outside(t, ref)
    # A tile of 2-bit indices holds pairs too, so it can only be stored again.
    shape, dtype = as_stored(ref.shape, ref.dtype)
    return t.b.tile(
        shape,
        dtype,
        f"mgpu.load {source}{_mask_clause(t, ref, mask)}{clipped} ",
        f": {source.type} -> {tile_type(shape, dtype)}",
    )


def store(t: KernelTranslator, ref: Ref, value: Tile, mask: Tile | None = None) -> None:
    t.log("SHARED_MEMORY", "writes", ref)
    ref.root.is_written = True
    target = _operand(t, ref, mask)
    value = tiles.broadcast(t.b, value, as_stored(ref.shape, ref.dtype)[0])
    masked = _mask_clause(t, ref, mask)
    t.b.op(f"mgpu.store {value} to {target}{masked} : {value.type} to {target.type}")
    if ref.root.space != "regs":
        t.sync_warpgroup()


def _swap(t: KernelTranslator, eqn: Equation, ref: Ref, value: Tile, mask: Tile | None) -> Tile:
    # `ref[...] = x` is a swap too, and must not read what it overwrites.
    is_used = eqn.outvars[0] in t.used
    old = load(t, ref, mask) if is_used else value
    store(t, ref, value, mask)
    return arithmetic.select(t.b, mask, old, value) if mask and is_used else old


@rule("get", "load")
def _get(t: KernelTranslator, eqn: Equation, ref: Value, *leaves: Value) -> Tile:
    return load(t, t.operands(eqn, leaves).ref(ref, "tree"))


@rule("swap")
def _exchange(t: KernelTranslator, eqn: Equation, ref: Value, value: Tile, *leaves: Value) -> Tile:
    return _swap(t, eqn, t.operands(eqn, leaves).ref(ref, "tree"), value, None)


@rule("store")
def _store(t: KernelTranslator, eqn: Equation, ref: Value, value: Tile, *leaves: Value) -> None:
    store(t, t.operands(eqn, leaves).ref(ref, "tree"), value)


@rule("masked_load")
def _masked_load(t: KernelTranslator, eqn: Equation, *leaves: Value) -> Tile:
    ref, transforms, mask, other = eqn.params["args_tree"].unflatten(leaves)
    tile = load(t, t.ref(ref, transforms), mask)
    if mask is None or other is None:
        return tile
    return arithmetic.select(t.b, mask, tile, arithmetic.convert(t.b, other, tile.dtype))


@rule("masked_swap")
def _masked_swap(t: KernelTranslator, eqn: Equation, *leaves: Value) -> Tile:
    ref, transforms, value, mask = eqn.params["args_tree"].unflatten(leaves)
    return _swap(t, eqn, t.ref(ref, transforms), value, mask)


@rule("mgpu_atomic_store")
def _atomic(t: KernelTranslator, eqn: Equation, *leaves: Value) -> None:
    root, transforms, value = eqn.params["args_tree"].unflatten(leaves)
    ref = t.ref(root, transforms)
    t.log("SHARED_MEMORY", "atomically updates", ref)
    ref.root.is_written = True
    target, op = ref.operand(t.b), eqn.params["atomic_type"].value
    scope = " scope system" if ref.is_multimem else ""
    t.b.op(f"mgpu.red {op} {value} to {target}{scope} : {value.type} to {target.type}")


def _everywhere(t: KernelTranslator, eqn: Equation, root: Value, tree: Any, leaves: Any) -> Ref:
    transforms = tree.unflatten(leaves) if tree else ()
    return t.ref(root, [*transforms, internals.MulticastRef(eqn.params["collective_axes"])])


@rule("multimem_store")
def _store_everywhere(
    t: KernelTranslator, eqn: Equation, value: Tile, root: Value, *leaves: Value
) -> None:
    store(t, _everywhere(t, eqn, root, eqn.params["transforms_tree"], leaves), value)


@rule("multimem_load_reduce")
def _load_reduce(t: KernelTranslator, eqn: Equation, root: Value, *leaves: Value) -> Tile:
    ref = _everywhere(t, eqn, root, eqn.params["tree"], leaves)
    t.log("SHARED_MEMORY", "reads every device's", ref)
    source = ref.operand(t.b)
    return t.b.tile(
        ref.shape,
        ref.dtype,
        f"mgpu.multimem.load_reduce {eqn.params['reduction_op']} {source} ",
        f": {source.type} -> {tile_type(ref.shape, ref.dtype)}",
    )
