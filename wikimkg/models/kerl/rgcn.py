"""The relational graph convolution (equations 3 and 4)."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from wikimkg.models.kerl.settings import KerlSettings
from wikimkg.models.sparse import SparseMatrix


class Edges(nn.Module):
    """The triples and their inverses, arranged so that a message is computed once however many entities receive it.

    A message is a distinct (relation, sender). Each edge delivers one message to one receiver.
    """

    def __init__(self, triples_T3: Tensor, entities: int, relations: int) -> None:
        super().__init__()
        head, relation, tail = triples_T3.T
        sender, receiver = torch.cat([head, tail]), torch.cat([tail, head])
        kind = torch.cat([relation, relation + relations])
        messages, message_of_edge = (kind * entities + sender).unique(return_inverse=True)
        _, group_of_edge, group_sizes = (kind * entities + receiver).unique(return_inverse=True, return_counts=True)
        weights = 1 / group_sizes[group_of_edge]  # the paper's 1 / Z

        self.messages_per_kind: list[int] = (messages // entities).bincount(minlength=2 * relations).tolist()
        self.senders = SparseMatrix.selecting(messages % entities, entities)
        self.deliver = SparseMatrix(receiver, message_of_edge, weights, (entities, len(messages)))


class RgcnLayer(nn.Module):
    def __init__(self, width: int, output_width: int, kinds: int, bases: int) -> None:
        super().__init__()
        self.bases = nn.Parameter(torch.randn(bases, width, output_width) * width**-0.5)
        self.coefficients = nn.Parameter(torch.randn(kinds, bases) * (bases * kinds) ** -0.5)
        self.self_loop = nn.Linear(width, output_width)

    def forward(self, vectors_ED: Tensor, edges: Edges) -> Tensor:
        weights = torch.einsum("kb,bio->kio", self.coefficients, self.bases)
        sent = edges.senders(vectors_ED).split(edges.messages_per_kind)
        messages = torch.cat([vectors @ weight for vectors, weight in zip(sent, weights, strict=True)])
        return torch.relu_(self.self_loop(vectors_ED) + edges.deliver(messages))


class Rgcn(nn.Module):
    def __init__(self, settings: KerlSettings, triples_T3: Tensor, entities: int, relations: int) -> None:
        super().__init__()
        self.edges = Edges(triples_T3, entities, relations)
        self.layers = nn.ModuleList(
            RgcnLayer(width, output_width, 2 * relations, settings.bases)
            for width, output_width in pairwise((settings.text_width, *settings.graph_widths))
        )

    def forward(self, vectors_ED: Tensor, entities: Tensor) -> Tensor:
        """For each of `entities`, the input and every layer's output, side by side."""
        outputs = [vectors_ED]
        for layer in self.layers:
            outputs.append(layer(outputs[-1], self.edges))
        return torch.cat([output.index_select(0, entities).float() for output in outputs], dim=-1)
