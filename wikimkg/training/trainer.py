"""From the options to a trained run."""

import logging
from contextlib import nullcontext
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from lightning.fabric import Fabric

from wikimkg.errors import WikimkgError
from wikimkg.graph.examples import Example, read_examples
from wikimkg.graph.reader import Graph
from wikimkg.hardware import Hardware, choose_hardware
from wikimkg.models.interface import Workspace
from wikimkg.models.presets import family_of, resolve
from wikimkg.pretrained import encoder_checksum, load_encoder
from wikimkg.training.loop import Loop
from wikimkg.training.plan import MAIN, PRETRAINING, contexts_of, plan_stage
from wikimkg.training.processes import launch
from wikimkg.training.run import CACHE, Run, default_folder, reserved
from wikimkg.training.settings import TrainingOptions, TrainSettings

log = logging.getLogger(__name__)


def train_model(settings: TrainSettings) -> Path:
    """Train or resume, and return the run folder. It holds the epoch that did best on the validation dialogues."""
    settings.check()
    graph = Graph(settings.graph)
    graph.verify()
    hardware = choose_hardware(settings.device, settings.precision)
    about = recipe(settings, graph, hardware, history_checksum(settings, graph))
    folder = settings.out or default_folder(f"{graph.dataset}-{settings.model}", about)
    launch(partial(_train, settings, graph, hardware, about, folder), hardware, settings.processes)
    return folder


def history_checksum(options: TrainingOptions, graph: Graph) -> str:
    name = resolve(options, graph).settings.history_encoder
    return encoder_checksum(*load_encoder(name, "--history-encoder"))


def recipe(settings: TrainSettings, graph: Graph, hardware: Hardware, checksum_of_encoder: str) -> dict[str, Any]:
    """All that decides the weights. A stopped training resumes only under the same."""
    preset = resolve(settings, graph)
    return {
        "model": settings.model,
        "seed": settings.seed,
        family_of(settings.model): asdict(preset.settings),
        "schedule": asdict(preset.schedule),
        "device": hardware.device.type,
        "precision": hardware.precision,
        "processes": settings.processes,
        "graph_checksum": graph.checksum,
        "encoder_checksum": checksum_of_encoder,
    }


def _train(
    settings: TrainSettings, graph: Graph, hardware: Hardware, about: dict[str, Any], folder: Path, fabric: Fabric
) -> None:
    preset = resolve(settings, graph)
    with reserved(folder, about, settings.overwrite) if fabric.is_global_zero else nullcontext() as stopped:
        examples, validation = _examples(graph, "train"), _examples(graph, "valid")
        log.info("Training %s on %s into %s (%s)", settings.model, graph.folder, folder, hardware)
        torch.manual_seed(settings.seed)
        tokenizer, encoder = load_encoder(preset.settings.history_encoder, "--history-encoder")
        model = preset.make_model(graph, tokenizer, encoder, fabric.device)
        if fabric.is_global_zero and not stopped:
            Run.create(folder, graph, tokenizer, encoder, about)
        fabric.barrier()
        run = Run(folder)

        stages = {PRETRAINING: model.pretraining_examples(examples), MAIN: model.main_examples(examples)}
        plan = [
            epoch
            for stage, own in stages.items()
            for epoch in plan_stage(stage, own, preset.schedule, settings.seed, fabric.world_size)
        ]
        cache = settings.cache or folder / CACHE
        workspace = Workspace(cache, hardware, fabric.global_rank, fabric.world_size, fabric.barrier)
        model.before_training(contexts_of(plan, validation), workspace)
        Loop(fabric, model, preset.schedule, run).fit(plan, validation, workspace)
        if fabric.is_global_zero:
            run.finish()


def _examples(graph: Graph, split: str) -> list[Example]:
    if not (examples := read_examples(graph, split)):
        raise WikimkgError(f"The {split} dialogues of {graph.folder} recommend no film. Build it from more dialogues.")
    return examples
