"""Small encoders with random weights, and a small graph, for tests that download nothing."""

import string

import pandas as pd
import pytest
import torch
from transformers import AutoConfig, AutoModel, AutoTokenizer, BertConfig, BertModel

from wikimkg.folders import replacing
from wikimkg.graph.writer import write_graph

VOCABULARY = [
    *["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "seeker", "recommender", "film", "like", "try", "hello"],
    *string.ascii_lowercase + string.digits + string.punctuation,
    *(f"##{character}" for character in string.ascii_lowercase + string.digits),
]
FILMS = 20
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]


def save_bert(folder, **shape):
    """In BERT-mini's file layout: config.json, vocab.txt and pytorch_model.bin."""
    torch.manual_seed(0)
    tiny = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 64}
    model = BertModel(BertConfig(**{"vocab_size": len(VOCABULARY), **tiny, **shape}))
    model.config.save_pretrained(folder)
    torch.save({f"bert.{name}": value for name, value in model.state_dict().items()}, folder / "pytorch_model.bin")
    filler = [f"[unused{number}]" for number in range(model.config.vocab_size - len(VOCABULARY))]
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY + filler))
    return folder


def save_encoder(folder, family, tokenizer_folder):
    torch.manual_seed(0)
    sides = {"layers": 3, "attention_heads": 4, "ffn_dim": 64}
    shape = {
        "bart": {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sides.items()},
        "distilbert": {"n_layers": 3, "n_heads": 4, "hidden_dim": 64},
    }.get(family, {"num_hidden_layers": 3, "num_attention_heads": 4, "intermediate_size": 64})
    config = AutoConfig.for_model(family, vocab_size=len(VOCABULARY), hidden_size=32, pad_token_id=0, **shape)
    AutoModel.from_config(config).save_pretrained(folder)
    AutoTokenizer.from_pretrained(tokenizer_folder).save_pretrained(folder)
    return folder


def utterance_rows(conversation_id, split, messages):
    """`messages` are (role, film numbers), or (role, film numbers, text)."""
    rows, turn = [], -1
    for position, (role, films, *text) in enumerate(messages):
        turn += not position or role != messages[position - 1][0]
        rows.append(
            {
                "conversation_id": conversation_id,
                "split": split,
                "position": position,
                "turn": turn,
                "role": role,
                "text": text[0] if text else " ".join(["hello", *(f"film {film}" for film in films)]),
                "time_offset": None,
                "item_ids": [f"m{film}" for film in films],
                "item_spans": [[] for _ in films],
                "entity_ids": [f"Q{film}" for film in films],
            }
        )
    return rows


def tables(utterances=None):
    """Whoever names film n is recommended film n + 1, in every split."""
    films = range(FILMS)
    links = pd.DataFrame(
        {"item_id": f"m{n}", "title": f"Film {n}", "year": 2000, "entity_id": f"Q{n}", "qid": f"Q{n}"} for n in films
    ).assign(status="linked", confidence=1.0, reason="toy", imdb_id=None, mentions=0, runners_up=[[]] * FILMS)
    triples = pd.DataFrame(
        [(f"Q{n}", "genre", f"Q{100 + n % 3}") for n in films]
        + [(f"Q{n}", "director", f"Q{200 + n % 7}") for n in films],
        columns=["head", "relation", "tail"],
    )
    ids = [*links["entity_id"], *triples["tail"].unique()]
    entities = pd.DataFrame({"entity_id": ids, "qid": ids, "label": ids, "description": ids}).assign(
        kind="other", description_source="label", source_url=None, source_revision=None
    )
    lengths = pd.Series([3 + n % 5 for n in range(len(ids))])
    utterances = utterances or [
        row
        for split in ("train", "valid", "test")
        for n in films
        for row in utterance_rows(f"{split}{n}", split, [("seeker", [n]), ("recommender", [(n + 1) % FILMS])])
    ]
    return {
        "links": links,
        "entities": entities,
        "triples": triples,
        "utterances": pd.DataFrame(utterances),
        "state_rows": pd.DataFrame({"entity_id": ids, "start": lengths.cumsum() - lengths, "length": lengths}),
    }


def save_graph(folder, graph_tables=None):
    graph_tables = graph_tables or tables()
    rows = int(graph_tables["state_rows"]["length"].sum())
    states = torch.randn(rows, 32, generator=torch.Generator().manual_seed(0)).half()
    with replacing(folder) as draft:
        write_graph(draft, graph_tables, states, {"settings": {"dataset": "toy", "encoder": "random"}})
    return folder
