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
from lane_kernels import ALL, NUMBERS, let, ptx, run, when, word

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


def only(threads, *lines):
    name = next(NUMBERS)
    bits = sum(1 << thread for thread in threads)
    return "\n".join([
        f"%a_set{name} = arith.constant {bits} : i64",
        let(f"%a_shifted{name}", "shrui", f"%a_set{name}", "%a_tid"),
        f"%p{name} = arith.trunci %a_shifted{name} : i64 to i1",
        f"scf.if %p{name} {{", *lines, "}",
    ])  # fmt: skip


class Episode:
    def __init__(self, rng, number):
        self.rng, self.number, self.model = rng, number, Model()
        self.address, self.barriers = f"%cell{number}", 0
        self.lines = [word(self.address, "%smem", 4 * number)]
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
            self.lines.append(only(threads, ptx("bar.sync", 1 + thread // 32, 32)))
        self.is_faulty = not self.model.allows(verb, thread)
        if self.is_faulty and self.rng.random() < 0.92:
            self.is_faulty = False
            return
        self.model.access(verb, threads)
        self.lines.append(only(threads, *self.emit(verb, len(threads) > 1)))

    def emit(self, verb, by_warp):
        if by_warp:
            shape = "sync.aligned.m8n8.x1.shared.b16"
            row = f"%row = arith.select %p_first, {self.address}, %spare : i32"
            if verb == "read":
                return [row, ptx(f"ldmatrix.{shape}", "%row", to="%v")]
            return [row, ptx(f"stmatrix.{shape}", "%row", 1)]
        if verb == "read":
            return [ptx("ld.shared.b32", self.address, to="%v")]
        if verb == "write":
            return [ptx("st.shared.v4.b32", self.address, 1, 2, 3, 4)]
        return [
            word("%a_target", "%ax", 4 * (self.number * 64 + len(self.lines))),
            ptx("cp.async.bulk.global.shared::cta.bulk_group", "%a_target", self.address, 16),
            ptx("cp.async.bulk.commit_group"),
            ptx("cp.async.bulk.wait_group", 0),
        ]

    def synchronise(self):
        warp = self.rng.randrange(2)
        whole = [t for t in THREADS if t // 32 == warp]
        fellows = self.rng.choice([whole, self.some([t for t in BUSY if t in whole])])
        mask = sum(1 << t % 32 for t in fellows)
        kind = self.rng.choice(["warp", "shuffle", "block", "fence", "fence", "mbarrier"])
        if kind == "warp":
            self.model.order(fellows, fellows)
            self.lines.append(only(fellows, ptx("bar.warp.sync", mask)))
        elif kind == "shuffle":
            self.model.order(fellows, fellows, ["executed"])
            self.lines.append(only(fellows, ptx("elect.sync", mask, to="%p_leads")))
        elif kind == "block":
            self.model.order(THREADS, THREADS)
            self.lines.append(ptx("bar.sync", 0))
        elif kind == "fence":
            for thread in fellows:
                self.model.lanes[thread].fenced |= self.model.lanes[thread].visible
            self.lines.append(only(fellows, ptx("fence.proxy.async.shared::cta")))
        elif self.barriers < 8:
            self.hand_over(self.rng.choice(BUSY), fellows)

    def hand_over(self, sender, receivers):
        at = word("%slot", "%smem", BARRIERS // 4 + 2 * (8 * self.number + self.barriers))
        self.barriers += 1
        self.model.order([sender], receivers)
        wait = ptx("mbarrier.try_wait.parity.shared.b64", "%slot", 0, to="%p", retried=True)
        self.lines.append(only([sender], at, ptx("mbarrier.arrive.shared.b64", "%slot")))
        self.lines.append(only(receivers, at, wait))


def set_up():
    def for_each(count, *lines):
        bounds = f"%n = arith.constant {count} : i32\n%zero = arith.constant 0 : i32"
        return [
            bounds,
            "%one = arith.constant 1 : i32",
            "scf.for %i = %zero to %n step %one : i32 {",
            *lines,
            "}",
        ]

    clear = for_each(1024, word("%cell", "%smem", "%i"), ptx("st.shared.b32", "%cell", 0))
    init = for_each(
        8 * EPISODES,
        let("%twice", "muli", "%i", 2),
        let("%slot", "addi", "%twice", BARRIERS // 4),
        word("%cell", "%smem", "%slot"),
        ptx("mbarrier.init.shared.b64", "%cell", 1),
    )
    return [
        "%a_tid = arith.extui %tid : i32 to i64",
        ptx("%laneid", to="%lane"),
        let("%p_first", "cmpi eq,", "%lane", 0),
        let("%own_row", "muli", "%tid", 16),
        let("%rows", "addi", "%smem", SPARE_ROWS),
        let("%spare", "addi", "%rows", "%own_row"),
        when("%tid", "eq", 0, *clear),
        when("%tid", "eq", 0, *init, ptx("fence.proxy.async")),
        ptx("bar.warp.sync", ALL),
    ]


@pytest.mark.parametrize("seed", range(int(os.environ.get("MGPU_LANE_PROGRAMS", "2"))))
def test_the_runtime_agrees_with_the_model(tmp_path, seed):
    rng = random.Random(seed)
    episodes = [Episode(rng, number) for number in range(EPISODES)]
    lines = set_up()
    for episode in episodes:
        lines += [ptx("bar.sync", 0), *episode.lines]
    done = run(
        tmp_path,
        *lines,
        x=np.zeros(EPISODES * 256, int),
        block=64,
        flags=[f"--seed={seed % 2 * seed}"],
    )
    found = {int(re.search(r"'smem'\[(\d+)", error["message"])[1]) // 16 for error in done.errors}
    expected = {episode.number for episode in episodes if episode.is_faulty}
    assert 0 < len(expected) < EPISODES
    assert found == expected, done.stderr
