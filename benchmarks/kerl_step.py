"""Time a main-stage step of the `kerl` preset: the plain reference and the package's paths, on the same batches.

Each path has a fresh process, so that its peak memory is its own. A step includes the optimiser.
"""

import argparse
import json
import logging
import multiprocessing
import platform
import random
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from benchmarks import kerl_synthetic
from benchmarks.kerl_reference import ReferenceKerl
from wikimkg.errors import WikimkgError
from wikimkg.graph.examples import read_examples
from wikimkg.graph.reader import Graph
from wikimkg.hardware import Hardware, choose_hardware, keep_freed_memory
from wikimkg.models.kerl import APPROXIMATE_SHARE
from wikimkg.models.kerl.cache import FrozenStates
from wikimkg.models.kerl.model import Kerl
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.models.presets import resolve
from wikimkg.pretrained import load_encoder
from wikimkg.progress import show_log
from wikimkg.training.plan import Batch, shuffled_batches
from wikimkg.training.processes import make_fabric
from wikimkg.training.settings import TrainSettings
from wikimkg.training.stepper import MAX_GRADIENT_NORM, Stepper

log = logging.getLogger("wikimkg.benchmark")


@dataclass(frozen=True)
class Job:
    settings: TrainSettings
    steps: int

    def load(self, refresh_share: float = 1.0) -> tuple[Graph, Kerl, list[Batch], int]:
        """The graph, the model, a batch to warm up with and then those to time, and the steps in an epoch."""
        graph = Graph(self.settings.graph)
        preset = resolve(replace(self.settings, refresh_share=refresh_share), graph)
        kerl, schedule = preset.settings, preset.schedule
        assert isinstance(kerl, KerlSettings)
        torch.manual_seed(0)
        model = Kerl(kerl, graph, *load_encoder(kerl.history_encoder, "--history-encoder"))
        batches = shuffled_batches(read_examples(graph, "train"), schedule.batch_size, random.Random(0))
        if len(batches) <= self.steps:
            raise WikimkgError(f"{graph.folder} has only {len(batches)} batches. Lower --steps, or use a larger graph.")
        return graph, model, batches[: 1 + self.steps], len(batches)


def time_reference(job: Job, hardware: Hardware) -> dict[str, float]:
    graph, model, (warm_up, *batches), _ = job.load()
    reference = ReferenceKerl(model, graph, hardware.device)
    tuned = [parameter for parameter in reference.parameters() if parameter.requires_grad]
    optimiser = torch.optim.AdamW(tuned, resolve(job.settings, graph).schedule.encoder_learning_rate, fused=True)

    def step(batch: Batch, description_vectors: torch.Tensor) -> None:
        reference.backpropagate(batch, description_vectors)
        torch.nn.utils.clip_grad_norm_(tuned, MAX_GRADIENT_NORM)
        optimiser.step()
        optimiser.zero_grad()

    seconds = []
    # On a processor, the untimed pass over the descriptions is warm-up enough.
    for batch in batches if hardware.device.type == "cpu" else [warm_up, *batches]:
        with torch.no_grad():
            description_vectors = reference.description_vectors()
        seconds.append(_seconds(partial(step, batch, description_vectors), hardware))
    return {"seconds": fmean(seconds[-len(batches) :]), "peak_gib": _peak_gib(hardware)}


def time_package(job: Job, hardware: Hardware, refresh_share: float) -> dict[str, float]:
    graph, model, batches, steps_in_epoch = job.load(refresh_share)
    stepper = Stepper(make_fabric(hardware), model, resolve(job.settings, graph).schedule)
    figures = {"cache_seconds": 0.0, "cache_gib": 0.0}
    with tempfile.TemporaryDirectory() as folder:
        if (history := model.recommender.history).packs:
            contexts = [example.context for batch in batches for example in batch]
            history.frozen_states = cache = FrozenStates(Path(folder), history, hardware, contexts)
            scale = steps_in_epoch / len(batches)
            figures = {"cache_seconds": _seconds(cache.fill, hardware) * scale, "cache_gib": cache.size / 2**30 * scale}
        steps = (partial(stepper.step, partial(model.recommendation_loss, batch)) for batch in batches)
        first, *seconds = (_seconds(step, hardware) for step in steps)
    return {"seconds": fmean(seconds), "first_step_seconds": first, "peak_gib": _peak_gib(hardware), **figures}


