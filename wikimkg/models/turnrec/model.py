"""TurnRec as it is trained. Pre-training fits the first stages, and the main stage the re-ranker.

The training dialogues are cut, in order of id, into folds. Each fold has a first stage and a memory that never met it,
so the re-ranker learns how far to trust them on dialogues that are new to them, as every user's will be.
"""

import random
from collections.abc import Iterable, Sequence
from itertools import batched, groupby, pairwise

import torch
from torch import Tensor
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.graph.examples import Context, Example, in_windows, read_dialogues
from wikimkg.graph.reader import Graph
from wikimkg.models.interface import Model, Workspace
from wikimkg.models.turnrec.first_stage import Sequences
from wikimkg.models.turnrec.memory import fill_archive
from wikimkg.models.turnrec.recommender import TurnRecRecommender
from wikimkg.models.turnrec.settings import TurnRecSettings
from wikimkg.models.turnrec.turns import dense, incidence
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
        recommender, dialogues = self.recommender, [dialogue.context for dialogue in self._dialogues]
        turns = [turn.text for context in (*dialogues, *contexts) for turn in context]
        recommender.text.remember([*turns, *recommender.content.texts], workspace)
        recommender.catalogue.set_texts(recommender.text(recommender.content.texts))
        recommender.standardiser.fit(recommender.text.of_turns(self._dialogues))

    def pretraining_loss(self, batch: Sequence[Example]) -> Tensor:
        """The new films of every turn of both speakers. Which films come up again is the re-ranker's to learn."""
        recommender, losses, count = self.recommender, [], 0
        for fold, stage in enumerate(recommender.first_stages):
            if contexts := [dialogue.context for dialogue in batch if self._fold_of[dialogue.dialogue] != fold]:
                texts_TD = recommender.encode([turn.text for context in contexts for turn in context])
                sequences = Sequences.of(contexts, texts_TD, recommender.catalogue, self.settings.turn_mentions)
                after, named, targets = (part.to(texts_TD.device) for part in _new_films(contexts))
                scores_PI = stage(sequences, after, stage.films(recommender.catalogue))
                scores_PI[*named] = -torch.inf
                losses.append(-scores_PI.log_softmax(1)[*targets].sum())
                count += targets.shape[1]
        return torch.stack(losses).sum() / max(1, count)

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
                shortlist_BK, figures_BFK = evidence.gather(turns, log_chances_BI, self.settings.shortlist)
                is_target_BK = dense(incidence([case.targets for case in batch], log_chances_BI.shape[1])).gather(
                    1, shortlist_BK
                )
                rows = zip(figures_BFK, turns.last_vectors(), is_target_BK, strict=True)
                self._gathered.update(zip(map(_key, batch), rows, strict=True))
        recommender.ranker.standardise(torch.stack([self._gathered[_key(case)][0] for case in sample]))

    def recommendation_loss(self, batch: Sequence[Example]) -> Tensor:
        """Cross-entropy within the shortlist. A target that it lacks teaches nothing."""
        rows = [self._gathered[_key(case)] for case in batch]
        rows = [row for row in rows if row[2].any()] or rows
        device = self.recommender.catalogue.texts.device
        with torch.autocast("cpu", enabled=False):  # which cannot stack fp16
            figures_BFK, last_turn_BD, is_target_BK = (torch.stack(part).to(device) for part in zip(*rows, strict=True))
        log_chances_BK: Tensor = self.recommender.ranker(figures_BFK, last_turn_BD).log_softmax(1)
        return -(log_chances_BK * is_target_BK).sum() / is_target_BK.sum().clamp(min=1)


def _key(case: Example) -> tuple[int, int]:
    return case.dialogue, len(case.context)


def _new_films(contexts: Sequence[Context]) -> tuple[Tensor, Tensor, Tensor]:
    """The turns that new films follow, and (which of those, film) for the films named so far and for the new ones."""
    after: list[int] = []
    named, targets, first = [], [], 0
    for context in contexts:
        so_far = set(context[0].items)
        for number, turn in enumerate(context[1:]):
            if new := set(turn.items) - so_far:
                named += [(len(after), item) for item in so_far]
                targets += [(len(after), item) for item in new]
                after.append(first + number)
                so_far |= new
        first += len(context)
    pairs = (torch.tensor(part, dtype=torch.long).view(-1, 2).T for part in (named, targets))
    return torch.tensor(after, dtype=torch.long), next(pairs), next(pairs)
