"""Runs the ops that a function appends as one launch on an array of words."""

import numpy as np
from threads import Threads


class Words(Threads):
    """`run` sets `place` to the thread's place in the grid, and these addresses:

    `x` of the array, `own` of the thread's element of it, `slot` of the thread's word in 4 KiB of
    shared memory, and `barrier` of room for two mbarriers.
    """

    def load(self, address, form="global.b32"):
        return self.ptx(f"ld.{form}", address, result="i32")

    def store(self, value):
        """Makes an i32 or an i1 the thread's element of the result."""
        value = self.cast("extui", value, "i32") if value.type == "i1" else value
        self.ptx("st.global.b32", self.own, value)

    def sync(self):
        self.ptx("bar.sync", 0)

    def poll(self, flag, form):
        """Waits until a word is not 0."""
        self.spin(lambda: self.compare("eq", self.load(flag, form), 0))

    def arrive(self, barrier):
        self.ptx("mbarrier.arrive.shared.b64", barrier)

    def wait(self, barrier, parity=0):
        self.ptx("mbarrier.try_wait.parity.shared.b64", barrier, parity, result="i1", retried=True)


def run(folder, body, x=None, block=32, grid=1, cluster=1, flags=()):
    """Runs the ops that `body` appends to a `Words`. The array `x` is the result too."""
    block = block if isinstance(block, tuple) else (block, 1, 1)
    x = np.arange(np.prod(block) * grid) if x is None else np.asarray(x)
    k = Words(folder)
    k.x = k.address(k.output(x.astype(np.int32) if x.dtype.kind in "iu" else x.view(np.int32), "x"))
    with k.kernel(block, grid, cluster, smem=4096):
        room = "!mgpu.smem<2xi64>"
        barriers = k.emit(f'mgpu.smem.alloc "bar" : {room}', room)
        generic = k.emit(f"mgpu.address_of {barriers} : {room}", "i64")
        k.barrier = k.ptx("cvta.to.shared.u64", generic, result="i32")
        k.place = k.element(k.thread, k.block, block[0])
        k.own = k.element(k.x, k.place)
        k.slot = k.element(k.smem, k.thread)
        body(k)
    return k.run(*flags)


def values(folder, body, verdict="verified", **options):
    done = run(folder, body, **options)
    [x] = done.clean_outputs()
    assert done.report["verdict"] == verdict, done.stderr
    return x.tolist()


def rules(folder, body, **options):
    done = run(folder, body, **options)
    assert done.report, done.stderr
    return [finding["rule"] for finding in done.report["findings"]]
