"""Pre-training, then the main stage with early stopping."""

import logging
import math
import random
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import partial

import torch
from lightning.fabric import Fabric

from wikimkg.errors import WikimkgError
from wikimkg.evaluation.metrics import RECALLS, gains, rank_targets, scored
from wikimkg.graph.examples import Example
from wikimkg.models.interface import Model, Workspace
from wikimkg.progress import track
from wikimkg.training.checkpoint import load_checkpoint, save_checkpoint
from wikimkg.training.log import TrainingLog
from wikimkg.training.plan import MAIN, Epoch, contexts_of
from wikimkg.training.run import CHECKPOINT, Run
from wikimkg.training.settings import Schedule
from wikimkg.training.stepper import Stepper

log = logging.getLogger(__name__)

SECONDS_BETWEEN_CHECKPOINTS = 120


class Loop:
    """Every process takes the steps. The first alone validates and writes."""

    def __init__(self, fabric: Fabric, model: Model, schedule: Schedule, run: Run) -> None:
        self._fabric, self._model, self._run = fabric, model, run
        self._patience = schedule.patience
        self._stepper = Stepper(fabric, model, schedule)
        self._progress = load_checkpoint(run.folder / CHECKPOINT, model, self._stepper.optimiser)
        self._record: TrainingLog | None = None
        self._last_checkpoint = time.monotonic()

    def fit(self, plan: Sequence[Epoch], validation: Sequence[Example], workspace: Workspace) -> None:
        progress = self._progress
        if progress.log_rows:
            log.info("Resuming after %s steps", f"{self._steps_taken(plan):,}")
        with ExitStack() as stack:
            if self._fabric.is_global_zero:
                self._record = stack.enter_context(closing(TrainingLog(self._run.folder, progress.log_rows)))
                stack.callback(self._record.draw)
            in_main_stage = False
            for epoch in plan[progress.epochs_done :]:
                if epoch.stage == MAIN and epoch.number - progress.best_epoch > self._patience:
                    break
                if epoch.stage == MAIN and not in_main_stage:
                    in_main_stage = True
                    main = (epoch for epoch in plan if epoch.stage == MAIN)
                    self._model.eval().before_main_stage(contexts_of(main, validation), workspace)
                self._run_epoch(epoch)
                if epoch.stage == MAIN:
                    self._keep_if_best(epoch, validation)
                progress.epochs_done, progress.steps_done = progress.epochs_done + 1, 0
                self._save_checkpoint()
        log.info("Kept epoch %d, the best on validation", progress.best_epoch)

    def _steps_taken(self, plan: Sequence[Epoch]) -> int:
        return sum(len(epoch.steps) for epoch in plan[: self._progress.epochs_done]) + self._progress.steps_done

    def _run_epoch(self, epoch: Epoch) -> None:
        loss_of = self._model.recommendation_loss if epoch.stage == MAIN else self._model.pretraining_loss
        rank = self._fabric.global_rank
        if epoch.number == 1 and not self._progress.steps_done:
            self._stepper.optimiser.state.clear()  # the moments of another stage's loss would mislead
        for step in track(range(self._progress.steps_done, len(epoch.steps)), f"{epoch.stage}, epoch {epoch.number}"):
            # Each step has a seed of its own, so there is no random state to restore.
            place = (self._run.record["seed"], epoch.stage, epoch.number, step, rank)
            torch.manual_seed(random.Random(repr(place)).getrandbits(63))
            loss = self._stepper.step(partial(loss_of, epoch.steps[step][rank]), epoch.rate_factor(step))
            if not math.isfinite(loss):
                raise WikimkgError(
                    f"The loss became {loss} in {epoch.stage}, epoch {epoch.number}. "
                    "Try a lower --learning-rate or --precision fp32."
                )
            self._progress.steps_done = step + 1
            if self._record:
                self._record.step(epoch, step + 1, loss)
                if time.monotonic() - self._last_checkpoint >= SECONDS_BETWEEN_CHECKPOINTS:
                    self._save_checkpoint()
                    self._record.draw()

    def _keep_if_best(self, epoch: Epoch, validation: Sequence[Example]) -> None:
        progress = self._progress
        if self._record:
            figures = self._validate(validation)
            self._record.validation(epoch, figures)
            score = sum(figures[name] for name in RECALLS)
            if progress.best_score is None or score > progress.best_score:
                progress.best_score, progress.best_epoch = score, epoch.number
                self._run.save_weights(self._model, epoch.number)
        progress.best_epoch = self._fabric.broadcast(progress.best_epoch)

    def _validate(self, examples: Sequence[Example]) -> dict[str, float]:
        self._model.eval()
        with self._fabric.autocast():
            self._model.before_validation()
            ranks = rank_targets(scored(self._model.recommender, examples))
        found = gains(ranks, "all")
        return {"loss": ranks["loss"].mean(), **{name: found[name].mean() for name in RECALLS}}

    def _save_checkpoint(self) -> None:
        if self._record:
            self._progress.log_rows = self._record.rows
            save_checkpoint(self._run.folder / CHECKPOINT, self._progress, self._model, self._stepper.optimiser)
            self._last_checkpoint = time.monotonic()
