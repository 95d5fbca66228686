"""Checks one case, in the process that was started for it."""

import contextlib
import dataclasses
import inspect
import math
import os
import traceback
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mgpu_interpret import _api, _quotes
from mgpu_interpret._api import is_shape
from mgpu_interpret._both_levels import has_both
from mgpu_interpret._level_names import COARSE_ENTRY
from mgpu_interpret._options import Options
from mgpu_interpret._program import compile_program
from mgpu_interpret._report import KernelError
from mgpu_interpret._session import Session
from mgpu_interpret._sweep.results import CaseResult
from mgpu_interpret._versions import check_jax

_TEXT = (str, bytes, os.PathLike)


def _call(build: Callable[..., Any], case: Any) -> Any:
    """Spreads a dict or a tuple over the parameters of `build`, if it fits them."""
    args = case if isinstance(case, tuple) else ()
    kwargs = case if isinstance(case, Mapping) else {}
    signature = inspect.signature(build)
    for spread in ([(args, kwargs)] if args or kwargs else []) + [((case,), {})]:
        with contextlib.suppress(TypeError):
            signature.bind(*spread[0], **spread[1])
            break
    else:
        spread = args, kwargs
    return build(*spread[0], **spread[1])


def _split(built: Any) -> tuple[Any, Sequence[Any]]:
    """Returns the function or the MLIR, or None if there is neither, and the arguments."""
    program, *args = built if isinstance(built, tuple) and built else (built,)
    if not callable(program) and not isinstance(program, _TEXT):
        return None, ()
    return program, args[0] if len(args) == 1 and isinstance(args[0], tuple | list) else args


def _summarise(done: Any, on_zeros: bool = False) -> CaseResult:
    """Takes a session, the result of `run`, or a `KernelError`."""
    unverified, advice = getattr(done, "unverified", ()), getattr(done, "advice", None)
    return CaseResult(
        None,
        done.verdict,
        tuple(done.findings),
        tuple(unverified),
        None if advice is None else tuple(advice),
        ran_on_zeros=on_zeros,
        assumptions=tuple(done.assumptions),
    )


def _count_bytes(arguments: Sequence[Any]) -> int:
    arrays = [each for each in arguments if hasattr(each, "shape") and hasattr(each, "dtype")]
    return sum(math.prod(each.shape) * np.dtype(each.dtype).itemsize for each in arrays)


def _zeros(argument: Any) -> Any:
    return np.zeros(argument.shape, argument.dtype) if is_shape(argument) else argument


@dataclasses.dataclass(frozen=True)
class _Checker:
    arch: Any
    settings: dict[str, Any]

    def run_mlir(self, mlir: Any, arguments: Sequence[Any]) -> CaseResult:
        source, name = _api.read_source(mlir)
        program = compile_program(source, name, COARSE_ENTRY if has_both(source) else "")
        for index, argument in enumerate(arguments):
            if is_shape(argument) and program.needs_values(index):
                raise ValueError(
                    f"an address, a predicate or a loop bound depends on argument {index}, "
                    "so it must be an array and not a shape"
                )
        on_zeros = not self.settings["sync_only"] and any(map(is_shape, arguments))
        given = list(map(_zeros, arguments)) if on_zeros else arguments
        settings = {name: value for name, value in self.settings.items() if name != "level"}
        try:
            return _summarise(_api.run(mlir, *given, arch=self.arch, **settings), on_zeros)
        except KernelError as error:
            return _summarise(error, on_zeros)

    def run_lowered(self, function: Any, args: Sequence[Any]) -> CaseResult | None:
        """Needs no arrays. Returns None if the host code is more than `lower` can take."""
        import jax

        from mgpu_interpret._pallas import lowering

        try:
            mlir = lowering.lower_function(function, args)
        except ValueError:
            return None
        # Lanes compute every value, so they need arrays.
        if "mgpu.launch" not in mlir or ('"gpu.launch"' in mlir and not has_both(mlir.encode())):
            return None
        leaves = [
            each if is_shape(each) else jax.numpy.asarray(each) for each in jax.tree.leaves(args)
        ]
        result = self.run_mlir(_quotes.add_quotes(mlir), leaves)
        return None if result.verdict == "incomplete" else result

    def run_function(self, function: Any, args: Sequence[Any]) -> CaseResult:
        import jax

        from mgpu_interpret._pallas.ffi import NEEDS_FULL_RUN

        def materialise(leaf: Any) -> Any:
            sharding = getattr(leaf, "sharding", None)
            return jax.device_put(_zeros(leaf), sharding) if is_shape(leaf) else leaf

        has_shapes = any(map(is_shape, jax.tree.leaves(args)))
        try:
            with self.block() as session:
                if has_shapes and (result := self.run_lowered(function, args)):
                    return result
                jax.block_until_ready(function(*jax.tree.map(materialise, args)))
        except KernelError as error:
            if any(finding.fix == NEEDS_FULL_RUN for finding in error.findings):
                full = _Checker(self.arch, self.settings | {"sync_only": False})
                return full.run_function(function, args)
            return _summarise(error, has_shapes)
        if session.verdict is None:
            raise ValueError("the function launched no kernel")
        return _summarise(session, has_shapes)

    @contextlib.contextmanager
    def block(self) -> Iterator[Session]:
        """Unlike `interpret`, it has nothing to say if no kernel runs."""
        check_jax()
        from mgpu_interpret._pallas import block

        settings = dict(self.settings)
        on_error, level = settings.pop("on_error", "raise"), settings.pop("level", None)
        options = Options.check(self.arch, on_error, level, **settings)
        with block.opened(options) as own, block.new_session(own) as session:
            yield session

    def check(self, build: Callable[..., Any], case: Any, uses_jax: bool) -> CaseResult:
        # Host code may ask the device for its properties.
        try:
            with self.block() if uses_jax else contextlib.nullcontext() as session:
                built = _call(build, case)
        except KernelError as error:
            return _summarise(error)
        program, args = _split(built)
        # `build` may launch kernels itself.
        if session and session.verdict and (program is None or session.verdict != "verified"):
            return _summarise(session)
        if program is None:
            raise TypeError(
                "build must launch a kernel, or return (a function or MLIR, its arguments), "
                f"found {type(built).__name__}"
            )
        if isinstance(program, _TEXT):
            result, leaves = self.run_mlir(program, args), args
        else:
            import jax

            result, leaves = self.run_function(program, args), jax.tree.leaves(args)
        assumed = dict.fromkeys([*(session.assumptions if session else ()), *result.assumptions])
        return dataclasses.replace(
            result, input_bytes=_count_bytes(leaves), assumptions=tuple(assumed)
        )


def describe_exception(error: BaseException) -> CaseResult:
    summary = " ".join(f"{type(error).__name__}: {error}".split())
    frames = "".join(traceback.format_tb(error.__traceback__))
    return CaseResult(None, "raised", error=frames + summary)


def check(
    build: Callable[..., Any], case: Any, arch: Any, settings: dict[str, Any], uses_jax: bool
) -> CaseResult:
    return _Checker(arch, settings).check(build, case, uses_jax)
