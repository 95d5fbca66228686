"""Well-formed pipelines. Each function draws one, with no error in it."""

from draft import EMPTY, Draft, Ring
from program import Launch


def one_block(rng, sizes):
    return Draft(rng, Launch(1, rng.choice(sizes), warps=rng.random() < 0.25))


def tma_fill(draft, slot, source=None):
    load = f"tma_load {slot} {draft.pick(0, 1) if source is None else source} {slot}"
    return draft.pick(
        f"arrive_tx {slot} 1; {load}",
        f"arrive_tx {slot} 1; {load}",
        f"{load}; arrive_tx {slot} 1",
        f"expect {slot} 1; {load}; arrive {slot} 1",
    )


def async_fill(draft, ring, step):
    """Fills a stage that only the async proxy reads."""
    slot = ring.slot(step)
    if draft.pick(False, False, True):
        return f"store {slot}; {draft.smem_fence()}; arrive {slot} 1"
    return tma_fill(draft, slot)


def named(rng):
    draft = one_block(rng, [2, 3, 3, 4])
    agents = draft.everyone
    for _ in range(rng.randint(1, 2)):
        space = draft.pick("", "", ".gmem")
        if draft.pick(False, True):
            for cell, agent in enumerate(agents):
                draft.add(agent, f"store{space} {cell}")
            draft.sync_all()
            for agent in agents:
                wide = draft.maybe(".wide", 0.3)
                draft.add(agent, f"load{space}{wide} {rng.randrange(2 if wide else len(agents))}")
        else:
            producer, *consumers = rng.sample(agents, rng.randint(2, len(agents)))
            count = len(consumers) + 1
            steps = rng.randint(1, 3)
            for step in range(steps):
                store = f"store{space}{draft.maybe('.wide', 0.3)} 0"
                draft.add(producer, f"sync 2 {count}" * (step > 0), store, f"sync_arrive 1 {count}")
                draft.add(consumers, f"sync 1 {count}; load{space} 0")
                draft.add(consumers, f"sync_arrive 2 {count}" * (step + 1 < steps))
        draft.sync_all()
    return draft.finish()


def mbarrier(rng):
    draft = one_block(rng, [2, 2, 3])
    split = rng.randrange(1, len(draft.everyone))
    producers, consumers = draft.everyone[:split], draft.everyone[split:]
    ring = Ring(draft, 4)
    weight = draft.pick(1, 1, 2)
    arrivals = ring.arrivals(len(producers) * weight, len(consumers))
    draft.init(arrivals)
    style = draft.pick("store", "store", "cp_wait", "cp_arrive" if weight == 1 else "store")
    # One of two consumers may leave the ring early.
    last_step = rng.randrange(ring.steps) if len(consumers) == 2 and ring.stages == 1 else None
    for step in range(ring.steps):
        slot = ring.slot(step)
        cells = [slot + 2 * half for half in range(len(producers))]
        for producer, cell in zip(producers, cells, strict=True):
            fill = {
                "store": f"store {cell}; arrive {slot} {weight}",
                "cp_wait": f"cp_async 0 {cell}; cp_commit; cp_wait 0; arrive {slot} {weight}",
                "cp_arrive": f"cp_async 0 {cell}; cp_arrive {slot}",
            }
            draft.add(producer, ring.wait_empty(step), fill[style])
        for consumer in list(consumers):
            leaves = step == last_step and consumer == consumers[-1]
            draft.add(consumer, ring.wait_full(step), f"load {draft.pick(*cells)}")
            draft.add(consumer, ring.release(step, "arrive.drop" if leaves else "arrive"))
            if leaves:
                consumers.remove(consumer)
    if rng.random() < 0.25:
        draft.sync_all()
        draft.add(draft.pick(*draft.everyone), f"inval {draft.pick(*arrivals)}")
    return draft.finish()


def tma_load(rng):
    draft = one_block(rng, [2, 2, 3])
    producer, *consumers = draft.everyone
    ring = Ring(draft, 4 if len(consumers) == 1 else 3)
    writes_source = draft.pick(False, False, True)
    if writes_source:
        draft.add(draft.pick(*draft.everyone), "store.gmem 0; proxy_fence.gmem")
    draft.init(ring.arrivals(1, len(consumers)))
    consumers_fence = draft.pick(False, True)
    has_two_loads = ring.steps <= 2 and draft.pick(False, True)
    for step in range(ring.steps):
        slot = ring.slot(step)
        draft.add(producer, ring.wait_empty(step))
        draft.add(producer, draft.smem_fence() * (not consumers_fence and step >= ring.stages))
        if has_two_loads:
            loads = f"tma_load {slot} 0 {slot}; tma_load {slot} 1 {slot + 2}"
            draft.add(producer, f"arrive_tx {slot} 2", loads)
        else:
            draft.add(producer, tma_fill(draft, slot))
        for consumer in consumers:
            cell = slot + draft.pick(0, 2) * has_two_loads
            draft.add(consumer, ring.wait_full(step), f"load {cell}")
            draft.add(consumer, draft.smem_fence() * consumers_fence, ring.release(step))
    return draft.finish()


