"""Turn `--device` into a device that can train."""

import torch

from capstext.errors import CapstextError


def find_device(name: str | torch.device) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        device = torch.device(name)
        torch.ones(1, device=device).item()
    except Exception as error:  # torch raises a different type for each kind of device
        cause = str(error).partition("\n")[0].partition(". ")[0]
        raise CapstextError(
            f"Cannot train on device {str(name)!r}: {cause}. Use --device cpu, or name a GPU that "
            "your build of torch supports, such as cuda or cuda:1."
        ) from error
    return device
