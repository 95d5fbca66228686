"""Parses a dumped module, and runs the steps of JAX's lowering that it has not been through."""

from typing import Any

import jax
from jax.extend.mlir import ir

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._dump.excerpts import Excerpt
from mgpu_interpret._lowered.notes import list_frames
from mgpu_interpret._lowered.reach import walk
from mgpu_interpret._lowered.writer import allocates_parameters

# What the parser calls its input in locations.
PARSED_FILE = "-"
_INFERRED = [
    f"{side}_{what}" for side in ("in", "out") for what in ("layouts", "tmem_layouts", "transforms")
]


def _explain(error: Any, excerpt: Excerpt, name: str) -> str:
    first = next(iter(error.error_diagnostics), None)
    frames = list_frames(str(first.location)) if first else ()
    line = next((f.line for f in frames if f.file == PARSED_FILE and f.line), excerpt.line)
    cause = first.message if first else str(error)
    return (
        f"{name}:{line}: JAX {jax.__version__} cannot read this module: {cause}. The dump may be "
        "cut short, or come from another release of JAX"
    )


def parse(excerpt: Excerpt, name: str) -> Any:
    """Each call gives a module of its own."""
    try:
        module = internals.parse_mosaic(excerpt.source)
    except ir.MLIRError as error:
        raise ValueError(_explain(error, excerpt, name)) from None
    hosts = [op.operation for op in module.body if "llvm.emit_c_interface" in op.attributes]
    has_arch = all(
        f"mosaic_gpu.arch_{x}" in module.operation.attributes for x in ("major", "minor")
    )
    if not (hosts and has_arch):
        raise ValueError(
            f"{name}:{excerpt.line}: this module is not a kernel of Mosaic GPU, which has a host "
            "function and the attributes mosaic_gpu.arch_major and arch_minor. For other MLIR, "
            "use run. For an exported function, pass the text of its mlir_module()"
        )
    if len(hosts) != 1 or sum(op.name == "gpu.launch" for op in walk(hosts[0])) != 1:
        raise ValueError(
            f"{name}:{excerpt.line}: this module does not have exactly one gpu.launch. From a log "
            "of passes, give the first module or the whole log"
        )
    return module


def name_of(module: Any) -> str:
    attributes = module.operation.attributes
    return str(attributes["sym_name"].value) if "sym_name" in attributes else "kernel"


def is_lowered(module: Any) -> bool:
    return not any(op.name.startswith("mosaic_gpu.") for op in walk(module.operation))


def _has_layouts(module: Any) -> bool:
    """A custom primitive has them from its author."""
    ops = (op for op in walk(module.operation) if op.name != "mosaic_gpu.custom_primitive")
    return any(attribute in op.attributes for op in ops for attribute in _INFERRED)


def _find_cluster(launch: Any) -> tuple[int, ...]:
    sizes = (getattr(launch.opview, f"clusterSize{axis}") for axis in "XYZ")
    return tuple(1 if size is None else int(size.owner.attributes["value"].value) for size in sizes)


def lower(module: Any, place: str, auto_barriers: bool) -> None:
    """Takes a module with ops of the dialect. `place` is its file and line."""
    ops = list(walk(module.operation))
    if any(map(allocates_parameters, ops)):
        raise ValueError(
            f"{place}: this kernel issues a TMA copy outside Mosaic GPU's dialect, as in "
            "inline_mgpu, and a dump from before lowering lacks that copy's tensor map. Give what "
            "debug=True prints, or the text of the lowered function"
        )
    [launch] = (op for op in ops if op.name == "gpu.launch")
    try:
        if not _has_layouts(module):
            internals.infer_layouts(module)
        internals.lower_dialect(module, launch, _find_cluster(launch), auto_barriers)
    except Exception as error:
        raise ValueError(
            f"{place}: JAX {jax.__version__} cannot lower this module: "
            f"{str(error) or type(error).__name__}"
        ) from error
