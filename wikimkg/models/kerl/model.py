"""KERL as it is trained: the knowledge encoder, the recommender, and the loss of each stage."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd
import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.errors import WikimkgError
from wikimkg.graph.encoding import states_at_length
from wikimkg.graph.examples import Context, Example
from wikimkg.graph.reader import Graph
from wikimkg.hardware import CPU
from wikimkg.models.interface import Model, Workspace, target_loss
from wikimkg.models.kerl.cache import FrozenStates
from wikimkg.models.kerl.descriptions import DescriptionVectors, FreeVectors
from wikimkg.models.kerl.losses import contrastive_loss, transe_loss
from wikimkg.models.kerl.pooling import TextPooling
from wikimkg.models.kerl.recommender import KerlRecommender
from wikimkg.models.kerl.rgcn import Rgcn
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.pretrained import check_length
from wikimkg.training.settings import Schedule

_TABLE_BUFFERS = ("descriptions.table", "descriptions.rotations")


class Kerl(Model):
    recommender: KerlRecommender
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
        check_length(encoder, settings.context_tokens, "--context-tokens")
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
    def before_validation(self) -> None:
        """Give the recommender exact vectors, so that it works alone."""
        stored = self.recommender.entity_vectors
        stored.copy_(self.entity_vectors(torch.arange(len(stored), device=stored.device))[0])

    def learning_rates(self, schedule: Schedule) -> dict[nn.Parameter, float]:
        rates = dict.fromkeys(self.recommender.history.encoder.parameters(), schedule.encoder_learning_rate)
        for pooling in (module for module in self.modules() if isinstance(module, TextPooling)):
            self_attention = (*pooling.query_key_value.parameters(), *pooling.output.parameters())
            rates |= dict.fromkeys(self_attention, schedule.self_attention_learning_rate)
        return rates

    def before_training(self, contexts: Iterable[Context], workspace: Workspace) -> None:
        if (history := self.recommender.history).packs:
            history.frozen_states = cache = FrozenStates(workspace.cache, history, workspace.hardware, contexts)
            cache.fill(workspace.process, workspace.processes)
            workspace.wait_for_all()

    def learned_state(self) -> dict[str, Tensor]:
        table = {name: buffer for name, buffer in self.named_buffers() if name in _TABLE_BUFFERS}
        return super().learned_state() | table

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
        contexts = [example.context for example in batch]
        entities_BL, mask_BL = recommender.mentions(contexts)
        mentioned_BLD, items_ID = self.entity_vectors(entities_BL, recommender.entity_of_item)
        scores_BI = recommender.score(*recommender.user_views(contexts, mentioned_BLD, mask_BL), items_ID)
        return target_loss(scores_BI, batch)


def _first_layer(settings: KerlSettings, graph: Graph, device: torch.device) -> nn.Module:
    if not settings.descriptions:
        return FreeVectors(len(graph.entities), settings.text_width)
    state_rows, states = states_at_length(graph, settings.description_tokens, str(device))
    spans = state_rows.set_index("entity_id").loc[graph.entities["entity_id"], ["length", "start"]]
    return DescriptionVectors(settings, states, torch.tensor(spans.to_numpy()))


def _mentioning(examples: Sequence[Example]) -> list[Example]:
    return [example for example in examples if any(turn.entities for turn in example.context)]
