"""The second stage: a small network that scores each shortlisted film from its evidence."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class Ranker(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, figures: int, text_width: int, width: int) -> None:
        super().__init__()
        self.evidence = nn.Linear(figures, width)
        # The last turn's words say which evidence matters: "who directed it?" asks for a film already named.
        self.words, self.dropout = nn.Linear(text_width, width), nn.Dropout(0.3)
        self.words.weight.data *= 0.1
        self.hidden, self.output = nn.Linear(width, width // 2), nn.Linear(width // 2, 1)
        self.register_buffer("mean", torch.zeros(figures))
        self.register_buffer("spread", torch.ones(figures))

    def standardise(self, figures_BFK: Tensor) -> None:
        spread, mean = torch.std_mean(figures_BFK.float(), dim=(0, 2), correction=0)
        self.mean.copy_(mean)
        self.spread.copy_(spread + 0.05)

    def forward(self, figures_BFK: Tensor, last_turn_BD: Tensor) -> Tensor:
        """It learns what to add to the first figure, which is the first stage's score."""
        figures_BKF = ((figures_BFK - self.mean[:, None]) / self.spread[:, None]).mT
        states_BKD = functional.silu(self.evidence(figures_BKF) + self.words(self.dropout(last_turn_BD))[:, None])
        change_BK: Tensor = self.output(functional.silu(self.hidden(states_BKD))).squeeze(-1)
        return change_BK.float() + 0.5 * figures_BFK[:, 0].float()
