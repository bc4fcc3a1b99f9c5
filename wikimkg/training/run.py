"""The run folder: everything that a trained model needs, so that it works wherever it is moved."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import asdict
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd
from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel, AutoTokenizer, PreTrainedModel, PreTrainedTokenizerBase

from wikimkg.errors import WikimkgError
from wikimkg.folders import (
    check_replaceable,
    claimed,
    read_record,
    record_header,
    replacing,
    replacing_file,
    write_json,
)
from wikimkg.graph.reader import Graph
from wikimkg.models.interface import Model, Recommender
from wikimkg.models.presets import family_of, find_preset
from wikimkg.pretrained import encoder_of
from wikimkg.tensors import save_tensors

FORMAT_VERSION = 2
RECORD = "run.json"
WEIGHTS = "weights.safetensors"
LOG = "log.csv"
CURVES = "curves.png"
TENSORBOARD = "tensorboard"
GRAPH = "graph"
HISTORY_ENCODER = "history_encoder"  # its configuration and tokenizer. Its weights are with the rest.
UNFINISHED = "unfinished"  # there until the training ends
CHECKPOINT = f"{UNFINISHED}/checkpoint.safetensors"
CACHE = f"{UNFINISHED}/cache"


def default_folder(name: str, recipe: Mapping[str, Any]) -> Path:
    """The folder in models/ where this training was stopped, or else a new one."""
    for folder in sorted(Path("models").glob(f"{name}-[0-9]*")):
        with suppress(WikimkgError):  # another folder's fault does not concern this training
            if _stopped_run(folder, recipe):
                return folder
    return next(folder for number in count(1) if not (folder := Path("models", f"{name}-{number}")).exists())


@contextmanager
def reserved(folder: Path, recipe: Mapping[str, Any], overwrite: bool) -> Iterator["Run | None"]:
    """Keep `folder` for one training, if it holds nothing that would be lost. Yield the run to resume, if any."""
    with claimed(folder, wait=False):
        check_replaceable(folder, RECORD, "run", FORMAT_VERSION)
        stopped = _stopped_run(folder, recipe)
        if not stopped and not overwrite:
            if _is_unfinished(folder) and (folder / CHECKPOINT).exists():
                raise WikimkgError(
                    f"{folder} holds an unfinished training that differs: {Run(folder).differences(recipe)}. "
                    "Match it to resume, give --out another folder, or add --overwrite."
                )
            if (folder / WEIGHTS).exists():
                raise WikimkgError(f"{folder} holds a trained run. Give --out another folder, or add --overwrite.")
        yield stopped


def _is_unfinished(folder: Path) -> bool:
    return (folder / RECORD).exists() and read_record(folder / RECORD, "run", FORMAT_VERSION).get("finished") is False


def _stopped_run(folder: Path, recipe: Mapping[str, Any]) -> "Run | None":
    return run if _is_unfinished(folder) and not (run := Run(folder)).differences(recipe) else None


class Run:
    def __init__(self, folder: Path) -> None:
        if not folder.exists():
            raise WikimkgError(f"There is no run at {folder}. Make one with `wikimkg train`, or name another.")
        self.folder = folder
        self.record = read_record(folder / RECORD, "run", FORMAT_VERSION)
        self.graph = Graph(folder / GRAPH)
        if self.graph.checksum != self.record["graph_checksum"]:
            raise WikimkgError(f"{folder / GRAPH} is not the graph that this run was trained on. Restore that one.")

    @property
    def finished(self) -> bool:
        return bool(self.record.get("finished", True))  # version 1 does not say

    @property
    def settings(self) -> dict[str, Any]:
        return dict(self.record[family_of(self.record["model"])])

    def differences(self, recipe: Mapping[str, Any]) -> str:
        """In words, where this run was not trained by `recipe`."""
        if family_of(self.record["model"]) != family_of(recipe["model"]):
            return f"model was {self.record['model']}, not {recipe['model']}"
        had, wanted = (pd.json_normalize(json.loads(json.dumps(record))).iloc[0] for record in (self.record, recipe))
        return ", ".join(
            f"{str(name).rpartition('.')[2]} was {had.get(name)}, not {value}"
            for name, value in wanted.items()
            if had.get(name) != value
        )

    @staticmethod
    def create(
        folder: Path,
        graph: Graph,
        tokenizer: PreTrainedTokenizerBase,
        encoder: PreTrainedModel,
        about: Mapping[str, object],
    ) -> None:
        """Write all that is known before training."""
        with replacing(folder) as draft:
            graph.copy_tables(draft / GRAPH)
            tokenizer.save_pretrained(draft / HISTORY_ENCODER)
            encoder.config.save_pretrained(draft / HISTORY_ENCODER)
            (draft / UNFINISHED).mkdir()
            header = record_header("run", FORMAT_VERSION)
            write_json(draft / RECORD, {**header, **about, "vocabulary": len(tokenizer), "finished": False})
            for name in (WEIGHTS, LOG, CURVES):  # of a run that is being overwritten
                (folder / name).unlink(missing_ok=True)

    def save_weights(self, model: Model, epoch: int) -> None:
        save_tensors(self.folder / WEIGHTS, model.state_dict(), {"epoch": str(epoch)})

    def finish(self) -> None:
        shutil.rmtree(self.folder / CACHE, ignore_errors=True)  # first, as it is slow and can be made again
        for draft in self.folder.glob(".*.draft-*"):  # of a killed process
            draft.unlink()
        with replacing_file(self.folder / RECORD) as draft:
            write_json(draft, self.record | {"finished": True})
        shutil.rmtree(self.folder / UNFINISHED)

    def load_recommender(self) -> Recommender:
        path = self.folder / WEIGHTS
        if not path.exists():
            raise WikimkgError(f"{self.folder} has no {WEIGHTS}: no epoch has finished. Let it train, or train again.")
        try:
            weights = load_file(path)
            tokenizer = AutoTokenizer.from_pretrained(self.folder / HISTORY_ENCODER, trust_remote_code=False)
            config = AutoConfig.from_pretrained(self.folder / HISTORY_ENCODER, trust_remote_code=False)
        except (SafetensorError, OSError, ValueError) as error:
            cause = str(error).partition("\n")[0]
            raise WikimkgError(f"{self.folder} is damaged ({cause}). Restore it, or train again.") from None
        if len(tokenizer) != self.record["vocabulary"]:  # with its files gone, a tokenizer loads empty
            raise WikimkgError(f"{self.folder / HISTORY_ENCODER} is damaged. Restore it, or train again.")
        encoder = encoder_of(AutoModel.from_config(config, trust_remote_code=False))
        preset = find_preset(self.record["model"])
        prefix = "recommender."
        own = {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}
        changed = WikimkgError(
            f"The code of {self.record['model']} has changed since {self.folder} was trained. Train again."
        )
        if not self.settings.keys() <= asdict(preset.settings).keys():
            raise changed
        recommender = preset.recommender(type(preset.settings)(**self.settings), self.graph, tokenizer, encoder)
        try:
            recommender.load_state_dict(own)
        except RuntimeError as error:
            raise changed from error
        return recommender.eval()
