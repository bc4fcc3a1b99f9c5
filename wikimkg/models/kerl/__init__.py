"""KERL's recommender: Qiu et al., "Knowledge Graphs and Pre-trained Language Models enhanced Representation Learning
for Conversational Recommender Systems", arXiv:2312.10967. Equation numbers are the paper's.

A tensor's name ends in its axes: B contexts or descriptions, L tokens or mentions, E entities, I items, D features.
"""

from wikimkg.models.interface import Preset
from wikimkg.models.kerl.model import Kerl
from wikimkg.models.kerl.recommender import KerlRecommender
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.training.settings import MINILM, Schedule

APPROXIMATE_SHARE = 0.05

PRESETS = {
    "kerl": Preset(
        KerlSettings(refresh_share=APPROXIMATE_SHARE),
        Schedule(),
        KerlRecommender,
        Kerl,
        by_dataset={"inspired": {"context_tokens": 256, "pretrain_epochs": 4}},
    ),
    "kerl-small": Preset(
        KerlSettings(
            history_encoder=MINILM,
            tuned_layers=1,
            context_tokens=64,
            description_hidden_width=512,
            refresh_share=APPROXIMATE_SHARE,
        ),
        Schedule(epochs=6, pretrain_epochs=0.25, learning_rate=1e-3, encoder_learning_rate=1e-4),
        KerlRecommender,
        Kerl,
    ),
}
