"""Finds the kernels in a dump, which may also hold jaxprs, HLO and the program's own output."""

import codecs
import dataclasses
import re
from collections.abc import Iterator, Mapping

_BYTECODE = b"ML\xefR"
_MODULE = re.compile(r'(\s*)(module\b.*\{|"builtin\.module"\()')
_ALIAS = re.compile(r"\s*[#!][\w.$]+ = ")
_BASENAME = re.compile(r'mosaic_gpu\.dump_basename = "([^"]*)"')
_PASS_HEADER = "// -----// IR Dump"
_CALL = re.compile(r'(@|custom_call_target=|call_target_name = )"?mosaic_gpu_v2\b')
_PAYLOAD = re.compile(r'\bmodule = "([^"]*)"')


@dataclasses.dataclass(frozen=True)
class Call:
    """What XLA's custom call says about a kernel, and its module does not."""

    # The operands, and then the results.
    buffers: int
    # The operand that each aliased result is, both as positions among the buffers.
    aliases: Mapping[int, int]
    is_staggered: bool


@dataclasses.dataclass(frozen=True)
class Excerpt:
    """One kernel's module: bytecode, or text in which each op is on the line that it had."""

    source: bytes
    line: int = dataclasses.field(compare=False)
    call: Call | None = None


def normalise(data: bytes) -> bytes:
    """Returns bytecode as it is, and text as UTF-8 with no byte-order mark and Unix's lines."""
    if data.startswith(_BYTECODE):
        return data
    is_wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = data.decode("utf-16" if is_wide else "utf-8-sig", errors="replace")
    return text.replace("\r\n", "\n").encode()


def _unescape(literal: str) -> bytes:
    return re.sub(
        rb"\\([0-9A-F]{2}|\\)",
        lambda found: found[1] if found[1] == b"\\" else bytes.fromhex(found[1].decode()),
        literal.encode(),
    )


def _read_stablehlo(text: str) -> tuple[int, int, list[tuple[str, str]]] | None:
    if not (types := re.search(r"\} : \((.*?)\) -> (\(.*?\)|tensor<[^>]*>)", text)):
        return None
    aliases = re.findall(r"output_tuple_indices = \[(\d*)\],\s*operand_index = (\d+)", text)
    return types[1].count("tensor<"), types[2].count("tensor<"), aliases


def _read_hlo(text: str) -> tuple[int, int, list[tuple[str, str]]] | None:
    if not (parts := re.search(r" = (.*) custom-call\((.*)\), custom_call_target=.*\}", text)):
        return None
    # An operand may come with its type, which has commas too.
    operands = re.sub(r"\[.*?\]|\{.*?\}", "", parts[2])
    aliases = re.findall(r"\{(\d*)\}: \((\d+), \{\}\)", text)
    return operands.count(",") + 1 if operands else 0, parts[1].count("["), aliases


def _read_call(text: str, line: int, name: str) -> Excerpt:
    payload, rest = _PAYLOAD.search(text), _PAYLOAD.sub("", text)
    # Any other string, such as the kernel's hash, could look like syntax.
    rest = re.sub(r'"[^"]*"', '""', rest)
    parts = _read_hlo(rest) if "custom_call_target=" in rest else _read_stablehlo(rest)
    if payload is None or parts is None:
        raise ValueError(
            f"{name}:{line}: this call of a Mosaic GPU kernel holds no whole module. It has been "
            "cut short, or was lowered in a block of mgpu_interpret"
        )
    operands, results, pairs = parts
    aliases = {operands + int(result or 0): int(operand) for result, operand in pairs}
    is_staggered = bool(re.search(r"\b(skip_device|use_custom)_barrier = true", rest))
    return Excerpt(_unescape(payload[1]), line, Call(operands + results, aliases, is_staggered))


def _list_modules(lines: list[str]) -> Iterator[tuple[Excerpt, bool]]:
    """Yields each outermost module of Mosaic GPU, and whether it is from a log of passes."""
    position, leading, is_logged = 0, [], False
    while position < len(lines):
        start, position = position, position + 1
        is_logged = is_logged or lines[start].startswith(_PASS_HEADER)
        if _ALIAS.match(lines[start]):
            leading.append(start)
        if not (head := _MODULE.match(lines[start])):
            continue
        closing = head[1] + "}"
        ends = (i + 1 for i in range(position, len(lines)) if lines[i].startswith(closing))
        position = next(ends, len(lines))
        # Locations are defined on both sides of their module.
        while position < len(lines) and _ALIAS.match(lines[position]):
            position += 1
        kept = {*leading, *range(start, position)}
        text = "\n".join(lines[i] if i in kept else "" for i in range(position))
        is_mosaic = "mosaic_gpu.arch_major" in text or "_mosaic_gpu" in text
        if is_mosaic and not _CALL.search(text):
            yield Excerpt(text.encode(), start + 1), is_logged
        leading, is_logged = [], False


def _pick_stages(lines: list[str]) -> list[Excerpt]:
    """Of a kernel's stages, the latest says most, up to where jaxlib's passes take it apart."""
    picked: list[Excerpt] = []
    previous, was_logged = None, False
    for excerpt, is_logged in _list_modules(lines):
        found = _BASENAME.search(excerpt.source.decode())
        basename = found[1] if found else None
        if not picked or basename != previous or not (basename or (is_logged and was_logged)):
            picked.append(excerpt)
        elif not (is_logged and was_logged):
            picked[-1] = excerpt
        previous, was_logged = basename, is_logged
    return picked


def find(dump: bytes, name: str) -> list[Excerpt]:
    """Takes what `normalise` gives. A kernel that HLO calls several times is listed once."""
    if dump.startswith(_BYTECODE):
        return [Excerpt(dump, 1)]
    lines = dump.decode().split("\n")
    calls = [
        _read_call(text, line, name) for line, text in enumerate(lines, 1) if _CALL.search(text)
    ]
    found = sorted([*calls, *_pick_stages(lines)], key=lambda excerpt: excerpt.line)
    if not found:
        raise ValueError(
            f"{name} holds no module of Mosaic GPU. run_mosaic takes what JAX prints under "
            "debug=True, a *_layout_inference.txt or *.mlir-passes.log from MOSAIC_GPU_DUMP_TO, or "
            "the text of a function that is lowered for CUDA. For other MLIR, use run"
        )
    return [each for position, each in enumerate(found) if each not in found[:position]]
