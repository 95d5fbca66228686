"""Makes JAX run its Mosaic GPU kernels here, inside a block."""
