"""Walks a jaxpr, and hands each equation to the rule of its primitive."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import numpy as np
from jax.extend import core

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret import _sources
from mgpu_interpret._elements import NAMES
from mgpu_interpret._jax_internals import Aval, Equation, Frame, Jaxpr
from mgpu_interpret._translate import calls, tiles
from mgpu_interpret._translate.ir import Builder, Tile, UnsupportedError, quote

# A tile, or one of the kinds of ref.
type Value = Any
# Takes the translator, the equation and its operands. Returns its result, a list of them, or None.
type Rule = Callable[..., Any]

_AT = "mgpu_interpret was translating"


@dataclasses.dataclass(frozen=True)
class _Missing:
    """Stands for a result of an unsupported equation. The run stops before any use of it."""


class Translator:
    """Knows the primitives that compute values or direct control."""

    rules: ClassVar[dict[str, Rule]] = {}

    def __init__(self, b: Builder, frame: Frame | None) -> None:
        self.b = b
        # The user's line for the equation at hand, or for the nearest one around it that has one.
        self.frame = frame
        self.helper: Frame | None = None
        # Whether the kernel has `approx_math`.
        self.approximates = False
        # The variables that something reads.
        self.used: set[Any] = set()

    @classmethod
    def rule[R: Rule](cls, *primitives: str) -> Callable[[R], R]:
        def register(rule: R) -> R:
            cls.rules.update(dict.fromkeys(primitives, rule))
            return rule

        return register

    @property
    def is_on_gpu(self) -> bool:
        """Whether values are those of Mosaic GPU's lowering, where XLA's differ."""
        return False

    def call(self, jaxpr: Jaxpr, args: Sequence[Value]) -> list[Value]:
        """`args` may start with the jaxpr's constants."""
        variables = [*jaxpr.constvars, *jaxpr.invars]
        if len(args) < len(variables):
            args = [*map(self._embed, jaxpr.constvars, jaxpr.consts), *args]
        values = dict(zip(variables, args, strict=True))

        for atoms in [jaxpr.outvars, *(equation.invars for equation in jaxpr.eqns)]:
            self.used.update(atom for atom in atoms if not isinstance(atom, core.Literal))

        def read(atom: Any) -> Value:
            return self._embed(atom, atom.val) if isinstance(atom, core.Literal) else values[atom]

        for equation in jaxpr.eqns:
            outer = self.frame, self.helper
            frame, helper = _sources.locate(equation.source_info.traceback)
            self.frame, self.helper = (
                frame or self.frame,
                helper or (None if frame else self.helper),
            )
            metadata = calls.describe(equation, frame)
            with self.b.at(*filter(None, [self.frame, self.helper]), metadata=metadata):
                results = self._try(equation, read)
            self.frame, self.helper = outer
            values.update(zip(equation.outvars, results, strict=True))
        return [read(atom) for atom in jaxpr.outvars]

    def call_for_tiles(self, jaxpr: Jaxpr, args: Sequence[Value]) -> list[Tile]:
        return [self.tile(result) for result in self.call(jaxpr, args)]

    def tile(self, value: Value) -> Tile:
        if not isinstance(value, Tile):
            raise UnsupportedError("a ref or an unknown value in the place of an array")
        return value

    def _embed(self, variable: Any, value: Any) -> Tile:
        return tiles.constant(self.b, np.asarray(value), variable.aval.dtype, variable.aval.shape)

    def _try(self, equation: Equation, read: Callable[[Any], Value]) -> Sequence[Value]:
        name = internals.primitive_name(equation.primitive)
        start = len(self.b.block)
        try:
            args = [read(atom) for atom in equation.invars]
            if any(isinstance(arg, _Missing) for arg in args):
                raise UnsupportedError("an operand")
            results = self.apply(name, equation, args)
        except UnsupportedError as error:
            # Only a run that gets here needs to stop.
            del self.b.block[start:]
            what = f"the primitive '{name}'"
            self.refuse(f"{error}, in {what}," if error.args else what)
            return [self._stand_in(variable.aval) for variable in equation.outvars]
        except Exception as error:
            # JAX's traceback leads to the launch, and not into the kernel.
            if self.frame and not any(_AT in note for note in getattr(error, "__notes__", ())):
                error.add_note(f"{_AT} '{name}' at {self.frame.file}:{self.frame.line}")
            raise
        if results is None:
            return []
        return results if isinstance(results, list | tuple) else [results]

    def refuse(self, what: str, hint: str = "") -> None:
        self.b.op(f"mgpu.unsupported {quote(f'{what} is not modelled{hint}')}")

    def _stand_in(self, aval: Aval) -> Value:
        if isinstance(aval, internals.AbstractRef) or getattr(aval, "dtype", None) not in NAMES:
            return _Missing()
        return tiles.constant(self.b, 0, aval.dtype, aval.shape)

    def apply(self, name: str, equation: Equation, args: list[Value]) -> Any:
        if name not in Translator.rules:
            raise UnsupportedError
        return Translator.rules[name](self, equation, *args)
