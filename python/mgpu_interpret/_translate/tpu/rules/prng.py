"""A core's random number generator. It is SplitMix64, and not the hardware's."""

import math

import numpy as np

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._elements import bits_of
from mgpu_interpret._jax_internals import Equation
from mgpu_interpret._translate import tiles
from mgpu_interpret._translate.arithmetic import binary, convert
from mgpu_interpret._translate.ir import Builder, Index, Tile, UnsupportedError
from mgpu_interpret._translate.refs import Ref
from mgpu_interpret._translate.rules import accesses
from mgpu_interpret._translate.tpu.translator import TpuTranslator
from mgpu_interpret._translate.translator import Value

rule = TpuTranslator.rule

_U64 = np.dtype(np.uint64)
_INCREMENT = 0x9E3779B97F4A7C15
_ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1))


def _mix(b: Builder, word: Tile) -> Tile:
    for shift, factor in _ROUNDS:
        folded = binary(b, "xor", word, binary(b, "shift_right_logical", word, shift))
        word = binary(b, "mul", folded, factor)
    return word


def _state(t: TpuTranslator) -> Ref:
    """It starts unwritten, so a draw before any seed is a finding."""
    name = "the seed of the PRNG"
    if name not in t.singletons:
        t.singletons[name] = t.buffers.allocate(name, (), _U64, "SMEM")
    return t.ref(t.singletons[name])


@rule("prng_seed")
def _seed(t: TpuTranslator, _: Equation, *seeds: Tile) -> None:
    b, state = t.b, tiles.constant(t.b, 0, _U64)
    for seed in seeds:
        if seed.shape:
            raise UnsupportedError("a seed that is not a scalar")
        state = _mix(
            b, binary(b, "xor", binary(b, "add", state, _INCREMENT), convert(b, seed, _U64))
        )
    accesses.store(t, _state(t), state)


@rule("random_seed")
def _placeholder_key(t: TpuTranslator, eqn: Equation, _: Tile) -> Tile:
    if not internals.is_stateful_key(eqn.outvars[0].aval):
        raise UnsupportedError("a PRNG key")
    return tiles.constant(t.b, 0, tiles.I32)


@rule("prng_random_bits", "random_bits")
def _random_bits(t: TpuTranslator, eqn: Equation, *key: Value) -> Tile:
    dtype = eqn.outvars[0].aval.dtype
    if key and not (internals.is_stateful_key(eqn.invars[0].aval) and bits_of(dtype) == 32):
        raise UnsupportedError("a PRNG key, or a width other than 32 bits")
    b, shape, ref = t.b, tuple(eqn.params["shape"]), _state(t)
    state = accesses.load(t, ref)

    def after(draws: Index) -> Tile:
        return binary(
            b, "add", state, binary(b, "mul", tiles.from_index(b, draws, _U64), _INCREMENT)
        )

    def draw(*position: Index) -> Tile:
        word = _mix(b, after(b.add(b.flatten(position, shape), 1)))
        return convert(b, binary(b, "shift_right_logical", word, 32), dtype)

    accesses.store(t, ref, after(math.prod(shape)))
    return tiles.generate(b, shape, dtype, draw) if shape else draw()
