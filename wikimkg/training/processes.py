"""Devices, mixed precision and DDP, which Lightning Fabric provides."""

import logging
import multiprocessing
import warnings
from collections.abc import Callable
from multiprocessing.queues import SimpleQueue

import torch
from lightning.fabric import Fabric
from lightning.fabric.plugins.environments.lightning import LightningEnvironment
from lightning.fabric.strategies.ddp import DDPStrategy
from torch.multiprocessing.spawn import ProcessException

from wikimkg import progress
from wikimkg.errors import WikimkgError
from wikimkg.hardware import Hardware, keep_freed_memory

# Fabric's own lines would repeat ours, and advise options that we do not have.
logging.getLogger("lightning.fabric").setLevel(logging.WARNING)
logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)


def make_fabric(hardware: Hardware, processes: int = 1) -> Fabric:
    """GPUs are taken in order, from the one that `hardware` names."""
    kind, first = hardware.device.type, hardware.device.index or 0
    if kind not in ("cpu", "cuda", "mps"):
        raise WikimkgError(f"Training cannot use a {kind} device. Give --device cpu, cuda or mps.")
    if kind != "cpu" and first + processes > (present := torch.accelerator.device_count()):
        raise WikimkgError(f"--processes is {processes}, but there are {present - first} GPUs to use. Lower it.")
    # Each stage leaves some weights unused, and the buffers are large and already equal.
    ddp = DDPStrategy(start_method="spawn", find_unused_parameters=True, broadcast_buffers=False)
    return Fabric(
        accelerator=kind,
        devices=processes if kind == "cpu" else list(range(first, first + processes)),
        strategy=ddp if processes > 1 else "auto",
        precision="bf16-mixed" if hardware.precision == "bf16" else "32-true",
        plugins=LightningEnvironment(),  # this machine alone, also inside a cluster's job
    )


def launch(work: Callable[[Fabric], None], hardware: Hardware, processes: int) -> None:
    """Call `work` in each process. With one, that is this process."""
    fabric = make_fabric(hardware, processes)
    if processes == 1:
        keep_freed_memory()
        work(fabric)
        return
    errors: SimpleQueue[WikimkgError | OSError] = multiprocessing.get_context("spawn").SimpleQueue()
    try:
        fabric.launch(_in_process, work, errors)  # type: ignore[arg-type]
    except ProcessException:
        if errors.empty():
            raise
        raise errors.get() from None


def _in_process(fabric: Fabric, work: Callable[[Fabric], None], errors: "SimpleQueue[WikimkgError | OSError]") -> None:
    keep_freed_memory()
    warnings.filterwarnings("ignore", "`broadcast_buffers` is deprecated")  # its successor still sends them once
    if fabric.is_global_zero:
        progress.show_log()
    else:
        progress.console.quiet = True
    try:
        work(fabric)
    except (WikimkgError, OSError) as error:
        errors.put(error)
        raise
