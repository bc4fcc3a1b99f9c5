"""What a model that reads whole dialogues is to predict after each turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from wikimkg.graph.examples import Context


@dataclass(frozen=True)
class Prospects:
    """There is a prediction after each turn that a film follows, whoever names it."""

    after: list[tuple[int, int]]  # (dialogue, turn)
    barred: list[tuple[int, int]]  # (prediction, film)
    targets: list[tuple[int, int]]  # (prediction, film)
    weights: list[float]

    @classmethod
    def of(cls, dialogues: Sequence[Context], later_weight: float, repeats: bool) -> Self:
        """The next turn's films weigh 1, and those after it `later_weight`. Without `repeats`, only new ones count."""
        prospects = cls([], [], [], [])
        for row, dialogue in enumerate(dialogues):
            so_far, films = set(dialogue[0].items), {item for turn in dialogue for item in turn.items}
            for number, turn in enumerate(dialogue[1:]):
                barred = set() if repeats else so_far
                if following := set(turn.items) - barred:
                    prediction, later = len(prospects.after), films - so_far - following
                    prospects.after.append((row, number))
                    prospects.barred.extend((prediction, item) for item in barred)
                    prospects.targets.extend((prediction, item) for item in (*following, *later))
                    prospects.weights.extend([1.0] * len(following) + [later_weight] * len(later))
                    so_far |= following
        return prospects

    def loss(self, scores_PI: Tensor) -> Tensor:
        """Cross-entropy. It overwrites the scores of barred films."""
        barred, targets = (
            torch.tensor(pairs, dtype=torch.long, device=scores_PI.device).view(-1, 2).T
            for pairs in (self.barred, self.targets)
        )
        scores_PI[*barred] = -torch.inf
        weights = torch.tensor(self.weights, device=scores_PI.device)
        return -(scores_PI.log_softmax(1)[*targets] * weights).sum() / weights.sum().clamp(min=1)