def independent_blocks(rng):
    """Blocks that never meet share an input and a sum, and have an output each."""
    draft = Draft(rng, Launch(2, 1))
    for cell, agent in enumerate(draft.everyone):
        loads = "init 0 1; arrive_tx 0 1; tma_load 0 2 0; wait 0 0"
        draft.add(agent, draft.pick(loads, f"load.gmem 2; store 0; {draft.smem_fence()}"))
        draft.add(agent, draft.pick(f"tma_store 0 {cell}", "tma_store.reduce 0 3"))
        draft.add(agent, "bulk_commit", draft.pick("bulk_wait 0", "bulk_wait.read 0"))
    return draft.finish()


def tma_store(rng):
    if rng.random() < 0.15:
        return independent_blocks(rng)
    draft = one_block(rng, [1, 2, 2, 3])
    issuer, writer, reader = draft.everyone[0], *rng.choices(draft.everyone, k=2)
    ending = draft.pick("exit", "load", "tma_load")
    if ending == "tma_load":
        draft.init({0: 1})
    stages, steps = draft.pick(1, 2), rng.randint(1, 3)
    reduce = draft.maybe(".reduce", 0.3)
    writer_fences = draft.pick(False, True)
    meet = "sync 1 2" * (writer != issuer)
    for step in range(steps):
        slot = step % stages
        if step >= stages:
            draft.add(issuer, f"bulk_wait{draft.pick('.read', '.read', '')} {stages - 1}")
            draft.add({writer, issuer}, meet)
        draft.add(writer, f"store {slot}", draft.smem_fence() * writer_fences, meet)
        draft.add(issuer, meet, draft.smem_fence() * (not writer_fences))
        draft.add(issuer, f"tma_store{reduce} {slot} {0 if reduce else step}; bulk_commit")
    draft.add(issuer, "bulk_wait.read 0" if ending == "exit" else "bulk_wait 0")
    if ending != "exit":
        draft.sync_all()
        cell = rng.randrange(steps)
        reload = f"arrive_tx 0 1; tma_load 0 {cell} {draft.pick(0, 3)}; wait 0 0"
        draft.add(reader, f"load.gmem {cell}" if ending == "load" else reload)
    return draft.finish()


def wgmma(rng):
    draft = Draft(rng, Launch(1, rng.choice([2, 2, 2, 3])))
    producer, *consumers = draft.everyone
    ring = Ring(draft, 3 if len(consumers) == 1 else 2)
    draft.init(ring.arrivals(1, len(consumers)))
    for step in range(ring.steps):
        draft.add(producer, ring.wait_empty(step), async_fill(draft, ring, step))
    for consumer in consumers:
        lag = rng.randrange(ring.stages)
        draft.add(consumer, "wgmma_fence")
        for step in range(ring.steps):
            draft.add(consumer, ring.wait_full(step), f"wgmma {ring.slot(step)}; wgmma_commit")
            draft.add(consumer, f"wgmma_wait {lag}", ring.release(step - lag) * (step >= lag))
            draft.add(consumer, draft.maybe("acc_read; wgmma_fence", 0.3) * (lag == 0))
        draft.add(consumer, "wgmma_wait 0" * lag, draft.maybe("acc_read"))
    return draft.finish()


def tcgen05_ring(draft):
    """Loads feed MMAs, whose commits free the stages and then announce the result."""
    producer, issuer, reader = (draft.everyone * 2)[:3]
    ring = Ring(draft, 3, stages=1)
    done = 3
    draft.init(ring.arrivals(1, 1) | {done: 1})
    for step in range(ring.steps):
        draft.add(producer, ring.wait_empty(step), async_fill(draft, ring, step))
        draft.add(issuer, ring.wait_full(step), "mma 0 0")
        draft.add(issuer, f"mma_commit {EMPTY}" * ring.is_released(step))
    draft.add(issuer, f"mma_commit {done}")
    draft.add(reader, f"wait {done} 0; after; tmem_load 0", draft.maybe("wait_load", 0.8))


