"""Tensor maps, and the steps of kernels that copy."""

from contextlib import contextmanager

import numpy as np
from harness import FAILED
from threads import Threads

ON_BARRIER = "mbarrier::complete_tx::bytes"
BLACKWELL = "--arch=sm_100a"

# The driver's numbers.
TYPES = {"u8": 0, "u16": 1, "u32": 2, "s32": 3, "u64": 4, "s64": 5, "f16": 6, "f32": 7}
TYPES |= {"f64": 8, "bf16": 9, "tf32": 11, "u4": 13, "padded_u4": 14, "padded_u6": 15}
SWIZZLES = {0: 0, 32: 1, 64: 2, 128: 3, "atom32": 4, "flip8": 5, "atom64": 6}

# Kernels keep their barriers after this many bytes of data.
DATA_BYTES = 32768


def bytes_of(array):
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


class Copies(Threads):
    def source(self, array, dtype=None):
        """The address of an array that nothing writes."""
        return self.address(self.input(np.asarray(array, dtype)), "read_only")

    def target(self, expected, initial=None, label=""):
        """The address of bytes that start as `initial`, or as zeros, and must end as `expected`."""
        expected = bytes_of(expected)
        initial = np.zeros_like(expected) if initial is None else bytes_of(initial)
        return self.address(self.expect(label, expected, initial))

    def scratch(self, size):
        return self.address(self.input(np.zeros(size, np.uint8)))

    def encode(self, base, type, shape, strides, box=None, **options):
        """Calls the driver, given sizes in NumPy's order and outer strides in bytes.

        With `corners`, the map is for im2col, and `box` has its pixels and channels.
        """

        def listed(values, dtype):
            return self.source([*reversed(values), 0], dtype)

        place = self.add(self.scratch(256), options.pop("place", 0))
        head = [place, TYPES.get(type, type), len(shape), base]
        head += [listed(shape, np.int64), listed(strides, np.int64)]
        tail = [listed(options.pop("steps", [1] * len(shape)), np.int32)]
        tail += [options.pop("interleave", 0), SWIZZLES[options.pop("swizzle", 0)], 0]
        tail += [int(options.pop("nan", False))]
        if corners := options.pop("corners", None):
            middle = [*(listed(corner, np.int32) for corner in corners), *reversed(box)]
            self.call("cuTensorMapEncodeIm2col", *head, *middle, *tail, result="i32")
        else:
            self.call("cuTensorMapEncodeTiled", *head, listed(box, np.int32), *tail, result="i32")
        assert not options
        return place

    def in_rank(self, rank):
        return self.where(self.rank, rank)

    @contextmanager
    def cluster(self, threads=1, blocks=1, arrivals=1):
        """A launch of one cluster, in which each block has an initialised barrier."""
        with self.kernel(threads, blocks, cluster=blocks, smem=DATA_BYTES + 8):
            self.rank = self.ptx("%cluster_ctarank", result="i32")
            self.barrier = self.add(self.smem, DATA_BYTES)
            with self.only(0):
                self.ptx("mbarrier.init.shared.b64", self.barrier, arrivals)
                self.ptx("fence.mbarrier_init.release.cluster")
            self.sync_cluster()
            yield
            self.sync_cluster()

    def in_peer(self, address, rank):
        return self.ptx("mapa.shared::cluster.u32", address, rank, result="i32")

    def announce(self, size):
        self.ptx("mbarrier.arrive.expect_tx.shared.b64", self.barrier, size, result="i64")

    def wait(self, parity=0):
        opcode = "mbarrier.try_wait.parity.acquire.cluster.shared.b64"
        self.ptx(opcode, self.barrier, parity, result="i1", retried=True)

    def drain(self):
        self.ptx("cp.async.bulk.commit_group")
        self.ptx("cp.async.bulk.wait_group", 0)

    def fill(self, source, size, offset=0):
        """Loads shared memory in the barrier's first phase."""
        self.announce(size)
        place = self.add(self.smem, offset)
        self.ptx(
            f"cp.async.bulk.shared::cta.global.{ON_BARRIER}", place, source, size, self.barrier
        )
        self.wait()

    def dump(self, target, size, offset=0):
        place = self.add(self.smem, offset)
        self.ptx("cp.async.bulk.global.shared::cta.bulk_group", target, place, size)
        self.drain()

    def load_tensor(self, tensor_map, starts, *rest, mode="tile", offset=0, rank=None):
        self.ptx(
            f"cp.async.bulk.tensor.{rank or len(starts)}d.shared::cluster.global."
            f"{mode}.{ON_BARRIER}",
            self.add(self.smem, offset),
            tensor_map,
            *reversed(starts),
            self.barrier,
            *rest,
        )

    def store_tensor(self, tensor_map, starts, mode="tile", reduction=None, rank=None):
        name = "cp.reduce.async.bulk.tensor" if reduction else "cp.async.bulk.tensor"
        mode = f"{reduction}.{mode}" if reduction else mode
        opcode = f"{name}.{rank or len(starts)}d.global.shared::cta.{mode}.bulk_group"
        self.ptx(opcode, tensor_map, *reversed(starts), self.smem)

    def check_error(self, rule, text, *flags):
        """The run must break this rule and no other."""
        run = self.run(*flags)
        assert run.status == FAILED, run.stderr
        assert {error["rule"] for error in run.errors} == {rule}, run.stderr
        assert text in run.stderr

    def check_unsupported(self, text, *flags):
        run = self.run(*flags)
        assert [finding["kind"] for finding in run.report["findings"]] == ["unsupported"], (
            run.stderr
        )
        assert text in run.stderr

    def check_pair(self, is_correct, rule, text, *flags):
        if is_correct:
            self.check(*flags)
        else:
            self.check_error(rule, text, *flags)
