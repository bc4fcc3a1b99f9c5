"""TurnRec: small networks shortlist films, and another re-ranks them on evidence. docs/turnrec.md describes it.

A tensor's name ends in its axes: B contexts, T turns, M mentions, S steps (turns and mentions) or speakers, R rows of
L places, H heads, P predictions, I films, N nodes, K shortlisted films, C cases, V views, F kinds of evidence,
Q pairs, D features.
"""

from wikimkg.models.interface import Preset
from wikimkg.models.turnrec.model import TurnRec
from wikimkg.models.turnrec.recommender import TurnRecRecommender
from wikimkg.models.turnrec.settings import TurnRecSettings
from wikimkg.training.settings import Schedule

PRESETS = {
    "turnrec": Preset(
        TurnRecSettings(),
        Schedule(epochs=3, pretrain_epochs=6, batch_size=320, learning_rate=2.5e-3, weight_decay=0.1),
        TurnRecRecommender,
        TurnRec,
        by_dataset={"inspired": {"epochs": 5}},
        least_steps=100,
    )
}
