"""Well-formed programs that order their agents by words of memory, fences and launches."""

from draft import Draft, Ring
from program import Launch


def publish(draft, cell):
    """Writes a cell of global memory, so that a release covers it."""
    copy = f"store 0; proxy_fence.smem; tma_store 0 {cell}; bulk_commit; bulk_wait 0"
    is_alone = draft.launch.block_size == 1
    return draft.pick(*[f"store.gmem {cell}"] * 3, *[copy] * is_alone)


def across_blocks(rng):
    return Draft(rng, Launch(*rng.choice([(2, 1), (3, 1), (3, 1), (4, 1), (2, 2), (1, 3)])))


def semaphore(rng):
    draft = across_blocks(rng)
    first, *others = draft.everyone
    match draft.pick("gather", "broadcast", "ring", "chain", "lock", "barrier"):
        case "gather":
            weights = [draft.pick(1, 1, 2) for _ in others]
            for cell, (agent, weight) in enumerate(zip(others, weights, strict=True)):
                draft.add(agent, publish(draft, cell), f"signal 0 {weight}")
            part = rng.randrange(sum(weights))
            draft.add(first, f"take 0 {part}" * (part > 0))
            draft.add(first, f"take{draft.maybe('.keep')} 0 {sum(weights) - part}")
            draft.add(first, *(draft.maybe(f"load.gmem {c}", 0.8) for c in range(len(others))))
        case "broadcast":
            keep = draft.maybe(".keep")
            draft.add(first, publish(draft, 0), f"signal 0 {1 if keep else len(others)}")
            draft.add(others, f"take{keep} 0 1; load.gmem 0; signal 1 1")
            draft.add(first, draft.maybe(f"take 1 {len(others)}; store.gmem 0"))
        case "ring":
            stages, keeps = draft.pick(1, 2), draft.pick(False, True)
            for step in range(rng.randint(2, 4)):
                draft.add(first, "take 1 1" * (step >= stages))
                draft.add(first, f"store.gmem {step % stages}; signal 0 1")
                draft.add(others[0], f"take.keep 0 {step + 1}" if keeps else "take 0 1")
                draft.add(others[0], f"load.gmem {step % stages}; signal 1 1")
        case "chain":
            for turn, agent in enumerate(draft.everyone):
                draft.add(agent, f"take.keep 0 {turn}; load.gmem 0" * (turn > 0))
                draft.add(agent, draft.pick("store.gmem 0", "load.gmem 0"), "signal 0 1")
        case "lock":
            draft.add(first, draft.maybe("store.gmem 0"), "signal 0 1")
            for agent in rng.sample(draft.everyone, min(3, len(draft.everyone))):
                draft.add(
                    agent, "take 0 1", draft.pick("store.gmem 0", "load.gmem 0"), "signal 0 1"
                )
        case "barrier":
            count = len(draft.everyone)
            for cell, agent in enumerate(draft.everyone):
                draft.add(agent, f"store.gmem {cell}; signal 0 1; take.keep 0 {count}")
                draft.add(agent, f"load.gmem {rng.randrange(count)}")
    return draft.finish()


def atomic(rng):
    draft = across_blocks(rng)
    agents = draft.everyone[:3]
    first, *others = agents

    match draft.pick("flag", "relay", "counter", "ticket", "lock"):
        case "flag":
            draft.add(first, publish(draft, 0), draft.release("set 0 1"))
            for agent in others:
                spins = f"{draft.acquire('await 0 1')}; load.gmem 0"
                draft.add(agent, draft.pick(spins, f"{draft.acquire('get 0 1')}; +load.gmem 0"))
        case "relay":
            for turn, agent in enumerate(agents):
                draft.add(agent, draft.acquire(f"await 0 {turn}") * (turn > 0))
                draft.add(agent, draft.pick("store.gmem 0", "load.gmem 0"))
                draft.add(agent, draft.release(draft.pick(f"set 0 {turn + 1}", "add 0 0")))
        case "counter":
            for cell, agent in enumerate(others):
                draft.add(agent, publish(draft, cell), draft.release("add 0 0"))
            guard = draft.maybe("+")
            draft.add(first, draft.acquire(f"{'get' if guard else 'await'} 0 {len(others)}"))
            draft.add(first, *(f"{guard}load.gmem {cell}" for cell in range(len(others))))
        case "ticket":
            for cell, agent in enumerate(agents):
                ticket = f"0 {len(agents) - 1}"
                fenced = f"release_fence; add {ticket}; +acquire_fence"
                draft.add(agent, f"store.gmem {cell}")
                draft.add(agent, draft.pick(f"add.acquire.release {ticket}", fenced))
                draft.add(agent, f"+load.gmem {rng.randrange(len(agents))}")
        case "lock":
            for agent in agents:
                guard = draft.maybe("+", 0.3)
                draft.add(agent, draft.acquire("try_lock 0" if guard else "lock 0"))
                draft.add(agent, guard + draft.pick("store.gmem 0", "store.gmem 0", "load.gmem 0"))
                draft.add(agent, draft.release(f"{guard}set 0 0"))
    return draft.finish()


