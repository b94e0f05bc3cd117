"""What the machine can do."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

import torch

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MB = 1 << 20


def has_bfloat16(device: str) -> bool:
    """Whether bfloat16 has instructions of its own here. Emulated, it is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def reusing_memory() -> Iterator[None]:
    """Keep what a step frees for the next one. Otherwise glibc hands it back, and page faults double a forward pass.

    Afterwards, its two thresholds are left where it would have raised them by itself.
    """
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MB)
    libc.mallopt(_M_TRIM_THRESHOLD, 1024 * _MB)
    try:
        yield
    finally:
        libc.mallopt(_M_TRIM_THRESHOLD, 64 * _MB)
        libc.malloc_trim(0)
