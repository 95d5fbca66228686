"""Takes a kernel that JAX has dumped to where `_lowered` takes a live one."""