def tcgen05_handover(draft):
    """One accumulator after another goes to a reader, who may rewrite it, and comes back."""
    issuer, reader = draft.everyone[:2]
    ring = Ring(draft, 3)
    draft.add(draft.pick(issuer, reader), "store 0", draft.smem_fence())
    draft.init(ring.arrivals(1, 1))
    for step in range(ring.steps):
        slot = ring.slot(step)
        draft.add(issuer, ring.wait_empty(step), "after" * (step >= ring.stages))
        draft.add(issuer, f"mma 0 {slot}", draft.maybe(f"mma 0 {slot}", 0.2), f"mma_commit {slot}")
        load = f"tmem_load{draft.maybe('.unused', 0.3)} {slot}"
        draft.add(reader, ring.wait_full(step), "after", load)
        rewrite = f"{draft.maybe('wait_load')}; tmem_store {slot}; wait_store"
        draft.add(reader, draft.pick("wait_load", "wait_load", rewrite), "before")
        draft.add(reader, ring.release(step, draft.pick("arrive", "arrive", "arrive.relaxed")))


def tcgen05_relay(draft):
    """Agents take turns on one cell of tensor memory."""
    draft.add(draft.everyone[0], "store 0", draft.smem_fence())
    draft.init({0: 1})
    commits = 0
    for turn in range(draft.rng.randint(2, 3)):
        use = draft.pick(
            "tmem_store 0; wait_store", "mma", *["tmem_load 0; wait_load"] * (turn > 0)
        )
        if use == "mma":
            use = f"mma 0 0; mma_commit 0; wait 0 {commits % 2}"
            commits += 1
        draft.add(draft.pick(*draft.everyone), "after" * (turn > 0), use, "before")
        draft.sync_all()


def tcgen05_forward(draft):
    """A commit hands on what its issuer had from another agent, or had released itself."""
    writer, issuer, reader = (draft.everyone * 2)[:3]
    draft.init({0: 1, 1: 1, 2: 1})
    draft.add(writer, async_fill(draft, Ring(draft, 1), 0).replace("arrive", "store 1; arrive", 1))
    draft.add(issuer, "wait 0 0")
    stores_too = draft.pick(False, True)
    draft.add(issuer, "store 2; arrive 2 1" * stores_too, "mma 0 0; mma_commit 1")
    draft.add(
        reader,
        "wait 1 0",
        *(draft.pick("", f"load {c}", f"store {c}") for c in range(2 + stores_too)),
    )


def tcgen05(rng):
    draft = Draft(rng, Launch(1, rng.choice([2, 2, 3]), tmem=True))
    draft.pick(tcgen05_ring, tcgen05_handover, tcgen05_relay, tcgen05_forward)(draft)
    draft.sync_all()
    draft.add(draft.pick(*draft.everyone), draft.maybe("after"), "dealloc")
    return draft.finish()


def cluster_exchange(draft):
    """Blocks use each other's shared memory between cluster barriers."""
    draft.sync_all()
    for _ in range(draft.rng.randint(1, 2)):
        pushes = draft.pick(False, True)
        cell = draft.pick(0, 1)
        for block in draft.blocks:
            draft.add(draft.pick(*block), f"store{'.peer' * pushes} {cell}")
        draft.add(draft.everyone, "cluster_arrive")
        draft.add(draft.pick(*draft.everyone), draft.maybe("store 3"))
        draft.add(draft.everyone, "cluster_wait")
        for block in draft.blocks:
            draft.add(draft.pick(*block), f"load{'.peer' * (not pushes)} {cell}")
        draft.sync_all()


def cluster_ring(draft):
    """One block fills the other's stages."""
    producer, consumer = (draft.pick(*block) for block in draft.blocks)
    ring = Ring(draft, 3)
    style = draft.pick("store", "tma_load", "peer_copy", "peer_store")
    draft.init(ring.arrivals(1, 1))
    draft.add(producer, f"store 3; {draft.smem_fence()}" * (style == "peer_copy"))
    ring.releases_last = True
    for step in range(ring.steps):
        slot = ring.slot(step)
        fill = {
            "store": f"store.peer {slot}; arrive.peer {slot} 1",
            "tma_load": f"arrive_tx.peer {slot} 1; tma_load.peer {slot} 0 {slot}",
            "peer_store": f"arrive_tx.peer {slot} 1; peer_store {slot} {slot}",
            "peer_copy": f"arrive_tx.peer {slot} 1; peer_copy {slot} 3 {slot}",
        }
        draft.add(producer, ring.wait_empty(step), fill[style])
        draft.add(consumer, ring.wait_full(step), f"load {slot}")
        draft.add(consumer, draft.smem_fence() * (style in ("tma_load", "peer_copy")))
        draft.add(consumer, ring.release(step, "arrive.peer"))
    if draft.pick(False, True):
        draft.sync_all()
    else:
        for step in range(max(ring.steps, ring.stages), ring.steps + ring.stages):
            draft.add(producer, ring.wait_empty(step))


