"""A trained run, loaded once, that answers dialogues in plain text."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import batched, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from wikimkg.corpora.corpus import Message
from wikimkg.corpora.custom import messages_of
from wikimkg.errors import WikimkgError
from wikimkg.evaluation.metrics import CONTEXTS_PER_BATCH
from wikimkg.graph.examples import Context, Turn, mentioned_items, merge_turns
from wikimkg.hardware import choose_hardware
from wikimkg.mentions.utterances import graph_finder
from wikimkg.recommending.reasons import Explainer
from wikimkg.recommending.requests import Recommendation, check_request
from wikimkg.titles import films_of
from wikimkg.training.run import Run
from wikimkg.training.settings import Precision

log = logging.getLogger(__name__)

type Chat = str | Sequence[Mapping[str, object]]


class Advisor:
    def __init__(self, folder: Path, device: str | None = None, precision: Precision | None = None) -> None:
        run = Run(folder)
        self._graph = graph = run.graph
        self._hardware = choose_hardware(device, precision)
        self._recommender = run.load_recommender().to(self._hardware.device)
        if not run.finished:
            log.warning("%s has not finished training. This is its best epoch so far", folder)
        # Where there are dialogues, this column counts the test split's too.
        links = graph.links if graph.utterances.empty else graph.links.assign(mentions=0)
        self._finder = graph_finder(links, graph.entities, graph.triples, graph.utterances)
        self._explainer = Explainer(graph)
        self._films = films_of(graph.links)
        self._entity_of_item = np.array(graph.entity_of_item)
        self._spare_ids = len(graph.entity_of_item) - len(set(graph.entity_of_item))

    def recommend(self, chat: Chat, top: int = 10) -> list[Recommendation]:
        """The best films for a user's text, or for messages like `{"role": "user", "content": "I loved Alien"}`.

        The films that it names are left out.
        """
        messages = messages_of([{"role": "user", "content": chat}] if isinstance(chat, str) else chat)
        return next(self.recommend_each([messages], top))

    def recommend_each(self, dialogues: Sequence[Sequence[Message]], top: int) -> Iterator[list[Recommendation]]:
        check_request(dialogues, top)
        for batch in batched(dialogues, CONTEXTS_PER_BATCH, strict=False):
            contexts = [self.context_of(messages) for messages in batch]
            with torch.inference_mode(), self._hardware.autocast():
                scores_BI = self._recommender(contexts).cpu().double()
            for context, scores_I in zip(contexts, scores_BI, strict=True):
                yield list(islice(self._best(context, scores_I, top), top))

    def context_of(self, messages: Sequence[Message]) -> Context:
        """The dialogue as a model sees it. One with no message is a user who has said nothing."""
        graph, turns = self._graph, []
        recent: dict[str, int] = {}
        for number, message in enumerate(messages or [Message("seeker", "")]):
            names = [mention.name for mention in self._finder.find(message.text, recent=recent)]
            recent |= {name.entity_id: number for name in names}
            items = tuple(graph.item_index[name.item_id] for name in names if name.item_id is not None)
            turns.append(Turn(message.role, message.text, items, tuple(graph.entity_index[n.entity_id] for n in names)))
        return merge_turns(turns)

    def _best(self, context: Context, scores_I: Tensor, top: int) -> Iterator[Recommendation]:
        """A film that the catalogue has under two ids is named under both, and recommended under the better."""
        if scores_I.isnan().any():
            raise WikimkgError("The model gives scores that are not numbers. Try --precision fp32, or train it again.")
        entities = self._entity_of_item
        items = np.flatnonzero(~np.isin(entities, entities[mentioned_items(context)]))
        scores = scores_I[torch.from_numpy(items)]
        chances = scores.softmax(0)
        # Only the best are sorted, with room for the films that have two ids.
        least = scores.topk(min(len(items), top + self._spare_ids)).values[-1:]
        best = (scores[:, None] >= least).nonzero()[:, 0]
        given = set()
        for place in best[scores[best].argsort(descending=True, stable=True)].tolist():
            item = int(items[place])
            if (entity := int(entities[item])) not in given:
                given.add(entity)
                film, reason = self._films[item], self._explainer.reason(item, context)
                yield Recommendation(film.item_id, film.title, film.year, float(chances[place]), reason)
