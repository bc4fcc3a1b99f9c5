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
from wikimkg.models.kerl.model import Kerl
from wikimkg.pretrained import check_length, encoder_checksum, load_encoder
from wikimkg.training.cache import FrozenStates
from wikimkg.training.loop import Loop
from wikimkg.training.plan import MAIN, PRETRAINING, plan_stage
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
    return encoder_checksum(*load_encoder(options.resolve(graph.dataset)[0].history_encoder, "--history-encoder"))


def recipe(settings: TrainSettings, graph: Graph, hardware: Hardware, checksum_of_encoder: str) -> dict[str, Any]:
    """All that decides the weights. A stopped training resumes only under the same."""
    kerl, schedule = settings.resolve(graph.dataset)
    return {
        "model": settings.model,
        "seed": settings.seed,
        "kerl": asdict(kerl),
        "schedule": asdict(schedule),
        "device": hardware.device.type,
        "precision": hardware.precision,
        "processes": settings.processes,
        "graph_checksum": graph.checksum,
        "encoder_checksum": checksum_of_encoder,
    }


def _train(
    settings: TrainSettings, graph: Graph, hardware: Hardware, about: dict[str, Any], folder: Path, fabric: Fabric
) -> None:
    kerl, schedule = settings.resolve(graph.dataset)
    with reserved(folder, about, settings.overwrite) if fabric.is_global_zero else nullcontext() as stopped:
        examples, validation = _examples(graph, "train"), _examples(graph, "valid")
        log.info("Training %s on %s into %s (%s)", settings.model, graph.folder, folder, hardware)
        torch.manual_seed(settings.seed)
        tokenizer, encoder = load_encoder(kerl.history_encoder, "--history-encoder")
        check_length(encoder, kerl.context_tokens, "--context-tokens")
        model = Kerl(kerl, graph, tokenizer, encoder, fabric.device)
        if fabric.is_global_zero and not stopped:
            Run.create(folder, graph, model, about)
        fabric.barrier()
        run = Run(folder)

        plan = [
            *plan_stage(PRETRAINING, model.pretraining_examples(examples), schedule, settings.seed, fabric.world_size),
            *plan_stage(MAIN, examples, schedule, settings.seed, fabric.world_size),
        ]
        if (history := model.recommender.history).packs:
            batches = [validation, *(batch for epoch in plan for step in epoch.steps for batch in step)]
            contexts = (example.context for batch in batches for example in batch)
            history.frozen_states = cache = FrozenStates(
                settings.cache or folder / CACHE, history, about["encoder_checksum"], hardware, contexts
            )
            cache.fill(fabric.global_rank, fabric.world_size)
            fabric.barrier()

        Loop(fabric, model, schedule, run).fit(plan, validation)
        if fabric.is_global_zero:
            run.finish()


def _examples(graph: Graph, split: str) -> list[Example]:
    if not (examples := read_examples(graph, split)):
        raise WikimkgError(f"The {split} dialogues of {graph.folder} recommend no film. Build it from more dialogues.")
    return examples
