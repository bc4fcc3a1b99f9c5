"""One step of optimisation, on whatever devices Fabric was given."""

from collections.abc import Callable

import torch
from lightning.fabric import Fabric
from torch import Tensor, nn

from wikimkg.models.interface import Model
from wikimkg.training.settings import Schedule

MAX_GRADIENT_NORM = 1.0


class _AnyLoss(nn.Module):
    """DDP and mixed precision wrap a module's `forward`, and a model has a loss for each stage."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, compute_loss: Callable[[], Tensor]) -> Tensor:
        return compute_loss()


class Stepper:
    def __init__(self, fabric: Fabric, model: Model, schedule: Schedule) -> None:
        self._fabric = fabric
        self._wrapped = fabric.setup_module(_AnyLoss(model))
        self._tuned = [parameter for parameter in model.parameters() if parameter.requires_grad]
        rates = dict.fromkeys(self._tuned, schedule.learning_rate) | model.learning_rates(schedule)
        self._peak_rates = sorted({rates[parameter] for parameter in self._tuned})
        groups = [{"params": [p for p in self._tuned if rates[p] == peak]} for peak in self._peak_rates]
        self.optimiser = torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)

    def step(self, compute_loss: Callable[[], Tensor], rate_factor: float = 1.0) -> float:
        """Return the loss, averaged over the processes."""
        self._wrapped.train()
        loss = self._wrapped(compute_loss)
        self._fabric.backward(loss)
        nn.utils.clip_grad_norm_(self._tuned, MAX_GRADIENT_NORM)
        for group, peak in zip(self.optimiser.param_groups, self._peak_rates, strict=True):
            group["lr"] = peak * rate_factor
        self.optimiser.step()
        self.optimiser.zero_grad()
        return float(self._fabric.strategy.all_reduce(loss.detach(), reduce_op="mean"))
