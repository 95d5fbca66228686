"""The families of programs. Each draws one that has no error in it."""

from flags import atomic, dependent, fenced_barrier, mixed_size, semaphore, word_poll
from lanes import as_lanes, lanes
from pipelines import cluster, mbarrier, named, poll, tcgen05, tma_load, tma_store, wgmma

FAMILIES = {
    **{
        family.__name__: family
        for family in (
            *(named, mbarrier, tma_load, tma_store, wgmma, tcgen05, cluster, semaphore, poll),
            *(atomic, word_poll, fenced_barrier, dependent, mixed_size, lanes),
        )
    },
    "lane_pipeline": as_lanes(named, mbarrier, tma_load, tma_store, cluster, poll),
    "lane_flag": as_lanes(atomic, word_poll, word_poll),
    "lane_fence": as_lanes(fenced_barrier),
}
