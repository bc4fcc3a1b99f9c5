"""Attention that sums a sequence into one vector."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wikimkg.packing import Packing


class AdditiveAttention(nn.Module):
    """Equations 1 and 8."""

    def __init__(self, width: int, attention_width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(width, attention_width)
        self.query = nn.Linear(attention_width, 1, bias=False)

    def forward(self, states_BLD: Tensor, mask_BL: Tensor) -> Tensor:
        """A sequence with no real entry gives zeros."""
        scores_BL = self.query(self.projection(states_BLD).tanh()).squeeze(-1).float()
        weights_BL = scores_BL.masked_fill(~mask_BL, torch.finfo(scores_BL.dtype).min).softmax(-1) * mask_BL
        return torch.sum(weights_BL[..., None] * states_BLD, dim=1)


class TextPooling(nn.Module):
    """Multi-head self-attention over token states, then equation 1."""

    def __init__(self, width: int, heads: int, attention_width: int) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        self.attention = AdditiveAttention(width, attention_width)
        # Starting as a plain average keeps what the pretrained encoder knows.
        with torch.no_grad():
            self.query_key_value.weight[2 * width :] = torch.eye(width)
            self.output.weight.copy_(torch.eye(width))
            self.query_key_value.bias.zero_()
            self.output.bias.zero_()

    def forward(self, states_TD: Tensor, packing: Packing) -> Tensor:
        thirds = zip(self.query_key_value.weight.chunk(3), self.query_key_value.bias.chunk(3), strict=True)
        heads = (functional.linear(states_TD, *third).unflatten(-1, (self.heads, -1)) for third in thirds)
        mixed_TD = packing.attend(*heads).flatten(1)
        # The weights sum to 1, so the output layer can come after the sum, and meet each token only folded into
        # equation 1's narrower projection.
        projection = self.attention.projection
        projected_TD = functional.linear(mixed_TD, projection.weight @ self.output.weight, projection(self.output.bias))
        scores_T = self.attention.query(projected_TD.tanh()).squeeze(-1)
        pooled_BD: Tensor = self.output(packing.weighted_sums(mixed_TD, scores_T))
        return pooled_BD


class MeanPooling(nn.Module):
    def forward(self, states_TD: Tensor, packing: Packing) -> Tensor:
        return packing.weighted_sums(states_TD, states_TD.new_zeros(len(states_TD)))


class FirstTokenPooling(nn.Module):
    def forward(self, states_TD: Tensor, packing: Packing) -> Tensor:
        return torch.cat([states_BLD[:, 0] for states_BLD in packing.split(states_TD)])


def feed_forward(width: int, hidden_width: int, output_width: int) -> nn.Sequential:
    """Equation 2's network. The normalisation makes it indifferent to the scale of an encoder's states."""
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, hidden_width), nn.GELU(), nn.Linear(hidden_width, output_width)
    )
