"""From a context to a score for every film (equations 1 to 6)."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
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
TURNS_AGO = 8


@dataclass(frozen=True, kw_only=True)
class KmteSettings(ModelSettings):
    history_encoder: str = MINILM
    word_vectors: WordVectors = "adapted"
    text_tokens: int = 96
    context_turns: int = 64
    turn_mentions: int = 16
    width: int = 256
    dropout: float = 0.25
    own_dropout: float = 0.6
    entity_dropout: float = 0.4
    later_weight: float = 0.15  # of the films of the turns after the next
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
        self.films = FilmVectors(self.catalogue, width, settings.own_dropout, settings.entity_dropout)
        self.words = nn.Linear(self.text.width, width)
        self.role, self.gap = nn.Embedding(2, width), nn.Embedding(GAP_BANDS, width)
        self.role.weight.data *= 0.3
        self.gap.weight.data *= 0.05
        self.recurrent = nn.GRU(2 * width, width, batch_first=True)
        self.interest = nn.Linear(3 * width, width)
        self.trust, self.again = nn.Linear(3 * width, 1), nn.Linear(3 * width, TURNS_AGO)
        self.dropout = nn.Dropout(settings.dropout)
        # The logarithms of the scale of scores, of the scale of equation 5's similarity, and of alpha per minute.
        self.log_scales = nn.Parameter(torch.tensor([9.0, 1.0, 0.5]).log())
        self.register_buffer("nodes", torch.zeros(self.catalogue.films + self.catalogue.entities, width))

    def node_vectors(self) -> Tensor:
        return functional.normalize(self.films(self.catalogue).float())

    def forward(self, contexts: Sequence[Context]) -> Tensor:
        contexts = [context[-self.settings.context_turns :] for context in contexts]
        return self.score(contexts, [(row, len(context) - 1) for row, context in enumerate(contexts)], self.nodes)

    def score(self, contexts: Sequence[Context], after: Sequence[tuple[int, int]], nodes_ND: Tensor) -> Tensor:
        """A row of scores for each (context, turn) in `after`, from that turn and those before it."""
        device, films = nodes_ND.device, self.catalogue.films
        texts_TD = self.standardiser(self.text([turn.text for context in contexts for turn in context]))
        with torch.autocast(device.type, enabled=False):  # the rest is small, and bf16 scores would tie
            gaps_BT = pad_sequence([torch.tensor(gaps(context)) for context in contexts], batch_first=True).to(device)
            node_BM, turn_BM, real_BM = self._mentions(contexts, device)
            mentioned_BMD = functional.embedding(node_BM, nodes_ND)
            in_turn_BTM = turn_BM[:, None] == torch.arange(gaps_BT.shape[1], device=device)[:, None]
            named_BTD = functional.normalize((in_turn_BTM & real_BM[:, None]).float(), dim=-1) @ mentioned_BMD
            row_P, turn_P = torch.tensor(after, device=device).T
            state_PD = self.dropout(self._states(contexts, texts_TD, gaps_BT, named_BTD)[row_P, turn_P])
            user_PD = functional.normalize(self.interest(state_PD))  # IU

            # Equations 4 to 6. A cosine can be negative, so it enters the weights through an exponential.
            scale, sharpness, alpha = self.log_scales.exp().unbind()
            minutes_BT = gaps_BT.cumsum(1) / 60
            age_PM = minutes_BT[row_P, turn_P, None] - minutes_BT.gather(1, turn_BM)[row_P]
            earlier_PM = real_BM[row_P] & (turn_BM[row_P] <= turn_P[:, None])
            mentioned_PMD = mentioned_BMD.index_select(0, row_P)
            relevance_PM = sharpness * (mentioned_PMD * user_PD[:, None]).sum(-1) - alpha * age_PM
            weights_PM = relevance_PM.masked_fill(~earlier_PM, -1e9).softmax(-1) * earlier_PM
            lately_PD = (weights_PM[..., None] * mentioned_PMD).sum(1)
            user_PD = scale * (user_PD + 2 * self.trust(state_PD).sigmoid() * lately_PD)
            scores_PI = functional.linear(user_PD, nodes_ND[:films], self.films.bias)

            # A film that was named is not scored by likeness, but by its odds of coming up again after so many turns.
            is_film_PM = earlier_PM & (node_BM[row_P] < films)
            turns_ago_PM = (turn_P[:, None] - turn_BM[row_P]).clamp(0, TURNS_AGO - 1)
            odds_PM = (0.3 * self.again(state_PD).gather(1, turns_ago_PM) - 3).exp() * is_film_PM
            odds_PI = torch.zeros_like(scores_PI).scatter_add(1, node_BM[row_P] * is_film_PM, odds_PM)
            named_PI = odds_PI > 0
            new_PI = scores_PI.masked_fill(named_PI, -1e4).log_softmax(1)
            return new_PI.masked_scatter(named_PI, odds_PI[named_PI].log())

    def _states(self, contexts: Sequence[Context], texts_TD: Tensor, gaps_BT: Tensor, named_BTD: Tensor) -> Tensor:
        """After each turn: the recurrent network's state, and its input."""
        lengths, device = [*map(len, contexts)], texts_TD.device
        words_BTD = pad_sequence([*self.words(self.dropout(texts_TD)).split(lengths)], batch_first=True)
        roles_BT, _ = pad([[turn.role == "seeker" for turn in context] for context in contexts], device)
        bands_BT = (2 * (1 + gaps_BT).log2()).long().clamp(max=GAP_BANDS - 1)  # equation 3
        parts = [words_BTD + self.role(roles_BT) + self.gap(bands_BT), named_BTD * named_BTD.shape[-1] ** 0.5]
        inputs_BTD = torch.cat(parts, dim=-1)
        packed = pack_padded_sequence(inputs_BTD, lengths, batch_first=True, enforce_sorted=False)
        return torch.cat([pad_packed_sequence(self.recurrent(packed)[0], batch_first=True)[0], inputs_BTD], dim=-1)

    def _mentions(self, contexts: Sequence[Context], device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
        """The node and the turn of each mention, and which are not padding."""
        most = self.settings.turn_mentions
        found = [
            [
                (node, number)
                for number, turn in enumerate(context)
                for node in [*self.catalogue.unmarked_nodes(turn.items, turn.entities), *turn.items][-most:]
            ]
            for context in contexts
        ]
        nodes_BM, real_BM = pad([[node for node, _ in mentions] for mentions in found], device)
        turn_BM, _ = pad([[turn for _, turn in mentions] for mentions in found], device)
        return nodes_BM, turn_BM, real_BM
