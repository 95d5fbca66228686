"""Prints and checks. Lines have the form that they have on a GPU."""

import math
import string
from collections.abc import Sequence

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._elements import is_float
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.ir import Tile, UnsupportedError, names, quote, types
from mgpu_interpret._translate.kernel_translator import KernelTranslator
from mgpu_interpret._translate.translator import Value

rule = KernelTranslator.rule


def _split_format(text: str) -> list[str]:
    """Returns the text before, between and after the placeholders."""
    pieces = [""]
    for literal, field, _, _ in string.Formatter().parse(text):
        pieces[-1] += literal
        if field is not None:
            pieces.append("")
    # The dialect has no way to print a pair of braces.
    return [piece.replace("{}", "{ }") for piece in pieces]


def _print(t: KernelTranslator, pieces: Sequence[str], values: Sequence[Tile]) -> None:
    values = [v if is_float(v.dtype) else arithmetic.convert(t.b, v, tiles.I64) for v in values]
    listed = f", {names(values)} : {types(values)}" if values else ""
    t.b.op(f"mgpu.print {quote('{}'.join(pieces))}{listed}")


@rule("debug_print")
def _debug_print(t: KernelTranslator, eqn: Equation, *operands: Tile) -> None:
    print_values(t, eqn.params["fmt"], internals.print_arguments(eqn.params, operands)[0])


def print_values(t: KernelTranslator, text: str, args: list[Value]) -> None:
    b, pieces = t.b, _split_format(text)
    if len(args) != len(pieces) - 1:
        raise TypeError(f"{text!r} takes {len(pieces) - 1} values, found {len(args)}")
    for i, arg in reversed(list(enumerate(args))):
        if not isinstance(arg, Tile):
            pieces[i : i + 2] = [f"{pieces[i]}{args.pop(i)}{pieces[i + 1]}"]
    if len(args) != 1 or not args[0].shape:
        _print(t, pieces, args)
        return
    [array], flat = args, b.new_name()
    with b.inside() as body:
        position = b.unflatten(flat, array.shape)
        around = [f"{pieces[0]}[", *[", "] * (len(position) - 1), "]: ", pieces[1]]
        indices = [tiles.from_index(b, index) for index in position]
        _print(t, around, [*indices, tiles.element(b, array, position)])
    size = b.index(math.prod(array.shape))
    b.op(f"scf.for {flat} = {b.index(0)} to {size} step {b.index(1)} ", body)


@rule("check")
def _check(t: KernelTranslator, eqn: Equation, *operands: Tile) -> None:
    if not eqn.params["debug"]:
        raise UnsupportedError("a check that is no debug check")
    if internals.debug_checks_enabled():
        for failed, message in internals.failed_checks(eqn.params, operands):
            t.b.op(f"mgpu.assert {arithmetic.binary(t.b, 'xor', failed, 1)}, {quote(message)}")


@rule("print_layout")
def _print_layout(_: KernelTranslator, __: Equation, *___: Value) -> None:
    """It prints when the kernel is compiled, not when it runs."""
