"""From a context to a score for every film. This is all of KERL that is needed once it is trained."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.graph.examples import Context, target_counts
from wikimkg.graph.reader import Graph
from wikimkg.models.kerl.history import HistoryEncoder
from wikimkg.models.kerl.pooling import AdditiveAttention
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.packing import pad


class KerlRecommender(nn.Module):
    entity_vectors: Tensor  # the knowledge encoder's output, stored after each epoch
    entity_of_item: Tensor
    log_share_of_item: Tensor

    def __init__(
        self, settings: KerlSettings, graph: Graph, tokenizer: PreTrainedTokenizerBase, encoder: PreTrainedModel
    ) -> None:
        super().__init__()
        width = settings.entity_width
        self.history = HistoryEncoder(settings, tokenizer, encoder)
        self.positions = nn.Parameter(torch.randn(settings.context_entities, width) * 0.02)
        self.entity_attention = AdditiveAttention(width, settings.attention_width)
        self.gate = nn.Linear(2 * width, 1)
        self.dropout = nn.Dropout(settings.dropout)

        entity_of_item = torch.tensor([graph.entity_index[entity_id] for entity_id in graph.links["entity_id"]])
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

    def user_views(self, contexts: Sequence[Context], vectors_ED: Tensor) -> tuple[Tensor, Tensor]:
        """The user by their entities (equations 7 and 8) and by their words (equation 9)."""
        entities_BL, mask_BL = self.mentions(contexts)
        mentioned_BLD = nn.functional.embedding(entities_BL, vectors_ED) + self.positions[: entities_BL.shape[1]]
        return self.entity_attention(mentioned_BLD, mask_BL), self.history(contexts).float()

    def forward(self, contexts: Sequence[Context], vectors_ED: Tensor | None = None) -> Tensor:
        """The logits of equation 12, one for each row of the links table."""
        vectors_ED = self.entity_vectors if vectors_ED is None else vectors_ED
        by_entities_BD, by_words_BD = self.user_views(contexts, vectors_ED)
        with torch.autocast(vectors_ED.device.type, enabled=False):  # bf16 scores would tie
            gate_B1 = self.gate(torch.cat([by_entities_BD, by_words_BD], dim=-1)).sigmoid()
            user_BD = self.dropout(gate_B1 * by_entities_BD + (1 - gate_B1) * by_words_BD)
            scores_BI: Tensor = user_BD @ vectors_ED.index_select(0, self.entity_of_item).T
            return scores_BI + self.log_share_of_item
