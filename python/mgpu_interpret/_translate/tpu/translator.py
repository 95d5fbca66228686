"""The translator for the body of a TPU kernel."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

from mgpu_interpret import _jax_internals as internals
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._translate.geometry import Geometry
from mgpu_interpret._translate.ir import Builder, Index, Tile, UnsupportedError, quote
from mgpu_interpret._translate.kernel_translator import LOG_PREFIX, KernelTranslator
from mgpu_interpret._translate.refs import Ref
from mgpu_interpret._translate.tpu.barrier_probe import BarrierProbe
from mgpu_interpret._translate.tpu.memory import Buffer, Memory, Space
from mgpu_interpret._translate.tpu.staleness import Staleness
from mgpu_interpret._translate.tpu.windows import Window, start_dma
from mgpu_interpret._translate.translator import Rule, Value


class TpuTranslator(KernelTranslator):
    """Of the rules for GPU kernels, it has only those that `rules` takes over."""

    rules: ClassVar[dict[str, Rule]] = {}

    def __init__(
        self,
        b: Builder,
        frame: Frame | None,
        geometry: Geometry,
        interpreter_params: Any,
    ) -> None:
        super().__init__(b, frame, geometry, interpreter_params, {})
        [self.cores] = geometry.grid
        self.buffers = Memory(b, self.cores, geometry.devices.parts)
        self.staleness = Staleness(b, self.buffers, self.own_core, lambda: self.frame)
        self.probe: BarrierProbe | None = None
        # Where a scope has ended, whose memory a later one may take.
        self.freed_spaces: set[Space] = set()
        # What a kernel has once, however often it asks for it.
        self.singletons: dict[str, Buffer] = {}
        self.grid_sizes: Sequence[Tile] = ()

    @property
    def is_on_gpu(self) -> bool:
        return False

    @property
    def core_axes(self) -> tuple[Hashable, ...]:
        return self.geometry.grid_names

    def own_core(self) -> Index:
        return self.block_ids()[0]

    def window(self, ref: Value, device: Index | None = None, core: Index | None = None) -> Window:
        """`ref` is a buffer, with or without transforms. The default is the agent's own."""
        if isinstance(ref, Buffer):
            if self.probe:
                self.probe.send()
            return Window.of(self.b, ref, device, self.own_core() if core is None else core)
        if not isinstance(ref, internals.TransformedRef):
            raise UnsupportedError("a choice among several refs, outside a DMA")
        window = self.window(ref.ref, device, core)
        for transform in ref.transforms:
            window = window.transform(self.b, transform)
        return window

    def reach(self, value: Value, transforms: Sequence[Any]) -> Window:
        """Returns what a load or a store of the core touches."""
        window = self.window(internals.TransformedRef(value, tuple(transforms)))
        if window.space == "HBM":
            raise ValueError(
                f"'{window.root.name}' is in HBM, which only a DMA reaches; "
                "copy it with pltpu.sync_copy or pltpu.async_copy"
            )
        return window

    def ref(self, value: Value, transforms: Sequence[Any] = ()) -> Ref:
        return self.reach(value, transforms).as_ref()

    def spoil(self, buffer: Buffer) -> None:
        """Overwrites a buffer whose contents are no longer defined."""
        self.staleness.spoil(self.window(buffer))

    def start_dma(self, source: Window, target: Window, *semaphores: Window) -> None:
        self.staleness.note_read(source)
        self.staleness.note_write(target)
        start_dma(self.b, source, target, *semaphores)

    def log(self, mode: str, action: str, ref: Ref) -> None:
        wanted = getattr(internals.TpuLoggingMode, "SEMAPHORE" if mode == "BARRIER" else mode)
        if not self.option("logging_mode") or not self.option("logging_mode") & wanted:
            return
        b, devices = self.b, self.geometry.devices
        agent = [devices.own_index(b) if devices.names else 0, self.own_core()]
        where = f" at {self.frame.file}:{self.frame.line}".replace("{", "(") if self.frame else ""
        b.op(
            "mgpu.print ",
            lambda: quote(f"{LOG_PREFIX}device {{}} core {{}}: {action} '{ref.root.name}'{where}"),
            f", {', '.join(map(b.index, agent))} : index, index",
        )
