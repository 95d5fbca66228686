"""Makes small Pallas kernels from a seed."""

import functools
import random

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import mosaic_gpu as plgpu
from kernels import kernel

SIZE = 1024
FLOATS = [np.float32, np.float16, ml_dtypes.bfloat16]
INTEGERS = [np.int32, np.uint32, np.int16]
NARROW = [getattr(ml_dtypes, f"float8_{name}") for name in ("e4m3fn", "e5m2", "e8m0fnu")]
NARROW.append(ml_dtypes.float4_e2m1fn)
SPECIAL_FLOATS = [0, np.nan, np.inf, 1, 0.5, 1.5, 2.5, 1e-40, 5.9e-39, 3e38, 2**31, 65520, 464, 88]
SPECIAL_INTEGERS = [0, 1, 2, 31, 32, 33, 2**15, 2**31, 2**31 - 1, 2**24 + 2**16 + 1]


def _unary(*functions):
    return [lambda x, _, function=function: function(x) for function in functions]


def _choosing(*comparisons):
    return [lambda x, y, holds=holds: jnp.where(holds(x, y), x, y) for holds in comparisons]


def _through(dtype):
    return lambda x, _: x.astype(dtype).astype(x.dtype)


def _narrowed(dtype):
    return lambda x, _: x.astype(np.float32).astype(dtype).astype(np.float32).astype(x.dtype)


_COMMON = [
    *(lax.add, lax.sub, lax.mul, lax.max, lax.min),
    *_choosing(lax.lt, lax.le, lax.eq, lax.ne),
    *_unary(lax.square, lambda x: x**3, lambda x: jnp.full_like(x, jnp.max(x))),
    *map(_through, FLOATS + INTEGERS),
]
_OF_FLOATS = [
    *(lax.div, lax.atan2, lambda x, y: lax.clamp(y, x, -y)),
    *_unary(lax.neg, lax.abs, lax.exp, lax.exp2, lax.log, lax.rsqrt, lax.tanh, lax.logistic),
    *_unary(lax.sin, lax.cos, lax.erf, lax.round, jnp.rint),
    *map(_narrowed, NARROW),
]
_OF_INTEGERS = [
    *(lax.bitwise_xor, lax.bitwise_and, lax.shift_left, lax.shift_right_logical),
    *_unary(lax.sign, lax.bitwise_not, lambda x: jnp.full_like(x, jnp.sum(x, dtype=x.dtype))),
    lambda x, y: x // ((y & 63) + 1),
    lambda x, y: lax.rem(x, (y & 63) + 1),
]


