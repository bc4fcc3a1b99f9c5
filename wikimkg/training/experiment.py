"""The KERL paper's studies: sets of variants, each trained over several seeds and compared with the first."""

import logging
import shutil
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.evaluation.comparison import compare_variants
from wikimkg.evaluation.report import examples_to_score, rank_with_run
from wikimkg.folders import claimed, replacing_file
from wikimkg.graph.reader import Graph
from wikimkg.hardware import Hardware, choose_hardware
from wikimkg.training.plots import draw_convergence, draw_recalls
from wikimkg.training.run import LOG, WEIGHTS, Run
from wikimkg.training.settings import ExperimentName, ExperimentSettings, TrainingOptions, TrainSettings
from wikimkg.training.trainer import recipe, train_model

log = logging.getLogger(__name__)

VARIANTS: dict[str, dict[str, Any]] = {
    "full": {},
    "no-descriptions": {"descriptions": False},
    "no-positional-encoding": {"positional_encoding": False},
    "no-transe": {"transe": False},
    "no-contrastive": {"contrastive": False},
    "mean-pooling": {"pooling": "mean"},
    "cls-pooling": {"pooling": "cls"},
    **{f"{length}-tokens": {"description_tokens": length} for length in (20, 30, 40, 50)},
}
EXPERIMENTS: dict[ExperimentName, tuple[str, ...]] = {
    "ablations": ("full", "no-descriptions", "no-positional-encoding", "no-transe", "no-contrastive"),  # Table VI
    "pooling": ("full", "mean-pooling", "cls-pooling"),  # Figure 4
    "convergence": ("full", "no-descriptions", "no-transe", "no-contrastive"),  # Figure 5
    "description-length": ("40-tokens", "20-tokens", "30-tokens", "50-tokens"),  # Table VII
}
_CACHE = ".cache-of-frozen-layers"


def run_experiment(name: ExperimentName, settings: ExperimentSettings) -> tuple[pd.DataFrame, Path]:
    """Train the runs that are not yet in the folder. Return the table and its file, beside which is the plot."""
    settings.check()
    graph = Graph(settings.graph)
    hardware = choose_hardware(settings.device, settings.precision)
    examples = examples_to_score(graph, settings.split)
    folder = settings.out or Path("models", f"{graph.dataset}-{settings.model}-experiments")
    shared = {field.name: getattr(settings, field.name) for field in fields(TrainingOptions)}
    base = replace(TrainSettings(**shared), cache=settings.cache or folder / _CACHE)
    trainings = {
        (variant, seed): replace(base, **VARIANTS[variant], seed=seed, out=folder / f"{variant}-seed{seed}")
        for seed in range(settings.seeds)
        for variant in EXPERIMENTS[name]
    }
    with claimed(folder, wait=False):
        to_train = [training for training in trainings.values() if not _is_done(training, graph, hardware)]
        for number, training in enumerate(to_train, len(trainings) - len(to_train) + 1):
            log.info("Run %d of %d", number, len(trainings))
            train_model(training)
        shutil.rmtree(folder / _CACHE, ignore_errors=True)

        runs = {
            variant: [folder / f"{variant}-seed{seed}" for seed in range(settings.seeds)]
            for variant in EXPERIMENTS[name]
        }
        ranks = {variant: [rank_with_run(Run(run), examples, hardware) for run in runs[variant]] for variant in runs}
        table = compare_variants(ranks).assign(split=settings.split)
        with replacing_file(table_file := folder / f"{name}.csv") as draft:
            table.to_csv(draft, index=False, float_format="%.5f")
        about = f"{settings.model} on {graph.dataset}, {settings.seeds} seed(s)"
        if name == "convergence":
            logs = {variant: [run / LOG for run in runs[variant]] for variant in runs}
            draw_convergence(logs, f"{about}: validation recall", table_file.with_suffix(".png"))
        else:
            draw_recalls(table, f"{about}: {settings.split} recall and 95% intervals", table_file.with_suffix(".png"))
    return table, table_file


def _is_done(training: TrainSettings, graph: Graph, hardware: Hardware) -> bool:
    if not (training.out and (training.out / WEIGHTS).exists()):
        return False
    run = Run(training.out)
    if differences := run.differences(recipe(training, graph, hardware)):
        raise WikimkgError(f"{run.folder} was trained otherwise: {differences}. Give --out another folder.")
    return run.finished
