"""Which device and precision to compute with."""

import ctypes
import platform
from dataclasses import dataclass

import torch

from wikimkg.errors import WikimkgError
from wikimkg.training.settings import Precision

CPU = torch.device("cpu")


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Precision

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.precision == "bf16")

    def __str__(self) -> str:
        return f"device {self.device}, precision {self.precision}"


def choose_hardware(device: str | None = None, precision: Precision | None = None) -> Hardware:
    """Take a GPU when there is one, and bf16 only where it is native: emulated, it is far slower than fp32."""
    if device is None:
        chosen = torch.accelerator.current_accelerator(check_available=True) or CPU
    else:
        try:
            chosen = torch.device(device)
            torch.zeros(1, device=chosen).item()
        except (RuntimeError, AssertionError, ImportError) as error:
            cause = str(error).splitlines()[0]
            raise WikimkgError(
                f"Cannot use device {device!r}: {cause} Leave --device out to have one chosen."
            ) from None
    return Hardware(chosen, precision or ("bf16" if _has_native_bf16(chosen) else "fp32"))


def compute_dtype(device: torch.device) -> torch.dtype:
    """What matrix products are computed in here and now."""
    return torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else torch.float32


def keep_freed_memory() -> None:
    """glibc hands large blocks back to the system, and faulting them in again would take a fifth of every step."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_max = -1, -4  # from malloc.h
        ctypes.CDLL(None).mallopt(trim_threshold, 2**31 - 1)
        ctypes.CDLL(None).mallopt(mmap_max, 0)


def _has_native_bf16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    if device.type == "cpu":
        features = torch.cpu.get_capabilities()
        return bool(features.get("amx_bf16") or features.get("avx512_bf16"))
    return False
