"""The severities that a kernel runs under, before the user's own."""

import importlib.resources
from typing import Any

from mgpu_interpret._jax_internals import Frame

# MB2 bounds the bytes that one phase of a barrier can await.
_HARDWARE_LIMITS = ("resource-limit", "misaligned", "layout-mismatch", "MB2")
_RACES = ("data-race", "missing-fence")

# The place of the ops that mark the stale elements of a TPU's buffers. They repeat the kernel's own
# accesses, so any finding about them would be a second copy.
STALE_MARKS = Frame("<stale marks>", 1, 1)
FOR_STALE_MARKS = tuple(
    f"{kind}@{STALE_MARKS.file}=ignore" for kind in (*_RACES, "lifetime", "out-of-bounds")
)


def for_jax_helpers() -> list[str]:
    text = importlib.resources.files("mgpu_interpret").joinpath("jax_helpers.txt").read_text()
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def for_kernel(interpreter_params: Any, file: str = "") -> list[str]:
    """With `file`, what the params ask for holds only for ops that are located there."""
    settings = for_jax_helpers()
    if interpreter_params is None:
        return settings
    levels = dict.fromkeys(_HARDWARE_LIMITS, "warning")
    # JAX's interpreter rejects a barrier that completes twice with nobody waiting.
    levels["unwatched-barrier"] = "error"
    # JAX 0.11 has no such option. `detect_races` is off by default, so it is not heeded.
    if getattr(interpreter_params, "on_race", "raise") == "warn":
        levels |= dict.fromkeys(_RACES, "warning")
    place = f"@{file}" if file else ""
    return settings + [f"{name}{place}={level}" for name, level in levels.items()]
