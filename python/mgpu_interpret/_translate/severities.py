"""The severities that a kernel runs under, before the user's own."""

import importlib.resources
from typing import Any

# MB2 bounds the bytes that one phase of a barrier can await.
_HARDWARE_LIMITS = ("resource-limit", "misaligned", "layout-mismatch", "MB2")
_RACES = ("data-race", "missing-fence")


def _for_jax_helpers() -> list[str]:
    text = importlib.resources.files("mgpu_interpret").joinpath("jax_helpers.txt").read_text()
    return [line for line in text.splitlines() if line and not line.startswith("#")]


def for_kernel(interpreter_params: Any) -> list[str]:
    settings = _for_jax_helpers()
    if interpreter_params is None:
        return settings
    settings += [f"{kind}=warning" for kind in _HARDWARE_LIMITS]
    if not interpreter_params.detect_races:
        settings += [f"{kind}=ignore" for kind in _RACES]
    elif interpreter_params.on_race == "warn":
        settings += [f"{kind}=warning" for kind in _RACES]
    return settings
