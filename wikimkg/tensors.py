"""Tensor files."""

from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor

from wikimkg.folders import replacing_file


def save_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    with replacing_file(path) as draft:
        mode = draft.stat().st_mode
        save_file({name: tensor.cpu().contiguous() for name, tensor in tensors.items()}, draft, metadata)
        draft.chmod(mode)  # safetensors leaves a file that only its owner can read