def _draw(rng, dtype):
    """Returns special values of both signs, random bits and ordinary numbers."""
    special = np.array(SPECIAL_FLOATS if dtype in FLOATS else SPECIAL_INTEGERS)
    bits = np.frombuffer(rng.bytes(SIZE // 4 * np.dtype(dtype).itemsize), dtype)
    with np.errstate(all="ignore"):
        chosen = rng.choice(np.concatenate([special, -special]), SIZE // 2).astype(dtype)
        return np.concatenate([chosen, bits, rng.normal(0, 4, SIZE // 4).astype(dtype)])


def _params(rng):
    return plgpu.CompilerParams(lowering_semantics=rng.choice(list(plgpu.LoweringSemantics)))


def computing(seed):
    """Returns a kernel that applies random operations to special values, and its inputs."""
    rng, numbers = random.Random(seed), np.random.default_rng(seed)
    dtype = rng.choice(FLOATS + FLOATS + INTEGERS)
    ops = _COMMON + (_OF_FLOATS if dtype in FLOATS else _OF_INTEGERS)
    steps = [(rng.choice(ops), rng.randrange(3 + i), rng.randrange(3 + i)) for i in range(10)]
    inputs = [_draw(numbers, dtype) for _ in range(2)]

    def body(x, y, out):
        # The sign of a NaN that an operation has made is not defined, so this one comes first.
        values = [x[...], y[...], lax.sign(x[...])]
        for row, (op, left, right) in enumerate(steps):
            values.append(op(values[left], values[right]))
            out[row] = values[-1]

    outputs = np.empty((len(steps), SIZE), dtype)
    return kernel(body, outputs, compiler_params=_params(rng)), inputs


class _Agent:
    """What one warpgroup can do. Each step adds what it reads to `total`."""

    def __init__(self, number, x, spill, tile, cell, loaded, meeting):
        self.number, self.x, self.spill = number, x, spill
        self.tile, self.cell, self.loaded, self.meeting = tile, cell, loaded.at[number], meeting
        self.total = x[pl.ds(0, 128)]

    def part(self, row):
        return self.tile.at[pl.ds(row * 128, 128)]

    def store(self, row):
        self.part(row)[...] = self.total + 1

    def load(self, row):
        self.total += self.tile[pl.ds(row * 128 + 32 * (row % 2 == 0), 128)]

    def add(self, row):
        plgpu.atomic_add(self.part(row), self.total)

    def count(self, _):
        self.cell[self.number] = self.cell[self.number] + 1

    def peek(self, row):
        self.total += self.tile[row * 128 + 100]

    def reduce(self, _):
        self.total += jnp.sum(self.total)

    def fence(self, _):
        plgpu.commit_smem()

    def copy_in(self, row):
        plgpu.commit_smem()
        plgpu.copy_gmem_to_smem(self.x.at[pl.ds(128, 128)], self.part(row), self.loaded)
        plgpu.barrier_wait(self.loaded)

    def copy_out(self, row, is_fenced=True):
        if is_fenced:
            plgpu.commit_smem()
        plgpu.copy_smem_to_gmem(self.part(row), self.spill.at[self.number])
        plgpu.wait_smem_to_gmem(0)

    def meet(self, _):
        plgpu.barrier_arrive(self.meeting)
        plgpu.barrier_wait(self.meeting)


_STEPS = {
    _Agent.store: 4,
    _Agent.load: 4,
    _Agent.add: 4,
    _Agent.count: 3,
    _Agent.peek: 2,
    _Agent.reduce: 2,
    _Agent.fence: 2,
    _Agent.copy_in: 2,
    _Agent.copy_out: 2,
    functools.partial(_Agent.copy_out, is_fenced=False): 1,
}


def synchronising(seed):
    """Returns a kernel whose warpgroups share a tile, with or without races, and its inputs."""
    rng = random.Random(seed)
    count = rng.choice([1, 1, 2])

    def draw(number):
        steps = rng.choices(list(_STEPS), list(_STEPS.values()), k=rng.randint(1, 3))
        # Most keep to the warpgroup's own two rows.
        return [(step, (2 * number + rng.choice([0, 0, 0, 1, 1, 2])) % 4) for step in steps]

    rounds = [[draw(number) for number in range(count)] for _ in range(rng.randint(1, 2))]

    def body(x, out, spill, tile, cell, *barriers):
        def run(number):
            agent = _Agent(number, x, spill, tile, cell, *barriers)
            cell[number] = jnp.int32(0)
            for row in range(number, 4, count):
                agent.store(row)
            agent.copy_out(number)
            for steps in rounds:
                agent.meet(None)
                for step, row in steps[number]:
                    step(agent, row)
            out[number] = agent.total + cell[number]

        for number in range(count):
            pl.when(lax.axis_index("wg") == number)(functools.partial(run, number))

    scratch = [plgpu.SMEM((512,), np.int32), plgpu.SMEM((2,), np.int32)]
    scratch += [plgpu.Barrier(num_barriers=2), plgpu.Barrier(num_arrivals=count)]
    outputs = (jax.ShapeDtypeStruct((count, 128), np.int32),) * 2
    options = {"num_threads": count, "thread_name": "wg", "compiler_params": _params(rng)}
    return kernel(body, outputs, scratch, **options), [np.arange(256, dtype=np.int32)]
