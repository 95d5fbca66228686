"""Writes kernels that use tensor memory lane by lane."""

from contextlib import contextmanager
from dataclasses import dataclass

WARP = 32
THREADS = 128
LANE = 1 << 16


@dataclass(frozen=True)
class Value:
    name: str
    type: str


class Kernel:
    """A function with one launch. It takes a memref of i32 for each shape in `arrays`.

    Dynamic shared memory has `smem` bytes for the test, and then the barriers and a slot.
    """

    def __init__(self, *arrays, blocks=1, paired=False, threads=THREADS, smem=0):
        self.types = [f"memref<{'x'.join(map(str, shape))}xi32>" for shape in arrays]
        self.sizes = {"blocks": blocks, "threads": threads, "cluster": 1 + paired, "one": 1}
        self.sizes["smem"] = smem + 64
        self.paired = paired
        self.group = f"cta_group::{1 + paired}"
        self.lines = []
        self.arrays = [Value(f"%address{i}", "i64") for i in range(len(arrays))]
        self.thread = self.ptx("%tid.x", results=["i32"])[0]
        self.block = self.ptx("%ctaid.x", results=["i32"])[0]
        self.warp = self.binary("divui", self.thread, WARP)
        generic = self.emit("mgpu.dynamic_smem", "i64")
        shared = self.ptx("cvta.to.shared.u64", generic, results=["i64"])[0]
        self.smem = self.emit(f"arith.trunci {shared.name} : i64 to i32", "i32")
        self.barriers = [self.add(self.smem, smem + 8 * i) for i in range(4)]
        self.slot = self.add(self.smem, smem + 32)

    def emit(self, text, result):
        value = Value(f"%v{len(self.lines)}", result)
        self.lines.append(f"{value.name} = {text}")
        return value

    def value(self, given, kind="i32"):
        if isinstance(given, Value):
            return given
        if isinstance(given, bool):
            return self.emit(f"arith.constant {str(given).lower()}", "i1")
        return self.emit(f"arith.constant {given} : {kind}", kind)

    def binary(self, op, left, right):
        right = self.value(right, left.type)
        return self.emit(f"arith.{op} {left.name}, {right.name} : {left.type}", left.type)

    def add(self, left, right):
        return self.binary("addi", left, right)

    def widen(self, value):
        return self.emit(f"arith.extui {value.name} : i32 to i64", "i64")

    def ptx(self, opcode, *inputs, results=(), suffix=""):
        inputs = [self.value(given) for given in inputs]
        name = f"%v{len(self.lines)}"
        self.lines.append(
            (f"{name}:{len(results)} = " if results else "")
            + f'mgpu.ptx "{opcode}"({", ".join(value.name for value in inputs)}) {suffix}'
            + f": ({', '.join(value.type for value in inputs)}) -> ({', '.join(results)})"
        )
        return [Value(f"{name}#{i}", kind) for i, kind in enumerate(results)]

    @contextmanager
    def where(self, value, wanted):
        wanted = self.value(wanted)
        condition = self.emit(f"arith.cmpi eq, {value.name}, {wanted.name} : i32", "i1")
        self.lines.append(f"scf.if {condition.name} {{")
        yield
        self.lines.append("}")

    @contextmanager
    def loop(self, start, end, step):
        start, end, step = (self.value(bound).name for bound in (start, end, step))
        index = Value(f"%v{len(self.lines)}", "i32")
        self.lines.append(f"scf.for {index.name} = {start} to {end} step {step} : i32 {{")
        yield index
        self.lines.append("}")

    def word(self, array, *terms):
        """The address of a word, whose index is a sum of (value, factor) pairs."""
        address = self.arrays[array]
        for value, factor in terms:
            address = self.add(address, self.widen(self.binary("muli", value, 4 * factor)))
        return address

    def descriptor(self, bits, bases=1):
        """Adds the start of dynamic shared memory to each address field that `bases` marks."""
        base = self.binary("shrui", self.binary("andi", self.smem, 0x3FFFF), 4)
        signed = bits - (bits >> 63 << 64)
        return self.add(self.binary("muli", self.widen(base), bases), signed)

    def sync(self, before=True, after=True):
        if before:
            self.ptx("tcgen05.fence::before_thread_sync")
        if self.paired:
            self.ptx("barrier.cluster.arrive.aligned")
            self.ptx("barrier.cluster.wait.aligned")
        else:
            self.ptx("bar.sync", 0)
        if after:
            self.ptx("tcgen05.fence::after_thread_sync")

    def fill_smem(self, size, array=None):
        """Takes the bytes from this block's row of an array, or else zeros."""
        first, step = self.binary("muli", self.thread, 4), 4 * self.sizes["threads"]
        with self.loop(first, size // 4, step) as index:
            words = [0] * 4
            if array is not None:
                source = self.word(array, (self.block, size // 4), (index, 1))
                words = self.ptx("ld.global.v4.b32", source, results=["i32"] * 4)
            self.ptx("st.shared.v4.b32", self.add(self.smem, self.binary("muli", index, 4)), *words)
        self.ptx("fence.proxy.async")

    @contextmanager
    def tmem(self, columns, frees=True):
        """Sets the barriers up, and yields the address of an allocation."""
        with self.where(self.thread, 0):
            for barrier in self.barriers:
                self.ptx("mbarrier.init.shared::cta.b64", barrier, 1)
        self.sync()
        with self.where(self.warp, 0):
            self.ptx(f"tcgen05.alloc.{self.group}.sync.aligned.shared::cta.b32", self.slot, columns)
            self.ptx(f"tcgen05.relinquish_alloc_permit.{self.group}.sync.aligned")
        self.sync()
        address = self.ptx("ld.shared.b32", self.slot, results=["i32"])[0]
        yield address
        self.sync()
        if frees:
            with self.where(self.warp, 0):
                self.ptx(f"tcgen05.dealloc.{self.group}.sync.aligned.b32", address, columns)

    def store(self, address, *registers):
        self.ptx(f"tcgen05.st.sync.aligned.32x32b.x{len(registers)}.b32", address, *registers)

    def load(self, address, count):
        opcode = f"tcgen05.ld.sync.aligned.32x32b.x{count}.b32"
        return self.ptx(opcode, address, results=["i32"] * count)

    def wait(self, what):
        self.ptx(f"tcgen05.wait::{what}.sync.aligned")

    def _cells(self, array, columns, column):
        row = (self.block, THREADS * columns), (self.thread, columns)
        return self.word(array, *row, (column, 1))

    def fill_tmem(self, address, columns, array):
        """Takes the cells from an array of blocks, lanes and columns."""
        with self.loop(0, columns, 4) as column:
            source = self._cells(array, columns, column)
            words = self.ptx("ld.global.v4.b32", source, results=["i32"] * 4)
            self.store(self.add(address, column), *words)
        self.wait("st")

    def dump_tmem(self, address, columns, array):
        with self.loop(0, columns, 4) as column:
            words = self.load(self.add(address, column), 4)
            self.ptx("st.global.v4.b32", self._cells(array, columns, column), *words)
        self.wait("ld")

    def commit(self, barrier=0):
        """A pair's commit arrives in both blocks."""
        opcode = f"tcgen05.commit.{self.group}.mbarrier::arrive::one.shared::cluster"
        if self.paired:
            mask = self.value(3, "i16")
            self.ptx(f"{opcode}.multicast::cluster.b64", self.barriers[barrier], mask)
        else:
            self.ptx(f"{opcode}.b64", self.barriers[barrier])

    def await_commit(self, barrier=0, fences=True):
        opcode = "mbarrier.try_wait.parity.shared::cta.b64"
        self.ptx(opcode, self.barriers[barrier], 0, results=["i1"], suffix="retried ")
        if fences:
            self.ptx("tcgen05.fence::after_thread_sync")

    def text(self, returns=()):
        """`returns` has the positions of the arrays that are results."""
        parameters = ", ".join(f"%array{i}: {kind}" for i, kind in enumerate(self.types))
        types = ", ".join(self.types[i] for i in returns)
        names = ", ".join(f"%array{i}" for i in returns)
        return "\n".join(
            [
                f"func.func @main({parameters}) -> ({types}) {{",
                *(f"%{name} = arith.constant {size} : index" for name, size in self.sizes.items()),
                *(
                    f"%address{i} = mgpu.address_of %array{i} "
                    f"{'' if i in returns else 'read_only'} : {kind}"
                    for i, kind in enumerate(self.types)
                ),
                "mgpu.launch_lanes grid(%blocks, %one, %one) block(%threads, %one, %one)",
                "    cluster(%cluster, %one, %one) smem(%smem) {",
                *self.lines,
                "}",
                f"return {names} : {types}" if returns else "return",
                "}",
            ]
        )


def matrix_descriptor(start, leading=0, stride=0, swizzle=0):
    mode = {0: 0, 128: 2, 64: 4, 32: 6}[swizzle]
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | 1 << 46 | mode << 61
