"""Checks a kernel over many configurations and shapes."""

from mgpu_interpret._sweep.results import CaseResult, Sweep
from mgpu_interpret._sweep.schedule import sweep

__all__ = ["CaseResult", "Sweep", "sweep"]
