"""The steps of kernels that use tensor memory lane by lane."""

from contextlib import contextmanager

import numpy as np
from threads import WARP, Threads

THREADS = 128
LANE = 1 << 16


class TensorMemory(Threads):
    def source(self, words):
        return self.address(self.input(words.view(np.int32)), "read_only")

    def target(self, words):
        """The address of the result, which starts as `words`."""
        return self.address(self.output(words.view(np.int32)))

    def compute(self, *flags):
        return self.run(*flags).clean_outputs()[0].view(np.uint32)

    @contextmanager
    def tmem(self, columns, blocks=1, paired=False, threads=THREADS, smem=0, frees=True):
        """A launch that yields the address of an allocation.

        Dynamic shared memory has `smem` bytes for the test, and then four barriers and a slot.
        """
        self.threads, self.paired, self.group = threads, paired, f"cta_group::{1 + paired}"
        with self.kernel(threads, blocks, cluster=1 + paired, smem=smem + 64):
            self.warp = self.arith("divui", self.thread, WARP)
            *self.barriers, slot = (self.add(self.smem, smem + 8 * i) for i in range(5))
            with self.only(0):
                for barrier in self.barriers:
                    self.ptx("mbarrier.init.shared::cta.b64", barrier, 1)
            self.sync()
            with self.where(self.warp, 0):
                self.ptx(f"tcgen05.alloc.{self.group}.sync.aligned.shared::cta.b32", slot, columns)
                self.ptx(f"tcgen05.relinquish_alloc_permit.{self.group}.sync.aligned")
            self.sync()
            address = self.ptx("ld.shared.b32", slot, result="i32")
            yield address
            self.sync()
            if frees:
                with self.where(self.warp, 0):
                    self.ptx(f"tcgen05.dealloc.{self.group}.sync.aligned.b32", address, columns)

    def descriptor(self, bits, bases=1):
        """Adds the start of dynamic shared memory to each address field that `bases` marks."""
        base = self.arith("shrui", self.arith("andi", self.smem, 0x3FFFF), 4)
        signed = bits - (bits >> 63 << 64)
        return self.add(self.arith("muli", self.cast("extui", base, "i64"), bases), signed)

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
        with self.loop(self.arith("muli", self.thread, 16), size, 16 * self.threads) as offset:
            words = [0] * 4
            if array is not None:
                source = self.add(self.element(array, self.block, size), offset)
                words = self.ptx("ld.global.v4.b32", source, result=["i32"] * 4)
            self.ptx("st.shared.v4.b32", self.add(self.smem, offset), *words)
        self.ptx("fence.proxy.async")

    def store(self, address, *registers):
        self.ptx(f"tcgen05.st.sync.aligned.32x32b.x{len(registers)}.b32", address, *registers)

    def load(self, address, count):
        opcode = f"tcgen05.ld.sync.aligned.32x32b.x{count}.b32"
        return self.ptx(opcode, address, result=["i32"] * count)

    def wait(self, what):
        self.ptx(f"tcgen05.wait::{what}.sync.aligned")

    def cell(self, array, columns, column):
        """The address of a word of this thread, in an array of blocks, lanes and columns."""
        rows = self.element(array, self.block, 4 * THREADS * columns)
        return self.element(self.element(rows, self.thread, 4 * columns), column)

    def fill_tmem(self, address, columns, array):
        with self.loop(0, columns, 4) as column:
            source = self.cell(array, columns, column)
            words = self.ptx("ld.global.v4.b32", source, result=["i32"] * 4)
            self.store(self.add(address, column), *words)
        self.wait("st")

    def dump_tmem(self, address, columns, array):
        with self.loop(0, columns, 4) as column:
            words = self.load(self.add(address, column), 4)
            self.ptx("st.global.v4.b32", self.cell(array, columns, column), *words)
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
        self.ptx(opcode, self.barriers[barrier], 0, result="i1", retried=True)
        if fences:
            self.ptx("tcgen05.fence::after_thread_sync")


def matrix_descriptor(start, leading=0, stride=0, swizzle=0):
    mode = {0: 0, 128: 2, 64: 4, 32: 6}[swizzle]
    return start >> 4 | leading >> 4 << 16 | stride >> 4 << 32 | 1 << 46 | mode << 61
