"""The record of a training: every step in a CSV file, and a line on the terminal now and then."""

import csv
import logging
import time
from collections.abc import Mapping
from statistics import fmean
from typing import TextIO

from wikimkg.evaluation.metrics import CUTOFFS

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30
_RECALLS = [f"recall@{k}" for k in CUTOFFS]


class TrainingLog:
    def __init__(self, file: TextIO) -> None:
        self._writer = csv.DictWriter(
            file, ["stage", "epoch", "step", "seconds", "loss", *_RECALLS], lineterminator="\n"
        )
        self._writer.writeheader()
        self._start = self._last_line = time.monotonic()
        self._unreported: list[float] = []

    def step(self, stage: str, epoch: int, step: int, steps: int, loss: float) -> None:
        self._write(stage=stage, epoch=epoch, step=step, loss=f"{loss:.5f}")
        self._unreported.append(loss)
        if step == steps or step == epoch == 1 or time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
            log.info("%s, epoch %d, step %d/%d: loss %.3f", stage, epoch, step, steps, fmean(self._unreported))
            self._unreported, self._last_line = [], time.monotonic()

    def validation(self, epoch: int, figures: Mapping[str, float | None]) -> None:
        self._write(stage="validation", epoch=epoch, **{name: f"{figures[name]:.5f}" for name in _RECALLS})
        log.info("validation, epoch %d: %s", epoch, ", ".join(f"{name} {figures[name]:.3f}" for name in _RECALLS))

    def _write(self, **row: object) -> None:
        self._writer.writerow({**row, "seconds": f"{time.monotonic() - self._start:.1f}"})
