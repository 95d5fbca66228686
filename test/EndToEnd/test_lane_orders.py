"""Random programs get the verdicts of a model that keeps a plain set of events for each lane.

The runtime lets lanes share clocks, and leaves their own times out of those. The model has no
such shortcuts.
"""

import os
import random
import re
from dataclasses import dataclass, field

import numpy as np
import pytest
from lane_kernels import run
from threads import ALL

THREADS = range(64)
BUSY = [0, 1, 31, 32, 33]
EPISODES = 24
# Each episode has 16 bytes of shared memory and a few mbarriers to itself.
BARRIERS, SPARE_ROWS = 1024, 3072


@dataclass
class Lane:
    executed: set = field(default_factory=set)
    visible: set = field(default_factory=set)
    fenced: set = field(default_factory=set)


class Model:
    def __init__(self):
        self.lanes = [Lane() for _ in THREADS]
        self.write, self.reads, self.copies = None, [], []

    def order(self, before, after, kinds=("executed", "visible", "fenced")):
        for kind in kinds:
            events = set().union(*(getattr(self.lanes[t], kind) for t in before))
            for thread in after:
                getattr(self.lanes[thread], kind).update(events)

    def allows(self, verb, thread):
        lane = self.lanes[thread]
        if verb == "copy":
            return self.write is None or self.write in lane.fenced
        # A copy that is over has read the write before it, which therefore has landed.
        has_landed = verb == "write" and any(copy in lane.executed for copy in self.copies)
        if not (self.write is None or self.write in lane.visible or has_landed):
            return False
        return verb == "read" or (lane.visible >= {*self.reads} and lane.executed >= {*self.copies})

    def access(self, verb, threads):
        event = object()
        for thread in threads:
            self.lanes[thread].executed.add(event)
            self.lanes[thread].visible.add(event)
        if verb == "write":
            self.write, self.reads, self.copies = event, [], []
        else:
            (self.copies if verb == "copy" else self.reads).append(event)


def among(k, threads):
    bits = k.wide(sum(1 << thread for thread in threads))
    shifted = k.arith("shrui", bits, k.cast("extui", k.thread, "i64"))
    return k.when(k.cast("trunci", shifted, "i1"))


class Episode:
    def __init__(self, k, rng, number):
        self.k, self.rng, self.number, self.model = k, rng, number, Model()
        self.address, self.barriers, self.copies = k.element(k.smem, number, 16), 0, 0
        k.sync()
        self.is_faulty = False
        for _ in range(24):
            rng.choice([self.access] * 3 + [self.synchronise] * 2)()
            if self.is_faulty:
                break

    def some(self, threads):
        return self.rng.sample(threads, self.rng.randint(1, len(threads)))

    def access(self):
        verb, thread = self.rng.choice(["read", "write", "copy"]), self.rng.choice(BUSY)
        threads = [thread]
        if verb != "copy" and self.rng.random() < 0.25:
            threads = [t for t in THREADS if t // 32 == thread // 32]
            self.model.order(threads, threads)
            with among(self.k, threads):
                self.k.ptx("bar.sync", 1 + thread // 32, 32)
        self.is_faulty = not self.model.allows(verb, thread)
        if self.is_faulty and self.rng.random() < 0.92:
            self.is_faulty = False
            return
        self.model.access(verb, threads)
        with among(self.k, threads):
            (self.access_by_warp if len(threads) > 1 else self.access_by_lane)(verb)

    def access_by_warp(self, verb):
        k, shape = self.k, "sync.aligned.m8n8.x1.shared.b16"
        is_first = k.compare("eq", k.ptx("%laneid", result="i32"), 0)
        row = k.select(is_first, self.address, k.element(k.add(k.smem, SPARE_ROWS), k.thread, 16))
        if verb == "read":
            k.ptx(f"ldmatrix.{shape}", row, result="i32")
        else:
            k.ptx(f"stmatrix.{shape}", row, 1)

    def access_by_lane(self, verb):
        k = self.k
        if verb == "read":
            k.load(self.address, "shared.b32")
        elif verb == "write":
            k.ptx("st.shared.v4.b32", self.address, 1, 2, 3, 4)
        else:
            target = k.element(k.x, 64 * self.number + self.copies, 16)
            self.copies += 1
            k.ptx("cp.async.bulk.global.shared::cta.bulk_group", target, self.address, 16)
            k.ptx("cp.async.bulk.commit_group")
            k.ptx("cp.async.bulk.wait_group", 0)

    def synchronise(self):
        k, warp = self.k, self.rng.randrange(2)
        whole = [t for t in THREADS if t // 32 == warp]
        fellows = self.rng.choice([whole, self.some([t for t in BUSY if t in whole])])
        mask = sum(1 << t % 32 for t in fellows)
        kind = self.rng.choice(["warp", "shuffle", "block", "fence", "fence", "mbarrier"])
        if kind == "warp":
            self.model.order(fellows, fellows)
            with among(k, fellows):
                k.ptx("bar.warp.sync", mask)
        elif kind == "shuffle":
            self.model.order(fellows, fellows, ["executed"])
            with among(k, fellows):
                k.ptx("elect.sync", mask, result="i1")
        elif kind == "block":
            self.model.order(THREADS, THREADS)
            k.sync()
        elif kind == "fence":
            for thread in fellows:
                self.model.lanes[thread].fenced |= self.model.lanes[thread].visible
            with among(k, fellows):
                k.ptx("fence.proxy.async.shared::cta")
        elif self.barriers < 8:
            self.hand_over(self.rng.choice(BUSY), fellows)

    def hand_over(self, sender, receivers):
        k = self.k
        barrier = k.add(k.smem, BARRIERS + 8 * (8 * self.number + self.barriers))
        self.barriers += 1
        self.model.order([sender], receivers)
        with among(k, [sender]):
            k.arrive(barrier)
        with among(k, receivers):
            k.wait(barrier)


def set_up(k):
    with k.only(0):
        with k.loop(0, 1024) as word:
            k.ptx("st.shared.b32", k.element(k.smem, word), 0)
        with k.loop(0, 8 * EPISODES) as barrier:
            k.ptx("mbarrier.init.shared.b64", k.element(k.add(k.smem, BARRIERS), barrier, 8), 1)
        k.ptx("fence.proxy.async")
    k.ptx("bar.warp.sync", ALL)


@pytest.mark.parametrize("seed", range(int(os.environ.get("MGPU_LANE_PROGRAMS", "2"))))
def test_the_runtime_agrees_with_the_model(tmp_path, seed):
    rng, episodes = random.Random(seed), []

    def body(k):
        set_up(k)
        episodes.extend(Episode(k, rng, number) for number in range(EPISODES))

    flags = [f"--seed={seed % 2 * seed}"]
    done = run(tmp_path, body, x=np.zeros(EPISODES * 256, int), block=64, flags=flags)
    found = {int(re.search(r"'smem'\[(\d+)", error["message"])[1]) // 16 for error in done.errors}
    expected = {episode.number for episode in episodes if episode.is_faulty}
    assert 0 < len(expected) < EPISODES
    assert found == expected, done.stderr
