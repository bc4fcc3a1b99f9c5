"""The first stage: a causal transformer over a dialogue's turns and mentions, which scores the next turn's films."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wikimkg.models.films import Catalogue, FilmVectors, drop_rows
from wikimkg.models.turnrec.sequences import FORGETTING, KINDS, Sequences
from wikimkg.models.turnrec.settings import TurnRecSettings


class FirstStage(nn.Module):
    def __init__(self, settings: TurnRecSettings, catalogue: Catalogue) -> None:
        super().__init__()
        width = settings.width
        self.films = FilmVectors(catalogue, width, settings.own_dropout, settings.entity_dropout)
        self.words = nn.Linear(catalogue.texts.shape[1], width)
        self.words_around = nn.Linear(width, width)  # "I hated" and "I loved" colour a mention
        self.kinds = nn.Embedding(2 * len(KINDS), width)
        self.mention_norm, self.last_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.layers = nn.ModuleList(_Layer(width, settings.dropout) for _ in range(settings.layers))
        self.output, self.gates = nn.Linear(width, width), nn.Linear(width, len(FORGETTING))
        self.scale = nn.Parameter(torch.tensor(1.5).log())
        self.dropout = nn.Dropout(settings.dropout)
        self._mention_dropout = settings.mention_dropout
        for module, factor in ((self.words_around, 0.3), (self.kinds, 0.3), (self.gates, 0.1)):
            module.weight.data *= factor

    def forward(self, sequences: Sequences, nodes_ND: Tensor) -> Tensor:
        """A row of scores for each prediction."""
        words_TD = self.words(self.dropout(sequences.texts_TD))
        named_MD = self.mention_norm(nodes_ND.index_select(0, sequences.node_M))
        named_MD = drop_rows(named_MD, self._mention_dropout, self.training)
        coloured_MD = self.dropout(named_MD) + self.words_around(words_TD.index_select(0, sequences.text_M))
        states_SD = torch.cat([coloured_MD, words_TD]).index_select(0, sequences.source_S)
        states_SD = states_SD + self.kinds(sequences.kind_S)
        for layer in self.layers:
            states_SD = layer(states_SD, sequences, is_last=layer is self.layers[-1])
        state_PD = self.dropout(self.last_norm(states_SD))

        # The mentions also reach the answer directly, so a film is near those like it without that being learned.
        gates_QH = (self.gates(state_PD) + 0.1).index_select(0, sequences.prediction_Q)
        weights_Q = (gates_QH * sequences.weights_QH).sum(1)
        lately_PD = functional.embedding_bag(
            sequences.mention_Q, named_MD.float(), sequences.first_pair_P, mode="sum", per_sample_weights=weights_Q
        )
        user_PD = self.scale.exp() * (self.output(state_PD) + lately_PD)
        return functional.linear(user_PD, nodes_ND[: len(self.films.bias)], self.films.bias).float()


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

    def forward(self, states_SD: Tensor, sequences: Sequences, is_last: bool) -> Tensor:
        """The last layer gives only the states that predict."""
        parts = sequences.in_rows(self.query_key_value(states_SD).float())
        query, key, value = parts.unflatten(-1, (3, len(FORGETTING), -1)).permute(2, 0, 3, 1, 4)
        with torch.autocast(states_SD.device.type, enabled=False):  # in bf16, a processor compiles each new shape
            mixed_RHLD = functional.scaled_dot_product_attention(query, key, value, sequences.bias_RHLL)
        states_SD = states_SD + self.mix(sequences.from_rows(mixed_RHLD.transpose(1, 2).flatten(2)))
        states_SD = states_SD.index_select(0, sequences.step_P) if is_last else states_SD
        output: Tensor = states_SD + self.feed_forward(states_SD)
        return output
