"""The stage that caches the frozen encoder's hidden states."""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from wikimkg.hardware import choose_hardware
from wikimkg.packing import chunks_by_length, pad
from wikimkg.pretrained import check_length, load_encoder
from wikimkg.progress import track

TOKENS_PER_CHUNK = 1024


class DescriptionEncoder:
    def __init__(self, name: str, max_tokens: int) -> None:
        self._tokenizer, model = load_encoder(name, "--encoder")
        check_length(model, max_tokens, "--max-tokens")
        self._tokenizer.truncation_side = "right"
        self._max_tokens = max_tokens
        # Always fp32, so that the states do not depend on what the processor offers.
        self.hardware = choose_hardware(precision="fp32")
        self._model = torch.nn.Module.to(model, self.hardware.device)
        self._width: int = model.config.hidden_size

    @torch.no_grad()
    def encode(self, entities: pd.DataFrame) -> tuple[pd.DataFrame, Tensor]:
        """Return the state_rows table and the last layer's states, one fp16 row per token of each distinct text."""
        text_of_entity, texts = pd.factorize(entities["description"])
        tokens = self._tokenizer(list(texts), truncation=True, max_length=self._max_tokens)["input_ids"]
        lengths = np.array([len(ids) for ids in tokens])
        starts = lengths.cumsum() - lengths

        states = torch.empty(int(lengths.sum()), self._width, dtype=torch.float16)
        for chunk in track(chunks_by_length(lengths.tolist(), TOKENS_PER_CHUNK), "Encoding descriptions"):
            ids, mask = pad([tokens[text] for text in chunk], self.hardware.device, self._tokenizer.pad_token_id or 0)
            hidden = self._model(input_ids=ids, attention_mask=mask).last_hidden_state
            rows = torch.from_numpy(starts[chunk])[:, None] + torch.arange(ids.shape[1])
            states[rows[mask.cpu()]] = hidden[mask].to("cpu", torch.float16)

        state_rows = entities[["entity_id"]].assign(start=starts[text_of_entity], length=lengths[text_of_entity])
        return state_rows, states
