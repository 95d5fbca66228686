"""Calls a kernel from XLA, on XLA's own buffers."""

import dataclasses
import logging
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.experimental.buffer_callback import buffer_callback

from mgpu_interpret._elements import DType, bits_of
from mgpu_interpret._jax_internals import Aval
from mgpu_interpret._pallas import state, wording
from mgpu_interpret._program import Use, compile_program, execute
from mgpu_interpret._translate.kernel_translator import LOG_PREFIX
from mgpu_interpret._translate.memory import UINT2, as_stored

_logger = logging.getLogger("mgpu_interpret")


def _unpack(array: Any) -> Any:
    """XLA packs elements smaller than a byte, and the runtime takes them a byte each."""
    if (bits := bits_of(array.dtype)) >= 8:
        return array
    wide = lax.bitcast_convert_type(array, jnp.dtype(f"uint{bits}")).astype(jnp.uint8)
    return wide[..., ::2] | wide[..., 1::2] << 2 if array.dtype == UINT2 else wide


def _pack(array: Any, aval: Aval) -> Any:
    if (bits := bits_of(aval.dtype)) >= 8:
        return array
    if aval.dtype == UINT2:
        array = jnp.stack([array, array >> 2], axis=-1).reshape(aval.shape)
    return lax.bitcast_convert_type(array.astype(f"uint{bits}"), aval.dtype)


def _show(printed: str) -> None:
    for line in printed.splitlines(keepends=True):
        if line.startswith(LOG_PREFIX):
            _logger.info("%s", line.removeprefix(LOG_PREFIX).rstrip())
        else:
            sys.stdout.write(line)
    sys.stdout.flush()


@dataclasses.dataclass(frozen=True, eq=False)
class Launch:
    source: bytes
    target: state.Target
    settings: tuple[str, ...]
    inputs: Sequence[Any]
    outputs: Sequence[Any]
    # The output that each input becomes, if the kernel may write to it.
    aliases: Mapping[int, int]

    def __call__(self, *args: Any) -> list[Any]:
        """Adds the launch to the computation that is being traced."""
        results = [jax.eval_shape(_unpack, aval) for aval in self.outputs]
        call = buffer_callback(
            self._run, results, has_side_effect=True, input_output_aliases=dict(self.aliases)
        )
        return list(map(_pack, call(*map(_unpack, args)), self.outputs))

    def _run(self, _: Any, outputs: Sequence[Any], *inputs: Any) -> None:
        def borrow(buffer: Any, aval: Aval) -> Any:
            dtype: DType = as_stored(aval.shape, aval.dtype)[1]
            return np.asarray(buffer).view(dtype)

        arrays = [
            (borrow(outputs[self.aliases[i]], aval), Use.IN_OUT)
            if i in self.aliases
            else (borrow(inputs[i], aval), Use.IN)
            for i, aval in enumerate(self.inputs)
        ]
        arrays += [
            (borrow(outputs[i], aval), Use.OUT)
            for i, aval in enumerate(self.outputs)
            if i not in self.aliases.values()
        ]
        done = execute(compile_program(self.source), arrays, self.settings)
        _show(done.printed)
        state.deliver(self.target, wording.for_pallas(done.report))
