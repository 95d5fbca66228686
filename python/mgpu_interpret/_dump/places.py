"""Says where in a dump, or in the Python that it names, each op is."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from mgpu_interpret import _sources
from mgpu_interpret._dump.stages import PARSED_FILE
from mgpu_interpret._jax_internals import Frame
from mgpu_interpret._lowered.notes import Notes, list_frames


@dataclasses.dataclass
class DumpNotes(Notes):
    """Nobody has watched JAX build the module, so its own locations are all that there is."""

    file: str = ""

    def locate(self, location: Any, launch: Sequence[Frame]) -> Sequence[Frame]:
        for frame in list_frames(str(location)):
            if frame.file == PARSED_FILE:
                return [dataclasses.replace(frame, file=self.file)] if frame.line else launch
            if _sources.is_user_code(frame.file):
                return [dataclasses.replace(frame, column=frame.column + 1)]
        return launch

    def find_origin(self, location: Any) -> str:
        return ""
