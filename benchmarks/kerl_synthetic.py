"""A graph, dialogues and an encoder of ReDial's and bart-base's sizes, made of noise."""

from pathlib import Path

import numpy as np
import pandas as pd
import torch
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import BartConfig, BartModel, PreTrainedTokenizerFast

from wikimkg.folders import replacing
from wikimkg.graph.writer import write_graph

# Measured on the ReDial graph with MiniLM's states, and on its training contexts with BART's tokenizer.
FILMS, ENTITIES, DESCRIPTIONS, STATE_WIDTH = 6_924, 34_885, 31_398, 384
TRIPLES_AND_TAILS = {
    "cast_member": (70_177, 24_112),
    "director": (6_176, 2_925),
    "genre": (19_807, 339),
    "production_company": (7_194, 1_275),
    "voice_actor": (1_411, 869),
}
DESCRIPTION_TOKENS_AT_QUANTILE = {0: 3, 0.1: 4, 0.25: 5, 0.5: 6, 0.7: 8, 0.8: 10, 0.85: 17, 0.87: 40, 1: 40}
CONTEXT_TOKENS_AT_QUANTILE = {0: 6, 0.1: 33, 0.25: 54, 0.5: 92, 0.75: 138, 0.9: 183, 0.97: 241, 0.99: 292, 1: 450}
SHARE_OF_TURNS_WITH_TARGETS = {1: 0.75, 2: 0.195, 3: 0.04, 4: 0.015}
MENTIONS_PER_CONTEXT = 4.8
DIALOGUES, WORDS = 5_000, 1_000


def save_graph(folder: Path) -> Path:
    dice = np.random.default_rng(0)
    ids = np.array([f"Q{number}" for number in range(ENTITIES)])
    links = pd.DataFrame(dict.fromkeys(["item_id", "title", "entity_id", "qid"], ids[:FILMS])).assign(
        year=2000,
        status="linked",
        confidence=1.0,
        reason="",
        imdb_id=None,
        mentions=0,
        runners_up=pd.Series([[]] * FILMS),
    )
    entities = pd.DataFrame(dict.fromkeys(["entity_id", "qid", "label", "description"], ids)).assign(
        kind="other", description_source="label", source_url=None, source_revision=None
    )
    relations = []
    for name, (triples, tails) in TRIPLES_AND_TAILS.items():
        tail = np.resize(dice.choice(ids[FILMS:], tails, replace=False), triples)
        relations.append(pd.DataFrame({"head": dice.choice(ids[:FILMS], triples), "relation": name, "tail": tail}))
    lengths = _draw(DESCRIPTION_TOKENS_AT_QUANTILE, DESCRIPTIONS, dice)
    text = np.arange(ENTITIES) % DESCRIPTIONS
    starts = lengths.cumsum() - lengths
    tables = {
        "links": links,
        "entities": entities,
        "triples": pd.concat(relations).drop_duplicates(),
        "utterances": _utterances(ids, dice),
        "state_rows": pd.DataFrame({"entity_id": ids, "start": starts[text], "length": lengths[text]}),
    }
    states = torch.randn(int(lengths.sum()), STATE_WIDTH, generator=torch.Generator().manual_seed(0)).half()
    with replacing(folder) as draft:
        write_graph(draft, tables, states, {"settings": {"dataset": "synthetic", "encoder": "random"}})
    return folder


def save_encoder(folder: Path) -> Path:
    """Each word is one token. The decoder, which KERL's recommender drops, has one layer."""
    words = ["<pad>", "<unk>", *(f"w{number}" for number in range(WORDS))]
    tokenizer = Tokenizer(models.WordLevel({word: number for number, word in enumerate(words)}, "<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>", unk_token="<unk>").save_pretrained(folder)
    torch.manual_seed(0)
    shape = {"d_model": 768, "encoder_layers": 6, "encoder_attention_heads": 12, "encoder_ffn_dim": 3072}
    BartModel(BartConfig.from_dict({"vocab_size": len(words), "decoder_layers": 1, **shape})).save_pretrained(folder)
    return folder


def _utterances(ids: np.ndarray, dice: np.random.Generator) -> pd.DataFrame:
    rows: list[tuple[object, ...]] = []
    for dialogue, tokens in enumerate(_draw(CONTEXT_TOKENS_AT_QUANTILE, DIALOGUES, dice)):
        text = " ".join(f"w{number}" for number in dice.integers(WORDS, size=tokens - 1))  # the role is a token too
        mentioned = list(dice.choice(ids, dice.poisson(MENTIONS_PER_CONTEXT)))
        targets = dice.choice(list(SHARE_OF_TURNS_WITH_TARGETS), p=list(SHARE_OF_TURNS_WITH_TARGETS.values()))
        films = list(dice.choice(ids[:FILMS], targets, replace=False))
        rows += [
            (str(dialogue), 0, "seeker", text, [], [], mentioned),
            (str(dialogue), 1, "recommender", "", films, [[] for _ in films], films),
        ]
    columns = ["conversation_id", "turn", "role", "text", "item_ids", "item_spans", "entity_ids"]
    table = pd.DataFrame(rows, columns=columns)
    return table.assign(split="train", position=table["turn"], time_offset=None)


def _draw(value_at_quantile: dict[float, int], count: int, dice: np.random.Generator) -> np.ndarray:
    drawn = np.interp(dice.random(count), list(value_at_quantile), list(value_at_quantile.values()))
    return drawn.round().astype(int)
