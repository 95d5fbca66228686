"""The layouts that the PTX ISA gives matrix fragments, and the steps of kernels that use them."""

from contextlib import contextmanager

import numpy as np
from harness import DTYPES, bits_of, is_float, random_array
from threads import WARP, Threads

ELEMENTS = {
    "f16": "f16",
    "bf16": "bf16",
    "tf32": "f32",
    "f32": "f32",
    "f64": "f64",
    "e4m3": "f8E4M3FN",
    "e5m2": "f8E5M2",
    "s32": "i32",
    "s8": "i8",
    "u8": "ui8",
    "s4": "i4",
    "u4": "ui4",
    "b1": "i1",
}


def width(name):
    return 8 if name in ("e4m3", "e5m2") else int(name.lstrip("bfstu"))


def random_matrix(rng, shape, name):
    """Floats are small integers, so that no order of summation rounds."""
    element = ELEMENTS[name]
    if is_float(element) or name == "s32":
        return rng.integers(-3, 4, shape).astype(DTYPES[element])
    return random_array(rng, shape, element)


def pack(elements, name):
    """Packs the last axis into registers, from the low bits up."""
    raw = np.ascontiguousarray(bits_of(elements))
    if width(name) < 8:
        bits = np.unpackbits(raw[..., None], axis=-1, count=width(name), bitorder="little")
        raw = np.packbits(bits.reshape(*raw.shape[:-1], -1), axis=-1, bitorder="little")
    return raw.view(np.int64 if name == "f64" else np.int32)


def distribute(matrix, place):
    """Row `lane` of the result has the elements at `place(group, thread, i)`."""
    lane, i = np.indices((32, matrix.size // 32))
    return matrix[place(lane >> 2, lane % 4, i)]


def fragment_of_a(matrix, name):
    per = max(32 // width(name), 1)
    if len(matrix) == 8:
        return pack(distribute(matrix, lambda g, t, i: (g, t * per + i)), name)

    def place(g, t, i):
        return g + 8 * (i // per % 2), t * per + i % per + 4 * per * (i // (2 * per))

    return pack(distribute(matrix, place), name)


def fragment_of_b(matrix, name):
    per = max(32 // width(name), 1)
    elements = distribute(matrix, lambda g, t, i: (t * per + i % per + 4 * per * (i // per), g))
    return pack(elements, name)


def fragment_of_c(matrix, name):
    elements = distribute(matrix, lambda g, t, i: (g + 4 * (i & 2), 2 * t + (i & 1) + 8 * (i // 4)))
    return pack(elements, name)


def word_of(array):
    return f"i{8 * array.itemsize}"


class Fragments(Threads):
    @contextmanager
    def staged(self, image, threads=WARP, blocks=1):
        """A launch of one cluster. It yields the 64-bit shared address of a copy of `image`."""
        self.threads = threads
        with self.kernel(threads, blocks, cluster=blocks, smem=image.nbytes):
            base = self.ptx("cvta.to.shared.u64", self.generic_smem, result="i64")
            self.copy(image.nbytes, ("global", self.address(self.input(image))), ("shared", base))
            yield base

    def copy(self, size, source, target):
        """Copies between two pairs of a space and an address, and waits for the whole block."""
        with self.loop(self.arith("muli", self.thread, 8), size, 8 * self.threads) as at:
            word = self.ptx(f"ld.{source[0]}.b64", self.add(source[1], at), result="i64")
            self.ptx(f"st.{target[0]}.b64", self.add(target[1], at), word)
        self.ptx("fence.proxy.async")
        self.ptx("bar.sync", 0)

    def _own_row(self, buffer):
        registers = buffer.array
        row = self.element(self.address(buffer), self.thread, registers[0].nbytes)
        return [self.element(row, i, registers.itemsize) for i in range(registers.shape[1])]

    def load(self, registers):
        """Gives each thread its row of an array."""
        opcode = f"ld.global.b{8 * registers.itemsize}"
        row = self._own_row(self.input(registers))
        return [self.ptx(opcode, address, result=word_of(registers)) for address in row]

    def expect_rows(self, label, values, registers):
        """Each thread's `values` must be its row of an array."""
        row = self._own_row(self.expect(label, registers))
        for address, value in zip(row, values, strict=False):
            self.ptx(f"st.global.b{8 * registers.itemsize}", address, value)
