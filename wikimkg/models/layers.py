"""A pretrained encoder's own layers, run on sequences that lie end to end with no padding."""

from collections.abc import Iterable, Sequence
from typing import Any

from torch import Tensor, nn
from transformers import AttentionInterface, AttentionMaskInterface, PreTrainedModel

from wikimkg.errors import WikimkgError
from wikimkg.packing import Packing, pad

# In these, positions enter through the embeddings alone, and nothing follows the last layer.
PACKABLE = ("bart", "bert", "roberta", "distilbert")
_ATTENTION = "wikimkg_packed"


def layers_of(encoder: PreTrainedModel) -> list[nn.Module]:
    for module in encoder.modules():
        if isinstance(module, nn.ModuleList) and len(module) == encoder.config.num_hidden_layers:
            return list(module)
    raise WikimkgError(f"A {encoder.config.model_type} model has no plain stack of layers to tune. Use BERT or BART.")


def allow_packing(encoder: PreTrainedModel) -> bool:
    """Let the encoder's layers take packed sequences as well as padded ones, if it is of a kind that can."""
    if packable := encoder.config.model_type in PACKABLE:
        encoder.set_attn_implementation(_ATTENTION)
    return packable


def embed(encoder: Any, tokens: Sequence[Sequence[int]]) -> Tensor:
    """The first layer's input."""
    ids_BL, mask_BL = pad(tokens, encoder.device)
    if encoder.config.model_type == "bart":
        states_BLD: Tensor = encoder.layernorm_embedding(encoder.embed_tokens(ids_BL) + encoder.embed_positions(ids_BL))
    else:
        states_BLD = encoder.embeddings(ids_BL)
    return states_BLD[mask_BL]


def through(layers: Iterable[nn.Module], states_TD: Tensor, packing: Packing) -> Tensor:
    for layer in layers:
        states_TD = layer(states_TD[None], None, packing=packing).squeeze(0)
    return states_TD


def _attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    *rest: Any,
    packing: Packing | None = None,
    **more: Any,
) -> Any:
    if packing is None:
        return AttentionInterface()["sdpa"](module, query, key, value, *rest, **more)
    return packing.attend(*(part.squeeze(0).transpose(0, 1) for part in (query, key, value)))[None], None


AttentionInterface.register(_ATTENTION, _attention)
AttentionMaskInterface.register(_ATTENTION, AttentionMaskInterface()["sdpa"])
