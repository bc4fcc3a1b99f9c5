"""Algorithm 1 of the KERL paper: pre-training, then the main stage with early stopping."""

import logging
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from wikimkg.errors import WikimkgError
from wikimkg.evaluation.metrics import CUTOFFS, measure
from wikimkg.graph.examples import Example, read_examples
from wikimkg.graph.reader import Graph
from wikimkg.hardware import Hardware, choose_hardware
from wikimkg.models.kerl.model import Kerl
from wikimkg.pretrained import check_length, load_encoder
from wikimkg.progress import track
from wikimkg.training.log import TrainingLog
from wikimkg.training.run import LOG, Run, new_run_folder, reserved
from wikimkg.training.settings import Schedule, TrainSettings

log = logging.getLogger(__name__)

MAX_GRADIENT_NORM = 1.0
WARM_UP_SHARE = 0.05

Batch = Sequence[Example]


def train_model(settings: TrainSettings) -> Path:
    """Train, and return the run folder. It holds the epoch that did best on the validation dialogues."""
    settings.check()
    graph = Graph(settings.graph)
    folder = settings.out or new_run_folder(f"{graph.dataset}-{settings.model}")
    with reserved(folder, settings.overwrite):
        _train(settings, graph, folder)
    return folder


def _train(settings: TrainSettings, graph: Graph, folder: Path) -> None:
    hardware = choose_hardware(settings.device, settings.precision)
    kerl, schedule = settings.resolve(graph.dataset)
    examples = {split: read_examples(graph, split) for split in ("train", "valid")}
    for split, found in examples.items():
        if not found:
            raise WikimkgError(
                f"The {split} dialogues of {graph.folder} recommend no film. Build it from more dialogues."
            )

    log.info("Training %s on %s into %s (%s)", settings.model, graph.folder, folder, hardware)
    torch.manual_seed(settings.seed)
    tokenizer, encoder = load_encoder(kerl.history_encoder, "--history-encoder")
    check_length(encoder, kerl.context_tokens, "The preset's context length")
    model = Kerl(kerl, graph, tokenizer, encoder).to(hardware.device)
    about = {"model": settings.model, "seed": settings.seed, "kerl": asdict(kerl), "schedule": asdict(schedule)}
    run = Run.create(folder, graph, model, {**about, "device": str(hardware.device), "precision": hardware.precision})

    with (folder / LOG).open("w", buffering=1, encoding="utf-8") as file:
        trainer = Trainer(model, schedule, hardware, TrainingLog(file), random.Random(settings.seed))
        trainer.pretrain(examples["train"])
        trainer.fit(examples["train"], examples["valid"], run)


class Trainer:
    def __init__(self, model: Kerl, schedule: Schedule, hardware: Hardware, record: TrainingLog, dice: random.Random):
        self._model = model
        self._schedule = schedule
        self._hardware = hardware
        self._record = record
        self._dice = dice

    def pretrain(self, examples: Sequence[Example]) -> None:
        epochs = self._plan(examples, self._schedule.pretrain_epochs)
        optimiser = self._optimiser(sum(map(len, epochs)))
        for epoch, batches in enumerate(epochs, 1):
            self._run_epoch("pre-training", epoch, batches, self._model.pretraining_loss, optimiser)

    def fit(self, examples: Sequence[Example], validation: Sequence[Example], run: Run) -> None:
        epochs = self._plan(examples, self._schedule.epochs)
        optimiser = self._optimiser(sum(map(len, epochs)))
        best_score, best_epoch = -math.inf, 0
        for epoch, batches in enumerate(epochs, 1):
            self._run_epoch("training", epoch, batches, self._model.recommendation_loss, optimiser)
            if (score := self._validate(epoch, validation)) > best_score:
                best_score, best_epoch = score, epoch
                run.save_weights(self._model, epoch)
            elif epoch - best_epoch >= self._schedule.patience:
                break
        log.info("Kept epoch %d, the best on validation", best_epoch)

    def _plan(self, examples: Sequence[Example], epochs: float) -> list[list[Batch]]:
        """Each epoch's batches. A fraction of an epoch, or `max_steps`, cuts the last one short."""
        plan: list[list[Batch]] = []
        steps_left = self._schedule.max_steps or math.inf
        while len(plan) < epochs and steps_left:
            batches = shuffled_batches(examples, self._schedule.batch_size, self._dice)
            steps = int(min(steps_left, math.ceil(len(batches) * min(1, epochs - len(plan)))))
            plan.append(batches[:steps])
            steps_left -= steps
        return plan

    def _optimiser(self, steps: int) -> torch.optim.lr_scheduler.LambdaLR:
        """AdamW, with a rate that warms up and then falls linearly over the stage's steps."""
        pretrained = set(self._model.recommender.history.encoder.parameters())
        tuned = [parameter for parameter in self._model.parameters() if parameter.requires_grad]
        groups = [
            {"params": [p for p in tuned if p not in pretrained], "lr": self._schedule.learning_rate},
            {"params": [p for p in tuned if p in pretrained], "lr": self._schedule.encoder_learning_rate},
        ]
        warm_up = min(100, max(1, steps * WARM_UP_SHARE))
        return torch.optim.lr_scheduler.LambdaLR(
            torch.optim.AdamW(groups, fused=True),
            lambda step: min((step + 1) / warm_up, 1 - step / max(1, steps)),
        )

    def _run_epoch(
        self,
        stage: str,
        epoch: int,
        batches: Sequence[Batch],
        loss_of: Callable[[Batch], Tensor],
        rates: torch.optim.lr_scheduler.LambdaLR,
    ) -> None:
        self._model.train()
        for step, batch in enumerate(track(batches, f"{stage}, epoch {epoch}"), 1):
            with self._hardware.autocast():
                loss = loss_of(batch)
            if not math.isfinite(value := loss.item()):
                raise WikimkgError(
                    f"The loss became {value} in {stage}, epoch {epoch}. Try --precision fp32 or another --seed."
                )
            loss.backward()
            torch.nn.utils.clip_grad_norm_(self._model.parameters(), MAX_GRADIENT_NORM)
            rates.optimizer.step()
            rates.optimizer.zero_grad()
            rates.step()
            self._record.step(stage, epoch, step, len(batches), value)

    def _validate(self, epoch: int, examples: Sequence[Example]) -> float:
        """The sum of the recalls over all targets."""
        self._model.eval()
        with self._hardware.autocast():
            self._model.store_entity_vectors()
            figures = measure(self._model.recommender, examples)["all"]
        self._record.validation(epoch, figures)
        return sum(figures[f"recall@{k}"] or 0 for k in CUTOFFS)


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
