"""The two pre-training objectives. The paper prints equation 10 without its minus sign."""

import torch
from torch import Tensor
from torch.nn import functional


def transe_loss(heads_BD: Tensor, relations_BD: Tensor, tails_BD: Tensor, others_KD: Tensor, margin: float) -> Tensor:
    """Equation 6 with Euclidean distances. Half of `others` replace each triple's tail, and half its head."""
    false_tails_KD, false_heads_KD = others_KD.chunk(2)
    true_B = (heads_BD + relations_BD - tails_BD).norm(dim=-1)
    false_BK = torch.cat(
        [torch.cdist(heads_BD + relations_BD, false_tails_KD), torch.cdist(tails_BD - relations_BD, false_heads_KD)], 1
    )
    return -functional.logsigmoid(margin - true_B).mean() - functional.logsigmoid(false_BK - margin).mean()


def contrastive_loss(first_BD: Tensor, second_BD: Tensor, user_B: Tensor, temperature: float) -> Tensor:
    """Equation 10, in both directions. Another turn of the same dialogue is the same user, so it is no negative."""
    similarity_BB = functional.normalize(first_BD) @ functional.normalize(second_BD).T / temperature
    own = torch.arange(len(user_B), device=user_B.device)
    similarity_BB = similarity_BB.masked_fill((user_B[:, None] == user_B) & (own[:, None] != own), -torch.inf)
    return (functional.cross_entropy(similarity_BB, own) + functional.cross_entropy(similarity_BB.T, own)) / 2
