"""The benchmark's parts run and report what they should. No test judges a time."""

import numpy as np
import pytest

from benchmarks import kerl_step, kerl_synthetic
from wikimkg.errors import WikimkgError
from wikimkg.graph.examples import read_examples
from wikimkg.graph.reader import Graph
from wikimkg.pretrained import load_encoder
from wikimkg.training.settings import TrainSettings


def test_the_report_divides_the_references_time_by_each_paths(toy_graph, tiny_bart, monkeypatch):
    monkeypatch.setattr(kerl_step, "_alone", lambda _, timer, *arguments: timer(*arguments))
    settings = TrainSettings(graph=toy_graph, history_encoder=str(tiny_bart), batch_size=5, device="cpu")
    report = kerl_step.compare(kerl_step.Job(settings, steps=2))
    for name, path in {"speedup": "exact", "speedup_fp32": "exact_fp32", "speedup_approximate": "approximate"}.items():
        assert report[name] * report["paths"][path]["seconds"] == pytest.approx(report["paths"]["reference"]["seconds"])
    assert report.keys() >= {"precision", "peak_gib", "processor", "cache_seconds", "cache_gib"}
    with pytest.raises(WikimkgError, match="only 4 batches"):
        kerl_step.compare(kerl_step.Job(settings, steps=4))


def test_the_synthetic_data_has_redials_sizes(tmp_path):
    graph = Graph(kerl_synthetic.save_graph(tmp_path / "graph"))
    tokenizer, encoder = load_encoder(kerl_synthetic.save_encoder(tmp_path / "encoder"), "")
    examples = read_examples(graph, "train")
    tokens = tokenizer([f"Seeker: {example.context[0].text}" for example in examples])["input_ids"]
    sizes = [len(graph.triples), graph.manifest["files"]["states.safetensors"]["rows"], np.mean([*map(len, tokens)])]
    assert sizes == pytest.approx([104_765, 344_215, 102], rel=0.05)
    assert sum(weight.numel() for weight in encoder.layers.parameters()) == 6 * 7_087_872
