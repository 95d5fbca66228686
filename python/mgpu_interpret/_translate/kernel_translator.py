"""The translator for the body of a kernel."""

import dataclasses
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret import _sources
from mgpu_interpret._elements import NAMES, is_float
from mgpu_interpret._jax_internals import Aval, Equation, Frame
from mgpu_interpret._translate import refs, tiles
from mgpu_interpret._translate.geometry import AXES, Geometry
from mgpu_interpret._translate.ir import Builder, Index, Tile, UnsupportedError, quote
from mgpu_interpret._translate.memory import UINT2, Allocation, Layout, Memory, Union
from mgpu_interpret._translate.refs import Ref
from mgpu_interpret._translate.translator import Rule, Translator, Value

LOG_PREFIX = "[mgpu] "


def _is_float_array(aval: Aval) -> bool:
    is_ref = isinstance(aval, internals.AbstractRef)
    return not is_ref and aval.dtype in NAMES and is_float(aval.dtype)


@dataclasses.dataclass
class Operands:
    """The operands of an equation, to be taken from the front."""

    translator: "KernelTranslator"
    params: dict[str, Any]
    rest: Iterator[Value]

    def take(self, is_present: bool = True) -> Any:
        return next(self.rest) if is_present else None

    def ref(self, value: Value, tree_name: str) -> Ref:
        """Takes the leaves of the transforms of `value`."""
        tree = self.params.get(tree_name)
        leaves = [next(self.rest) for _ in range(tree.num_leaves if tree else 0)]
        return self.translator.ref(value, tree.unflatten(leaves) if tree else ())

    def optional_ref(self, value: Value, tree_name: str) -> Ref | None:
        return None if value is None else self.ref(value, tree_name)

    def predicate(self) -> Tile | None:
        predicate: Tile | None = self.take(self.params.get("has_user_predicate", False))
        return predicate


class KernelTranslator(Translator):
    """Knows the primitives of Pallas and Mosaic GPU as well."""

    rules: ClassVar[dict[str, Rule]] = {}

    def __init__(
        self,
        b: Builder,
        frame: Frame | None,
        geometry: Geometry,
        interpreter_params: Any,
        layouts: dict[int, Layout],
    ) -> None:
        super().__init__(b, frame)
        self.geometry = geometry
        # The kernel's InterpretGPUParams, if it is meant for an interpreter.
        self.interpreter_params = interpreter_params
        self.memory = Memory(b, geometry, layouts)
        self.barrier_semaphore: Allocation | None = None
        # Whether the kernels before and after it are in the same program.
        self.sees_other_kernels = False
        self.changes_registers = False
        # By line, the primitives that Mosaic GPU has no rule for.
        self.uncompilable: dict[Frame | None, str] = {}
        # The lines of the `inline_mgpu` bodies whose lanes do not act as one.
        self.computing_bodies: dict[Frame | None, None] = {}
        # The buffers that such bodies access, and whether any stores.
        self.inline_stores: dict[Allocation, bool] = {}
        # How many loops are around the equation at hand.
        self.loops = 0
        self.warp_axis: Hashable | None = None
        # Set by pallas_call, some of whose grid axes are loops.
        self.program_ids: Sequence[Tile] | None = None
        self.named_ids: dict[Hashable, Tile] = {}

    @property
    def is_on_gpu(self) -> bool:
        return self.interpreter_params is None

    def option(self, name: str) -> Any:
        return getattr(self.interpreter_params, name, None)

    def operands(self, equation: Equation, values: Sequence[Value]) -> Operands:
        return Operands(self, equation.params, iter(values))

    def ref(self, value: Value, transforms: Sequence[Any] = ()) -> Ref:
        return refs.resolve(self.b, self.geometry, value, transforms)

    def block_ids(self) -> list[Index]:
        sizes = zip(AXES, self.geometry.blocks_xyz, strict=True)
        return [0 if size == 1 else self.b.value(f"mgpu.block_id {axis}") for axis, size in sizes]

    def sync_warpgroup(self) -> None:
        """Stands for a barrier that Mosaic GPU adds.

        A warpgroup's lanes are always together here, so only the check of setmaxnreg needs it.
        """
        if self.changes_registers and self.warp_axis is None:
            own = self.b.add(self.b.value("mgpu.warpgroup_id"), 1)
            self.b.op(f"mgpu.barrier.sync id {own} threads {self.b.index(128)}")

    def warn(self, text: str) -> None:
        self.b.op(f"mgpu.unsupported {quote(text)} resume")

    def log(self, mode: str, action: str, ref: Ref) -> None:
        """Prints a line if the kernel's `logging_mode` includes `mode`."""
        if not self.option("logging_mode") or not self.option("logging_mode") & getattr(
            internals.LoggingMode, mode
        ):
            return
        agent = [*self.block_ids(), self.b.value("mgpu.warpgroup_id")]
        who = "block ({}, {}, {}) warpgroup {}"
        if self.warp_axis is not None:
            agent.append(self.b.value("mgpu.warp_id"))
            who += " warp {}"
        box = ", ".join("{}" + (f":+{part.size}" if part.size > 1 else "") for part in ref.box)
        where = f" at {self.frame.file}:{self.frame.line}".replace("{", "(") if self.frame else ""
        values = [self.b.index(index) for index in [*agent, *(part.start for part in ref.box)]]
        self.b.op(
            "mgpu.print ",
            lambda: quote(f"{LOG_PREFIX}{who}: {action} '{ref.root.name}'[{box}]{where}"),
            f", {', '.join(values)} : {', '.join(['index'] * len(values))}",
        )

    def apply(self, name: str, equation: Equation, args: list[Value]) -> Any:
        for position, member, user_name in _sources.ref_names(equation.source_info.name_stack):
            value = args[position] if position < len(args) else None
            if isinstance(value, Union):
                value = value.members.get(member)
            if isinstance(root := getattr(value, "root", value), Allocation):
                root.rename(user_name)
        if self.option("skip_floating_point_ops"):
            args = [self._skip_float(arg) for arg in args]
            avals = [variable.aval for variable in equation.outvars]
            if avals and not equation.effects and all(map(_is_float_array, avals)):
                return [tiles.constant(self.b, np.inf, aval.dtype, aval.shape) for aval in avals]
        if name in self.rules:
            return self.rules[name](self, equation, *args)
        if name != "layout_cast" and any(
            getattr(variable.aval, "dtype", None) == UINT2 and isinstance(arg, Tile)
            for variable, arg in zip(equation.invars, args, strict=True)
        ):
            raise UnsupportedError("a computation on uint2")
        if (
            self.is_on_gpu
            and name in Translator.rules
            and name not in internals.mosaic_primitives()
        ):
            self.uncompilable.setdefault(self.frame, name)
        is_loop = name in ("scan", "while")
        self.loops += is_loop
        try:
            return super().apply(name, equation, args)
        finally:
            self.loops -= is_loop

    def _skip_float(self, value: Value) -> Value:
        is_skipped = isinstance(value, Tile) and is_float(value.dtype)
        return tiles.like(self.b, np.inf, value) if is_skipped else value
