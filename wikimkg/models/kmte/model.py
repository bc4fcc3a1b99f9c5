"""KMTE as it is trained: masked words adapt the encoder to the dialogues, and then the rest learns to recommend."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.errors import WikimkgError
from wikimkg.graph.examples import Context, Example, in_windows, read_dialogues
from wikimkg.graph.reader import Graph
from wikimkg.models.films import film_texts
from wikimkg.models.interface import Model, Workspace
from wikimkg.models.kmte.recommender import KmteRecommender, KmteSettings
from wikimkg.models.layers import layers_of
from wikimkg.models.prospects import Prospects
from wikimkg.training.settings import Schedule


class Kmte(Model):
    recommender: KmteRecommender

    def __init__(
        self,
        settings: KmteSettings,
        graph: Graph,
        tokenizer: PreTrainedTokenizerBase,
        encoder: PreTrainedModel,
        device: torch.device,
    ) -> None:
        super().__init__()
        self.settings = settings
        self.recommender = KmteRecommender(settings, graph, tokenizer, encoder)
        self._dialogues = in_windows(read_dialogues(graph, "train"), settings.context_turns)
        self._film_texts = film_texts(graph)
        if settings.word_vectors == "adapted":
            if tokenizer.mask_token_id is None:
                raise WikimkgError(f"{settings.history_encoder} has no mask token. Give --word-vectors pretrained.")
            for layer in layers_of(encoder):
                layer.requires_grad_(True)
            # A sentence encoder has no head for masked words, so each encoder gets a new one, tied to its embeddings.
            vocabulary, width = self.recommender.text.embeddings.shape
            hidden = self.recommender.text.width
            self.head = nn.Sequential(nn.Linear(hidden, width), nn.GELU(), nn.LayerNorm(width))
            self.word_bias = nn.Parameter(torch.zeros(vocabulary))

    def learning_rates(self, schedule: Schedule) -> dict[nn.Parameter, float]:
        return dict.fromkeys(self.recommender.text.parameters(), schedule.encoder_learning_rate)

    def learned_state(self) -> dict[str, Tensor]:
        return super().learned_state() | self.recommender.catalogue.unrepeatable()

    def pretraining_examples(self, examples: Sequence[Example]) -> Sequence[Example]:
        """Each turn counts as one target, so that a step's size does not depend on how often films are named."""
        dialogues = self._dialogues if self.settings.word_vectors == "adapted" else []
        return [Example(one.dialogue, (turn,), (0,)) for one in dialogues for turn in one.context[:-1]]

    def main_examples(self, examples: Sequence[Example]) -> Sequence[Example]:
        return self._dialogues

    def pretraining_loss(self, batch: Sequence[Example]) -> Tensor:
        """BERT's masked-word loss on each turn."""
        text = self.recommender.text
        tokens = text.tokenize([example.context[0].text for example in batch])
        states, answers = [], []
        for chunk in text.chunks(tokens):
            ids_T = torch.tensor([token for index in chunk for token in tokens[index]])
            shown_T, asked_T = mask_words(ids_T, text.tokenizer, self.settings.masked_share)
            states_TD, _ = text.states([ids.tolist() for ids in shown_T.split([len(tokens[n]) for n in chunk])])
            states.append(states_TD[asked_T])
            answers.append(ids_T[asked_T])
        logits = functional.linear(self.head(torch.cat(states)), text.embeddings, self.word_bias)
        loss = functional.cross_entropy(logits, torch.cat(answers).to(logits.device), reduction="sum")
        return loss / max(1, len(logits))

    def before_training(self, contexts: Iterable[Context], workspace: Workspace) -> None:
        """Descriptions are not dialogue, so they are encoded before the encoder adapts."""
        self.recommender.text.remember(self._film_texts, workspace)
        self.recommender.catalogue.set_texts(self.recommender.text(self._film_texts))

    def before_main_stage(self, contexts: Iterable[Context], workspace: Workspace) -> None:
        self.recommender.text.remember((turn.text for context in contexts for turn in context), workspace)
        self.recommender.standardiser.fit(self.recommender.text.of_turns(self._dialogues))

    def recommendation_loss(self, batch: Sequence[Example]) -> Tensor:
        """Equation 7's first term, for each turn of either speaker that names a film. Weight decay is the second."""
        recommender, dialogues = self.recommender, [dialogue.context for dialogue in batch]
        prospects = Prospects.of(dialogues, self.settings.later_weight, repeats=True)
        contexts = [dialogue[:-1] for dialogue in dialogues]
        return prospects.loss(recommender.score(contexts, prospects.after, recommender.node_vectors()))

    @torch.no_grad()
    def before_validation(self) -> None:
        self.recommender.nodes.copy_(self.recommender.node_vectors())


def mask_words(ids_T: Tensor, tokenizer: PreTrainedTokenizerBase, share: float) -> tuple[Tensor, Tensor]:
    """The tokens to show, and which to ask for. Of those, a tenth show a random word and a tenth their own."""
    asked_T = (torch.rand(len(ids_T)) < share) & ~torch.isin(ids_T, torch.tensor(tokenizer.all_special_ids))
    dice_T = torch.rand(len(ids_T))
    hidden_T = torch.where(dice_T < 0.8, tokenizer.mask_token_id, torch.randint_like(ids_T, len(tokenizer)))
    return torch.where(asked_T & (dice_T < 0.9), hidden_T, ids_T), asked_T
