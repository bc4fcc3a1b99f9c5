"""From a context to a score for every film. This is all of KERL that is needed once it is trained."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.graph.examples import Context, target_counts
from wikimkg.graph.reader import Graph
from wikimkg.models.interface import Recommender
from wikimkg.models.kerl.history import HistoryEncoder
from wikimkg.models.kerl.pooling import AdditiveAttention
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.packing import pad


class KerlRecommender(Recommender):
    entity_vectors: Tensor  # the knowledge encoder's output, stored after each epoch
    entity_of_item: Tensor
    log_share_of_item: Tensor

    def __init__(
        self, settings: KerlSettings, graph: Graph, tokenizer: PreTrainedTokenizerBase, encoder: PreTrainedModel
    ) -> None:
        super().__init__()
        width = settings.entity_width
        self.history = HistoryEncoder(settings, tokenizer, encoder)
        positions = torch.randn(settings.context_entities, width) * 0.02
        self.positions = nn.Parameter(positions * settings.positional_encoding, settings.positional_encoding)
        self.entity_attention = AdditiveAttention(width, settings.attention_width)
        self.gate = nn.Linear(2 * width, 1)
        self.dropout = nn.Dropout(settings.dropout)

        entity_of_item = torch.tensor(graph.entity_of_item)
        # Ids that share an entity would tie. Each takes its share of the entity's training targets instead.
        counts = target_counts(graph) + 1.0
        totals = torch.zeros(len(graph.entities)).index_add(0, entity_of_item, counts)
        self.register_buffer("entity_vectors", torch.zeros(len(graph.entities), width))
        self.register_buffer("entity_of_item", entity_of_item)
        self.register_buffer("log_share_of_item", (counts / totals[entity_of_item]).log())

    def mentions(self, contexts: Sequence[Context]) -> tuple[Tensor, Tensor]:
        """Each context's entities and their mask. The latest is first, so that a position means the same in all."""
        entities = [[entity for turn in context for entity in turn.entities][::-1] for context in contexts]
        return pad([mentioned[: len(self.positions)] for mentioned in entities], self.positions.device)

    def user_views(self, contexts: Sequence[Context], mentioned_BLD: Tensor, mask_BL: Tensor) -> tuple[Tensor, Tensor]:
        """The user by their entities (equations 7 and 8) and by their words (equation 9)."""
        by_entities_BD = self.entity_attention(mentioned_BLD + self.positions[: mask_BL.shape[1]], mask_BL)
        return by_entities_BD, self.history(contexts).float()

    def score(self, by_entities_BD: Tensor, by_words_BD: Tensor, items_ID: Tensor) -> Tensor:
        """The gate of equation 11 and the logits of equation 12."""
        with torch.autocast(items_ID.device.type, enabled=False):  # bf16 scores would tie
            gate_B1 = self.gate(torch.cat([by_entities_BD, by_words_BD], dim=-1)).sigmoid()
            user_BD: Tensor = self.dropout(gate_B1 * by_entities_BD + (1 - gate_B1) * by_words_BD)
            return user_BD @ items_ID.T + self.log_share_of_item

    def forward(self, contexts: Sequence[Context]) -> Tensor:
        """A score for each row of the links table, from the stored entity vectors."""
        entities_BL, mask_BL = self.mentions(contexts)
        views = self.user_views(contexts, self.entity_vectors[entities_BL], mask_BL)
        return self.score(*views, self.entity_vectors[self.entity_of_item])
