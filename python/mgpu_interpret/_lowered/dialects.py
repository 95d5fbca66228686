"""Where the upstream dialects of jaxlib's MLIR differ from those of MLIR 22."""

import dataclasses
import re
from collections.abc import Callable

from mgpu_interpret._translate.ir import UnsupportedError


@dataclasses.dataclass
class Op:
    """An op as text, without its regions."""

    name: str
    results: list[str]
    operands: list[str]
    operand_types: list[str]
    result_types: list[str]
    attributes: dict[str, str]


# MLIR 22 writes these enums as `#gpu<dim x>`, and later releases as `#gpu.dim<x>`.
_BARE_ENUMS = {
    "gpu": ("all_reduce_op", "broadcast", "dim", "mma_element_wise", "shuffle_mode"),
    "nvvm": (
        "action",
        "cache_eviction_priority",
        "cluster_launch_control_query_type",
        "grid_dep_action",
        "load_cache_modifier",
        "match_sync_kind",
        "prefetch_cache_level",
        "redux_kind",
        "shfl_kind",
        "vote_sync_kind",
    ),
}
_ENUM = re.compile(r"#(\w+)(?:\.(\w+)<|<(\w+) )(\w+)>")
# Lowering leaves Mosaic GPU's own type in casts.
_BARRIER = re.compile(r"!mosaic_gpu\.barrier(<[^>]*>)?")
# MLIR 22 has a plain i32 there.
_ONE_REGISTER = "vector<1xi32>"

# The attributes that MLIR 22 would overlook, by a pattern for their ops. With the values listed,
# they leave the meaning as it is there.
_NEWER_ATTRIBUTES: dict[str, tuple[str, tuple[str, ...]]] = {
    "aligned": (r"nvvm\.barrier(\.arrive)?", ("true",)),
    "collectorOpB": (r"nvvm\.tcgen05\.mma.*", ("#nvvm.tcgen05_mma_collectorop<discard>",)),
    "cooperative": (r"gpu\.launch", ()),
    "isExclusive": (r"nvvm\.tcgen05\.(de)?alloc", ("false",)),
    "kind": (r"nvvm\.mma\.sync", ()),
    "layout": (r"nvvm\.mbarrier\.init", ("0 : i32",)),
    "pzo": (r"nvvm\.convert\..*", ("false",)),
    "relu": (r"nvvm\.convert\.(bf16x2\.to\.f8x2|f8x2\.to\.bf16x2)", ("false",)),
    "rnd": (r"nvvm\.convert\.(f16x2\.to\.f8x2|f32x2\.to\.f[46]x2)", ("#nvvm.fp_rnd_mode<rn>",)),
    "roundingmode": (r"arith\.(add|div|mul|sub)f|math\.fma", ("0 : i32",)),
    "sat": (r"nvvm\.convert\.f16x2\.to\.f8x2", ("#nvvm.sat_mode<satfinite>",)),
    "scope": (r"gpu\.barrier", ("#gpu.barrier_scope<workgroup>",)),
    "smem_a_read": (r"nvvm\.tcgen05\.commit", ("false",)),
}
# Hints to the compiler.
_DROPPED = re.compile(r"mosaic_gpu.*|convergent|nonNeg|(in|out)_(tmem_)?(layouts|transforms)")


def respell(text: str) -> str:
    """Takes a type or an attribute."""
    if match := _ENUM.fullmatch(text):
        dialect, enum = match[1], (match[2] or match[3]).replace("reduction_kind", "redux_kind")
        if enum in _BARE_ENUMS.get(dialect, ()):
            return f"#{dialect}<{enum} {match[4]}>"
    return _BARRIER.sub("i64", text)


def _take_segments(op: Op) -> list[int]:
    text = op.attributes.pop("operandSegmentSizes", "")
    return [int(size) for size in re.findall(r"[ ](\d+)", text)]


def _launch(op: Op) -> None:
    """The launch waits for no token, and gives none."""
    tokens, *sizes = _take_segments(op)
    del op.operands[:tokens], op.operand_types[:tokens]
    op.results, op.result_types = [], []
    op.attributes["operandSegmentSizes"] = f"array<i32: 0, {', '.join(map(str, sizes[:10]))}>"


def _arrive(op: Op) -> None:
    if any(_take_segments(op)[2:3]):
        raise UnsupportedError(f"the op '{op.name}' with a multicast mask")


def _barrier(op: Op) -> None:
    if op.attributes.pop("address_spaces", None) is not None:
        raise UnsupportedError(f"the op '{op.name}' for some address spaces only")


def _named_barrier(op: Op) -> None:
    """MLIR 22 counts its operands: the id, the threads and the predicate of a reduction."""
    if op.results:
        return
    counts = ", ".join(str(int(len(op.operands) > position)) for position in range(2))
    op.attributes["operandSegmentSizes"] = f"array<i32: {counts}, 0>"


def _rename(name: str) -> Callable[[Op], None]:
    return lambda op: setattr(op, "name", name)


_REWRITES: dict[str, Callable[[Op], None]] = {
    "arith.maximumnumf": _rename("arith.maxnumf"),
    "arith.minimumnumf": _rename("arith.minnumf"),
    "gpu.barrier": _barrier,
    "gpu.launch": _launch,
    "nvvm.barrier": _named_barrier,
    "nvvm.mbarrier.arrive": _arrive,
    "nvvm.mbarrier.arrive.expect_tx": _arrive,
    "nvvm.mbarrier.arrive_drop": _arrive,
}


def _convert_float(op: Op, middle: str) -> list[Op]:
    """Both types have the same width, and f32 holds every value of either."""
    vector, _, _ = op.operand_types[0].rpartition("x")
    wide = [f"{vector}xf32>" if vector else "f32"]
    return [
        Op("arith.extf", [middle], op.operands, op.operand_types, wide, {}),
        Op("arith.truncf", op.results, [middle], wide, op.result_types, op.attributes),
    ]


def _load_one_register(op: Op, middle: str) -> list[Op]:
    return [
        dataclasses.replace(op, results=[middle], result_types=["i32"]),
        Op("vector.broadcast", op.results, [middle], ["i32"], op.result_types, {}),
    ]


def _store_one_register(op: Op, middle: str) -> list[Op]:
    position = {"static_position": "array<i64: 0>"}
    extract = Op("vector.extract", [middle], op.operands[1:2], [_ONE_REGISTER], ["i32"], position)
    op.operands[1], op.operand_types[1] = middle, "i32"
    return [extract, op]


def downgrade(op: Op, new_name: Callable[[], str]) -> list[Op]:
    """Returns the ops of MLIR 22 that stand for one of jaxlib's. Its regions go with the last."""
    for name, value in list(op.attributes.items()):
        if name in _NEWER_ATTRIBUTES and re.fullmatch(_NEWER_ATTRIBUTES[name][0], op.name):
            if value not in _NEWER_ATTRIBUTES[name][1]:
                raise UnsupportedError(f"the op '{op.name}' with {name} = {value}")
            del op.attributes[name]
        elif _DROPPED.fullmatch(name):
            del op.attributes[name]
    if op.name in _REWRITES:
        _REWRITES[op.name](op)
    elif op.name == "arith.convertf":
        return _convert_float(op, new_name())
    elif op.name == "nvvm.tcgen05.ld" and op.result_types == [_ONE_REGISTER]:
        return _load_one_register(op, new_name())
    elif op.name == "nvvm.tcgen05.st" and op.operand_types[1] == _ONE_REGISTER:
        return _store_one_register(op, new_name())
    return [op]
