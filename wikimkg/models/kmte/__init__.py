"""KMTE: Ji et al., "Improving Conversational Recommender Systems via Knowledge-enhanced Temporal Embedding", EasyChair
preprint, 2023. Equation numbers are the paper's, and docs/kmte.md says what is ours.

A tensor's name ends in its axes: B dialogues, T turns, M mentions, P predictions, I films, N nodes, D features.
"""

from wikimkg.models.interface import Preset
from wikimkg.models.kmte.model import Kmte
from wikimkg.models.kmte.recommender import KmteRecommender, KmteSettings
from wikimkg.training.settings import Schedule

PRESETS = {
    "kmte": Preset(
        KmteSettings(),
        Schedule(
            epochs=4,
            pretrain_epochs=0.5,
            batch_size=384,
            learning_rate=4e-3,
            encoder_learning_rate=5e-5,
            weight_decay=0.1,
        ),
        KmteRecommender,
        Kmte,
        least_steps=50,
    )
}
