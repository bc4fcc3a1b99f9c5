import pandas as pd
import pytest
import torch
from transformers import BertModel, BertTokenizer

from tests import toy
from wikimkg.errors import WikimkgError
from wikimkg.graph.encoding import DescriptionEncoder
from wikimkg.graph.writer import write_graph


def test_states_are_those_of_each_description_alone_with_a_model_like_bert_mini(tmp_path):
    shape = {"hidden_size": 256, "num_hidden_layers": 4, "intermediate_size": 1024, "vocab_size": 30522}
    folder = toy.save_bert(tmp_path, **shape)
    texts = ["hello film", "like " * 100, "a", "hello film", "try 123"]
    entities = pd.DataFrame({"entity_id": list("vwxyz"), "description": texts})
    rows, states = DescriptionEncoder(str(folder), max_tokens=40).encode(entities)

    assert rows["length"].tolist() == [4, 40, 3, 4, 6]
    assert states.shape == (4 + 40 + 3 + 6, 256)
    tokenizer, model = BertTokenizer.from_pretrained(folder), BertModel.from_pretrained(folder)
    for text, start, length in zip(texts, rows["start"], rows["length"], strict=True):
        expected = model(**tokenizer(text, truncation=True, max_length=40, return_tensors="pt")).last_hidden_state[0]
        torch.testing.assert_close(states[start : start + length].float(), expected, atol=2e-3, rtol=1e-3)


def test_more_tokens_than_the_encoder_reads_are_refused(tiny_bert):
    with pytest.raises(WikimkgError, match="at most 512"):
        DescriptionEncoder(str(tiny_bert), max_tokens=513)


@pytest.mark.parametrize(("change", "is_reused"), [(None, True), ("weights", False), ("length", False)])
def test_an_earlier_graphs_states_are_reused_only_if_made_alike(tmp_path, change, is_reused):
    folder, tables = toy.save_bert(tmp_path / "bert"), toy.tables()
    encoder = DescriptionEncoder(str(folder), max_tokens=40)
    tables["state_rows"], states = encoder.encode(tables["entities"])
    (earlier := tmp_path / "graph").mkdir()
    about = {"settings": {"max_tokens": 40}, "sources": {"encoder": encoder.checksum}}
    write_graph(earlier, tables, torch.full_like(states, 77), about)

    if change == "weights":
        toy.save_bert(folder, initializer_range=0.03)
    entities = pd.DataFrame({"entity_id": ["new", "old"], "description": ["hello", "Q1"]})
    _, states = DescriptionEncoder(str(folder), max_tokens=30 if change == "length" else 40).encode(entities, earlier)
    assert (states == 77).all(1).tolist() == [False] * 3 + [is_reused] * 4
