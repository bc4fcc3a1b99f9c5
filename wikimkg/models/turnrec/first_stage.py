"""The first stage: a causal transformer over a dialogue's turns and mentions, which scores the next turn's films."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wikimkg.graph.examples import Context
from wikimkg.models.films import Catalogue, FilmVectors
from wikimkg.models.turnrec.settings import TurnRecSettings

PADDING, MARKED, UNMARKED, WORDS = range(4)
# How fast each attention head forgets, per turn.
FORGETTING = (1.0, 0.4, 0.15, 0.03)


@dataclass(frozen=True)
class Sequences:
    """Each turn is its mentions and then its words, so the state at its words has seen the whole turn."""

    kind_BL: Tensor
    node_BL: Tensor
    is_seeker_BL: Tensor
    turn_BL: Tensor
    text_BL: Tensor  # a row of texts_TD
    texts_TD: Tensor

    @classmethod
    def of(cls, contexts: Sequence[Context], texts_TD: Tensor, catalogue: Catalogue, turn_mentions: int) -> Self:
        """`texts_TD` has a row for each turn of each context."""
        rows, text = [], 0
        for context in contexts:
            places = []
            for number, turn in enumerate(context):
                parts = [(UNMARKED, node) for node in catalogue.unmarked_nodes(turn.items, turn.entities)]
                parts = [*parts, *((MARKED, item) for item in turn.items)][-turn_mentions:]
                places += [(*part, turn.role == "seeker", number, text) for part in (*parts, (WORDS, 0))]
                text += 1
            rows.append(places)
        table = np.zeros((len(rows), max(map(len, rows)), 5), np.int64)
        for row, places in zip(table, rows, strict=True):
            row[: len(places)] = places
        kind_BL, node_BL, is_seeker_BL, turn_BL, text_BL = torch.from_numpy(table).to(texts_TD.device).unbind(-1)
        return cls(kind_BL, node_BL, is_seeker_BL, turn_BL, text_BL, texts_TD)


class FirstStage(nn.Module):
    forgetting: Tensor

    def __init__(self, settings: TurnRecSettings, catalogue: Catalogue) -> None:
        super().__init__()
        width = settings.width
        self.films = FilmVectors(catalogue, width, settings.own_dropout)
        self.words = nn.Linear(catalogue.texts.shape[1], width)
        self.words_around = nn.Linear(width, width)  # "I hated" and "I loved" colour a mention
        self.kinds = nn.Embedding(8, width)
        self.words_around.weight.data *= 0.3
        self.kinds.weight.data *= 0.3
        self.mention_norm, self.last_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.layers = nn.ModuleList(_Layer(width, settings.dropout) for _ in range(settings.layers))
        self.output = nn.Linear(width, width)
        self.dropout = nn.Dropout(settings.dropout)
        self.register_buffer("forgetting", torch.tensor(FORGETTING)[:, None, None], persistent=False)

    def forward(self, sequences: Sequences, after: Tensor, nodes_ND: Tensor) -> Tensor:
        """Scores for the turn that follows each of `after`, which are rows of `sequences.texts_TD`."""
        real_BL = sequences.kind_BL != PADDING
        kind, is_seeker = sequences.kind_BL[real_BL], sequences.is_seeker_BL[real_BL]
        words_TD = self.words(self.dropout(sequences.texts_TD))
        mentions = self.dropout(self.mention_norm(nodes_ND.index_select(0, sequences.node_BL[real_BL])))
        mentions = mentions + self.words_around(words_TD).index_select(0, sequences.text_BL[real_BL])
        words = words_TD.index_select(0, sequences.text_BL[real_BL])
        states = torch.where((kind == WORDS)[:, None], words, mentions) + self.kinds(2 * kind + is_seeker)

        distance_BLL = (sequences.turn_BL[:, :, None] - sequences.turn_BL[:, None]).abs()
        future_LL = torch.full(distance_BLL.shape[1:], -torch.inf, device=states.device).triu(1)
        bias_BHLL = future_LL - distance_BLL[:, None] * self.forgetting
        for layer in self.layers:
            states = layer(states, real_BL, bias_BHLL)
        user_PD = self.output(self.dropout(self.last_norm(states[kind == WORDS].index_select(0, after))))
        films_ID = nodes_ND[: len(self.films.bias)]
        return functional.linear(user_PD, films_ID, self.films.bias).float()


class _Layer(nn.Module):
    """A pre-norm transformer layer. Its input has no padding, which attention alone needs."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.query_key_value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.mix = nn.Sequential(nn.Linear(width, width), nn.Dropout(dropout))
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, 2 * width),
            nn.GELU(),
            nn.Linear(2 * width, width),
            nn.Dropout(dropout),
        )

    def forward(self, states: Tensor, real_BL: Tensor, bias_BHLL: Tensor) -> Tensor:
        parts, places = self.query_key_value(states).float(), real_BL.flatten().nonzero()[:, 0]
        padded = parts.new_zeros(real_BL.numel(), parts.shape[1]).index_copy(0, places, parts)
        query, key, value = padded.view(*real_BL.shape, 3, len(FORGETTING), -1).permute(2, 0, 3, 1, 4)
        with torch.autocast(states.device.type, enabled=False):  # in bf16, a processor compiles each new shape
            mixed_BHLD = functional.scaled_dot_product_attention(query, key, value, bias_BHLL)
        states = states + self.mix(mixed_BHLD.transpose(1, 2).reshape(real_BL.numel(), -1).index_select(0, places))
        output: Tensor = states + self.feed_forward(states)
        return output
