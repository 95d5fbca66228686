"""Kernels that run instructions on matrix fragments, and the layouts that the PTX ISA gives."""

import itertools

import numpy as np
from harness import DTYPES, bits_of, interpret, is_float, random_array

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


class Kernel:
    """The lines of one block's kernel in a `Program`. A value is its name and its type."""

    def __init__(self, program, threads=32):
        self.program, self.threads = program, threads
        self.lines = []
        self.smem_bytes = 0
        self.names = (f"%v{len(program.body)}_{n}" for n in itertools.count())
        self.thread = self.op(f"arith.extui {self.ptx('%tid.x', results=['i32'])[0][0]} : i32 to")

    def op(self, text, word="i64"):
        name = next(self.names)
        self.lines.append(f"{name} = {text} {word}")
        return name, word

    def constant(self, value, word="i32"):
        return self.op(f"arith.constant {value} :", word)

    def add(self, value, addend):
        addend = self.constant(addend, value[1]) if isinstance(addend, int) else addend
        return self.op(f"arith.addi {value[0]}, {addend[0]} :", value[1])

    def ptx(self, opcode, *inputs, results=(), loc=""):
        inputs = [self.constant(given) if isinstance(given, int) else given for given in inputs]
        names = [next(self.names) for _ in results]
        self.lines.append(
            f'{", ".join(names)}{" = " if names else ""}mgpu.ptx "{opcode}"'
            f"({', '.join(name for name, _ in inputs)}) : "
            f"({', '.join(word for _, word in inputs)}) -> ({', '.join(results)}) {loc}"
        )
        return list(zip(names, results, strict=True))

    def address(self, buffer):
        name = next(self.names)
        self.program.body.append(f"{name} = mgpu.address_of {buffer} : {buffer.type}")
        return name, "i64"

    def spread(self, base, stride):
        """Gives each thread its own address."""
        step = self.constant(stride, "i64")
        return self.add(base, self.op(f"arith.muli {self.thread[0]}, {step[0]} :"))

    def load(self, registers):
        """Gives each thread its row of an array."""
        size = registers.itemsize
        row = self.spread(self.address(self.program.input(registers)), registers[0].nbytes)
        return [
            self.ptx(
                f"ld.global.b{8 * size}", self.add(row, i * size), results=[word_of(registers)]
            )[0]
            for i in range(registers.shape[1])
        ]

    def expect(self, label, values, registers):
        size = registers.itemsize
        row = self.spread(self.address(self.program.expect(label, registers)), registers[0].nbytes)
        for i, value in enumerate(values):
            self.ptx(f"st.global.b{8 * size}", self.add(row, i * size), value)

    def smem(self, size):
        """Returns the shared address of dynamic shared memory."""
        self.smem_bytes = size
        generic = next(self.names)
        self.lines.append(f"{generic} = mgpu.dynamic_smem")
        return self.ptx("cvta.to.shared.u64", (generic, "i64"), results=["i64"])[0]

    def copy(self, size, source, target):
        """Copies between two pairs of a space and an address, and waits for the whole block."""
        first = self.spread(self.constant(0, "i64"), 8)
        end, step = self.constant(size, "i64"), self.constant(8 * self.threads, "i64")
        at = next(self.names), "i64"
        self.lines.append(f"scf.for {at[0]} = {first[0]} to {end[0]} step {step[0]} : i64 {{")
        [word] = self.ptx(f"ld.{source[0]}.b64", self.add(source[1], at), results=["i64"])
        self.ptx(f"st.{target[0]}.b64", self.add(target[1], at), word)
        self.lines.append("}")
        self.ptx("fence.proxy.async")
        self.ptx("bar.sync", 0)

    def stage(self, image):
        """Fills shared memory with an array, and returns its address."""
        base = self.smem(image.nbytes)
        self.copy(
            image.nbytes, ("global", self.address(self.program.input(image))), ("shared", base)
        )
        return base

    def launch(self, blocks=1):
        """All blocks form one cluster."""
        one, threads, size, blocks = map(
            self.program.index, (1, self.threads, self.smem_bytes, blocks)
        )
        self.program.body += [
            f"mgpu.launch_lanes grid({blocks}, {one}, {one}) block({threads}, {one}, {one}) "
            f"cluster({blocks}, {one}, {one}) smem({size}) {{",
            *self.lines,
            "}",
        ]

    def find(self):
        """Runs the kernel as a program's only one, and returns the findings."""
        self.launch()
        program = self.program
        program.expect("a program needs a result", np.zeros(1), initial=np.zeros(1))
        run = interpret(
            program.folder, program.text(), *(buffer.array for buffer in program.inputs)
        )
        assert run.report, run.stderr
        return run.report["findings"]
