"""The papers' studies: sets of variants, each trained over several seeds and compared with the first."""

import logging
import shutil
from dataclasses import fields, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.evaluation.comparison import compare_variants, with_baselines
from wikimkg.evaluation.metrics import rank_targets
from wikimkg.evaluation.systems import System, examples_to_score
from wikimkg.folders import claimed, replacing_file
from wikimkg.graph.reader import Graph
from wikimkg.hardware import choose_hardware
from wikimkg.models.presets import find_preset
from wikimkg.training.plots import draw_convergence, draw_recalls
from wikimkg.training.run import CHECKPOINT, LOG, WEIGHTS, Run
from wikimkg.training.settings import ExperimentName, ExperimentSettings, TrainingOptions, TrainSettings
from wikimkg.training.trainer import history_checksum, recipe, train_model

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
    **{f"{kind}-vectors": {"word_vectors": kind} for kind in ("pretrained", "static")},
}
# The tables and figures are the KERL paper's, unless they say otherwise.
EXPERIMENTS: dict[ExperimentName, tuple[str, ...]] = {
    "ablations": ("full", "no-descriptions", "no-positional-encoding", "no-transe", "no-contrastive"),  # Table VI
    "pooling": ("full", "mean-pooling", "cls-pooling"),  # Figure 4
    "convergence": ("full", "no-descriptions", "no-transe", "no-contrastive"),  # Figure 5
    "description-length": ("40-tokens", "20-tokens", "30-tokens", "50-tokens"),  # Table VII
    "word-vectors": ("full", "pretrained-vectors", "static-vectors"),  # the KMTE paper's Figure 3
}
_CACHE = ".cache-of-frozen-layers"


def run_experiment(name: ExperimentName, settings: ExperimentSettings) -> tuple[pd.DataFrame, Path]:
    """Train the runs that are not yet in the folder. Return the table and its file, beside which is the plot."""
    settings.check()
    graph = Graph(settings.graph)
    hardware = choose_hardware(settings.device, settings.precision)
    examples_to_score(graph, settings.split)
    folder = settings.out or Path("models", f"{graph.dataset}-{settings.model}-experiments")
    trainings = _trainings(name, settings, graph, folder)
    runs = {variant: list(seeds) for variant, seeds in trainings.items()}
    with claimed(folder, wait=False):
        checksum = history_checksum(settings, graph)
        to_train = [
            training
            for seeds in trainings.values()
            for run, training in seeds.items()
            if not _is_done(run, recipe(training, graph, hardware, checksum))
        ]
        for number, training in enumerate(sorted(to_train, key=attrgetter("seed")), 1):
            log.info("Run %d of the %d still to train", number, len(to_train))
            train_model(training)
        shutil.rmtree(folder / _CACHE, ignore_errors=True)

        ranks = {
            variant: [rank_targets(System(run).scores(settings.split, hardware)) for run in runs[variant]]
            for variant in runs
        }
        table = compare_variants(with_baselines(ranks, graph, settings.split)).assign(split=settings.split)
        with replacing_file(table_file := folder / f"{name}-{settings.split}.csv") as draft:
            table.to_csv(draft, index=False, float_format="%.5f")
        about = f"{settings.model} on {graph.dataset}, {settings.seeds} seed(s)"
        if name == "convergence":
            logs = {variant: [run / LOG for run in runs[variant]] for variant in runs}
            draw_convergence(logs, f"{about}: validation recall", table_file.with_suffix(".png"))
        else:
            title = f"{about}: {settings.split} recall and 95% intervals"
            draw_recalls(table[table["variant"].isin(runs)], title, table_file.with_suffix(".png"))
    return table, table_file


def _trainings(
    name: ExperimentName, settings: ExperimentSettings, graph: Graph, folder: Path
) -> dict[str, dict[Path, TrainSettings]]:
    """For each variant, each seed's folder and settings."""
    studied = {option for variant in EXPERIMENTS[name] for option in VARIANTS[variant]}
    for option in sorted(studied | {"descriptions"}):  # without them, KERL's studies would vary nothing
        if getattr(settings, option) != getattr(TrainingOptions, option):
            raise WikimkgError(f"The {name} experiment sets {option.replace('_', '-')} itself. Leave that option out.")
    for variant in EXPERIMENTS[name]:
        if not all(hasattr(find_preset(settings.model).settings, option) for option in VARIANTS[variant]):
            raise WikimkgError(f"{settings.model} has no variant {variant}. Give --model the one that {name} studies.")
    shared = {field.name: getattr(settings, field.name) for field in fields(TrainingOptions)}
    base = replace(TrainSettings(**shared), cache=settings.cache or folder / _CACHE)
    as_built = {"description_tokens": graph.manifest["settings"].get("max_tokens")}
    trainings = {}
    for variant in EXPERIMENTS[name]:
        trained = "full" if VARIANTS[variant] == as_built else variant
        runs = {seed: folder / f"{trained}-seed{seed}" for seed in range(settings.seeds)}
        trainings[variant] = {run: replace(base, **VARIANTS[trained], seed=seed, out=run) for seed, run in runs.items()}
    return trainings


def _is_done(folder: Path, wanted: dict[str, Any]) -> bool:
    if not ((folder / WEIGHTS).exists() or (folder / CHECKPOINT).exists()):
        return False
    run = Run(folder)
    if differences := run.differences(wanted):
        raise WikimkgError(f"{folder} was trained otherwise: {differences}. Give --out another folder.")
    return run.finished
