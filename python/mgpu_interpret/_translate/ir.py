"""Writes MLIR text."""

import contextlib
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

from mgpu_interpret._elements import NAMES, Array, DType
from mgpu_interpret._jax_internals import Frame

type Shape = tuple[int, ...]
# A number, or the name of a value of type `index`.
type Index = int | str
# A callable gives its text only when the module is printed.
type Text = str | Callable[[], str]
type Block = list[Sequence[Text | Block]]


class UnsupportedError(Exception):
    """The kernel uses something that is not modelled. The message is a noun phrase."""


def quote(text: str) -> str:
    plain = bytes(range(32, 127)).translate(None, b'"\\')
    data = text.encode(errors="replace")
    return '"' + "".join(chr(byte) if byte in plain else f"\\{byte:02X}" for byte in data) + '"'


def quote_all(texts: Iterable[str]) -> str:
    return f"[{', '.join(map(quote, texts))}]"


def element_name(dtype: DType) -> str:
    if dtype not in NAMES:
        raise UnsupportedError(f"the element type {dtype}")
    return NAMES[dtype]


def shaped(container: str, shape: Shape, element: str) -> str:
    return f"{container}<{''.join(f'{size}x' for size in shape)}{element}>"


def tile_type(shape: Shape, dtype: DType) -> str:
    element = element_name(dtype).removeprefix("u")
    return shaped("tensor", shape, element) if shape else element


@dataclasses.dataclass(frozen=True, eq=False)
class Tile:
    """A tensor, or a scalar if the shape is empty."""

    name: str
    shape: Shape
    dtype: DType
    constant: Array | None = None

    @property
    def type(self) -> str:
        return tile_type(self.shape, self.dtype)

    def __str__(self) -> str:
        return self.name


def names(tiles: Sequence[Tile]) -> str:
    return ", ".join(tile.name for tile in tiles)


def types(tiles: Sequence[Tile]) -> str:
    return ", ".join(tile.type for tile in tiles)


class Builder:
    def __init__(self) -> None:
        self.block: Block = []
        self.location = "loc(unknown)"
        # Added to each location, so that a severity can be set for all ops of one kernel.
        self.tag: Frame | None = None
        # The functions and globals that go beside `main`, by their names.
        self.symbols: dict[str, Block] = {}
        # The entries of `mgpu.aliases`.
        self.aliases: list[Callable[[], str]] = []
        self._numbers = itertools.count()
        self._locations: dict[str, str] = {}

    def new_name(self) -> str:
        return f"%{next(self._numbers)}"

    def new_tile(self, shape: Shape, dtype: DType) -> Tile:
        return Tile(self.new_name(), shape, dtype)

    def op(self, *parts: Text | Block, results: Sequence[object] = ()) -> None:
        """Adds an op. A part that is a block becomes a region."""
        head = f"{', '.join(map(str, results))} = " if results else ""
        self.block.append([head, *parts, f" {self.location}"])

    def value(self, *parts: Text | Block) -> str:
        name = self.new_name()
        self.op(*parts, results=[name])
        return name

    def tile(self, shape: Shape, dtype: DType, *parts: Text | Block) -> Tile:
        return Tile(self.value(*parts), shape, dtype)

    def report(self, rule: str, text: str) -> None:
        """Adds an op that gives a finding of that rule, and lets the run go on."""
        self.op(f"mgpu.unsupported {quote(f'[{rule}] {text}')} resume")

    def label(self, arguments: Sequence[Tile]) -> None:
        listed = ", ".join(f"{tile}: {tile.type}" for tile in arguments)
        self.block.append([f"^bb0({listed}):"])

    def terminate(self, op: str, tiles: Sequence[Tile]) -> None:
        self.op(f"{op} {names(tiles)} : {types(tiles)}" if tiles else op)

    @contextlib.contextmanager
    def inside(self, block: Block | None = None) -> Iterator[Block]:
        """Adds ops to `block`, or to a new one."""
        outer, self.block = self.block, [] if block is None else block
        try:
            yield self.block
        finally:
            self.block = outer

    @contextlib.contextmanager
    def when(self, condition: Tile | None) -> Iterator[None]:
        if condition is None:
            yield
            return
        with self.inside() as body:
            yield
        self.op(f"scf.if {condition} ", body)

    @contextlib.contextmanager
    def at(self, *frames: Frame, metadata: str = "") -> Iterator[None]:
        """Findings show the first frame. A severity can be set for the place of any."""
        frames = (*frames, self.tag) if self.tag else frames
        places = [f"{quote(frame.file)}:{frame.line}:{frame.column}" for frame in frames]
        text = f"fused[{', '.join(places)}]" if len(places) > 1 else "".join(places) or "unknown"
        if metadata:
            text = f"fused<{metadata}>[{', '.join(places) or 'unknown'}]"
        alias = self._locations.setdefault(text, f"#loc{len(self._locations)}")
        outer, self.location = self.location, f"loc({alias})"
        try:
            yield
        finally:
            self.location = outer

    def index(self, index: Index) -> str:
        return index if isinstance(index, str) else self.value(f"arith.constant {index} : index")

    def indices(self, indices: Sequence[Index]) -> str:
        """Returns "[%i, %j]", or nothing for no indices."""
        return f"[{', '.join(map(self.index, indices))}]" if indices else ""

    def _combine(self, op: str, left: Index, right: Index) -> str:
        return self.value(f"arith.{op} {self.index(left)}, {self.index(right)} : index")

    def add(self, left: Index, right: Index) -> Index:
        if isinstance(left, int) and isinstance(right, int):
            return left + right
        return right if left == 0 else left if right == 0 else self._combine("addi", left, right)

    def multiply(self, index: Index, factor: int) -> Index:
        if isinstance(index, int):
            return index * factor
        return index if factor == 1 else self._combine("muli", index, factor)

    def divide(self, index: Index, divisor: int) -> Index:
        if isinstance(index, int):
            return index // divisor
        return index if divisor == 1 else self._combine("floordivsi", index, divisor)

    def remainder(self, index: Index, divisor: int) -> Index:
        """Takes an index that is not negative."""
        if isinstance(index, int):
            return index % divisor
        return 0 if divisor == 1 else self._combine("remui", index, divisor)

    def flatten(self, position: Sequence[Index], shape: Shape) -> Index:
        flat: Index = 0
        for index, size in zip(position, shape, strict=True):
            flat = self.add(self.multiply(flat, size), index)
        return flat

    def unflatten(self, flat: Index, shape: Shape) -> list[Index]:
        """The first index is not wrapped."""
        position = []
        for size in shape[:0:-1]:
            position.append(self.remainder(flat, size))
            flat = self.divide(flat, size)
        return [flat, *position[::-1]] if shape else []

    def render(self) -> str:
        aliases = [f"{alias} = loc({text})\n" for text, alias in self._locations.items()]
        return "".join([*_render(self.block, ""), *aliases])


def _render(block: Block, indent: str) -> Iterator[str]:
    for op in block:
        yield indent
        for part in op:
            if isinstance(part, list):
                yield "{\n"
                yield from _render(part, indent + "  ")
                yield indent + "}"
            else:
                yield part if isinstance(part, str) else part()
        yield "\n"
