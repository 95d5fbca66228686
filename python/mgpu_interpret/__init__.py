"""Runs Hopper and Blackwell GPU kernels on a CPU and checks their synchronisation."""

from mgpu_interpret._api import Result, interpret, lower, run
from mgpu_interpret._arguments import Struct, TensorMap
from mgpu_interpret._report import (
    Access,
    Advice,
    Agent,
    Assumption,
    Finding,
    KernelError,
    Location,
    Subject,
)
from mgpu_interpret._run_mosaic import run_mosaic
from mgpu_interpret._session import Session
from mgpu_interpret._sweep import CaseResult, Sweep, sweep

__all__ = [
    "Access",
    "Advice",
    "Agent",
    "Assumption",
    "CaseResult",
    "Finding",
    "KernelError",
    "Location",
    "Result",
    "Session",
    "Struct",
    "Subject",
    "Sweep",
    "TensorMap",
    "interpret",
    "lower",
    "run",
    "run_mosaic",
    "sweep",
]
