"""Runs what JAX's lowering has made of a kernel, on the arrays of a launch."""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np

from mgpu_interpret import _native
from mgpu_interpret._both_levels import Arguments
from mgpu_interpret._elements import Array
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._lowered.kernel import LoweredKernel
from mgpu_interpret._lowered.writer import explain_rejection
from mgpu_interpret._pallas import device
from mgpu_interpret._program import Execution, Use, compile_program, execute
from mgpu_interpret._quotes import read_python_line
from mgpu_interpret._translate import modules
from mgpu_interpret._translate.devices import Devices


class Lanes:
    def __init__(
        self,
        kernel: LoweredKernel,
        frame: Frame | None,
        devices: Devices,
        read_line: Callable[[str, int], str] = read_python_line,
    ) -> None:
        """Raises `UnsupportedError` if the runtime's MLIR cannot take the kernel."""
        self.module = modules.for_lowered_launch(kernel, frame, devices)
        self._devices = devices
        self._read_line = read_line
        self._source = self.module.text.encode()
        self._inputs = kernel.inputs
        try:
            compile_program(self._source)
        except ValueError as error:
            raise explain_rejection(str(error), self.module.text) from None
        # The runtime would take the oldest GPU that has the instructions.
        arch = device.find_arch(kernel.compute_capability)
        self._settings = [] if arch in (None, "sm_90a") else [f"arch={arch}"]

    def execute(
        self, program: _native.Program, arrays: Arguments, settings: Sequence[str]
    ) -> Execution:
        if self._devices.are_joint:
            arrays = [
                (cast(Array, array)[device, ...], use)
                for device in range(self._devices.count)
                for array, use in arrays
            ]
        return execute(program, arrays, [*self._settings, *settings], self._read_line)

    def follow(
        self, inputs: int, arrays: list[tuple[Array, Use]], settings: list[str]
    ) -> Execution:
        """Takes the arrays of the same launch at warpgroup grain, the first `inputs` its inputs."""
        given = [
            (array.copy(), Use.IN_OUT)
            if use == Use.IN and position in self.module.written_inputs
            else (array, use)
            for position, (array, use) in enumerate(arrays[:inputs])
        ]
        leading = [self._devices.count] if self._devices.are_joint else []
        semaphores = [
            (np.zeros([*leading, *x.shape], x.dtype), Use.IN_OUT) for x in self._inputs[inputs:]
        ]
        program = compile_program(self._source)
        return self.execute(program, [*given, *semaphores, *arrays[inputs:]], settings)
