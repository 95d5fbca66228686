"""Builds programs of host code and launches of tiles, which check many cases in one run."""

from dataclasses import dataclass

import ml_dtypes
import numpy as np
from harness import NAMES, bits_of, interpret, is_float, shaped, tensor


def find_differences(actual, expected, ulps=0, atol=0, signed_zeros=True):
    """Marks the elements that differ. Any NaN equals any other."""
    if not is_float(NAMES[expected.dtype]):
        return bits_of(actual) != bits_of(expected)
    same = bits_of(actual) == bits_of(expected)
    wide_actual, wide_expected = actual.astype(np.float64), expected.astype(np.float64)
    same |= np.isnan(wide_actual) & np.isnan(wide_expected)
    if ulps or np.any(atol) or not signed_zeros:
        info = ml_dtypes.finfo(expected.dtype)
        unit = np.maximum(abs(wide_expected), float(info.smallest_normal)) * float(info.eps)
        is_near = abs(wide_actual - wide_expected) <= ulps * unit + atol
        same |= is_near & np.isfinite(wide_expected)
    return ~same


@dataclass
class Buffer:
    """A memref of a program. It prints as its SSA name."""

    name: str
    array: np.ndarray
    attributes: str = ""

    def __str__(self):
        return self.name

    @property
    def element(self):
        return NAMES[self.array.dtype]

    @property
    def type(self):
        return f"memref<{shaped(self.array.shape, self.element)}>"

    @property
    def tile(self):
        return tensor(self.array.shape, self.element)

    def load(self):
        return f"mgpu.load {self} : {self.type} -> {self.tile}"

    def store(self, value):
        return f"mgpu.store {value} to {self} : {self.tile} to {self.type}"


class Program:
    """A function that grows case by case, each with the results that it must give."""

    def __init__(self, folder):
        self.folder = folder
        self.inputs = []
        self.results = []
        self.expectations = []
        self.constants = {}
        self.aliases = []
        self.module_attributes = ""
        self.symbols = []
        self.body = []

    def index(self, value):
        name = f"%c{value}"
        self.constants[name] = f"{name} = arith.constant {value} : index"
        return name

    def at(self, indices):
        return f"[{', '.join(map(self.index, indices))}]"

    def input(self, array, name=None):
        """`name` is for text that refers to the buffer, and for findings."""
        attributes = f'{{mgpu.name = "{name}"}}' if name else ""
        name = name or f"input{len(self.inputs)}"
        self.inputs.append(Buffer(f"%{name}", np.array(array, order="C"), attributes))
        return self.inputs[-1]

    def output(self, initial, name=None):
        """An input that is a result too."""
        self.results.append(self.input(initial, name))
        return self.results[-1]

    def expect(self, label, expected, initial=None, **tolerance):
        """Returns a buffer that must end up as `expected`; see `find_differences`."""
        expected = np.array(expected, order="C")
        if initial is None:
            buffer = Buffer(f"%result{len(self.results)}", expected)
            self.body.append(f"{buffer} = memref.alloc() : {buffer.type}")
        else:
            buffer = self.input(initial)
        self.results.append(buffer)
        self.expectations.append((label, expected, tolerance))
        return buffer

    def launch(self, *lines, options=""):
        self.body += [f"mgpu.launch {options} {{", *lines, "}"]

    def text(self):
        parameters = ", ".join(f"{b}: {b.type} {b.attributes}" for b in self.inputs)
        names = ", ".join(buffer.name for buffer in self.results)
        types = ", ".join(buffer.type for buffer in self.results)
        lines = [
            *self.aliases,
            f"module attributes {{{self.module_attributes}}} {{",
            *self.symbols,
            f"func.func @main({parameters}) -> ({types}) {{",
            *self.constants.values(),
            *self.body,
            f"return {names} : {types}" if self.results else "return",
            "}\n}\n",
        ]
        return "\n".join(lines)

    def run(self, *flags):
        arrays = [buffer.array for buffer in self.inputs]
        return interpret(self.folder, self.text(), *arrays, outputs=len(self.results), flags=flags)

    def find(self, *flags):
        """The findings of a run, which must have got as far as a report."""
        run = self.run(*flags)
        assert run.report, run.stderr
        return run.report["findings"]

    def check(self, *flags):
        """The run must have no finding, and give what `expect` has been told."""
        outputs = self.run(*flags).clean_outputs(*(buffer.array.dtype for buffer in self.results))
        failures = []
        for actual, (label, expected, tolerance) in zip(outputs, self.expectations, strict=True):
            assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), label
            wrong = np.argwhere(find_differences(actual, expected, **tolerance))
            if len(wrong):
                first = tuple(wrong[0].tolist())
                failures.append(
                    f"{label}: {len(wrong)} of {expected.size} elements differ; "
                    f"{first} is {actual[first]}, not {expected[first]}"
                )
        assert not failures, "\n".join(failures)
