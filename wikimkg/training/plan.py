"""Every step of a training, laid out from its seed. A stopped training need only remember where it was."""

import math
import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, cycle, islice

from wikimkg.graph.examples import Context, Example
from wikimkg.training.settings import Schedule

PRETRAINING, MAIN = "pre-training", "training"
WARM_UP_SHARE = 0.05
MOST_WARM_UP_STEPS = 100

Batch = Sequence[Example]


@dataclass(frozen=True)
class Epoch:
    stage: str
    number: int
    steps: Sequence[Sequence[Batch]]  # a batch for each process
    steps_before: int
    steps_of_stage: int

    def rate_factor(self, step: int) -> float:
        """Learning rates warm up, then fall linearly to the stage's end."""
        done = self.steps_before + step
        warm_up = min(MOST_WARM_UP_STEPS, max(1, self.steps_of_stage * WARM_UP_SHARE))
        return min((done + 1) / warm_up, 1 - done / self.steps_of_stage)


def plan_stage(stage: str, examples: Sequence[Example], schedule: Schedule, seed: int, processes: int) -> list[Epoch]:
    """A fraction of an epoch, or `max_steps`, cuts the last one short."""
    epochs = schedule.pretrain_epochs if stage == PRETRAINING else schedule.epochs
    dice = random.Random(f"{stage} {seed}")  # so that variants with other pre-training still meet the same batches
    planned: list[tuple[list[tuple[Batch, ...]], int]] = []
    total = 0
    while examples and len(planned) < epochs and total != schedule.max_steps:
        batches = shuffled_batches(examples, schedule.batch_size, dice)
        # Every process needs a batch in the last step too, so that one may repeat the epoch's first.
        steps = list(batched(islice(cycle(batches), math.ceil(len(batches) / processes) * processes), processes))
        steps = steps[: math.ceil(len(steps) * min(1, epochs - len(planned)))]
        if schedule.max_steps:
            steps = steps[: schedule.max_steps - total]
        planned.append((steps, total))
        total += len(steps)
    return [Epoch(stage, number, steps, before, total) for number, (steps, before) in enumerate(planned, 1)]


def contexts_of(epochs: Iterable[Epoch], validation: Batch) -> Iterator[Context]:
    batches = [validation, *(batch for epoch in epochs for step in epoch.steps for batch in step)]
    return (example.context for example in {id(example): example for batch in batches for example in batch}.values())


def shuffled_batches(examples: Sequence[Example], targets_per_batch: int, dice: random.Random) -> list[Batch]:
    """A turn's targets stay together, so a batch may hold a few over `targets_per_batch`."""
    batches: list[Batch] = []
    batch: list[Example] = []
    targets = 0
    for example in dice.sample(examples, len(examples)):
        batch.append(example)
        if (targets := targets + len(example.targets)) >= targets_per_batch:
            batches.append(batch)
            batch, targets = [], 0
    return [*batches, batch] if batch else batches
