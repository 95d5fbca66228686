"""The ops that each kind of launch can run, with their modifiers."""

from functools import cache
from itertools import product

from program import Op

ANSWERING = {"test", "add", "get", "try_lock"}
# The first operand of these is part of the instruction, so each value needs its own form.
COUNTED_WAITS = {"bulk_wait", "cp_wait", "wgmma_wait"}
MAX_PENDING = 2

# For each feature, its ops. Each has groups of modifiers, and takes at most one from a group.
COMMON = {
    "basic": {
        "load": ["gmem"],
        "store": ["gmem"],
        "proxy_fence": ["smem cluster_smem gmem"],
        "release_fence": ["block cluster"],
        "acquire_fence": ["block cluster"],
        "fence": ["block cluster"],
        "sync": [],
        "sync_arrive": [],
        "init": [],
        "init_fence": [],
        "inval": [],
        "arrive": ["relaxed", "block", "drop"],
        "arrive_tx": ["relaxed", "block"],
        "expect": [],
        "wait": ["relaxed", "block"],
        "tma_load": [],
        "tma_store": ["reduce"],
        "bulk_commit": [],
        "bulk_wait": ["read"],
        "cp_async": [],
        "cp_commit": [],
        "cp_wait": [],
        "cp_arrive": [],
    },
    "cluster": {
        "cluster_arrive": ["relaxed"],
        "cluster_wait": [],
        "load.peer": [],
        "store.peer": [],
        "arrive.peer": ["relaxed", "block", "drop"],
        "arrive_tx.peer": ["relaxed", "block"],
        "expect.peer": [],
        "tma_load.peer": [],
        "tma_load.multicast": [],
        "peer_copy": [],
        "peer_store": [],
    },
    "poll": {"test": ["relaxed", "block"], "spin": ["relaxed", "block"]},
    "atomic": {
        "set": ["release", "block"],
        "set.plain": [],
        "get.plain": [],
        "add": ["acquire", "release", "block"],
        "red": ["release", "block"],
        "get": ["acquire", "block"],
        "await": ["acquire", "block", "opaque at_least unequal"],
        "lock": ["acquire", "block"],
        "try_lock": ["acquire", "block"],
    },
}
TILES_ONLY = {
    "basic": {
        "load.wide": ["gmem"],
        "store.wide": ["gmem"],
        "wait_phase": ["relaxed", "block"],
        "wait_next": ["relaxed", "block"],
    },
    "wgmma": {
        name: [] for name in ("wgmma", "wgmma_fence", "wgmma_commit", "wgmma_wait", "acc_read")
    },
    "tmem": {
        "tmem_load": ["unused"],
        **{name: [] for name in ("mma", "mma_commit", "tmem_store", "wait_load", "wait_store")},
        **{name: [] for name in ("before", "after", "dealloc")},
    },
    "cluster": {"load.peer.wide": [], "store.peer.wide": []},
    "paired cluster": {"tma_load.paired": []},
    "tmem cluster": {"mma_commit.multicast": []},
    "semaphore": {"signal": ["block"], "take": ["keep", "block"]},
    "dependent": {"launch_dependents": [], "grid_wait": []},
}
LANES_ONLY = {
    "basic": {
        "store.joint": ["gmem"],
        "wait.joint": ["relaxed"],
        "warp_sync": [],
        "shuffle": [],
        "vote": [],
    },
    "sizes atomic": {
        **{f"set.{size}": ["release plain"] for size in ("half", "wide")},
        **{f"get.{size}": ["acquire plain"] for size in ("half", "wide")},
        **{f"await.{size}": ["acquire", "at_least"] for size in ("half", "wide")},
        "add.wide": ["acquire", "release"],
        "red.wide": ["release"],
    },
}


def list_forms(features):
    for feature, ops in features.items():
        for head, groups in ops.items():
            name, *fixed = head.split(".")
            counts = [(n,) for n in range(MAX_PENDING + 1)] if name in COUNTED_WAITS else [()]
            for args, *chosen in product(counts, *(["", *group.split()] for group in groups)):
                form = Op(name, frozenset([*fixed, *chosen]) - {""}, args, "")
                yield form, frozenset(feature.split())


# A form is an op without the operands that MLIR can take as values. Each needs some features.
TILE_FORMS = dict([*list_forms(COMMON), *list_forms(TILES_ONLY)])
LANE_FORMS = dict([*list_forms(COMMON), *list_forms(LANES_ONLY)])


def forms_of(launch):
    return LANE_FORMS if launch.lanes else TILE_FORMS


@cache
def form_of(op):
    return op._replace(args=op.args if op.name in COUNTED_WAITS else (), guard="")


def launch_features(launch):
    return {name for name in ("cluster", "tmem", "dependent") if getattr(launch, name)}


def features_of(program):
    forms = forms_of(program.launch)
    needed = {forms[form_of(op)] for op in program.ops()}
    return frozenset({"basic"}.union(launch_features(program.launch), *needed))


@cache
def can_run(op, launch):
    features = forms_of(launch).get(form_of(op))
    if features is None or ("cluster" in features and not launch.cluster):
        return False
    # The tcgen05 ops here are all unpaired, and a kernel may not mix the two (TC12).
    return "paired" not in features or (not launch.tmem and launch.blocks == 2)
