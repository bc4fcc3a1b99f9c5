"""All that the trainer, the evaluator and `recommend` know of a model. docs/models.md shows how to add one."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.graph.examples import Context, Example
from wikimkg.graph.reader import Graph
from wikimkg.hardware import Hardware
from wikimkg.training.settings import Schedule


@dataclass(frozen=True, kw_only=True)
class ModelSettings:
    """A subclass adds the hyperparameters. An option of `wikimkg train` sets the field of its name."""

    history_encoder: str


class Recommender(nn.Module):
    """What a run loads. It is made from the settings, the graph, and the history encoder's tokenizer and model."""

    def forward(self, contexts: Sequence[Context]) -> Tensor:
        """For each context, a score for each row of the links table. Higher is better."""
        raise NotImplementedError


@dataclass(frozen=True)
class Workspace:
    """Where a model may keep what it can compute again, and the processes that share the work."""

    cache: Path
    hardware: Hardware
    process: int = 0
    processes: int = 1
    wait_for_all: Callable[[], object] = lambda: None


class Model(nn.Module):
    """A recommender as it is trained: optional pre-training, then the main stage, validated after each epoch.

    As it stands, it fits the recommender's scores to the targets. A subclass changes what it needs.
    """

    recommender: Recommender

    def pretraining_examples(self, examples: Sequence[Example]) -> Sequence[Example]:
        """What pre-training is made of, given the protocol's training examples."""
        return []

    def main_examples(self, examples: Sequence[Example]) -> Sequence[Example]:
        return examples

    def pretraining_loss(self, batch: Sequence[Example]) -> Tensor:
        raise NotImplementedError

    def recommendation_loss(self, batch: Sequence[Example]) -> Tensor:
        return target_loss(self.recommender([example.context for example in batch]), batch)

    def learning_rates(self, schedule: Schedule) -> dict[nn.Parameter, float]:
        """The peak rate of each parameter that does not take the schedule's `learning_rate`."""
        return {}

    def before_training(self, contexts: Iterable[Context], workspace: Workspace) -> None:
        """Called once in each process, also on resuming. `contexts` are all that steps and validation will meet."""

    def before_main_stage(self, contexts: Iterable[Context], workspace: Workspace) -> None:
        """Called likewise, when pre-training is over."""

    def before_validation(self) -> None:
        """Called in evaluation mode. After it, the recommender must work alone."""

    def learned_state(self) -> dict[str, Tensor]:
        """All that a training step changes."""
        return {name: value.detach() for name, value in self.named_parameters() if value.requires_grad}

    def load_learned_state(self, state: Mapping[str, Tensor]) -> None:
        for name, tensor in self.learned_state().items():
            tensor.copy_(state[name])


@dataclass(frozen=True)
class Preset:
    """What `--model` names."""

    settings: ModelSettings
    schedule: Schedule
    recommender: Callable[[Any, Graph, PreTrainedTokenizerBase, PreTrainedModel], Recommender]
    model: Callable[[Any, Graph, PreTrainedTokenizerBase, PreTrainedModel, torch.device], Model] | None = None
    by_dataset: Mapping[str, Mapping[str, object]] = field(default_factory=dict)  # fields of settings or schedule
    least_steps: int = 0  # in an epoch, for which a small corpus gets smaller batches

    def make_model(
        self, graph: Graph, tokenizer: PreTrainedTokenizerBase, encoder: PreTrainedModel, device: torch.device
    ) -> Model:
        if self.model:
            return self.model(self.settings, graph, tokenizer, encoder, device).to(device)
        model = Model()
        model.recommender = self.recommender(self.settings, graph, tokenizer, encoder)
        return model.to(device)


def target_loss(scores_BI: Tensor, batch: Sequence[Example]) -> Tensor:
    """Cross-entropy, averaged over targets."""
    pairs = [(row, target) for row, example in enumerate(batch) for target in example.targets]
    rows, targets = torch.tensor(pairs, device=scores_BI.device).T
    return functional.cross_entropy(scores_BI.index_select(0, rows), targets)
