"""Where training may multiply in bfloat16, while the weights stay in float32."""

import torch


def mixed_precision(device: torch.device, *, enabled: bool = True) -> torch.autocast:
    """Return a context that multiplies in bfloat16, if that is quicker on this device."""
    return torch.autocast(device.type, torch.bfloat16, enabled=enabled and has_bfloat16(device))


def has_bfloat16(device: torch.device) -> bool:
    """Say whether the hardware multiplies them itself; emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    if device.type != "cpu" or not hasattr(torch.cpu, "get_capabilities"):  # older releases lack it
        return False
    capabilities = torch.cpu.get_capabilities()
    return bool(capabilities.get("avx512_bf16") or capabilities.get("amx_bf16"))
