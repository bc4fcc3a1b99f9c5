"""The frozen encoder's hidden states for each description."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from wikimkg.errors import WikimkgError
from wikimkg.graph.reader import Graph
from wikimkg.hardware import choose_hardware
from wikimkg.packing import chunks_by_length, pad
from wikimkg.pretrained import check_length, encoder_checksum, load_encoder
from wikimkg.progress import track

log = logging.getLogger(__name__)

TOKENS_PER_CHUNK = 1024


class DescriptionEncoder:
    def __init__(
        self,
        name: str,
        max_tokens: int,
        device: str | None = None,
        options: tuple[str, str] = ("--encoder", "--max-tokens"),
    ) -> None:
        """`options` are those that set the name and the length, for errors."""
        self._tokenizer, model = load_encoder(name, options[0])
        check_length(model, max_tokens, options[1])
        self.checksum = encoder_checksum(self._tokenizer, model)
        self._tokenizer.truncation_side = "right"
        self._max_tokens = max_tokens
        # Always fp32, so that the states do not depend on what the processor offers.
        self.hardware = choose_hardware(device, "fp32")
        self._model = torch.nn.Module.to(model, self.hardware.device)
        self._width: int = model.config.hidden_size

    @torch.no_grad()
    def encode(self, entities: pd.DataFrame, earlier: Path | None = None) -> tuple[pd.DataFrame, Tensor]:
        """Return the state_rows table and the last layer's states, one fp16 row per token of each distinct text.

        A text that the graph at `earlier` has encoded in the same way is copied from there.
        """
        text_of_entity, texts = pd.factorize(entities["description"])
        tokens = self._tokenizer(list(texts), truncation=True, max_length=self._max_tokens)["input_ids"]
        lengths = np.array([len(ids) for ids in tokens])
        starts = lengths.cumsum() - lengths

        states = torch.empty(int(lengths.sum()), self._width, dtype=torch.float16)
        known = self._earlier_states(earlier) if earlier else {}
        new = np.flatnonzero([text not in known for text in texts])
        for text, start in zip(texts, starts, strict=True):
            if text in known:
                states[start : start + len(known[text])] = known[text]

        log.info("Encoding %s of %s descriptions (%s)", f"{len(new):,}", f"{len(texts):,}", self.hardware)
        for positions in track(chunks_by_length(lengths[new].tolist(), TOKENS_PER_CHUNK), "Encoding descriptions"):
            chunk = new[positions]
            ids, mask = pad([tokens[text] for text in chunk], self.hardware.device, self._tokenizer.pad_token_id or 0)
            hidden = self._model(input_ids=ids, attention_mask=mask).last_hidden_state
            rows = torch.from_numpy(starts[chunk])[:, None] + torch.arange(ids.shape[1])
            states[rows[mask.cpu()]] = hidden[mask].to("cpu", torch.float16)

        state_rows = entities[["entity_id"]].assign(start=starts[text_of_entity], length=lengths[text_of_entity])
        return state_rows, states

    def _earlier_states(self, folder: Path) -> dict[str, Tensor]:
        try:
            graph = Graph(folder)
            made_with = graph.manifest["sources"]["encoder"], graph.manifest["settings"]["max_tokens"]
            if made_with != (self.checksum, self._max_tokens):
                return {}
            rows, states = graph.entities.merge(graph.state_rows, on="entity_id"), graph.load_states()
        except WikimkgError:  # there is none, or it is damaged, which is what this build mends
            return {}
        spans = zip(rows["description"], rows["start"], rows["length"], strict=True)
        return {text: states[start : start + length] for text, start, length in spans}


def states_at_length(graph: Graph, max_tokens: int | None, device: str) -> tuple[pd.DataFrame, Tensor]:
    """The graph's state rows and states. Another length is encoded anew, since every state has seen its whole text."""
    if max_tokens is None or max_tokens == graph.manifest["settings"]["max_tokens"]:
        return graph.state_rows, graph.load_states()
    encoder = DescriptionEncoder(
        graph.encoder, max_tokens, device, ("`wikimkg build --encoder`", "--description-tokens")
    )
    if encoder.checksum != graph.manifest["sources"]["encoder"]:
        raise WikimkgError(f"{graph.encoder} has changed since {graph.folder} was built. Build the graph again.")
    return encoder.encode(graph.entities)
