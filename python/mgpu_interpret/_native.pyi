import enum
from collections.abc import Mapping, Sequence

import numpy as np
import numpy.typing as npt

class Use(enum.Enum):
    IN = 0
    IN_OUT = 1
    OUT = 2

class Format(enum.Enum):
    JSON = 0
    SARIF = 1
    HTML = 2
    TRACE = 3

class Run:
    @property
    def is_interrupted(self) -> bool: ...
    @property
    def timeline(self) -> str: ...
    @property
    def report(self) -> str: ...
    @property
    def output(self) -> bytes: ...
    @property
    def log(self) -> bytes: ...
    @property
    def result_types(self) -> list[tuple[str, list[int]]]: ...
    def view_result(self, index: int, size: int, /) -> npt.NDArray[np.uint8]: ...

class Program:
    def __init__(self, source: bytes, name: str, entry: str, /) -> None: ...
    def needs_values(self, index: int, /) -> bool: ...
    def run(
        self,
        inputs: Sequence[tuple[str, Sequence[int], npt.NDArray[np.uint8] | None, Use]],
        options: Sequence[str],
        is_interruptible: bool,
        /,
    ) -> Run: ...

def interrupt_runs() -> None: ...
def read_suppressions(path: bytes, /) -> list[bytes]: ...
def get_report_format(path: bytes, /) -> Format: ...
def render(kind: Format, report: str, timeline: str, sources: Mapping[str, bytes], /) -> bytes: ...
