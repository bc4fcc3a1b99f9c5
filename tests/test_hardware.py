import pytest
import torch

from wikimkg.errors import WikimkgError
from wikimkg.hardware import choose_hardware


@pytest.mark.parametrize(("feature", "precision"), [("avx2", "fp32"), ("avx512_bf16", "bf16"), ("amx_bf16", "bf16")])
def test_bf16_only_where_it_is_native(monkeypatch, feature, precision):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {feature: True})
    assert str(choose_hardware("cpu")) == f"device cpu, precision {precision}"


def test_a_gpu_is_taken_when_there_is_one(monkeypatch):
    monkeypatch.setattr(torch.accelerator, "current_accelerator", lambda check_available: torch.device("cuda"))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (7, 5))
    assert str(choose_hardware()) == "device cuda, precision fp32"


@pytest.mark.parametrize("device", ["cuda:99", "abacus"])
def test_a_missing_device_is_an_error_not_a_fallback(device):
    with pytest.raises(WikimkgError, match="Cannot use device"):
        choose_hardware(device)
