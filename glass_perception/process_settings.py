"""Settings for a whole process that streams frames. Only our own commands make them, never the library."""

import ctypes
import os
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def reuse_frame_buffers() -> None:
    """Stop glibc from giving each frame-sized buffer back to the kernel and faulting it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def keep_blas_to_one_thread() -> None:
    """Call it before NumPy loads. OpenBLAS would spin on every core after each of our small products."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
