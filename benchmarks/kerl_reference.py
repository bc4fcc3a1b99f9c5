"""KERL's recommender, written straight from the paper's equations: the baseline for speed and the oracle for tests.

Batches are padded, each target has its own copy of its context, and the R-GCN loops over relations. It shares no
computation with the package. It has no dropout.
"""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from wikimkg.graph.examples import Context, Example
from wikimkg.graph.reader import Graph
from wikimkg.models.kerl.model import Kerl


class Attention(nn.Module):
    """Equations 1 and 8."""

    def __init__(self, width: int, attention_width: int) -> None:
        super().__init__()
        self.projection = nn.Linear(width, attention_width)
        self.query = nn.Linear(attention_width, 1, bias=False)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        scores = self.query(torch.tanh(self.projection(states))).squeeze(-1)
        weights = torch.softmax(scores.masked_fill(~real, -1e30), dim=1) * real
        return torch.bmm(weights.unsqueeze(1), states).squeeze(1)


class TextVector(nn.Module):
    """Multi-head self-attention, then equations 1 and 2."""

    def __init__(self, width: int, heads: int, attention_width: int, hidden_width: int, output_width: int) -> None:
        super().__init__()
        self.self_attention = nn.MultiheadAttention(width, heads, batch_first=True)
        self.attention = Attention(width, attention_width)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(width), nn.Linear(width, hidden_width), nn.GELU(), nn.Linear(hidden_width, output_width)
        )

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        mixed, _ = self.self_attention(states, states, states, key_padding_mask=~real, need_weights=False)
        vectors: Tensor = self.feed_forward(self.attention(mixed, real))
        return vectors


class GraphLayer(nn.Module):
    """Equation 3. Each relation's matrix is a mix of shared bases."""

    def __init__(self, width: int, output_width: int, relations: int, bases: int) -> None:
        super().__init__()
        self.bases = nn.Parameter(torch.empty(bases, width, output_width))
        self.coefficients = nn.Parameter(torch.empty(relations, bases))
        self.self_loop = nn.Linear(width, output_width)

    def forward(self, vectors: Tensor, edges_by_relation: Sequence[Tensor]) -> Tensor:
        total = self.self_loop(vectors)
        for relation, (senders, receivers) in enumerate(edges_by_relation):
            weight = (self.coefficients[relation, :, None, None] * self.bases).sum(0)
            neighbours = torch.bincount(receivers)[receivers]
            total = total.index_add(0, receivers, vectors.index_select(0, senders) @ weight / neighbours[:, None])
        return torch.relu(total)


class Rows(NamedTuple):
    """Contexts, padded to the longest of their batch."""

    tokens: Tensor
    real_tokens: Tensor
    entities: Tensor
    real_entities: Tensor


