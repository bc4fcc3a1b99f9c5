"""A turn's vector as the sum of its tokens'. It recommends nearly as well as the encoder, at a fraction of the time."""

from collections.abc import Sequence
from itertools import batched

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import PreTrainedTokenizerBase

from wikimkg.models.films import Standardiser
from wikimkg.models.text import MOST_SAMPLED, TextVectors, Tokens, tokenize
from wikimkg.models.turnrec.matrices import incidence, rarity, weighted


class TokenVectors(nn.Module):
    table_ND: Tensor

    def __init__(self, tokenizer: PreTrainedTokenizerBase, width: int, max_tokens: int) -> None:
        super().__init__()
        self._tokenizer, self._max_tokens = tokenizer, max_tokens
        self._tokens_of: dict[str, Tokens] = {}
        self.standardiser = Standardiser(width)
        self.register_buffer("table_ND", torch.zeros(len(tokenizer), width))

    @torch.no_grad()
    def fit(self, encoder: TextVectors, texts: Sequence[str]) -> None:
        """A token's vector is the encoder's for that token alone. It weighs more the fewer of the texts have it."""
        texts = list(dict.fromkeys(texts))
        self._tokens_of = dict(zip(texts, tokenize(self._tokenizer, texts, self._max_tokens), strict=True))
        holders = incidence(list(self._tokens_of.values()), len(self.table_ND))
        marks = encoder.tokenize([""])[0]
        alone = [[*marks[:1], token, *marks[1:]] for token in range(len(self.table_ND))]
        table_ND = torch.cat([encoder.vectors_of(some).cpu() for some in batched(alone, 8192)]).float()
        centre_D = table_ND[torch.from_numpy(holders.sum(0) > 0)].mean(0)
        self.table_ND.copy_((table_ND - centre_D) * torch.from_numpy(rarity(holders)).sqrt()[:, None])
        self.standardiser.fit(self._sums(texts[:: 1 + len(texts) // MOST_SAMPLED]))

    def forward(self, texts: Sequence[str]) -> Tensor:
        vectors: Tensor = self.standardiser(self._sums(texts))
        return vectors

    def _sums(self, texts: Sequence[str]) -> Tensor:
        new = [text for text in texts if text not in self._tokens_of]
        tokens_of = dict(zip(new, tokenize(self._tokenizer, new, self._max_tokens), strict=True))
        tokens = [tokens_of[text] if text in tokens_of else self._tokens_of[text] for text in texts]
        return functional.normalize(weighted(incidence(tokens, len(self.table_ND)), self.table_ND))
