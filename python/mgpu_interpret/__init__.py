"""Runs Hopper and Blackwell GPU kernels on a CPU and checks their synchronisation."""

from mgpu_interpret._api import Result, interpret, lower, run
from mgpu_interpret._report import Finding, KernelError, Location
from mgpu_interpret._session import Session

__all__ = [
    "Finding",
    "KernelError",
    "Location",
    "Result",
    "Session",
    "interpret",
    "lower",
    "run",
]
