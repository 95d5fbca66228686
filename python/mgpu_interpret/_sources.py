"""Finds the user's line for an equation, and the user's names for its refs."""

import contextlib
import functools
import os
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import jax

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import JAX_FOLDER, Frame, Jaxpr


def _in_jax(*paths: str) -> tuple[str, ...]:
    return tuple(JAX_FOLDER + path.replace("/", os.sep) for path in paths)


# The kernels that JAX ships, in experimental/pallas/ops, count as a user's.
_NOT_USER_CODE = (
    *_in_jax("_src/", "experimental/mosaic/"),
    internals.JAXLIB_FOLDER,
    os.path.dirname(__file__) + os.sep,
    contextlib.__file__,
    functools.__file__,
)
[TPU_PIPELINE] = _in_jax("_src/pallas/mosaic/pipeline.py")
_HELPERS = (
    *_in_jax("_src/pallas/mosaic_gpu/pipeline.py", "_src/pallas/mosaic_gpu/helpers.py"),
    TPU_PIPELINE,
)
_KERNEL_TRACERS = _in_jax(
    "_src/pallas/mpmd.py", "_src/pallas/pallas_call.py", "_src/pallas/core.py"
)
_LABEL = "mgpu_ref"


def is_user_code(file: str) -> bool:
    return not file.startswith(_NOT_USER_CODE)


def locate(traceback: Any) -> tuple[Frame | None, Frame | None]:
    """Returns the user's innermost frame, and that of a JAX helper which issued the equation."""
    helper = None
    for frame in internals.frames_of(traceback):
        if not frame.file.startswith(_NOT_USER_CODE):
            return frame, helper
        if helper is None and frame.file in _HELPERS:
            helper = frame
    return None, helper


def locate_first(jaxpr: Jaxpr) -> Frame | None:
    """Returns the line that defines a kernel, or else the user's first line in it."""
    for frame in internals.definitions(jaxpr):
        if not frame.file.startswith(_NOT_USER_CODE):
            return frame
    frames = (locate(eqn.source_info.traceback)[0] for eqn in internals.all_equations(jaxpr))
    return next(filter(None, frames), None)


def keep_locations(tracing: Callable[..., Any]) -> Callable[..., Any]:
    """In a backward pass, JAX would put a kernel's every equation at the forward call."""

    @contextlib.contextmanager
    def located(*args: Any, **kwargs: Any) -> Iterator[None]:
        with tracing(*args, **kwargs), internals.own_tracebacks():
            yield

    return located


def member_key(transform: Any) -> str:
    """Tells apart the members of a union. It is empty for any other transform."""
    if not hasattr(transform, "alias_group_idx"):
        return ""
    place = transform.idx if hasattr(transform, "idx") else transform.offset
    return f"{transform.alias_group_idx}.{place}"


def _frames_inside_kernel() -> list[types.FrameType]:
    """Returns the user's running frames under the call that traces the kernel, outermost first."""
    frames: list[types.FrameType] = []
    inside = 0
    frame: types.FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_filename in _KERNEL_TRACERS:
            inside = len(frames)
        elif not frame.f_code.co_filename.startswith(_NOT_USER_CODE):
            frames.append(frame)
        frame = frame.f_back
    return frames[:inside][::-1]


def _find_names(refs: dict[int, int]) -> Iterator[str]:
    """Takes the operand position of each ref by its id."""
    named = set()
    for frame in _frames_inside_kernel():
        for name, value in list(frame.f_locals.items()):
            member = ""
            if isinstance(value, internals.TransformedRef):
                member = member_key(value.transforms[0]) if value.transforms else ""
                value = value.ref
            if id(value) in refs and (id(value), member) not in named:
                named.add((id(value), member))
                yield f"{refs[id(value)]}:{member}:{name}"


def label_refs(bind: Callable[..., Any]) -> Callable[..., Any]:
    """Makes a primitive's `bind` record the variables that hold its refs.

    A jaxpr has no names for the refs that a helper hands to the user's function. The labels go on
    the name stack, which survives every transformation.
    """

    def labelled(*args: Any, **params: Any) -> Any:
        refs = {
            id(arg): position
            for position, arg in enumerate(args)
            if isinstance(arg, jax.core.Tracer) and isinstance(arg.aval, internals.AbstractRef)
        }
        labels = list(_find_names(refs)) if refs else []
        if not labels:
            return bind(*args, **params)
        with internals.extend_name_stack(" ".join([_LABEL, *labels])):
            return bind(*args, **params)

    return labelled


def is_label(scope_name: str) -> bool:
    return scope_name.startswith(f"{_LABEL} ")


def ref_names(name_stack: Any) -> Iterator[tuple[int, str, str]]:
    """Yields the operand position, union member and name that `label_refs` recorded."""
    for scope in name_stack.stack:
        first, *labels = scope.name.split(" ")
        for label in labels if first == _LABEL else ():
            position, member, name = label.split(":")
            yield int(position), member, name