class ReferenceKerl(nn.Module):
    def __init__(self, model: Kerl, graph: Graph, device: torch.device) -> None:
        """Take the shapes and weights of `model`, and everything else from the graph's tables."""
        super().__init__()
        self.settings = settings = model.settings
        self.device = device
        # Small chunks suit a processor's caches, and large ones keep a GPU busy.
        self.contexts_per_chunk, self.descriptions_per_chunk = (8, 128) if device.type == "cpu" else (256, 8192)
        index = {entity_id: row for row, entity_id in enumerate(graph.entities["entity_id"])}
        names = sorted(set(graph.triples["relation"]))
        triples = [(index[head], names.index(name), index[tail]) for head, name, tail in graph.triples.to_numpy()]
        self.triples = torch.tensor(triples, device=device)
        forward = [self.triples[self.triples[:, 1] == relation][:, [0, 2]].T for relation in range(len(names))]
        self.edges = forward + [edges.flip(0) for edges in forward]
        self.entity_of_item = torch.tensor([index[entity_id] for entity_id in graph.links["entity_id"]], device=device)
        self.log_share_of_item = model.recommender.log_share_of_item.to(device)

        states = graph.load_states()
        spans = graph.state_rows.set_index("entity_id").loc[list(index), ["start", "length"]].to_numpy()
        self.states, self.real_states = self._pad([states[start : start + length].float() for start, length in spans])

        self.tokenizer = model.recommender.history.tokenizer
        self.encoder = copy.deepcopy(model.recommender.history.encoder)
        self.encoder.set_attn_implementation("sdpa")  # transformers' default
        attention = (settings.attention_heads, settings.attention_width)
        width, widths = settings.entity_width, (settings.text_width, *settings.graph_widths)
        self.description = TextVector(
            states.shape[1], *attention, settings.description_hidden_width, settings.text_width
        )
        self.history = TextVector(self.encoder.config.hidden_size, *attention, width, width)
        self.layers = nn.ModuleList(
            GraphLayer(widths[n], widths[n + 1], len(self.edges), settings.bases) for n in range(len(widths) - 1)
        )
        self.relations = nn.Parameter(torch.empty(len(names), width))
        self.positions = nn.Parameter(torch.empty(settings.context_entities, width))
        self.entity_attention = Attention(width, settings.attention_width)
        self.gate = nn.Linear(2 * width, 1)
        self.load_state_dict(self.state_dict() | {name_here(name): value for name, value in model.named_parameters()})
        self.to(device)

    def description_chunks(self) -> list[tuple[Tensor, Tensor]]:
        chunks = (tensor.split(self.descriptions_per_chunk) for tensor in (self.states, self.real_states))
        return list(zip(*chunks, strict=True))

    def description_vectors(self) -> Tensor:
        return torch.cat([self.description(*chunk) for chunk in self.description_chunks()])

    def entity_vectors(self, description_vectors: Tensor) -> Tensor:
        """Equation 4."""
        outputs = [description_vectors]
        for layer in self.layers:
            outputs.append(layer(outputs[-1], self.edges))
        return torch.cat(outputs, dim=1)

    def rows(self, contexts: Sequence[Context]) -> Rows:
        texts = [" ".join(f"{turn.role.title()}: {turn.text}" for turn in context) for context in contexts]
        tokens = self.tokenizer(texts, truncation=True, max_length=self.settings.context_tokens)["input_ids"]
        mentions = [[entity for turn in context for entity in turn.entities] for context in contexts]
        latest_first = [entities[::-1][: self.settings.context_entities] for entities in mentions]
        return Rows(
            *self._pad([torch.tensor(ids) for ids in tokens]),
            *self._pad([torch.tensor(entities, dtype=torch.long) for entities in latest_first]),
        )

    def user_views(self, rows: Rows, entities: Tensor) -> tuple[Tensor, Tensor]:
        """Equations 7, 8 and 9."""
        positioned = entities[rows.entities] + self.positions[: rows.entities.shape[1]]
        states = self.encoder(input_ids=rows.tokens, attention_mask=rows.real_tokens).last_hidden_state
        return self.entity_attention(positioned, rows.real_entities), self.history(states, rows.real_tokens)

    def summed_loss(self, by_entities: Tensor, by_words: Tensor, items: Tensor, targets: Tensor) -> Tensor:
        """Equations 11, 12 and 13. Two ids of one film split its probability."""
        beta = torch.sigmoid(self.gate(torch.cat([by_entities, by_words], dim=1)))
        user = beta * by_entities + (1 - beta) * by_words
        return functional.cross_entropy(user @ items.T + self.log_share_of_item, targets, reduction="sum")

    def backpropagate(self, batch: Sequence[Example], description_vectors: Tensor) -> float:
        """Accumulate the gradients of the mean recommendation loss in chunks, and return that loss.

        `description_vectors` come from a pass with no gradient. A machine with memory for every activation would not
        need that pass, so it is left to the caller, who does not time it.
        """
        rows = self.rows([example.context for example in batch for _ in example.targets])
        targets = torch.tensor([target for example in batch for target in example.targets], device=self.device)
        descriptions = description_vectors.detach().requires_grad_()
        computed = self.entity_vectors(descriptions)
        # Each chunk adds to the gradients of the rows in use, and the graph is passed through once at the end.
        used, inverse = torch.cat([self.entity_of_item, rows.entities.flatten()]).unique(return_inverse=True)
        computed = computed[used]
        entities = computed.detach().requires_grad_()
        items, mentions = inverse.split([len(self.entity_of_item), rows.entities.numel()])
        rows = rows._replace(entities=mentions.view_as(rows.entities))

        total = torch.zeros((), device=self.device)
        for start in range(0, len(targets), self.contexts_per_chunk):
            chunk = slice(start, start + self.contexts_per_chunk)
            views = self.user_views(Rows(*(column[chunk] for column in rows)), entities)
            loss = self.summed_loss(*views, entities.index_select(0, items), targets[chunk]) / len(targets)
            loss.backward()
            total += loss.detach()
        computed.backward(entities.grad)
        assert descriptions.grad is not None
        gradients = descriptions.grad.split(self.descriptions_per_chunk)
        for (states, real), gradient in zip(self.description_chunks(), gradients, strict=True):
            self.description(states, real).backward(gradient)
        return total.item()

    def pretraining_loss(self, batch: Sequence[Example], drawn: Tensor, others: Tensor) -> Tensor:
        """Equations 5, 6 and 10, on the triples `drawn`. Half of `others` replace tails, and half heads."""
        entities, margin = self.entity_vectors(self.description_vectors()), self.settings.margin
        head, relation, tail = self.triples[drawn].T

        def distance(head: Tensor, tail: Tensor) -> Tensor:
            return (entities[head] + self.relations[relation] - entities[tail]).square().sum(1).sqrt()

        tails, heads = others.chunk(2)
        broken = [distance(head, other) for other in tails] + [distance(other, tail) for other in heads]
        transe = -functional.logsigmoid(margin - distance(head, tail))
        for broken_distance in broken:
            transe = transe - functional.logsigmoid(broken_distance - margin) / len(broken)

        batch = [example for example in batch if any(turn.entities for turn in example.context)]
        views = self.user_views(self.rows([example.context for example in batch]), entities)
        terms = []
        for one, other in (views, views[::-1]):
            for row, example in enumerate(batch):
                negatives = [n for n, rival in enumerate(batch) if rival.dialogue != example.dialogue]
                similarities = functional.cosine_similarity(one[row, None], other[[row, *negatives]])
                terms.append(-torch.log_softmax(similarities / self.settings.temperature, dim=0)[0])
        return transe.mean() + self.settings.contrastive_weight * torch.stack(terms).mean()

    def _pad(self, sequences: list[Tensor]) -> tuple[Tensor, Tensor]:
        real = pad_sequence([torch.ones(len(sequence), dtype=torch.bool) for sequence in sequences], batch_first=True)
        return pad_sequence(sequences, batch_first=True).to(self.device), real.to(self.device)


def name_here(name_in_package: str) -> str:
    renamings = {
        "recommender.": "",
        "history.encoder.": "encoder.",
        "descriptions.": "description.",
        "rgcn.": "",
        "pooling.query_key_value.": "self_attention.in_proj_",
        "pooling.output.": "self_attention.out_proj.",
        "pooling.": "",
    }
    for there, here in renamings.items():
        name_in_package = name_in_package.replace(there, here)
    return name_in_package
