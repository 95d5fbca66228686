"""Asks whether a kernel's next launch can stand in for a signal to its barrier semaphore.

That semaphore outlives a launch. So a core that still waits on it may count a signal that a fast
peer sends from the next launch, in the place of one that a slow peer has yet to send. This does no
harm if the fast peer's launch cannot end before the slow one has done all that its signal stands
for.

A probe is a copy of the kernel in which the runtime checks that order. A core writes a cell of a
semaphore's row before it signals that semaphore, and reads the whole row when it ends.
"""

from collections.abc import Callable

from mgpu_interpret._translate import arithmetic, tiles
from mgpu_interpret._translate.devices import Devices
from mgpu_interpret._translate.ir import Builder, Index, Shape, Tile, tile_type
from mgpu_interpret._translate.refs import View
from mgpu_interpret._translate.tpu.memory import Buffer, Memory
from mgpu_interpret._translate.tpu.windows import Span, Window


class BarrierProbe:
    """Signals with nothing between them stand for the same work, so they are sent together."""

    def __init__(
        self,
        b: Builder,
        memory: Memory,
        devices: Devices,
        cores: int,
        own_core: Callable[[], Index],
    ) -> None:
        self._b, self._devices, self._cores, self._own_core = b, devices, cores, own_core
        self._count = count = devices.count * cores
        self.semaphore = memory.counters("barrier semaphore", ())
        self._cells = memory.common_counters("the order of signals", (count, count))
        # By receiver: what this core has yet to send, and whether it has sent anything.
        self._held = memory.counters("the held signals", (count,))
        self._sent = memory.counters("the sent signals", (count,))

    def hold(self, device: Index | None, core: Index | None, amount: Tile) -> None:
        cell = self._own(self._held).slice(self._b, [Span(self._number(device, core))]).view
        self._store(cell, arithmetic.binary(self._b, "add", self._load(cell, ()), amount))

    def send(self) -> None:
        """Must come before each other access to memory or to a semaphore."""
        b, shape, held = self._b, (self._count,), self._own(self._held).view
        amounts = self._load(held, shape)
        is_due = arithmetic.compare(b, "ne", amounts, 0)
        with b.when(arithmetic.reduce(b, "or", is_due, [0])):
            column = [Span(0, self._count), Span(self._number(None, None))]
            ones = tiles.like(b, 1, amounts)
            self._store(self._own(self._cells).slice(b, column).view, ones, is_due)
            self._store(self._own(self._sent).view, ones, is_due)
            self._store(held, tiles.like(b, 0, amounts))
            number = b.new_name()
            with b.inside() as body, b.when(tiles.element(b, is_due, [number])):
                device, core = b.unflatten(number, (self._devices.count, self._cores))
                target = Window.of(b, self.semaphore, device, core).view
                amount = tiles.element(b, amounts, [number])
                b.op(f"mgpu.semaphore.signal {target}, {amount} : {target.type}")
            first, end, step = map(b.index, (0, self._count, 1))
            b.op(f"scf.for {number} = {first} to {end} step {step} ", body)

    def finish(self) -> None:
        self.send()
        b, shape = self._b, self._cells.root.shape
        sent = self._load(self._own(self._sent).view, (self._count,))
        rows = tiles.broadcast(b, arithmetic.compare(b, "ne", sent, 0), shape, [0])
        self._load(self._own(self._cells).view, shape, rows)

    def _number(self, device: Index | None, core: Index | None) -> Index:
        b = self._b
        device = self._devices.own_index(b) if device is None else device
        return b.add(b.multiply(device, self._cores), self._own_core() if core is None else core)

    def _own(self, buffer: Buffer) -> Window:
        return Window.of(self._b, buffer, None, self._own_core())

    def _load(self, view: View, shape: Shape, mask: Tile | None = None) -> Tile:
        masked = f" mask {mask}" if mask else ""
        typed = f"{view.type} -> {tile_type(shape, tiles.I32)}"
        return self._b.tile(shape, tiles.I32, f"mgpu.load {view}{masked} : {typed}")

    def _store(self, view: View, tile: Tile, mask: Tile | None = None) -> None:
        masked = f" mask {mask}" if mask else ""
        self._b.op(f"mgpu.store {tile} to {view}{masked} : {tile.type} to {view.type}")
