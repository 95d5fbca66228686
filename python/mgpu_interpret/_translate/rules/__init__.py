"""What each primitive becomes. Importing a module registers its rules."""

from mgpu_interpret._translate.rules import (
    accesses,
    barriers,
    control_flow,
    copies,
    debugging,
    elementwise,
    grid,
    inline,
    scopes,
    semaphores,
    shapes,
    tcgen05,
    wgmma,
)

__all__ = [
    "accesses",
    "barriers",
    "control_flow",
    "copies",
    "debugging",
    "elementwise",
    "grid",
    "inline",
    "scopes",
    "semaphores",
    "shapes",
    "tcgen05",
    "wgmma",
]
