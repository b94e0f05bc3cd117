"""What the machine can do."""

import torch


def has_bfloat16(device: str) -> bool:
    """Whether bfloat16 has instructions of its own here. Emulated, it is slower than float32."""
    if device == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
