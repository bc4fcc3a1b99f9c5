import shutil

import pytest
import torch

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
