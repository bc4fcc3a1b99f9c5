"""The record of a training: every step in a CSV file and for TensorBoard, and a line on the terminal now and then."""

import csv
import logging
import shutil
import time
from collections import Counter
from collections.abc import Mapping
from itertools import islice
from pathlib import Path
from statistics import fmean

from torch.utils.tensorboard import SummaryWriter

from wikimkg.evaluation.metrics import RECALLS
from wikimkg.folders import replacing_file
from wikimkg.training.plan import Epoch
from wikimkg.training.plots import draw_learning_curves
from wikimkg.training.run import CURVES, LOG, TENSORBOARD

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 30
_FIGURES = ("loss", *RECALLS)


class TrainingLog:
    def __init__(self, folder: Path, rows_to_keep: int) -> None:
        """What was logged after the checkpoint is dropped, since those steps will be taken again."""
        self._folder = folder
        kept = []
        if rows_to_keep and (folder / LOG).exists():
            with (folder / LOG).open(encoding="utf-8") as file:
                kept = list(islice(csv.DictReader(file), rows_to_keep))
        shutil.rmtree(folder / TENSORBOARD, ignore_errors=True)
        self._board = SummaryWriter(folder / TENSORBOARD, flush_secs=SECONDS_BETWEEN_LINES)
        self._rows_of_stage: Counter[str] = Counter()
        columns = ["stage", "epoch", "step", "seconds", *_FIGURES]
        with replacing_file(folder / LOG) as draft, draft.open("w", encoding="utf-8") as file:
            self._writer = csv.DictWriter(file, columns, lineterminator="\n")
            self._writer.writeheader()
            for row in kept:
                self._write(row)
        self._file = (folder / LOG).open("a", buffering=1, encoding="utf-8")
        self._writer = csv.DictWriter(self._file, columns, lineterminator="\n")
        self._last_line = time.monotonic()
        self._start = self._last_line - (float(kept[-1]["seconds"]) if kept else 0)
        self._unreported: list[float] = []

    @property
    def rows(self) -> int:
        return self._rows_of_stage.total()

    def step(self, epoch: Epoch, step: int, loss: float) -> None:
        self._add(epoch.stage, epoch.number, str(step), {"loss": loss})
        self._unreported.append(loss)
        steps = len(epoch.steps)
        if step == steps or step == epoch.number == 1 or time.monotonic() - self._last_line >= SECONDS_BETWEEN_LINES:
            mean = fmean(self._unreported)
            log.info("%s, epoch %d, step %d/%d: loss %.3f", epoch.stage, epoch.number, step, steps, mean)
            self._unreported, self._last_line = [], time.monotonic()

    def validation(self, epoch: Epoch, figures: Mapping[str, float]) -> None:
        self._add("validation", epoch.number, "", figures)
        log.info("validation, epoch %d: %s", epoch.number, ", ".join(f"{n} {figures[n]:.3f}" for n in _FIGURES))

    def draw(self) -> None:
        draw_learning_curves(self._folder / LOG, self._folder / CURVES)

    def close(self) -> None:
        self._file.close()
        self._board.close()

    def _add(self, stage: str, epoch: int, step: str, figures: Mapping[str, float]) -> None:
        place = {"stage": stage, "epoch": str(epoch), "step": step, "seconds": f"{time.monotonic() - self._start:.1f}"}
        self._write(place | {name: f"{value:.5f}" for name, value in figures.items()})

    def _write(self, row: Mapping[str, str]) -> None:
        self._writer.writerow(row)
        stage = row["stage"]
        self._rows_of_stage[stage] += 1
        for name in filter(row.get, _FIGURES):
            self._board.add_scalar(f"{stage}/{name}", float(row[name]), self._rows_of_stage[stage])
