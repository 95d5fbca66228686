import os
from pathlib import Path

# Tests keep their compiled kernels out of the user's cache.
os.environ["MGPU_CACHE_DIR"] = str(Path(__file__).parents[1] / "build" / "cache")
