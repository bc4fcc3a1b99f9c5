"""Arrays whose sizes only the training dialogues decide, stored with the weights."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor, nn


class Archive(nn.Module):
    def put(self, name: str, array: np.ndarray | Tensor) -> None:
        self.register_buffer(name, torch.as_tensor(array).clone())

    def get(self, name: str) -> Tensor:
        return self.get_buffer(name).cpu()

    def put_incidence(self, name: str, matrix: csr_array) -> None:
        self.put(f"{name}_columns", matrix.indices.astype(np.int32))
        self.put(f"{name}_starts", matrix.indptr.astype(np.int32))

    def get_incidence(self, name: str, width: int) -> csr_array:
        columns, starts = (self.get(f"{name}_{part}").numpy() for part in ("columns", "starts"))
        return csr_array((np.ones(len(columns), np.float32), columns, starts), (len(starts) - 1, width))

    def _load_from_state_dict(self, state_dict: Mapping[str, Tensor], prefix: str, *rest: Any) -> None:
        for name, tensor in state_dict.items():
            self.put(name.removeprefix(prefix), tensor)
