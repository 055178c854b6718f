"""Keeping a worker's memory near what its partitions need."""

import ctypes
import sys

import pyarrow

# Only glibc has this, and only it keeps a heap for each thread that has run.
MALLOC_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None


def release_freed_memory() -> None:
    """Arrow's allocator and the C library's each keep what was freed, and neither can use the other's."""
    pyarrow.default_memory_pool().release_unused()
    if MALLOC_TRIM:
        MALLOC_TRIM(ctypes.c_size_t(0))