def word_poll(rng):
    """Polls for a value that several writers may pass, followed by uses of the word itself."""
    draft = across_blocks(rng)
    first, *others = draft.everyone[:3]

    def bump(amount=1):
        return draft.release(draft.pick(f"red 0 {amount}", "add 0 0" if amount == 1 else "red 0 2"))

    def reuse():
        return draft.pick("set.plain 0 0", "get.plain 0 0", "set 0 0", "get 0 0", "add 0 0", "")

    match draft.pick("total", "total", "any", "steps", "barrier", "handshake"):
        case "total":
            total = 0
            for cell, agent in enumerate(others):
                amounts = [draft.pick(1, 1, 2) for _ in range(draft.pick(1, 1, 2))]
                draft.add(agent, f"store.gmem {cell}", *map(bump, amounts))
                total += sum(amounts)
            draft.add(first, draft.maybe("await.unequal 0 0", 0.2))
            draft.add(first, draft.acquire(f"await{draft.maybe('.at_least', 0.7)} 0 {total}"))
            draft.add(first, reuse(), f"load.gmem {rng.randrange(len(others))}")
        case "any":
            # Each writer has seen the data, so whichever ends the poll passes it on.
            draft.add(others[0], "store.gmem 0", draft.release("set 1 1"))
            draft.add(others[1:], draft.acquire("await 1 1"))
            for agent in others:
                draft.add(agent, draft.pick(bump(), draft.release(f"set 0 {draft.pick(1, 2)}")))
            draft.add(first, draft.acquire(draft.pick("await.unequal 0 0", "await.at_least 0 1")))
            draft.add(first, "load.gmem 0", draft.pick("", "get 0 2", "set 0 0", "red 0 1"))
        case "steps":
            steps = rng.randint(2, 3)
            for step in range(steps):
                draft.add(first, f"store.gmem {step}")
                draft.add(first, draft.pick(bump(), draft.release(f"set 0 {step + 1}")))
            for agent in others:
                for step in sorted(rng.sample(range(steps), rng.randint(1, 2))):
                    draft.add(
                        agent, draft.acquire(f"await.at_least 0 {step + 1}"), f"load.gmem {step}"
                    )
                draft.add(agent, "get.plain 0 0" * (step + 1 == steps))
        case "barrier":
            agents = [first, *others]
            for cell, agent in enumerate(agents):
                draft.add(agent, f"store.gmem {cell}", bump())
                draft.add(agent, draft.acquire(f"await{draft.maybe('.at_least')} 0 {len(agents)}"))
                draft.add(agent, f"load.gmem {rng.randrange(len(agents))}")
            draft.add(others, draft.release("red 1 1"))
            draft.add(first, draft.acquire(f"await.at_least 1 {len(others)}"), reuse())
        case "handshake":
            for _ in range(rng.randint(1, 2)):
                draft.add(first, "store.gmem 0", draft.pick(bump(), draft.release("set 0 1")))
                raised = draft.pick("await 0 1", "await.unequal 0 0", "await.at_least 0 1")
                draft.add(others[0], draft.acquire(raised), "load.gmem 0", draft.release("set 0 0"))
                draft.add(first, draft.acquire(draft.pick("await 0 0", "await.unequal 0 1")))
            draft.add(first, reuse())
    return draft.finish()


def mixed_size(rng):
    """Atomics of 16, 32 and 64 bits take turns on a pair of words."""
    blocks, block_size, lanes = rng.choice([(2, 1, 1), (3, 1, 1), (1, 2, 1), (1, 3, 2), (1, 3, 3)])
    in_smem = blocks == 1 and rng.random() < 0.5
    draft = Draft(rng, Launch(blocks, block_size, lanes=lanes, smem_words=in_smem))
    agents = draft.everyone
    for turn in range(rng.randint(1, 2)):
        if turn and blocks == 1:
            draft.sync_all()
        elif turn:
            draft.add(agents, draft.release("red 2 1"), draft.acquire(f"await.at_least 2 {blocks}"))
        size = draft.pick("", ".half", ".wide")
        word = draft.pick(0, 1)
        if draft.pick(False, True):
            # No earlier turn can have left this value.
            flag = f"{size} {word} {7 + turn}"
            draft.add(agents[0], f"store.gmem {turn}", draft.release(f"set{flag}"))
            for agent in agents[1:]:
                draft.add(agent, draft.acquire(f"await{flag}"), f"load.gmem {turn}")
            continue
        names = ["set", "get", *["add", "red"] * (size != ".half")]
        for agent in agents:
            draft.add(agent, f"{draft.pick(*names)}{size} {word} 1")
            # The neighbour is free for another size, unless a wide atomic covers it.
            draft.add(agent, draft.maybe(f"set {word ^ 1} 1") * (size != ".wide"))
    return draft.finish()


