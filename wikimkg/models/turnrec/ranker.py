"""The second stage: small networks that score each shortlisted film from its evidence."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wikimkg.models.turnrec.evidence import AS_NAMED


class Ranker(nn.Module):
    mean_F: Tensor
    spread_F: Tensor

    def __init__(self, figures: int, text_width: int, width: int, members: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(_Member(figures, text_width, width) for _ in range(members))
        self.register_buffer("mean_F", torch.zeros(figures))
        self.register_buffer("spread_F", torch.ones(figures))

    def standardise(self, figures_BFK: Tensor) -> None:
        spread_F, mean_F = torch.std_mean(figures_BFK.float(), dim=(0, 2), correction=0)
        self.mean_F.copy_(mean_F)
        self.spread_F.copy_(spread_F + 0.05)

    def forward(self, figures_BFK: Tensor, last_turn_BD: Tensor) -> Tensor:
        """Each member's scores. A member learns what to add to the first figure, which is the first stage's score."""
        first_BK, as_named_BFK = figures_BFK[:, 0].float(), figures_BFK[:, AS_NAMED].float()
        figures_BKF = (figures_BFK.mT.contiguous() - self.mean_F).div_(self.spread_F)
        chances_BK = first_BK.softmax(1)
        changes = [member(figures_BKF, chances_BK, as_named_BFK, last_turn_BD) for member in self.members]
        return torch.stack(changes).float() + 0.5 * first_BK


class _Member(nn.Module):
    def __init__(self, figures: int, text_width: int, width: int) -> None:
        super().__init__()
        self.evidence, self.hidden = nn.Linear(figures, width), nn.Linear(width, width // 2)
        self.rivals, self.output = nn.Linear(width, width // 2), nn.Linear(width // 2, 1)
        self.again, self.dropout = nn.Linear(text_width, AS_NAMED.stop - AS_NAMED.start), nn.Dropout(0.3)
        nn.init.zeros_(self.again.weight)

    def forward(self, figures_BKF: Tensor, chances_BK: Tensor, as_named_BFK: Tensor, last_turn_BD: Tensor) -> Tensor:
        states_BKD = functional.silu(self.evidence(figures_BKF))
        hidden_BKD = functional.silu(self.hidden(states_BKD) + self.rivals(chances_BK[:, None] @ states_BKD))
        # The last turn's words say whether a film will be named again: "what is it about?"
        again_B1K = self.again(0.2 * self.dropout(last_turn_BD))[:, None] @ as_named_BFK
        change_BK: Tensor = self.output(hidden_BKD).squeeze(-1) + again_B1K.squeeze(1)
        return change_BK
