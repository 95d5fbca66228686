import enum
from collections.abc import Sequence

import numpy as np
import numpy.typing as npt

class Use(enum.Enum):
    IN = 0
    IN_OUT = 1
    OUT = 2

class Run:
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
        /,
    ) -> Run: ...
