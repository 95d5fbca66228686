"""The releases of JAX that the Pallas front end is tested with."""

import os
import warnings

SUPPORTED_JAX = ("0.11.0", "0.12.1", "0.12.2")


def check_jax() -> None:
    try:
        import jax
    except ImportError as error:
        raise ImportError(
            "Pallas kernels need JAX: pip install 'mgpu-interpret[jax]'. "
            "mgpu_interpret.run works without it."
        ) from error
    if jax.__version__ not in SUPPORTED_JAX:
        warnings.warn(
            f"mgpu_interpret supports JAX {', '.join(SUPPORTED_JAX)}, but {jax.__version__} is "
            "installed. It reads JAX's internals, so kernels may fail to translate.",
            stacklevel=2,
            skip_file_prefixes=(os.path.dirname(__file__) + os.sep,),
        )
