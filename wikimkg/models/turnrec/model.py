"""TurnRec as it is trained. Pre-training fits the first stages, and the main stage the re-ranker.

The training dialogues are cut, in order of id, into folds. Each fold has a first stage and a memory that never met it,
so the re-ranker learns how far to trust them on dialogues that are new to them, as every user's will be.
"""

import random
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import accumulate, batched, groupby, pairwise

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.graph.examples import Context, Example, in_windows, read_dialogues
from wikimkg.graph.reader import Graph
from wikimkg.models.interface import Model, Workspace
from wikimkg.models.prospects import Prospects
from wikimkg.models.text import TextVectors
from wikimkg.models.turnrec.matrices import dense, incidence
from wikimkg.models.turnrec.memory import fill_archive
from wikimkg.models.turnrec.recommender import TurnRecRecommender
from wikimkg.models.turnrec.sequences import Sequences
from wikimkg.models.turnrec.settings import TurnRecSettings
from wikimkg.progress import track

CONTEXTS_PER_BATCH = 256


class TurnRec(Model):
    recommender: TurnRecRecommender

    def __init__(
        self,
        settings: TurnRecSettings,
        graph: Graph,
        tokenizer: PreTrainedTokenizerBase,
        encoder: PreTrainedModel,
        device: torch.device,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.recommender = TurnRecRecommender(settings, graph, tokenizer, encoder)
        # It is no part of the model, as nothing needs it once training has begun.
        self._make_encoder = partial(TextVectors, tokenizer, encoder, settings.text_tokens)
        dialogues = (dialogue for dialogue in read_dialogues(graph, "train") if dialogue.targets)
        self._dialogues = sorted(dialogues, key=lambda one: (len(one.conversation_id), one.conversation_id))
        bounds = [len(self._dialogues) * number // settings.folds for number in range(settings.folds + 1)]
        self._folds = [range(start, stop) for start, stop in pairwise(bounds)]
        self._fold_of = {self._dialogues[row].dialogue: n for n, fold in enumerate(self._folds) for row in fold}
        self._cases: list[Example] = []
        self._gathered: dict[tuple[int, int], tuple[Tensor, Tensor, Tensor]] = {}

    def pretraining_examples(self, examples: Sequence[Example]) -> Sequence[Example]:
        return in_windows(self._dialogues, self.settings.context_turns)

    def main_examples(self, examples: Sequence[Example]) -> Sequence[Example]:
        self._cases = random.Random(0).sample(examples, min(len(examples), self.settings.most_ranker_turns))
        return self._cases

    def before_training(self, contexts: Iterable[Context], workspace: Workspace) -> None:
        recommender, encoder = self.recommender, self._make_encoder().to(self.recommender.catalogue.texts.device)
        encoder.remember(recommender.content.texts, workspace)
        recommender.catalogue.set_texts(encoder(recommender.content.texts))
        recommender.encode.fit(encoder, [turn.text for one in self._dialogues for turn in one.context])

    def learned_state(self) -> dict[str, Tensor]:
        return super().learned_state() | self.recommender.catalogue.unrepeatable()

    def pretraining_loss(self, batch: Sequence[Example]) -> Tensor:
        """The new films of every turn of both speakers. Which films come up again is the re-ranker's to learn."""
        recommender, losses = self.recommender, []
        for fold, stage in enumerate(recommender.first_stages):
            if dialogues := [dialogue.context for dialogue in batch if self._fold_of[dialogue.dialogue] != fold]:
                prospects = Prospects.of(dialogues, self.settings.later_weight, repeats=False)
                contexts = [dialogue[:-1] for dialogue in dialogues]
                texts_TD = recommender.encode([turn.text for context in contexts for turn in context])
                starts = [0, *accumulate(map(len, contexts))]
                after = [starts[row] + turn for row, turn in prospects.after]
                sequences = Sequences(contexts, texts_TD, after, recommender.catalogue, self.settings.turn_mentions)
                losses.append(prospects.loss(stage(sequences, stage.films(recommender.catalogue))))
        return torch.stack(losses).mean()

    @torch.no_grad()
    def before_main_stage(self, contexts: Iterable[Context], workspace: Workspace) -> None:
        recommender = self.recommender
        fill_archive(recommender.archive, [dialogue.context for dialogue in self._dialogues], recommender.turns_of)
        planned = set(map(id, contexts))
        cases = [case for case in self._cases if id(case.context) in planned]
        sample = cases[:2000]
        cases.sort(key=lambda case: (self._fold_of[case.dialogue], *_key(case)))
        for fold, own in groupby(cases, lambda case: self._fold_of[case.dialogue]):
            evidence = recommender.evidence(hidden=self._folds[fold])
            for batch in track(list(batched(own, CONTEXTS_PER_BATCH)), f"Evidence, fold {fold + 1}"):
                shortened = [case.context[-self.settings.context_turns :] for case in batch]
                turns = recommender.turns_of(shortened)
                log_chances_BI = recommender.log_chances(shortened, turns, [fold])
                shortlist_BK, figures_BFK = evidence.gather(turns, log_chances_BI, self.settings.training_shortlist)
                is_target_BI = dense(incidence([case.targets for case in batch], log_chances_BI.shape[1]))
                rows = zip(figures_BFK, turns.last_vectors(), is_target_BI.gather(1, shortlist_BK), strict=True)
                self._gathered.update(zip(map(_key, batch), rows, strict=True))
        recommender.ranker.standardise(torch.stack([self._gathered[_key(case)][0] for case in sample]))

    def recommendation_loss(self, batch: Sequence[Example]) -> Tensor:
        """Cross-entropy within the shortlist. A target that it lacks teaches nothing."""
        rows = [self._gathered[_key(case)] for case in batch]
        rows = [row for row in rows if row[2].any()] or rows
        device = self.recommender.catalogue.texts.device
        with torch.autocast("cpu", enabled=False):  # which cannot stack fp16
            figures_BFK, last_turn_BD, is_target_BK = (torch.stack(part).to(device) for part in zip(*rows, strict=True))
        log_chances_BK: Tensor = self.recommender.ranker(figures_BFK, last_turn_BD).log_softmax(-1).mean(0)
        return -(log_chances_BK * is_target_BK).sum() / is_target_BK.sum().clamp(min=1)


def _key(case: Example) -> tuple[int, int]:
    return case.dialogue, len(case.context)
