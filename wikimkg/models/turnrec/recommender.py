"""From a context to a score for every film: the first stages' mean, with its best films re-ranked."""

from collections.abc import Sequence
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.graph.examples import Context
from wikimkg.graph.reader import Graph
from wikimkg.models.films import Catalogue
from wikimkg.models.interface import Recommender
from wikimkg.models.turnrec.archive import Archive
from wikimkg.models.turnrec.content import Content
from wikimkg.models.turnrec.evidence import Evidence, figures_for
from wikimkg.models.turnrec.first_stage import FirstStage
from wikimkg.models.turnrec.matrices import by_columns
from wikimkg.models.turnrec.memory import Memory
from wikimkg.models.turnrec.ranker import Ranker
from wikimkg.models.turnrec.sequences import Sequences
from wikimkg.models.turnrec.settings import TurnRecSettings
from wikimkg.models.turnrec.tokens import TokenVectors
from wikimkg.models.turnrec.turns import Turns


class TurnRecRecommender(Recommender):
    def __init__(
        self, settings: TurnRecSettings, graph: Graph, tokenizer: PreTrainedTokenizerBase, encoder: PreTrainedModel
    ) -> None:
        super().__init__()
        self.settings = settings
        text_width = encoder.config.hidden_size
        self.encode = TokenVectors(tokenizer, text_width, settings.text_tokens)
        self.catalogue, self.content = Catalogue(graph, text_width), Content(graph)
        self.first_stages = [FirstStage(settings, self.catalogue) for _ in range(settings.folds)]
        self.folds = nn.ModuleList(self.first_stages)
        self.archive = Archive()
        self.ranker = Ranker(figures_for(graph), text_width, settings.ranker_width, settings.rankers)

    def forward(self, contexts: Sequence[Context]) -> Tensor:
        """Logarithms of probabilities."""
        contexts = [context[-self.settings.context_turns :] for context in contexts]
        turns, device = self.turns_of(contexts), self.catalogue.texts.device
        with torch.autocast(device.type, enabled=False):  # it is small, and bf16 scores would tie
            log_chances_BI = self.log_chances(contexts, turns, range(self.settings.folds))
            shortlist_BK, figures_BFK = self._evidence.gather(turns, log_chances_BI, self.settings.shortlist)
            scores_BK = self.ranker(figures_BFK.to(device), turns.last_vectors().to(device)).mean(0).cpu()
        # The shortlist keeps what the first stage does not give to the other films.
        others_B1 = log_chances_BI.exp().scatter(1, shortlist_BK, 0).sum(1, keepdim=True)
        return log_chances_BI.scatter(1, shortlist_BK, scores_BK.log_softmax(1) + (1 - others_B1).clamp(min=1e-6).log())

    def turns_of(self, contexts: Sequence[Context]) -> Turns:
        return Turns(contexts, self.content.films, self.content.entities, self.encode)

    def log_chances(self, contexts: Sequence[Context], turns: Turns, folds: Sequence[int]) -> Tensor:
        """By the first stages of `folds`, among the films that a context has not named."""
        texts_TD = turns.vectors_in_order().to(self.catalogue.texts.device)
        last = (turns.lengths.cumsum() - 1).tolist()
        sequences = Sequences(contexts, texts_TD, last, self.catalogue, self.settings.turn_mentions)
        scores_BI = torch.stack([self.first_stages[n](sequences, self._nodes[n]) for n in folds]).mean(0).cpu()
        named_BI = turns.films_by_view[0] > 0
        is_barred_BI = named_BI & ~named_BI.all(1, keepdim=True)
        return scores_BI - scores_BI.masked_fill(is_barred_BI, -torch.inf).logsumexp(1, keepdim=True)

    def evidence(self, hidden: range = range(0)) -> Evidence:
        memory = Memory(self.archive, self.content.films, hidden)
        return Evidence(self.content, memory, functional.normalize(self.catalogue.texts.cpu()))

    # These two are first needed once the first stages have stopped learning.

    @cached_property
    def _evidence(self) -> Evidence:
        return self.evidence()

    @cached_property
    def _nodes(self) -> list[Tensor]:
        with torch.no_grad():
            return [by_columns(stage.films(self.catalogue)) for stage in self.first_stages]
