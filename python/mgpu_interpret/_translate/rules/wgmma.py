"""Hopper's tensor core. Pallas commits each wgmma as a group of its own (WG8)."""

from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate.ir import Tile
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.refs import Ref, View
from mgpu_interpret._translate.rules import accesses
from mgpu_interpret._translate.rules.barriers import static_count
from mgpu_interpret._translate.translator import Value

rule = KernelTranslator.rule


def view_operand(t: KernelTranslator, ref: Ref) -> View:
    ref.root.is_mma_operand = True
    t.log("SHARED_MEMORY", "starts an MMA on", ref)
    return ref.view(t.b)


def set_registers(t: KernelTranslator, registers: Value, value: Tile) -> None:
    accesses.store(t, t.ref(registers), value)
    t.b.op("mgpu.wgmma.fence")


@rule("wgmma_ref")
def _wgmma(
    t: KernelTranslator, eqn: Equation, acc: Value, a: Value, b: Value, *rest: Value
) -> None:
    if isinstance(a, Tile):
        a, value = t.memory.registers("the left operand", a.shape, a.dtype), a
        set_registers(t, a, value)
    operands = t.operands(eqn, rest)
    into = operands.ref(acc, "acc_transforms_tree").view(t.b)
    left = view_operand(t, operands.ref(a, "a_transforms_tree"))
    right = view_operand(t, operands.ref(b, "b_transforms_tree"))
    t.b.op(f"mgpu.wgmma {left}, {right} into {into} : {left.type}, {right.type} into {into.type}")
    t.b.op("mgpu.wgmma.commit")


@rule("wgmma_wait")
def _wait(t: KernelTranslator, eqn: Equation, *count: Tile) -> None:
    t.b.op(f"mgpu.wgmma.wait {static_count(eqn, count)}")


@rule("wgmma_accumulator_deref")
def _read_accumulator(t: KernelTranslator, eqn: Equation, acc: Value) -> Tile:
    if eqn.params["wait_n"] is not None:
        t.b.op(f"mgpu.wgmma.wait {eqn.params['wait_n']}")
    tile = accesses.load(t, t.ref(acc))
    # Mosaic GPU reads a value and leaves the accumulator alone, so no fence is owed (WG2).
    t.b.op("mgpu.wgmma.fence")
    return tile


@rule("wgmma_accumulator_store")
def _write_accumulator(t: KernelTranslator, _: Equation, acc: Value, value: Tile) -> Tile:
    set_registers(t, acc, value)
    return value
