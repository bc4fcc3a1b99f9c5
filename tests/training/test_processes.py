"""DDP for real, in two processes."""

import shutil

import pandas as pd
import pytest
import torch

from wikimkg.evaluation.report import evaluate_run

TWO_GPUS = pytest.param("cuda", marks=pytest.mark.skipif(torch.cuda.device_count() < 2, reason="needs two GPUs"))


@pytest.mark.parametrize("device", ["cpu", TWO_GPUS])
def test_two_processes_learn_as_one_does_from_both_their_batches(train, tmp_path, device):
    same = {
        "epochs": 3,
        "pretrain_epochs": 0,
        "dropout": 0,
        "precision": "fp32",
        "refresh_share": 0.3,
        "device": device,
    }
    one = train(**same, batch_size=10, out=tmp_path / "one")
    two = train(**same, batch_size=5, processes=2, out=tmp_path / "two")
    logs = [pd.read_csv(run / "log.csv").drop(columns="seconds") for run in (one, two)]
    pd.testing.assert_frame_equal(*logs, rtol=1e-3)
    assert logs[1]["loss"].iloc[-1] < logs[1]["loss"].iloc[0] - 0.1
    assert evaluate_run(one, precision="fp32")["all"] == evaluate_run(two, precision="fp32")["all"]


def test_two_processes_resume_to_the_same_weights(train, tmp_path):
    """With both stages, and three batches for the two. A folder in the weights' place stops the first try."""
    same = {"epochs": 2, "batch_size": 7, "processes": 2, "refresh_share": 0.3}
    straight = train(**same, out=tmp_path / "straight")
    steps = pd.read_csv(straight / "log.csv")["stage"].value_counts().to_dict()
    assert steps == {"pre-training": 2, "training": 4, "validation": 2}

    run = shutil.copytree(straight, tmp_path / "run", ignore=shutil.ignore_patterns("weights.*"))
    (run / "run.json").write_text((run / "run.json").read_text().replace('"finished": true', '"finished": false'))
    (run / "weights.safetensors").mkdir()
    with pytest.raises(IsADirectoryError):
        train(**same)
    assert (run / "unfinished/checkpoint.safetensors").exists()
    (run / "weights.safetensors").rmdir()
    assert (train(**same) / "weights.safetensors").read_bytes() == (straight / "weights.safetensors").read_bytes()
