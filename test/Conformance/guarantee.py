"""The default level verifies only what the lowered level does, and gives the same values."""

import contextlib
import dataclasses
from unittest import mock

from mgpu_interpret._pallas import ffi
from mgpu_interpret._program import Use


@dataclasses.dataclass(frozen=True)
class Launch:
    verdict: str
    # Whether the report says that lanes were left out.
    is_coarse: bool
    inputs: list[bytes]
    outputs: list[bytes]


@contextlib.contextmanager
def recording():
    """Yields a list that gets each launch, in order. It is for one device."""
    launches, execute = [], ffi.Launch._execute

    def record(launch, arrays):
        def observe(program, arrays, settings):
            inputs = [array.tobytes() for array, use in arrays if use != Use.OUT]
            done = executor(program, arrays, settings)
            outputs = [array.tobytes() for array, use in arrays if use == Use.OUT]
            outputs += [array.tobytes() for array, use in arrays if use == Use.IN_OUT]
            is_coarse = any("lanes" in at.message for at in done.report.unverified)
            launches.append(Launch(done.report.verdict, is_coarse, inputs, outputs))
            return done

        executor = launch.executor
        with mock.patch.object(launch, "executor", observe):
            execute(launch, arrays)

    with mock.patch.object(ffi.Launch, "_execute", record):
        yield launches


def check(by_default, lowered):
    """Takes the launches of one program at the two levels. Returns how many it could compare."""
    compared = 0
    for number, (first, second) in enumerate(zip(by_default, lowered, strict=False)):
        # A lowered kernel also takes its semaphores, and may take an input for written.
        if not set(first.inputs) <= set(second.inputs):
            break
        compared += 1
        found = f"launch {number} is {first.verdict} by default, and {second.verdict} when lowered"
        assert first.verdict != "verified" or second.verdict == "verified", found
        if not first.is_coarse:
            assert second.verdict != "failed" or first.verdict == "failed", found
        if first.verdict == "verified":
            assert set(first.outputs) <= set(second.outputs), f"launch {number} gives other values"
    return compared
