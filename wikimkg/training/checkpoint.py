"""What a stopped training needs to go on: its place, its learned weights and the optimiser's moments."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor
from torch.optim import Optimizer

from wikimkg.errors import WikimkgError
from wikimkg.models.interface import Model
from wikimkg.tensors import save_tensors


@dataclass
class Progress:
    epochs_done: int = 0  # of both stages
    steps_done: int = 0  # of the next epoch
    best_epoch: int = 0
    best_score: float | None = None
    log_rows: int = 0


def save_checkpoint(path: Path, progress: Progress, model: Model, optimiser: Optimizer) -> None:
    tensors = {f"model/{name}": tensor for name, tensor in model.learned_state().items()}
    for name, parameter in model.named_parameters():
        tensors |= {f"{part}/{name}": tensor for part, tensor in optimiser.state.get(parameter, {}).items()}
    path.parent.mkdir(exist_ok=True)
    save_tensors(path, tensors, {"progress": json.dumps(asdict(progress))})


def load_checkpoint(path: Path, model: Model, optimiser: Optimizer) -> Progress:
    """With no checkpoint, the training is at its start."""
    if not path.exists():
        return Progress()
    parts: dict[str, dict[str, Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            progress = Progress(**json.loads(file.metadata()["progress"]))
            for key in list(file.keys()):
                part, name = key.split("/")
                parts.setdefault(part, {})[name] = file.get_tensor(key)
    except SafetensorError as error:
        raise WikimkgError(f"{path} is damaged ({error}). Restore it, or delete it to train from the start.") from None
    model.load_learned_state(parts.pop("model"))
    parameters = dict(model.named_parameters())
    for part, tensors in parts.items():
        for name, tensor in tensors.items():
            optimiser.state[parameters[name]][part] = tensor.to(parameters[name].device, copy=True)
    return progress
