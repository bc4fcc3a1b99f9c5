"""TurnRec: small networks shortlist films, and another re-ranks them on evidence. docs/turnrec.md describes it.

A tensor's name ends in its axes: B contexts, L places in a sequence, T turns, P predictions, I films, N nodes,
K shortlisted films, M mentions, F kinds of evidence, D features.
"""

from wikimkg.models.interface import Preset
from wikimkg.models.turnrec.model import TurnRec
from wikimkg.models.turnrec.recommender import TurnRecRecommender
from wikimkg.models.turnrec.settings import TurnRecSettings
from wikimkg.training.settings import Schedule

PRESETS = {
    "turnrec": Preset(
        TurnRecSettings(),
        Schedule(epochs=3, pretrain_epochs=8, batch_size=384, learning_rate=2e-3, weight_decay=0.1),
        TurnRecRecommender,
        TurnRec,
        least_steps=50,
    )
}
