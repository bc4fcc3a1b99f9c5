"""The run folder: everything that a trained model needs, so that it works wherever it is moved."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Self

from safetensors import SafetensorError
from safetensors.torch import load_file
from transformers import AutoConfig, AutoModel, AutoTokenizer

from wikimkg.errors import WikimkgError
from wikimkg.folders import check_replaceable, claimed, read_record, record_header, replacing, write_json
from wikimkg.graph.reader import Graph
from wikimkg.models.kerl.model import Kerl
from wikimkg.models.kerl.recommender import KerlRecommender
from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.pretrained import encoder_of
from wikimkg.tensors import save_tensors

FORMAT_VERSION = 1
RECORD = "run.json"
WEIGHTS = "weights.safetensors"
LOG = "log.csv"
GRAPH = "graph"
HISTORY_ENCODER = "history_encoder"  # its configuration and tokenizer. Its weights are with the rest.


def new_run_folder(name: str) -> Path:
    return next(folder for number in count(1) if not (folder := Path("models", f"{name}-{number}")).exists())


@contextmanager
def reserved(folder: Path, overwrite: bool) -> Iterator[None]:
    """Keep `folder` for one training, if it holds nothing that would be lost."""
    with claimed(folder, wait=False):
        check_replaceable(folder, RECORD, "run", FORMAT_VERSION)
        if (folder / WEIGHTS).exists() and not overwrite:
            raise WikimkgError(f"{folder} holds a trained run. Give --out another folder, or add --overwrite.")
        yield


class Run:
    def __init__(self, folder: Path) -> None:
        if not folder.exists():
            raise WikimkgError(f"There is no run at {folder}. Make one with `wikimkg train`, or name another.")
        self.folder = folder
        self.record = read_record(folder / RECORD, "run", FORMAT_VERSION)
        self.graph = Graph(folder / GRAPH)
        if self.graph.checksum != self.record["graph_checksum"]:
            raise WikimkgError(f"{folder / GRAPH} is not the graph that this run was trained on. Restore that one.")

    @classmethod
    def create(cls, folder: Path, graph: Graph, model: Kerl, about: Mapping[str, object]) -> Self:
        """Write all but the weights."""
        history = model.recommender.history
        with replacing(folder) as draft:
            graph.copy_tables(draft / GRAPH)
            history.tokenizer.save_pretrained(draft / HISTORY_ENCODER)
            history.encoder.config.save_pretrained(draft / HISTORY_ENCODER)
            checks = {"graph_checksum": graph.checksum, "vocabulary": len(history.tokenizer)}
            write_json(draft / RECORD, {**record_header("run", FORMAT_VERSION), **about, **checks})
            for name in (WEIGHTS, LOG):  # of a run that is being overwritten
                (folder / name).unlink(missing_ok=True)
        return cls(folder)

    def save_weights(self, model: Kerl, epoch: int) -> None:
        weights = {name: tensor.cpu().contiguous() for name, tensor in model.state_dict().items()}
        save_tensors(self.folder / WEIGHTS, weights, {"epoch": str(epoch)})

    def load_recommender(self) -> KerlRecommender:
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
        recommender = KerlRecommender(KerlSettings(**self.record["kerl"]), self.graph, tokenizer, encoder)
        prefix = "recommender."
        recommender.load_state_dict(
            {name.removeprefix(prefix): tensor for name, tensor in weights.items() if name.startswith(prefix)}
        )
        return recommender.eval()
