"""The whole job on the bundled sample: the real flow, trainer and evaluator, with no request to Wikimedia."""

import logging
from pathlib import Path
from typing import Any

from wikimkg.building.launch import build
from wikimkg.building.settings import BuildSettings
from wikimkg.evaluation.report import evaluate_run
from wikimkg.sample import FILMS
from wikimkg.training.settings import TrainSettings
from wikimkg.training.trainer import train_model

log = logging.getLogger(__name__)

GRAPH = Path("artifacts/demo")
RUN = Path("models/demo")


def run_demo(encoder: str) -> dict[str, Any]:
    summary = build(BuildSettings(dataset="sample", rdf=FILMS, leads=False, out=GRAPH, encoder=encoder))
    for name in ("Films", "Entities", "Triples"):
        log.info("%s: %s", name, summary[name])
    settings = TrainSettings(
        graph=GRAPH, model="kerl-small", history_encoder=encoder, epochs=2, batch_size=32, out=RUN, overwrite=True
    )
    report = evaluate_run(train_model(settings))
    log.info("The sample's dialogues are synthetic, so these scores show only that the parts work together.\n")
    return report
