"""Small changes to a program, which may or may not break it."""

from families import FAMILIES
from forms import LANE_FORMS, MAX_PENDING, TILE_FORMS, can_run
from program import parse_ops

CELLS = MBARRIERS = WORDS = range(4)
PARITIES = TMEM_CELLS = range(2)
NAMED_BARRIERS = range(3)
COUNTS = range(1, 5)
VALUES = range(9)
MASKS = range(1, 16)
PENDING = range(MAX_PENDING + 1)

OPERANDS = {
    name: ranges
    for names, ranges in {
        "load store wgmma": [CELLS],
        "tma_store cp_async": [CELLS, CELLS],
        "sync sync_arrive": [NAMED_BARRIERS, COUNTS],
        "init arrive": [MBARRIERS, COUNTS],
        "arrive_tx expect wait_phase": [MBARRIERS, VALUES],
        "wait spin test": [MBARRIERS, PARITIES],
        "inval wait_next cp_arrive mma_commit": [MBARRIERS],
        "peer_store": [MBARRIERS, CELLS],
        "tma_load peer_copy": [MBARRIERS, CELLS, CELLS],
        "bulk_wait cp_wait wgmma_wait": [PENDING],
        "mma": [CELLS, TMEM_CELLS],
        "tmem_load tmem_store": [TMEM_CELLS],
        "signal take red": [WORDS, COUNTS],
        "set add get await": [WORDS, VALUES],
        "lock try_lock": [WORDS],
        "warp_sync shuffle vote": [MASKS],
    }.items()
    for name in names.split()
}
SIBLINGS = [
    ("load", "store"),
    ("sync", "sync_arrive"),
    ("tmem_load", "tmem_store"),
    ("wait_load", "wait_store"),
    ("before", "after"),
    ("arrive_tx", "expect"),
    ("spin", "test"),
    ("await", "get"),
    ("lock", "try_lock"),
    ("set", "red"),
    ("release_fence", "acquire_fence"),
    ("warp_sync", "shuffle"),
    ("grid_wait", "launch_dependents"),
]
SIBLING = dict(SIBLINGS) | {second: first for first, second in SIBLINGS}
SIBLING |= {"fence": "acquire_fence", "vote": "warp_sync"}
FORMS = TILE_FORMS | LANE_FORMS
MODIFIERS = {
    name: sorted({m for form in FORMS if form.name == name for m in form.modifiers})
    for name in {form.name for form in FORMS}
}
STRAY_ACCESSES = parse_ops(
    "; ".join(
        f"{op}{space} {cell}"
        for op in ("load", "store")
        for space in ("", ".gmem")
        for cell in CELLS
    )
)


def delete(rng, program, ops, at):
    del ops[at]


def move(rng, program, ops, at):
    ops.insert(max(0, at + rng.choice([-4, -3, -2, 2, 3, 4])), ops.pop(at))


def swap(rng, program, ops, at):
    ops[at : at + 2] = reversed(ops[at : at + 2])


def duplicate(rng, program, ops, at):
    ops.insert(at + rng.choice([0, 0, 2, 3]), ops[at])


def insert(rng, program, ops, at):
    ops.insert(at + rng.randrange(2), rng.choice(rng.choice([program.ops(), STRAY_ACCESSES])))


def change_operand(rng, program, ops, at):
    op = ops[at]
    if op.args:
        position = rng.randrange(len(op.args))
        value = op.args[position] + rng.choice([-1, 1])
        if value in OPERANDS[op.name][position]:
            ops[at] = op.with_arg(position, value)


def change_modifier(rng, program, ops, at):
    """Weakens or strengthens the op, or sends it elsewhere."""
    op = ops[at]
    if MODIFIERS[op.name]:
        modifier = rng.choice(MODIFIERS[op.name])
        changed = op.toggle(modifier)
        is_valid = can_run(changed, program.launch)
        ops[at] = changed if is_valid else op._replace(modifiers=frozenset([modifier]))


def change_kind(rng, program, ops, at):
    ops[at] = ops[at]._replace(name=SIBLING.get(ops[at].name, ops[at].name))


def change_guard(rng, program, ops, at):
    if any(op.guard for op in ops):
        ops[at] = ops[at]._replace(guard=rng.choice(["", "+", "-"]))


EDITS = [
    *(delete, delete, move, swap, swap, duplicate, insert, insert),
    *(change_operand, change_operand, change_kind, change_guard),
    *[change_modifier] * 4,
]


def edit(rng, program):
    places = [(agent, at) for agent, ops in enumerate(program.agents) for at in range(len(ops))]
    while True:
        agent, at = rng.choice(places)
        ops = list(program.agents[agent])
        # Most edits of the set-up give the same dull error.
        if ops[at].name == "init" and rng.random() < 0.6:
            continue
        rng.choice(EDITS)(rng, program, ops, at)
        if tuple(ops) != program.agents[agent] and all(can_run(op, program.launch) for op in ops):
            return program.with_agent(agent, ops)


def generate(rng, family):
    program = FAMILIES[family](rng)
    for _ in range(rng.choice([0, 1, 1, 1, 1, 2, 2, 3])):
        if any(program.agents):
            program = edit(rng, program)
    return program
