"""A program in the making, and the parts that the families share."""

from program import Program, parse_ops

# Cells and mbarriers 0 and 1 are a ring's stages and their "full" barriers.
EMPTY = 2


class Draft:
    def __init__(self, rng, launch):
        self.rng = rng
        self.launch = launch
        self.agents = [[] for _ in range(launch.blocks * launch.block_size)]
        # The agents of each block, in a random order, so that the roles move about.
        width = launch.block_size
        self.blocks = [
            rng.sample(range(block * width, (block + 1) * width), width)
            for block in rng.sample(range(launch.blocks), launch.blocks)
        ]
        self.everyone = [agent for block in self.blocks for agent in block]

    def add(self, agents, *texts):
        for agent in [agents] if isinstance(agents, int) else agents:
            for text in texts:
                self.agents[agent] += parse_ops(text)

    def pick(self, *options):
        return self.rng.choice(options)

    def maybe(self, text, chance=0.5):
        return text if self.rng.random() < chance else ""

    def smem_fence(self):
        return self.pick("proxy_fence.smem", "proxy_fence.cluster_smem", "proxy_fence")

    def release(self, op):
        """Makes an atomic write release, by itself or by a fence."""
        name, operands = op.split(" ", 1)
        fence = name[0] * (name[0] in "+-") + self.pick("release_fence", "fence")
        return self.pick(*[f"{name}.release {operands}"] * 2, f"{fence}; {op}")

    def acquire(self, op):
        name, operands = op.split(" ", 1)
        if name == "await":
            name += self.maybe(".opaque", 0.3)
        fence = self.pick("acquire_fence", "fence")
        return self.pick(*[f"{name}.acquire {operands}"] * 2, f"{name} {operands}; {fence}")

    def sync_all(self):
        if self.launch.cluster:
            self.add(self.everyone, "cluster_arrive; cluster_wait")
        elif self.launch.block_size > 1:
            self.add(self.everyone, f"sync 0 {self.launch.barrier_count}")

    def init(self, arrivals):
        """Gives every block the mbarriers, and makes them known to all."""
        is_relaxed = self.launch.cluster and self.pick(False, True)
        for block in self.blocks:
            inits = [f"init {mbarrier} {count}" for mbarrier, count in arrivals.items()]
            self.add(self.pick(*block), *inits, "init_fence" * is_relaxed)
        if is_relaxed:
            self.add(self.everyone, "cluster_arrive.relaxed; cluster_wait")
        else:
            self.sync_all()

    def finish(self):
        return Program(self.launch, tuple(map(tuple, self.agents)))


class Ring:
    """Stages that go back and forth between "full" and "empty" mbarriers."""

    def __init__(self, draft, max_steps, stages=None):
        self.stages = stages or draft.pick(1, 2)
        self.steps = draft.rng.randint(1, max_steps)
        self.naming = draft.pick("parity", "parity", "parity", "number", "next")
        self.waits_at_first = draft.pick(False, True)
        self.releases_last = draft.pick(False, True)

    def arrivals(self, producers, consumers):
        stages = range(min(self.stages, self.steps))
        return {s: producers for s in stages} | {EMPTY + s: consumers for s in stages}

    def slot(self, step):
        return step % self.stages

    def wait(self, mbarrier, phase, verb):
        if verb or phase < 0 or self.naming == "parity":
            return f"{verb or 'wait'} {mbarrier} {phase % 2}"
        return (
            f"wait_next {mbarrier}" if self.naming == "next" else f"wait_phase {mbarrier} {phase}"
        )

    def wait_full(self, step, verb=None):
        return self.wait(self.slot(step), step // self.stages, verb)

    def wait_empty(self, step, verb=None):
        if step < self.stages and not self.waits_at_first:
            return ""
        return self.wait(EMPTY + self.slot(step), step // self.stages - 1, verb)

    def is_released(self, step):
        return self.releases_last or step + self.stages < self.steps

    def release(self, step, verb="arrive"):
        return f"{verb} {EMPTY + self.slot(step)} 1" * self.is_released(step)
