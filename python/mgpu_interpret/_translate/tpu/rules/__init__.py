"""What each primitive of a TPU kernel becomes. Importing a module registers its rules."""

from mgpu_interpret._translate.tpu.rules import accesses, basics, matmul, prng, signals, values

__all__ = ["accesses", "basics", "matmul", "prng", "signals", "values"]
