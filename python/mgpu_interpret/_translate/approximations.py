"""What Mosaic GPU computes under `approx_math`, where that is not the true value in f32."""

import functools
import math
from collections.abc import Callable

import numpy as np

from mgpu_interpret._translate.arithmetic import apply, binary, bitcast, compare, convert, select
from mgpu_interpret._translate.ir import Builder, Tile

_F64, _I64 = np.dtype(np.float64), np.dtype(np.int64)


def _flush(b: Builder, x: Tile) -> Tile:
    is_subnormal = compare(b, "lt", apply(b, "math.absf", x), float(np.finfo(x.dtype).tiny))
    return select(b, is_subnormal, apply(b, "math.copysign", 0, x), x)


def _exp2(b: Builder, x: Tile) -> Tile:
    return _flush(b, apply(b, "math.exp2", x))


def _log2(b: Builder, x: Tile) -> Tile:
    return apply(b, "math.log2", _flush(b, x))


def _of_reduced_angle(op: str, b: Builder, x: Tile) -> Tile:
    """A GPU turns an angle into revolutions with one multiplication, which it cuts to f32."""
    exact = binary(b, "mul", convert(b, x, _F64), float(np.float32(1 / math.tau)))
    cut = bitcast(b, binary(b, "and", bitcast(b, exact, _I64), -(1 << 29)), _F64)
    fraction = select(
        b, compare(b, "eq", cut, 0), cut, binary(b, "sub", cut, apply(b, "math.roundeven", cut))
    )
    return convert(b, apply(b, op, binary(b, "mul", fraction, math.tau)), x.dtype)


APPROXIMATIONS: dict[str, Callable[[Builder, Tile], Tile]] = {
    "exp2": _exp2,
    "exp": lambda b, x: _exp2(b, binary(b, "mul", x, math.log2(math.e))),
    "log2": _log2,
    "log": lambda b, x: binary(b, "mul", _log2(b, x), math.log(2)),
    "sin": functools.partial(_of_reduced_angle, "math.sin"),
    "cos": functools.partial(_of_reduced_angle, "math.cos"),
}
