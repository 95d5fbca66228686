"""Well-formed programs whose agents are lanes."""

from draft import Draft
from forms import can_run
from program import Launch


def as_lanes(*families):
    """Gives a family of the programs of others, run by lanes."""

    def draw(rng):
        while True:
            program = rng.choice(families)(rng)
            old = program.launch
            barriers = {op for op in program.ops() if op.name in ("sync", "sync_arrive")}
            # The lanes of a warp go to a barrier together, so all must use it alike.
            can_share = all(op.name == "sync" and op.args == (0, old.block_size) for op in barriers)
            arrivals = {
                tuple(op for op in ops if op.name == "cluster_arrive") for ops in program.agents
            }
            can_share &= len(arrivals) == 1
            lanes = rng.choice([1, min(2, old.block_size), old.block_size]) if can_share else 1
            has_words = any(op.name == "await" for op in program.ops())
            in_smem = has_words and old.blocks == 1 and rng.random() < 0.5
            launch = old._replace(warps=False, lanes=lanes, smem_words=in_smem)
            if all(can_run(op, launch) for op in program.ops()):
                break
        changed = {op: op.with_arg(1, launch.barrier_count) for op in barriers if can_share}
        agents = tuple(tuple(changed.get(op, op) for op in ops) for ops in program.agents)
        return program._replace(launch=launch, agents=agents)

    return draw


def meet(draft, lanes, verb="warp_sync"):
    """Orders the lanes, which may be of two warps, in one of the ways that can."""
    width = draft.launch.lanes
    if len({lane // width for lane in lanes}) > 1 or draft.rng.random() < 0.15:
        draft.sync_all()
        return
    warp = [lane for lane in draft.everyone if lane // width == lanes[0] // width]
    members = draft.pick(set(lanes), set(warp))
    draft.add(members, f"{verb} {sum(1 << lane % width for lane in members)}")


def exchange(draft):
    """Lanes hand cells on, and shuffle in between."""
    space = draft.pick("", ".gmem")
    for cell in range(draft.rng.randint(1, 3)):
        owner = draft.pick(*draft.everyone)
        draft.add(owner, f"store{space} {cell}")
        for _ in range(draft.rng.randint(1, 2)):
            heir = draft.pick(*draft.everyone)
            if draft.pick(False, True):
                meet(draft, [owner, heir], draft.pick("shuffle", "vote"))
            meet(draft, [owner, heir])
            draft.add(heir, f"{draft.pick('load', 'store')}{space} {cell}")
            owner = heir


def elected_store(draft):
    """One lane copies what others wrote, and only its own wait frees it."""
    issuer, reader = draft.rng.choices(draft.everyone, k=2)
    writers = draft.rng.sample(draft.everyone, 2)
    writers_fence = draft.pick(False, True)
    for cell, writer in enumerate(writers):
        draft.add(writer, f"store {cell}", draft.smem_fence() * writers_fence)
    meet(draft, [issuer, *writers])
    draft.add(issuer, draft.smem_fence() * (not writers_fence))
    draft.add(issuer, "tma_store 0 0", draft.maybe("bulk_commit"), "tma_store 1 1; bulk_commit")
    frees_only = draft.pick(False, True)
    draft.add(issuer, f"bulk_wait{'.read' * frees_only} 0")
    meet(draft, [issuer, reader])
    draft.add(reader, f"{'store' if frees_only else 'load.gmem'} {draft.pick(0, 1)}")


def own_copies(draft):
    """Each lane copies a cell, and waits for its own groups."""
    lanes = draft.everyone[:3]
    is_bulk = draft.pick(False, True)
    for cell, lane in enumerate(lanes):
        bulk = (
            f"store {cell}; {draft.smem_fence()}; tma_store {cell} {cell}; bulk_commit; bulk_wait 0"
        )
        draft.add(lane, bulk if is_bulk else f"cp_async 0 {cell}; cp_commit; cp_wait 0")
    meet(draft, lanes)
    for lane in lanes:
        draft.add(lane, f"load{'.gmem' * is_bulk} {draft.rng.randrange(len(lanes))}")


def elected_signal(draft):
    """One lane signals for others, by an mbarrier or a flag, and one waits for others."""
    writer, sender, waiter, reader = (draft.pick(*draft.everyone) for _ in range(4))
    uses_flag = draft.pick(False, True)
    if not uses_flag:
        draft.init({0: 1})
    draft.add(writer, "store 0")
    meet(draft, [writer, sender])
    draft.add(sender, draft.release("set 0 1") if uses_flag else "arrive 0 1")
    draft.add(waiter, draft.acquire("await 0 1") if uses_flag else "wait 0 0")
    meet(draft, [waiter, reader])
    draft.add(reader, "load 0")


def shared_wait(draft):
    """Lanes wait for each phase, and one starts the next, with or without meeting the others."""
    leader = draft.everyone[0]
    width = draft.launch.lanes
    warp = [lane for lane in draft.everyone if lane // width == leader // width]
    counts_on_warp = draft.pick(False, True)
    waiters, wait, has_data = warp, "wait.joint", False
    if not counts_on_warp:
        waiters, wait = draft.pick(warp, draft.everyone), draft.pick("wait", wait)
        has_data = draft.pick(False, True)
    draft.init({0: 1})
    for step in range(draft.rng.randint(2, 3)):
        if step and not counts_on_warp:
            meet(draft, waiters, draft.pick("warp_sync", *["shuffle", "vote"] * (not has_data)))
        draft.add(leader, "arrive_tx 0 1; tma_load 0 0 0" if has_data else "arrive 0 1")
        draft.add(waiters, f"{wait} 0 {step % 2}", "load 0; proxy_fence.smem" * has_data)


def replicated_store(draft):
    """Several lanes store one value with one instruction."""
    space = draft.pick("", ".gmem")
    for _ in range(draft.rng.randint(1, 2)):
        writers = draft.rng.sample(draft.everyone, 2)
        reader = draft.pick(*draft.everyone)
        draft.add(writers, f"store.joint{space} 0")
        meet(draft, [reader, *writers[: draft.pick(1, 2)]])
        copy = "proxy_fence.smem; tma_store 0 1; bulk_commit; bulk_wait 0"
        draft.add(reader, draft.pick(f"load{space} 0", f"load{space} 0", *[copy] * (not space)))
        meet(draft, [reader, *writers])
        draft.add(reader, draft.maybe(f"store{space} 0"))
        draft.sync_all()


def split_barrier(draft):
    """A warp only arrives for the other, and may count on that to order its own lanes."""
    width = draft.launch.lanes
    warp, others = list(range(width)), list(range(width, draft.launch.block_size))
    writer, sibling = draft.rng.sample(warp, 2)
    draft.add(writer, "store 0")
    draft.add(warp, f"sync_arrive 1 {draft.launch.barrier_count}")
    draft.add(others, "sync 1 2", "load 0")
    if draft.rng.random() < 0.8:
        meet(draft, [writer, sibling])
    draft.add(sibling, "load 0")


def lanes(rng):
    block_size, width = rng.choice([(2, 2), (3, 3), (3, 2), (4, 2)])
    draft = Draft(rng, Launch(1, block_size, lanes=width))
    copies = [elected_store, own_copies]
    draft.pick(exchange, *copies, elected_signal, shared_wait, replicated_store, split_barrier)(
        draft
    )
    return draft.finish()
