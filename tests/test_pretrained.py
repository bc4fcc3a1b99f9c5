import shutil

import pytest
import torch

from tests.commands import run
from wikimkg.errors import WikimkgError
from wikimkg.pretrained import load_encoder


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda folder: (folder / "vocab.txt").unlink(), "vocabulary has 5 tokens"),
        (lambda folder: (folder / "pytorch_model.bin").unlink(), "no file named"),
        (lambda folder: (folder / "pytorch_model.bin").write_text("<html>"), ""),
        (lambda folder: torch.save({"other": torch.ones(1)}, folder / "pytorch_model.bin"), "weights lack"),
        (lambda folder: (folder / "config.json").write_text("{"), "not a valid JSON"),
        (shutil.rmtree, "no such folder"),
    ],
)
def test_a_damaged_encoder_is_refused(tmp_path, tiny_bert, damage, cause):
    folder = shutil.copytree(tiny_bert, tmp_path / "encoder")
    damage(folder)
    with pytest.raises(WikimkgError, match=f"Cannot load the encoder .*{cause}.*--encoder"):
        load_encoder(str(folder), "--encoder")


def test_an_encoder_decoder_gives_its_encoder(tiny_bart):
    assert type(load_encoder(tiny_bart, "--encoder")[1]).__name__ == "BartEncoder"


def test_a_downloaded_encoder_loads_without_asking_the_hub(tmp_path, tiny_bert, wikimedia):
    cached, commit = tmp_path / "models--tiny--bert", "0" * 40
    shutil.copytree(tiny_bert, cached / "snapshots" / commit)
    (cached / "refs").mkdir()
    (cached / "refs/main").write_text(commit)
    code = "from wikimkg.pretrained import load_encoder; load_encoder('tiny/bert', '--encoder')"
    result = run(
        "python", "-c", code, HF_HUB_CACHE=str(tmp_path), HF_ENDPOINT=f"http://127.0.0.1:{wikimedia.server_port}"
    )
    assert result.returncode == 0, result.stderr
    assert wikimedia.requests == []
