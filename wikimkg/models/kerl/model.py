"""KERL as it is trained: the knowledge encoder, the recommender, and the loss of each stage."""

from collections.abc import Mapping, Sequence

import pandas as pd
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.errors import WikimkgError
from wikimkg.graph.encoding import states_at_length
from wikimkg.graph.examples import Example
from wikimkg.graph.reader import Graph
from wikimkg.hardware import CPU
from wikimkg.models.kerl.descriptions import DescriptionVectors, FreeVectors
from wikimkg.models.kerl.losses import contrastive_loss, transe_loss
from wikimkg.models.kerl.pooling import TextPooling
from wikimkg.models.kerl.recommender import KerlRecommender
from wikimkg.models.kerl.rgcn import Rgcn
from wikimkg.models.kerl.settings import KerlSettings

_TABLE_BUFFERS = ("descriptions.table", "descriptions.rotations")


class Kerl(nn.Module):
    triples: Tensor

    def __init__(
        self,
        settings: KerlSettings,
        graph: Graph,
        tokenizer: PreTrainedTokenizerBase,
        encoder: PreTrainedModel,
        device: torch.device = CPU,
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

        self.descriptions = _first_layer(settings, graph, device)
        self.rgcn = Rgcn(settings, triples, len(graph.entities), len(names))
        self.relations = nn.Parameter(torch.randn(len(names), settings.entity_width) * 0.1)
        self.recommender = KerlRecommender(settings, graph, tokenizer, encoder)
        self.to(device)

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

    def self_attention_parameters(self) -> list[nn.Parameter]:
        poolings = (module for module in self.modules() if isinstance(module, TextPooling))
        return [
            p for pooling in poolings for p in (*pooling.query_key_value.parameters(), *pooling.output.parameters())
        ]

    def learned_state(self) -> dict[str, Tensor]:
        """All that a training step changes."""
        table = {name: buffer for name, buffer in self.named_buffers() if name in _TABLE_BUFFERS}
        return {name: value.detach() for name, value in self.named_parameters() if value.requires_grad} | table

    def load_learned_state(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self.learned_state().items():
            if name in _TABLE_BUFFERS:
                setattr(self.descriptions, name.removeprefix("descriptions."), state[name].to(tensor.device, copy=True))
            else:
                tensor.copy_(state[name])

    def pretraining_examples(self, examples: Sequence[Example]) -> Sequence[Example]:
        """TransE only takes its number of steps from them. The contrastive loss needs a mentioned entity."""
        if self.settings.transe:
            return examples
        return _mentioning(examples) if self.settings.contrastive else []

    def pretraining_loss(self, batch: Sequence[Example]) -> Tensor:
        """TransE on triples drawn at random, plus the contrastive loss on those contexts that mention an entity."""
        settings, device = self.settings, self.triples.device
        drawn = torch.randint(len(self.triples), (settings.triples_per_step,), device=device)
        head, relation, tail = self.triples[drawn].T
        others = torch.randint(len(self.recommender.entity_vectors), (settings.negatives,), device=device)
        mentioning = _mentioning(batch)
        contexts = [example.context for example in mentioning or batch]
        entities_BL, mask_BL = self.recommender.mentions(contexts)

        heads, tails, false, mentioned_BLD = self.entity_vectors(head, tail, others, entities_BL)
        loss = torch.zeros((), device=device)
        if settings.transe:
            with torch.autocast(device.type, enabled=False):
                loss += transe_loss(heads, self.relations.index_select(0, relation), tails, false, settings.margin)
        if settings.contrastive and mentioning:
            views = self.recommender.user_views(contexts, mentioned_BLD, mask_BL)
            user_B = torch.tensor([example.dialogue for example in mentioning], device=device)
            with torch.autocast(device.type, enabled=False):
                loss += settings.contrastive_weight * contrastive_loss(*views, user_B, settings.temperature)
        return loss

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


def _first_layer(settings: KerlSettings, graph: Graph, device: torch.device) -> nn.Module:
    if not settings.descriptions:
        return FreeVectors(len(graph.entities), settings.text_width)
    state_rows, states = states_at_length(graph, settings.description_tokens, str(device))
    spans = state_rows.set_index("entity_id").loc[graph.entities["entity_id"], ["length", "start"]]
    return DescriptionVectors(settings, states, torch.tensor(spans.to_numpy()))


def _mentioning(examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if any(turn.entities for turn in example.context)]