def compare(job: Job) -> dict[str, Any]:
    chosen = choose_hardware(job.settings.device)
    fp32 = replace(chosen, precision="fp32")
    exact = _alone("the exact path", time_package, job, chosen, 1.0)
    approximate = _alone("the approximate path", time_package, job, chosen, APPROXIMATE_SHARE)
    reference = _alone("the reference", time_reference, job, fp32)
    exact_fp32 = exact if chosen == fp32 else _alone("the exact path in fp32", time_package, job, fp32, 1.0)
    return {
        "speedup": reference["seconds"] / exact["seconds"],
        "precision": chosen.precision,
        "peak_gib": exact["peak_gib"],
        "speedup_fp32": reference["seconds"] / exact_fp32["seconds"],
        "speedup_approximate": reference["seconds"] / approximate["seconds"],
        "processor": _processor(chosen),
        "threads": torch.get_num_threads(),
        "steps": job.steps,
        # Once per training: the timed batches' cost, scaled to all the training contexts.
        "cache_seconds": exact["cache_seconds"],
        "cache_gib": exact["cache_gib"],
        "table_seconds": approximate["first_step_seconds"] - approximate["seconds"],
        "paths": {"reference": reference, "exact": exact, "exact_fp32": exact_fp32, "approximate": approximate},
    }


def _alone(name: str, timer: Callable[..., dict[str, float]], *arguments: object) -> dict[str, float]:
    log.info("Timing %s", name)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), keep_freed_memory) as process:
        return process.submit(timer, *arguments).result()


def _seconds(work: Callable[[], object], hardware: Hardware) -> float:
    device = torch.get_device_module(hardware.device)
    device.synchronize()
    start = time.perf_counter()
    work()
    device.synchronize()
    return time.perf_counter() - start


def _peak_gib(hardware: Hardware) -> float:
    if hardware.device.type == "cuda":
        return torch.cuda.max_memory_allocated(hardware.device) / 2**30
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


def _processor(hardware: Hardware) -> str:
    if hardware.device.type == "cuda":
        return torch.cuda.get_device_name(hardware.device)
    return str(torch.cpu.get_capabilities().get("cpu_name") or platform.machine())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)  # GPU images lack the package's own command-line library
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("--graph", type=Path, help="the graph folder")
    source.add_argument("--synthetic", action="store_true", help="random weights and data of ReDial's size")
    parser.add_argument("--history-encoder", help="another encoder than the preset's")
    parser.add_argument("--steps", type=int, default=2, choices=range(1, 101), metavar="N", help="the batches to time")
    parser.add_argument("--device", help="the default is a GPU when there is one")
    parser.add_argument("--json", action="store_true", help="print JSON alone")
    options = parser.parse_args()
    show_log()
    with tempfile.TemporaryDirectory() as folder:
        graph, encoder = options.graph, options.history_encoder
        if options.synthetic:
            graph = kerl_synthetic.save_graph(Path(folder, "graph"))
            encoder = encoder or str(kerl_synthetic.save_encoder(Path(folder, "encoder")))
        settings = TrainSettings(graph=graph, history_encoder=encoder, device=options.device)
        try:
            report = compare(Job(settings, options.steps))
        except WikimkgError as error:
            sys.exit(f"Error: {error}")
    if options.json:
        print(json.dumps(report, indent=2))
    else:
        paths = report.pop("paths")
        for name, value in (report | {f"{path}_seconds": paths[path]["seconds"] for path in paths}).items():
            print(f"{name:<22}{value:.2f}" if isinstance(value, float) else f"{name:<22}{value}")


if __name__ == "__main__":
    main()
