"""Numba kernels. Each runs on one thread without the GIL, so callers choose the parallelism."""
