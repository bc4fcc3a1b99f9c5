"""KERL as it is trained: the knowledge encoder, the recommender, and the loss of each stage."""

from collections.abc import Sequence

import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.errors import WikimkgError
from wikimkg.graph.examples import Example
from wikimkg.graph.reader import Graph
from wikimkg.models.kerl.descriptions import DescriptionVectors
from wikimkg.models.kerl.losses import contrastive_loss, transe_loss
from wikimkg.models.kerl.recommender import KerlRecommender
from wikimkg.models.kerl.rgcn import Rgcn
from wikimkg.models.kerl.settings import KerlSettings


class Kerl(nn.Module):
    triples: Tensor

    def __init__(
        self, settings: KerlSettings, graph: Graph, tokenizer: PreTrainedTokenizerBase, encoder: PreTrainedModel
    ) -> None:
        super().__init__()
        if graph.triples.empty:
            raise WikimkgError(
                f"{graph.folder} has no triples for KERL to learn from. Check the source it was built on."
            )
        self.settings = settings
        relation, names = pd.factorize(graph.triples["relation"], sort=True)
        head, tail = (graph.triples[end].map(graph.entity_index).to_numpy() for end in ("head", "tail"))
        triples = torch.stack([torch.tensor(column) for column in (head, relation, tail)], dim=1)
        self.register_buffer("triples", triples, persistent=False)
        state_rows = graph.state_rows.set_index("entity_id").loc[graph.entities["entity_id"], ["start", "length"]]

        self.descriptions = DescriptionVectors(settings, graph.load_states(), torch.tensor(state_rows.to_numpy()))
        self.rgcn = Rgcn(settings, triples, len(graph.entities), len(names))
        self.relations = nn.Parameter(torch.randn(len(names), settings.entity_width) * 0.1)
        self.recommender = KerlRecommender(settings, graph, tokenizer, encoder)

    def entity_vectors(self, named_entities: Tensor | None = None) -> Tensor:
        vectors_ED: Tensor = self.rgcn(self.descriptions(named_entities))
        return vectors_ED.float()

    @torch.no_grad()
    def store_entity_vectors(self) -> None:
        """Give the recommender exact vectors, so that it works alone."""
        self.recommender.entity_vectors.copy_(self.entity_vectors())

    def pretraining_loss(self, batch: Sequence[Example]) -> Tensor:
        """TransE on triples drawn at random, plus the contrastive loss on those contexts that mention an entity."""
        settings, device = self.settings, self.triples.device
        drawn = torch.randint(len(self.triples), (settings.triples_per_step,), device=device)
        head, relation, tail = self.triples[drawn].T
        others = torch.randint(len(self.recommender.entity_vectors), (settings.negatives,), device=device)
        vectors_ED = self.entity_vectors(torch.cat([self._mentioned(batch), head, tail, others]))
        heads, tails, false = vectors_ED.index_select(0, torch.cat([head, tail, others])).split(
            [len(head), len(tail), len(others)]
        )
        with torch.autocast(device.type, enabled=False):
            loss = transe_loss(heads, self.relations.index_select(0, relation), tails, false, settings.margin)

        if batch := [example for example in batch if any(turn.entities for turn in example.context)]:
            views = self.recommender.user_views([example.context for example in batch], vectors_ED)
            user_B = torch.tensor([example.dialogue for example in batch], device=device)
            with torch.autocast(device.type, enabled=False):
                loss = loss + settings.contrastive_weight * contrastive_loss(*views, user_B, settings.temperature)
        return loss

    def recommendation_loss(self, batch: Sequence[Example]) -> Tensor:
        """Equation 13, averaged over targets. A context is encoded once for all its targets."""
        pairs = [(row, target) for row, example in enumerate(batch) for target in example.targets]
        rows, targets = torch.tensor(pairs, device=self.triples.device).T
        vectors_ED = self.entity_vectors(torch.cat([self._mentioned(batch), self.recommender.entity_of_item[targets]]))
        scores_BI = self.recommender([example.context for example in batch], vectors_ED)
        return functional.cross_entropy(scores_BI.index_select(0, rows), targets)

    def _mentioned(self, batch: Sequence[Example]) -> Tensor:
        entities_BL, mask_BL = self.recommender.mentions([example.context for example in batch])
        return entities_BL[mask_BL]
