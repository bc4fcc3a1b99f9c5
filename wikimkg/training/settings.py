"""The options of `wikimkg train`, and the presets that they adjust."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

from wikimkg.errors import WikimkgError
from wikimkg.models.kerl.settings import KerlSettings

MINILM = "sentence-transformers/all-MiniLM-L6-v2"

Precision = Literal["bf16", "fp32"]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int = 30
    pretrain_epochs: float = 10
    max_steps: int | None = None
    patience: int = 3
    batch_size: int = 128  # targets
    learning_rate: float = 6e-4
    encoder_learning_rate: float = 2e-5


PRESETS = {
    "kerl": (KerlSettings(), Schedule()),
    "kerl-small": (
        KerlSettings(history_encoder=MINILM, tuned_layers=1, context_tokens=64, refresh_share=0.05),
        Schedule(epochs=6, pretrain_epochs=0.25, learning_rate=1e-3, encoder_learning_rate=1e-4),
    ),
}


@dataclass(frozen=True, kw_only=True)
class TrainSettings:
    graph: Path = Path("artifacts/redial")
    """The graph folder."""
    model: Literal["kerl", "kerl-small"] = "kerl"
    """The preset: the paper's, or one for laptops."""
    out: Path | None = None
    """The run folder. The default is a new one in models/."""
    overwrite: bool = False
    """Replace a trained run at --out."""
    epochs: int | None = None
    """The most epochs of the main stage. The default is the preset's."""
    pretrain_epochs: float | None = None
    """The epochs of pre-training, which may be a fraction or 0. The default is the preset's."""
    max_steps: int | None = None
    """End each stage after this many steps, for a trial."""
    batch_size: int | None = None
    """The targets in one step. The default is the preset's."""
    history_encoder: str | None = None
    """The dialogue encoder: a Hugging Face name or a folder. The default is the preset's."""
    seed: int = 0
    """Seeds the weights, the order of examples and dropout."""
    device: str | None = None
    """A torch device, such as cpu or cuda:1. The default is a GPU when there is one."""
    precision: Precision | None = None
    """The default is bf16 where the hardware has it natively."""

    def check(self) -> None:
        for name, least in {"epochs": 1, "pretrain_epochs": 0, "max_steps": 1, "batch_size": 1, "seed": 0}.items():
            if (value := getattr(self, name)) is not None and not least <= value < 2**32:
                raise WikimkgError(f"--{name.replace('_', '-')} is {value}. Make it from {least} to {2**32 - 1}.")

    def resolve(self, dataset: str) -> tuple[KerlSettings, Schedule]:
        """The preset for this dataset, with the options that were given."""
        kerl, schedule = PRESETS[self.model]
        if (self.model, dataset) == ("kerl", "inspired"):
            kerl, schedule = replace(kerl, context_tokens=256), replace(schedule, pretrain_epochs=4)
        return self._applied_to(kerl), self._applied_to(schedule)

    def _applied_to[T: (KerlSettings, Schedule)](self, preset: T) -> T:
        given = {field.name: getattr(self, field.name, None) for field in fields(preset)}
        return replace(preset, **{name: value for name, value in given.items() if value is not None})
