"""How time grows with the work, in one process, so that no start-up hides it."""

import functools
from collections.abc import Callable, Iterator

import mgpu_interpret
import numpy as np
import workloads
from against_jax import prepare
from measure import HERE, Measure, Row, ratio, take_turns, timed


def of_program(name: str, argument: Callable[[int], object]) -> Callable[[int], Measure]:
    def run(size: int) -> None:
        result = mgpu_interpret.run(HERE / name, np.asarray(argument(size)), max_schedules=1)
        assert not result.findings

    return lambda size: lambda: timed(functools.partial(run, size))


def tenfold() -> Iterator[Row]:
    # The smaller arrays too are beyond the caches, and beyond what malloc would recycle.
    cases: list[tuple[str, int, Callable[[int], Measure]]] = [
        ("blocks", 16_000, functools.partial(prepare, workloads.grid_tiles)),
        ("blocks on one counter", 10_000, of_program("counter.mlir", lambda n: np.zeros(n, "i4"))),
        ("barrier rounds", 100_000, of_program("ping_pong.mlir", np.int64)),
        ("copies", 16_000, functools.partial(prepare, workloads.tma_stream)),
        ("MMAs", 20_000, of_program("mma_chain.mlir", np.int64)),
    ]
    for name, few, build in cases:
        with mgpu_interpret.interpret("sm_90a", level="warpgroup"):
            times = take_turns(8, {"few": build(few), "many": build(10 * few)})
        yield ratio(f"{10 * few:,} / {few:,} {name}", times["many"], times["few"], 11)


def small_launches() -> Iterator[Row]:
    def beside(megabytes: int) -> Measure:
        def run() -> None:
            sizes = np.asarray(np.int64(10_000)), np.asarray(np.int64(megabytes))
            assert mgpu_interpret.run(HERE / "launches.mlir", *sizes).verdict == "verified"

        return lambda: timed(run)

    times = take_turns(8, {"beside": beside(4096), "alone": beside(0)})
    yield ratio("10,000 launches beside 4 GB / alone", times["beside"], times["alone"], 1.2)
