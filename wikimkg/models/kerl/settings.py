"""KERL's hyperparameters. The defaults are the paper's. Where it is silent, they are its authors' or our own."""

from dataclasses import dataclass

from wikimkg.models.interface import ModelSettings
from wikimkg.training.settings import Pooling


@dataclass(frozen=True, kw_only=True)
class KerlSettings(ModelSettings):
    history_encoder: str = "facebook/bart-base"
    tuned_layers: int = 2
    context_tokens: int = 512
    context_entities: int = 64

    description_hidden_width: int = 1024
    text_width: int = 256
    graph_widths: tuple[int, ...] = (128, 128)
    bases: int = 8
    attention_heads: int = 4
    attention_width: int = 200
    dropout: float = 0.1

    # The paper's ablations and studies
    descriptions: bool = True
    positional_encoding: bool = True
    transe: bool = True
    contrastive: bool = True
    pooling: Pooling = "attention"
    description_tokens: int | None = None  # None is the length that the graph was built with

    # The share of descriptions that each step pools anew. 1 is exact.
    refresh_share: float = 1.0

    triples_per_step: int = 512
    negatives: int = 128
    margin: float = 10.0
    temperature: float = 0.07
    contrastive_weight: float = 0.5

    @property
    def entity_width(self) -> int:
        return self.text_width + sum(self.graph_widths)
