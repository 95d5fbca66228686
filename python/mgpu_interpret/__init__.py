"""Runs Hopper and Blackwell GPU kernels on a CPU and checks their synchronisation."""

from mgpu_interpret._api import Result, interpret, lower, run
from mgpu_interpret._report import Advice, Assumption, Finding, KernelError, Location
from mgpu_interpret._session import Session
from mgpu_interpret._sweep import CaseResult, Sweep, sweep

__all__ = [
    "Advice",
    "Assumption",
    "CaseResult",
    "Finding",
    "KernelError",
    "Location",
    "Result",
    "Session",
    "Sweep",
    "interpret",
    "lower",
    "run",
    "sweep",
]
