"""The output of the history encoder's frozen layers, computed once and kept on disk."""

import hashlib
import logging
import shutil
from array import array
from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from wikimkg.errors import WikimkgError
from wikimkg.graph.examples import Context
from wikimkg.hardware import Hardware
from wikimkg.models.kerl.history import PACKED_TOKENS, HistoryEncoder, Tokens
from wikimkg.packing import chunks_by_length
from wikimkg.pretrained import encoder_checksum
from wikimkg.progress import track
from wikimkg.tensors import save_tensors

log = logging.getLogger(__name__)


class FrozenStates:
    """One file for each chunk of contexts, named by all that decides its content, so that runs can share a folder."""

    def __init__(self, folder: Path, history: HistoryEncoder, hardware: Hardware, contexts: Iterable[Context]) -> None:
        self._folder, self._history, self._hardware = folder, history, hardware
        keys = sorted({_key(ids) for some in batched(set(contexts), 1024) for ids in history.tokenize(some)})
        lengths = [len(_tokens(key)) for key in keys]
        origin = (encoder_checksum(history.tokenizer, history.encoder), len(history.frozen_layers), hardware.precision)

        self._files: dict[Path, list[bytes]] = {}
        self._places: dict[bytes, tuple[Path, slice]] = {}
        for chunk in chunks_by_length(lengths, PACKED_TOKENS, padded=False):
            content = [keys[index] for index in chunk]
            path = folder / f"{hashlib.sha256(repr((origin, content)).encode()).hexdigest()[:32]}.safetensors"
            self._files[path], start = content, 0
            for index in chunk:
                self._places[keys[index]] = path, slice(start, start := start + lengths[index])

    @property
    def size(self) -> int:
        return self._bytes_of(self._files)

    def fill(self, part: int = 0, parts: int = 1) -> None:
        """Write the missing files of one of `parts` shares."""
        missing = [path for path in list(self._files)[part::parts] if not path.exists()]
        if not missing:
            return
        self._folder.mkdir(parents=True, exist_ok=True)
        needed, free = self._bytes_of(missing) * parts, shutil.disk_usage(self._folder).free
        if needed > free:
            raise WikimkgError(
                f"The cache needs {needed / 2**30:.1f} GiB, and {self._folder} has {free / 2**30:.1f} free. "
                "Give --cache a folder on a larger disk."
            )
        log.info("Caching the frozen layers' output in %s (%.1f GiB)", self._folder, needed / 2**30)
        with self._hardware.autocast():
            for path in track(missing, "Caching"):
                states_TD = self._history.compute_frozen_states([_tokens(key) for key in self._files[path]])
                save_tensors(path, {"states": states_TD})

    def __call__(self, tokens: Sequence[Tokens]) -> Tensor:
        return torch.cat([self._read(*self._places[_key(ids)]) for ids in tokens])

    def _read(self, path: Path, rows: slice) -> Tensor:
        try:
            with safe_open(path, "pt") as file:
                states: Tensor = file.get_slice("states")[rows]
        except (SafetensorError, FileNotFoundError):
            raise WikimkgError(f"{path} is damaged or gone. Delete it, and run the same command again.") from None
        return states

    def _bytes_of(self, paths: Iterable[Path]) -> int:
        tokens = sum(len(_tokens(key)) for path in paths for key in self._files[path])
        return tokens * int(self._history.encoder.config.hidden_size) * {"bf16": 2, "fp32": 4}[self._hardware.precision]


def _key(tokens: Tokens) -> bytes:
    return array("i", tokens).tobytes()


def _tokens(key: bytes) -> Tokens:
    return array("i", key).tolist()