def cluster_multicast(draft):
    """Loads fill a stage in both blocks, so both must free it."""
    ring = Ring(draft, 2, stages=1)
    ring.releases_last = False
    draft.init(ring.arrivals(1, 2))
    uses_mma = draft.launch.tmem
    loaders = draft.blocks[: 2 if uses_mma else draft.pick(1, 1, 2)]
    for step in range(ring.steps):
        for cell, block in enumerate(draft.blocks):
            producer, consumer = block[0], block[-1]
            if block in loaders:
                draft.add(producer, ring.wait_empty(step), f"arrive_tx 0 {len(loaders)}")
                draft.add(producer, f"tma_load.multicast 0 {cell} {cell}")
            else:
                draft.add(consumer, "arrive_tx 0 1")
            draft.add(consumer, ring.wait_full(step))
            if uses_mma:
                draft.add(consumer, f"mma 0 0; mma 1 0; mma_commit.multicast {EMPTY}")
                continue
            draft.add(consumer, f"load {draft.rng.randrange(len(loaders))}", draft.smem_fence())
            for loader in loaders:
                draft.add(consumer, ring.release(step, "arrive" + ".peer" * (loader is not block)))
    if uses_mma:
        for block in draft.blocks:
            draft.add(block[0], ring.wait_empty(ring.steps), "dealloc")
    if draft.pick(False, True):
        draft.sync_all()


def cluster_leader(draft):
    """Each block loads its own stage, and one barrier in the leader counts the bytes of both."""
    leader, follower = draft.blocks
    ring = Ring(draft, 2)
    ring.releases_last = False
    draft.init(ring.arrivals(1, 1))
    for step in range(ring.steps):
        slot = ring.slot(step)
        draft.add(leader[0], ring.wait_empty(step), f"arrive_tx {slot} 2; tma_load {slot} 0 {slot}")
        draft.add(follower[0], ring.wait_empty(step), f"tma_load.paired {slot} 1 {slot}")
        draft.add(leader[-1], ring.wait_full(step), f"load {slot}; load.peer {slot}")
        draft.add(leader[-1], draft.pick("proxy_fence.cluster_smem", "proxy_fence"))
        draft.add(leader[-1], ring.release(step), ring.release(step, "arrive.peer"))
    draft.sync_all()


def cluster_of_three(draft):
    """One block writes the next one's stage, and any of the three fences for the copy of it."""
    writer, fencer = draft.pick(0, 1, 2), draft.pick(0, 1, 2)
    owner = (writer + 1) % 3
    draft.sync_all()
    draft.add(writer, "store.peer 0")
    draft.sync_all()
    fences = [
        "proxy_fence",
        "proxy_fence.cluster_smem",
        *["proxy_fence.smem"] * 2 * (fencer == owner),
    ]
    draft.add(fencer, draft.pick(*fences))
    draft.sync_all()
    draft.add(owner, "tma_store 0 0; bulk_commit; bulk_wait.read 0")


def cluster(rng):
    if rng.random() < 0.1:
        draft = Draft(rng, Launch(3, 1, cluster=True))
        cluster_of_three(draft)
        return draft.finish()
    pipeline = rng.choice(
        [cluster_exchange, cluster_leader, *[cluster_ring, cluster_multicast] * 2]
    )
    has_tmem = pipeline is cluster_multicast and rng.random() < 0.3
    draft = Draft(rng, Launch(2, rng.choice([1, 1, 2]), cluster=True, tmem=has_tmem))
    pipeline(draft)
    return draft.finish()


def poll(rng):
    draft = one_block(rng, [2, 2, 3])
    producer, *consumers = draft.everyone
    ring = Ring(draft, 3 if len(consumers) == 1 else 2)
    draft.init(ring.arrivals(1, len(consumers)))
    uses_tma = draft.pick(False, True)

    def acquire(wait, step, then):
        if not wait(step):
            return then
        test = wait(step, "test")
        guarded = "; ".join(f"+{op}" for op in then.split("; "))
        late = "; ".join(f"-{op}" for op in [wait(step), *then.split("; ")])
        return draft.pick(
            f"{wait(step)}; {then}",
            f"{wait(step, 'spin')}; {then}",
            f"{test}; -{wait(step)}; {then}",
            f"{test}; {guarded}; {late}",
            f"{test}; -load.gmem 3; -{wait(step, 'test')}; -{wait(step, 'spin')}; {then}",
        )

    for step in range(ring.steps):
        slot = ring.slot(step)
        fill = tma_fill(draft, slot) if uses_tma else f"store {slot}; arrive {slot} 1"
        draft.add(producer, acquire(ring.wait_empty, step, fill))
        for consumer in consumers:
            draft.add(consumer, acquire(ring.wait_full, step, f"load {slot}"))
            draft.add(consumer, draft.smem_fence() * uses_tma, ring.release(step))
    return draft.finish()
