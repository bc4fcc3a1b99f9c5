"""DDP for real, in two processes."""

import pandas as pd
import pytest
import torch

from wikimkg.errors import WikimkgError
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


def test_two_processes_take_both_stages_and_an_odd_number_of_batches(train):
    run = train(epochs=2, batch_size=7, processes=2)
    steps = pd.read_csv(run / "log.csv")["stage"].value_counts().to_dict()
    assert steps == {"pre-training": 2, "training": 4, "validation": 2}


def test_one_process_tells_the_user_what_stopped_them_all(train, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run/notes.txt").touch()
    with pytest.raises(WikimkgError, match="is not a wikimkg run"):
        train(processes=2)
