"""TurnRec's hyperparameters."""

from dataclasses import dataclass

from wikimkg.models.interface import ModelSettings
from wikimkg.training.settings import MINILM


@dataclass(frozen=True, kw_only=True)
class TurnRecSettings(ModelSettings):
    history_encoder: str = MINILM
    text_tokens: int = 96
    context_turns: int = 48
    turn_mentions: int = 12

    folds: int = 4
    width: int = 128
    layers: int = 1
    dropout: float = 0.2
    own_dropout: float = 0.7
    entity_dropout: float = 0.4
    mention_dropout: float = 0.2
    later_weight: float = 0.2  # of the films of the turns after the next

    shortlist: int = 512
    training_shortlist: int = 256
    rankers: int = 3
    ranker_width: int = 96
    most_ranker_turns: int = 40_000  # each is compared with every other, and the re-ranker needs no more
