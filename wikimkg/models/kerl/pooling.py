"""Attention that sums a sequence into one vector."""

import torch
from torch import Tensor, nn
from torch.nn import functional


class AdditiveAttention(nn.Module):
    """Equations 1 and 8."""

    def __init__(self, width: int, attention_width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(width, attention_width)
        self.query = nn.Linear(attention_width, 1, bias=False)

    def forward(self, states_BLD: Tensor, mask_BL: Tensor) -> Tensor:
        return self.weighted_sum(states_BLD, self.projection(states_BLD), mask_BL)

    def weighted_sum(self, states_BLD: Tensor, projected_BLD: Tensor, mask_BL: Tensor) -> Tensor:
        """A sequence with no real entry gives zeros."""
        with torch.autocast(states_BLD.device.type, enabled=False):
            scores_BL = self.query(projected_BLD.float().tanh()).squeeze(-1)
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

    def forward(self, states_BLD: Tensor, mask_BL: Tensor) -> Tensor:
        heads = self.query_key_value(states_BLD).float().unflatten(-1, (3, self.heads, -1))
        with torch.autocast(states_BLD.device.type, enabled=False):  # on short sequences, fp32 is the faster
            query, key, value = heads.permute(2, 0, 3, 1, 4)
            mixed = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask_BL[:, None, None])
        mixed_BLD = mixed.transpose(1, 2).flatten(2)
        # The weights sum to 1, so the output layer can come after the sum, and meet each token only folded into
        # equation 1's narrower projection.
        projection = self.attention.projection
        projected_BLD = functional.linear(
            mixed_BLD, projection.weight @ self.output.weight, projection(self.output.bias)
        )
        pooled_BD: Tensor = self.output(self.attention.weighted_sum(mixed_BLD, projected_BLD, mask_BL))
        return pooled_BD


def feed_forward(width: int, output_width: int) -> nn.Sequential:
    """Equation 2's network. The normalisation makes it indifferent to the scale of an encoder's states."""
    return nn.Sequential(
        nn.LayerNorm(width), nn.Linear(width, output_width), nn.GELU(), nn.Linear(output_width, output_width)
    )