def fenced_barrier(rng):
    """Relaxed arrivals and waits hand data on through the fences beside them."""
    blocks, block_size = rng.choice([(1, 2), (1, 3), (2, 1), (2, 1), (2, 2)])
    is_cluster = blocks > 1
    launch = Launch(blocks, block_size, cluster=is_cluster)
    draft = Draft(rng, launch)
    producer, consumer = rng.sample(draft.everyone, 2)
    is_remote = producer // launch.block_size != consumer // launch.block_size
    peer = ".peer" * is_remote
    space = draft.pick("", ".gmem")
    store = f"store{space or peer}"

    def scope():
        return draft.pick("", ".cluster", *[".block"] * (not is_remote))

    def narrow():
        return draft.maybe(".block") * (not is_remote)

    def release(op):
        fenced = f"{draft.pick('release_fence', 'fence')}{scope()}; " + op.format(".relaxed")
        return draft.pick(fenced, fenced, op.format(""))

    def acquire(wait):
        verb, operands = wait.split(" ", 1) if wait else ("", "")
        fence = draft.pick("acquire_fence", "fence") + scope()
        relaxed = f".relaxed{narrow()} {operands}"
        return wait and draft.pick(
            wait,
            f"{verb}{relaxed}; {fence}",
            f"spin{relaxed}; {fence}",
            f"test{relaxed}; +{fence}; -{wait}",
        )

    if is_cluster and rng.random() < 0.35:
        draft.sync_all()
        turns = [(producer, f"{store} 0"), (consumer, f"load{space} 0")]
        for agent, op in turns * rng.randint(1, 2):
            draft.add(agent, op, release("cluster_arrive{}"))
            draft.add(set(draft.everyone) - {agent}, "cluster_arrive.relaxed")
            draft.add(draft.everyone, "cluster_wait")
        draft.sync_all()
        return draft.finish()

    ring = Ring(draft, 3)
    ring.naming = "parity"
    draft.init(ring.arrivals(1, 1))
    uses_tma = not space and rng.random() < 0.3
    for step in range(ring.steps):
        slot = ring.slot(step)
        draft.add(producer, acquire(ring.wait_empty(step)))
        if uses_tma:
            draft.add(producer, f"arrive_tx.relaxed{peer} {slot} 1; tma_load{peer} {slot} 0 {slot}")
        else:
            draft.add(producer, f"{store} {slot}", release(f"arrive{{}}{peer}{narrow()} {slot} 1"))
        draft.add(consumer, acquire(ring.wait_full(step)), f"load{space} {slot}")
        draft.add(consumer, draft.smem_fence() * uses_tma)
        if ring.is_released(step):
            draft.add(consumer, release(ring.release(step, f"arrive{{}}{peer}{narrow()}")))
    if is_cluster:
        draft.sync_all()
    return draft.finish()


def dependent(rng):
    """Each agent writes a cell, and reads those of earlier launches after a wait or a flag."""
    blocks, block_size, size = rng.choice([(2, 1, 1), (3, 1, 1), (2, 2, 1), (4, 1, 2)])
    draft = Draft(rng, Launch(blocks, block_size, dependent=size))
    width = size * block_size
    has_flags = rng.random() < 0.4
    for agent in range(blocks * block_size):
        earlier = range(agent - agent % width)
        steps = [draft.maybe("load.gmem 3", 0.3) * (blocks * block_size < 4)]
        if earlier:
            cell = draft.pick(*earlier)
            ways = ["grid_wait", *[draft.acquire(f"await {cell} 1")] * has_flags]
            # One agent can wait for its whole block.
            if block_size > 1 and not has_flags:
                ways = [f"{'grid_wait' * (agent % 2 == 0)}; sync 0 2"]
            way = draft.pick(*ways)
            reload = f"init 0 1; arrive_tx 0 1; tma_load 0 {cell} 1; wait 0 0"
            can_copy = "await" not in way and block_size == 1
            steps += [way, draft.pick(f"load.gmem {cell}", *[reload] * can_copy)]
        steps += [publish(draft, agent), draft.release(f"set {agent} 1") * has_flags]
        steps.insert(rng.randint(0, len(steps)), draft.maybe("launch_dependents"))
        draft.add(agent, *steps)
    return draft.finish()
