"""From a context to a score for every film (equations 1 to 6)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.graph.examples import Context
from wikimkg.graph.reader import Graph
from wikimkg.models.films import Catalogue, FilmVectors, Standardiser
from wikimkg.models.interface import ModelSettings, Recommender
from wikimkg.models.kmte.clock import gaps
from wikimkg.models.text import TextVectors
from wikimkg.packing import pad
from wikimkg.training.settings import MINILM, WordVectors

GAP_BANDS = 20  # half an octave of seconds each


@dataclass(frozen=True, kw_only=True)
class KmteSettings(ModelSettings):
    history_encoder: str = MINILM
    word_vectors: WordVectors = "adapted"
    text_tokens: int = 96
    context_turns: int = 64
    turn_mentions: int = 16
    width: int = 256
    dropout: float = 0.3
    own_dropout: float = 0.3
    masked_share: float = 0.15


class KmteRecommender(Recommender):
    nodes: Tensor  # equation 1's IE, stored after each epoch

    def __init__(
        self, settings: KmteSettings, graph: Graph, tokenizer: PreTrainedTokenizerBase, encoder: PreTrainedModel
    ) -> None:
        super().__init__()
        self.settings, width = settings, settings.width
        self.text = TextVectors(tokenizer, encoder, settings.text_tokens, settings.word_vectors == "static")
        self.standardiser = Standardiser(self.text.width)
        self.catalogue = Catalogue(graph, self.text.width)
        self.films = FilmVectors(self.catalogue, width, settings.own_dropout)
        self.words = nn.Linear(self.text.width, width)
        self.role, self.gap = nn.Embedding(2, width), nn.Embedding(GAP_BANDS, width)
        self.role.weight.data *= 0.3
        self.gap.weight.data *= 0.05
        self.recurrent = nn.GRU(2 * width, width, batch_first=True)
        self.interest = nn.Linear(3 * width, width)
        self.trust = nn.Linear(width, 1)
        self.dropout = nn.Dropout(settings.dropout)
        # The logarithms of the scale of scores, of the scale of equation 5's similarity, and of alpha per minute.
        self.log_scales = nn.Parameter(torch.tensor([16.0, 4.0, 0.7]).log())
        self.register_buffer("nodes", torch.zeros(self.catalogue.films + self.catalogue.entities, width))

    def node_vectors(self) -> Tensor:
        return functional.normalize(self.films(self.catalogue).float())

    def forward(self, contexts: Sequence[Context]) -> Tensor:
        contexts = [context[-self.settings.context_turns :] for context in contexts]
        return self.score(contexts, [(row, len(context) - 1) for row, context in enumerate(contexts)], self.nodes)

    def score(self, contexts: Sequence[Context], after: Sequence[tuple[int, int]], nodes_ND: Tensor) -> Tensor:
        """A row of scores for each (context, turn) in `after`, from that turn and those before it."""
        device = nodes_ND.device
        texts = self.standardiser(self.text([turn.text for context in contexts for turn in context]))
        with torch.autocast(device.type, enabled=False):  # the rest is small, and bf16 scores would tie
            words_BTD = pad_sequence([*self.words(self.dropout(texts)).split([*map(len, contexts)])], batch_first=True)
            roles_BT, _ = pad([[turn.role == "seeker" for turn in context] for context in contexts], device)
            gaps_BT = pad_sequence([torch.tensor(gaps(context)) for context in contexts], batch_first=True).to(device)
            bands_BT = (2 * (1 + gaps_BT).log2()).long().clamp(max=GAP_BANDS - 1)  # equation 3
            mentioned_BMD, turn_BM, real_BM = self._mentions(contexts, nodes_ND)

            in_turn_BTM = (turn_BM[:, None] == torch.arange(roles_BT.shape[1], device=device)[:, None]) & real_BM[
                :, None
            ]
            named_BTD = functional.normalize(in_turn_BTM.float(), dim=-1) @ mentioned_BMD * nodes_ND.shape[1] ** 0.5
            inputs_BTD = torch.cat([words_BTD + self.role(roles_BT) + self.gap(bands_BT), self.dropout(named_BTD)], -1)
            row_P, turn_P = torch.tensor(after, device=device).T
            states_BTD = torch.cat([self.recurrent(inputs_BTD)[0], inputs_BTD], dim=-1)
            state_PD = self.dropout(states_BTD[row_P, turn_P])
            user_PD = functional.normalize(self.interest(state_PD))  # IU

            # Equations 4 to 6. A cosine can be negative, so it enters the weights through an exponential.
            scale, sharpness, alpha = self.log_scales.exp().unbind()
            minutes_BT = gaps_BT.cumsum(1) / 60
            age_PM = minutes_BT[row_P, turn_P, None] - minutes_BT.gather(1, turn_BM)[row_P]
            earlier_PM = real_BM[row_P] & (turn_BM[row_P] <= turn_P[:, None])
            mentioned_PMD = mentioned_BMD.index_select(0, row_P)
            relevance_PM = sharpness * (mentioned_PMD @ user_PD[..., None]).squeeze(-1) - alpha * age_PM
            weights_PM = relevance_PM.masked_fill(~earlier_PM, -1e9).softmax(-1) * earlier_PM
            lately_PD = (weights_PM[:, None] @ mentioned_PMD).squeeze(1)
            trust_P1 = self.trust(state_PD[:, : nodes_ND.shape[1]]).sigmoid()
            films_ID = nodes_ND[: self.catalogue.films]
            return functional.linear(scale * (user_PD + trust_P1 * lately_PD), films_ID, self.films.bias)

    def _mentions(self, contexts: Sequence[Context], nodes_ND: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The vector and the turn of each mention, and which are not padding."""
        most = self.settings.turn_mentions
        found = [
            [
                (node, number)
                for number, turn in enumerate(context)
                for node in [*self.catalogue.unmarked_nodes(turn.items, turn.entities), *turn.items][-most:]
            ]
            for context in contexts
        ]
        nodes_BM, real_BM = pad([[node for node, _ in mentions] for mentions in found], nodes_ND.device)
        turn_BM, _ = pad([[turn for _, turn in mentions] for mentions in found], nodes_ND.device)
        return functional.embedding(nodes_BM, nodes_ND), turn_BM, real_BM
