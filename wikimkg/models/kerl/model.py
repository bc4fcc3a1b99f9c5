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

    def entity_vectors(self, *groups: Tensor) -> list[Tensor]:
        """The vectors of each group of entities, from one pass over the graph."""
        vectors = self.rgcn(self.descriptions(), torch.cat([group.flatten() for group in groups]))
        parts = vectors.split([group.numel() for group in groups])
        return [part.view(*group.shape, vectors.shape[1]) for part, group in zip(parts, groups, strict=True)]

    @torch.no_grad()
    def store_entity_vectors(self) -> None:
        """Give the recommender exact vectors, so that it works alone. Call it in evaluation mode."""
        stored = self.recommender.entity_vectors
        stored.copy_(self.entity_vectors(torch.arange(len(stored), device=stored.device))[0])

    def pretraining_loss(self, batch: Sequence[Example]) -> Tensor:
        """TransE on triples drawn at random, plus the contrastive loss on those contexts that mention an entity."""
        settings, device = self.settings, self.triples.device
        drawn = torch.randint(len(self.triples), (settings.triples_per_step,), device=device)
        head, relation, tail = self.triples[drawn].T
        others = torch.randint(len(self.recommender.entity_vectors), (settings.negatives,), device=device)
        mentioning = [example for example in batch if any(turn.entities for turn in example.context)]
        contexts = [example.context for example in mentioning or batch]
        entities_BL, mask_BL = self.recommender.mentions(contexts)

        heads, tails, false, mentioned_BLD = self.entity_vectors(head, tail, others, entities_BL)
        with torch.autocast(device.type, enabled=False):
            loss = transe_loss(heads, self.relations.index_select(0, relation), tails, false, settings.margin)
        if not mentioning:
            return loss
        views = self.recommender.user_views(contexts, mentioned_BLD, mask_BL)
        user_B = torch.tensor([example.dialogue for example in mentioning], device=device)
        with torch.autocast(device.type, enabled=False):
            return loss + settings.contrastive_weight * contrastive_loss(*views, user_B, settings.temperature)

    def recommendation_loss(self, batch: Sequence[Example]) -> Tensor:
        """Equation 13, averaged over targets. A context is encoded once for all its targets."""
        recommender = self.recommender
        pairs = [(row, target) for row, example in enumerate(batch) for target in example.targets]
        rows, targets = torch.tensor(pairs, device=self.triples.device).T
        contexts = [example.context for example in batch]
        entities_BL, mask_BL = recommender.mentions(contexts)
        mentioned_BLD, items_ID = self.entity_vectors(entities_BL, recommender.entity_of_item)
        scores_BI = recommender.score(*recommender.user_views(contexts, mentioned_BLD, mask_BL), items_ID)
        return functional.cross_entropy(scores_BI.index_select(0, rows), targets)
