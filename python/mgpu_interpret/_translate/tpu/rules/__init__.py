"""What each primitive of a TPU kernel becomes. Importing a module registers its rules."""

from mgpu_interpret._translate.tpu.rules import basics, prng, signals, values

__all__ = ["basics", "prng", "signals", "values"]
