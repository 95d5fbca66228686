"""Makes the bits of numbers, from integers alone, so that every host makes the same."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np


def draw_bits(random, bits, shape):
    return random.randint(0, 2**bits, shape, dtype=np.uint64)


@dataclass(frozen=True)
class Float:
    exponent_bits: int
    mantissa_bits: int

    @property
    def bits(self):
        return 1 + self.exponent_bits + self.mantissa_bits

    @property
    def bias(self):
        return 2 ** (self.exponent_bits - 1) - 1

    @property
    def sign(self):
        return 1 << (self.bits - 1)

    @property
    def infinity(self):
        return (2**self.exponent_bits - 1) << self.mantissa_bits

    def power(self, exponent):
        return min(max(exponent + self.bias, 0) << self.mantissa_bits, self.infinity - 1)

    def list_specials(self):
        """The most telling come first."""
        one, normal, half = self.power(0), 1 << self.mantissa_bits, 1 << (self.mantissa_bits - 1)
        top, sign = self.infinity, self.sign
        values = [0, sign, one, sign | one + 1, top, sign | top, top + half + 1, sign | 1, top - 1]
        values += [normal, normal - 1, one - 1, sign | top + 1, 1, sign | normal, sign | top - 1]
        values += [self.power(-1), sign | one + half, self.power(1) + half // 2, sign - 1]
        return np.array(values, np.uint64)

    def list_edges(self):
        """Numbers around those at which an integer or a narrower float overflows or ends."""
        exponents = [-150, -149, -134, -133, -127, -126, -25, -24, -17, -16, -14, -10, -9, -6]
        exponents += [7, 8, 15, 16, 31, 32, 63, 64, 126, 127, 128]
        powers = [self.power(exponent) for exponent in exponents]
        below = [1, *(1 << (self.mantissa_bits - n) for n in (8, 11, 24) if n < self.mantissa_bits)]
        values = {max(power - step, 0) for power in powers for step in (0, *below)}
        return np.array([v | sign for v in sorted(values) for sign in (0, self.sign)], np.uint64)

    def draw(self, random, shape, lowest=-3, highest=3):
        """Finite numbers with either sign, and an exponent in that range."""
        top = 2**self.exponent_bits - 2
        low, high = (min(max(exponent + self.bias, 0), top) for exponent in (lowest, highest))
        exponents = random.randint(low, high + 1, shape, dtype=np.uint64)
        signs = draw_bits(random, 1, shape) * np.uint64(self.sign)
        mantissas = draw_bits(random, self.mantissa_bits, shape)
        return signs | exponents << np.uint64(self.mantissa_bits) | mantissas

    def shorten(self, random, values):
        """Clears the ends of mantissas, which makes exact results and ties likely."""
        cut = random.randint(0, self.mantissa_bits + 1, values.shape, dtype=np.uint64)
        return values >> cut << cut

    def draw_mixed(self, random, count):
        near, far = self.draw(random, count), self.draw(random, count, -26, 33)
        tiny = self.draw(random, count, -self.bias, 2 - self.bias)
        kinds = [near, self.shorten(random, near), self.shorten(random, far), tiny]
        kinds += [near, far, draw_bits(random, self.bits, count)]
        return np.stack(kinds)[random.randint(0, len(kinds), count), np.arange(count)]

    def draw_small_integers(self, random, shape):
        """Any sum of their products is exact."""
        magnitudes = [self.power(0), self.power(1), self.power(1) | 1 << (self.mantissa_bits - 1)]
        values = np.array([0, *magnitudes, *(m | self.sign for m in magnitudes)], np.uint64)
        return values[random.randint(0, len(values), shape)]


@dataclass(frozen=True)
class Integer:
    bits: int

    def list_specials(self):
        top = 2 ** (self.bits - 1)
        values = [0, 1, -1, top, top - 1, 2, 31, 32, -2, 33, 7, 8, 15, 16, 63, 64, 255, 256]
        return np.array([v % 2**self.bits for v in [*values, top + 1, -128]], np.uint64)

    def list_edges(self):
        powers = [2**n for n in (7, 8, 11, 15, 16, 24, 31, 32, 53) if n < self.bits]
        values = [s * (power + step) for power in powers for step in (-1, 0, 1, 3) for s in (1, -1)]
        return np.array([v % 2**self.bits for v in values], np.uint64)

    def draw_mixed(self, random, count):
        shifts = random.randint(0, self.bits, count, dtype=np.uint64) * draw_bits(random, 1, count)
        return draw_bits(random, self.bits, count) >> shifts


class Divisor(Integer):
    """PTX does not say what a division by zero gives."""

    def list_specials(self):
        return np.maximum(super().list_specials(), 1)

    def draw_mixed(self, random, count):
        return np.maximum(super().draw_mixed(random, count), 1)


@dataclass(frozen=True)
class Pair:
    half: Float | Integer

    @property
    def bits(self):
        return 2 * self.half.bits

    def _pack(self, low, high):
        return low | high << np.uint64(self.half.bits)

    def list_specials(self):
        return self._pack(self.half.list_specials(), self.half.list_specials()[::-1])

    def list_edges(self):
        return self._pack(self.half.list_edges(), self.half.list_edges()[::-1])

    def draw_mixed(self, random, count):
        return self._pack(self.half.draw_mixed(random, count), self.half.draw_mixed(random, count))


TYPES = {
    "f64": Float(11, 52),
    "f32": Float(8, 23),
    "tf32": Float(8, 23),
    "f16": Float(5, 10),
    "bf16": Float(8, 7),
    "e4m3": Float(4, 3),
    "e5m2": Float(5, 2),
    **{f"{kind}{bits}": Integer(bits) for kind in "bsu" for bits in (1, 4, 8, 16, 32, 64)},
    **{f"nonzero{bits}": Divisor(bits) for bits in (16, 32, 64)},
}
TYPES |= {f"{name}x2": Pair(TYPES[name]) for name in ("f16", "bf16", "e4m3", "e5m2", "b16")}
DTYPES = {
    "f64": np.float64,
    "f32": np.float32,
    "tf32": np.float32,
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
}


def narrow(values, bits):
    return values.astype(f"u{max(bits // 8, 1)}")


def draw_operands(random, names, count):
    """Returns a row for each operand. It starts with all combinations of special values."""
    types = [TYPES[name] for name in names]
    if len(types) == 1:
        fixed = [np.concatenate([types[0].list_specials(), types[0].list_edges()])]
    else:
        each = {2: 20, 3: 9, 4: 5}[len(types)]
        fixed = [grid.ravel() for grid in np.meshgrid(*(t.list_specials()[:each] for t in types))]
    rest = count - len(fixed[0])
    drawn = [kind.draw_mixed(random, rest) for kind in types]
    return np.concatenate([fixed, drawn], axis=1)
