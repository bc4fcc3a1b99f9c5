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
        """A sequence with no real entry gives zeros."""
        scores_BL = self.query(self.projection(states_BLD).tanh()).squeeze(-1).float()
        weights_BL = scores_BL.masked_fill(~mask_BL, torch.finfo(scores_BL.dtype).min).softmax(-1) * mask_BL
        return (weights_BL[:, None].to(states_BLD.dtype) @ states_BLD).squeeze(1).float()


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
        query, key, value = self.query_key_value(states_BLD).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask_BL[:, None, None])
        pooled_BD: Tensor = self.attention(self.output(mixed.transpose(1, 2).flatten(2)), mask_BL)
        return pooled_BD


def feed_forward(width: int, output_width: int) -> nn.Sequential:
    """Equation 2's network. The normalisation makes it indifferent to the scale of an encoder's states."""
    return nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.GELU(), nn.Linear(width, output_width))
