"""Calls, branches and loops."""

from collections.abc import Sequence
from typing import Any

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.ir import Block, Builder, Text, Tile, types
from mgpu_interpret._translate.translator import Translator, Value

rule = Translator.rule

CALLS = (
    "checkpoint",
    "closed_call",
    "custom_jvp_call",
    "custom_vjp_call",
    "custom_vmap_call",
    "eval_jaxpr",
    "jit",
    "remat2",
)


def _fresh(b: Builder, like: Sequence[Any]) -> list[Tile]:
    return [b.new_tile(tuple(item.shape), item.dtype) for item in like]


def _bind(variables: Sequence[Tile], values: Sequence[Tile]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in zip(variables, values, strict=True))


@rule(*CALLS)
def _call(t: Translator, eqn: Equation, *args: Value) -> list[Value]:
    [jaxpr] = [eqn.params[key] for key in ("jaxpr", "call_jaxpr", "call") if key in eqn.params]
    return t.call(jaxpr, args)


def call_with_state(
    t: Translator, eqn: Equation, args: Sequence[Value]
) -> tuple[list[Value], list[Value]]:
    """Runs the body of a `run_state`, in which arrays stand in for their own refs.

    Returns what the body returns, and the final state of each argument.
    """
    jaxpr = eqn.params["jaxpr"]
    is_array = [
        not isinstance(outer.aval, internals.AbstractRef) and not internals.is_accumulator(own.aval)
        for outer, own in zip(eqn.invars, jaxpr.invars, strict=True)
    ]
    results = t.call(internals.discharge_refs(jaxpr, is_array) if any(is_array) else jaxpr, args)
    returned, finals = results[: len(jaxpr.outvars)], iter(results[len(jaxpr.outvars) :])
    return returned, [next(finals) if own else arg for arg, own in zip(args, is_array, strict=True)]


@rule("run_state")
def _run_state(t: Translator, eqn: Equation, *args: Value) -> list[Value]:
    return call_with_state(t, eqn, args)[1]


@rule("cond")
def _cond(t: Translator, eqn: Equation, which: Value, *args: Value) -> list[Tile]:
    b = t.b
    results = _fresh(b, [variable.aval for variable in eqn.outvars])
    regions = []
    for branch in eqn.params["branches"]:
        with b.inside() as region:
            b.terminate("scf.yield", t.call_for_tiles(branch, args))
        regions.append(region)
    typed = f" -> ({types(results)})" if results else ""
    if len(regions) == 2:
        is_second = arithmetic.compare(b, "ne", t.tile(which), 0)
        b.op(f"scf.if {is_second}{typed} ", regions[1], " else ", regions[0], results=results)
        return results
    cases: list[Text | Block] = []
    for number, region in enumerate(regions[:-1]):
        cases += [f" case {number} ", region]
    typed = f" -> {types(results)}" if results else ""
    head = f"scf.index_switch {b.index(tiles.to_index(b, t.tile(which)))}{typed}"
    b.op(head, *cases, " default ", regions[-1], results=results)
    return results


@rule("while")
def _while(t: Translator, eqn: Equation, *args: Value) -> list[Tile]:
    b, split = t.b, eqn.params["cond_nconsts"]
    end = split + eqn.params["body_nconsts"]
    initial = [t.tile(arg) for arg in args[end:]]
    tested, carried, results = (_fresh(b, initial) for _ in range(3))

    def goes_on(state: Sequence[Tile]) -> Tile:
        return t.call_for_tiles(eqn.params["cond_jaxpr"], [*args[:split], *state])[0]

    with b.inside() as test:
        each = goes_on(tested)
        some = arithmetic.reduce(b, "or", each, range(len(each.shape)))
        b.terminate(f"scf.condition({some})", tested)
    with b.inside() as body:
        b.label(carried)
        updated = t.call_for_tiles(eqn.params["body_jaxpr"], [*args[split:end], *carried])
        if each.shape:
            # Under vmap, the members of the batch that have finished keep their state.
            each = goes_on(carried)
            masks = [tiles.broadcast(b, each, old.shape, range(len(each.shape))) for old in carried]
            choices = zip(masks, updated, carried, strict=True)
            updated = [arithmetic.select(b, *choice) for choice in choices]
        b.terminate("scf.yield", updated)
    head = f"scf.while ({_bind(tested, initial)}) : ({types(initial)}) -> ({types(initial)}) "
    b.op(head, test, " do ", body, results=results)
    return results


@rule("scan")
def _scan(t: Translator, eqn: Equation, *args: Value) -> list[Tile]:
    b, length = t.b, eqn.params["length"]
    num_constants, num_carried = internals.scan_counts(eqn.params)
    arrays = [t.tile(arg) for arg in args[num_constants:]]
    stacks = [tiles.empty(b, v.aval.shape, v.aval.dtype) for v in eqn.outvars[num_carried:]]
    initial = [*arrays[:num_carried], *stacks]
    carried, results, step = _fresh(b, initial), _fresh(b, initial), b.new_name()
    with b.inside() as body:
        row = b.add(length - 1, b.multiply(step, -1)) if eqn.params["reverse"] else step
        rows = []
        for array in arrays[num_carried:]:
            shape = array.shape[1:]
            taken = tiles.take(b, array, [row, *[0] * len(shape)], (1, *shape))
            rows.append(tiles.reshape(b, taken, shape))
        updated = t.call_for_tiles(
            eqn.params["jaxpr"], [*args[:num_constants], *carried[:num_carried], *rows]
        )
        for i in range(num_carried, len(updated)):
            shape = updated[i].shape
            part = tiles.reshape(b, updated[i], (1, *shape))
            updated[i] = tiles.put(b, carried[i], [row, *[0] * len(shape)], part)
        b.terminate("scf.yield", updated)
    head = f"scf.for {step} = {b.index(0)} to {b.index(length)} step {b.index(1)} "
    if initial:
        head += f"iter_args({_bind(carried, initial)}) -> ({types(initial)}) "
    b.op(head, body, results=results)
    return results
