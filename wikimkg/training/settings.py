"""The options of `wikimkg train` and `wikimkg experiment`, and the presets that they adjust."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Literal

from wikimkg.errors import WikimkgError
from wikimkg.models.kerl.settings import KerlSettings, Pooling

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
APPROXIMATE_SHARE = 0.05

Precision = Literal["bf16", "fp32"]
ExperimentName = Literal["ablations", "pooling", "convergence", "description-length"]


@dataclass(frozen=True, kw_only=True)
class Schedule:
    epochs: int = 30
    pretrain_epochs: float = 10
    max_steps: int | None = None
    patience: int = 3
    batch_size: int = 128  # targets
    learning_rate: float = 6e-4
    encoder_learning_rate: float = 2e-5
    self_attention_learning_rate: float = 1e-4
    weight_decay: float = 0.5


PRESETS = {
    "kerl": (KerlSettings(refresh_share=APPROXIMATE_SHARE), Schedule()),
    "kerl-small": (
        KerlSettings(
            history_encoder=MINILM,
            tuned_layers=1,
            context_tokens=64,
            description_hidden_width=512,
            refresh_share=APPROXIMATE_SHARE,
        ),
        Schedule(epochs=6, pretrain_epochs=0.25, learning_rate=1e-3, encoder_learning_rate=1e-4),
    ),
}


# The least and the most of each number.
_LIMITS = {
    **dict.fromkeys(["epochs", "max_steps", "patience", "batch_size", "seeds"], (1, 100_000)),
    "pretrain_epochs": (0, 100_000),
    "learning_rate": (1e-9, 1),
    "dropout": (0, 0.9),
    "refresh_share": (0.001, 1),
    **dict.fromkeys(["context_tokens", "description_tokens"], (3, 8192)),
    "seed": (0, 2**32 - 1),
    "processes": (1, 64),
}


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """What `wikimkg train` and `wikimkg experiment` share. None leaves a setting as the preset has it."""

    graph: Path = Path("artifacts/redial")
    """The graph folder."""
    model: Literal["kerl", "kerl-small"] = "kerl"
    """The preset: the paper's, or one for laptops. It sets whatever has no default here."""
    epochs: int | None = None
    """The most epochs of the main stage."""
    pretrain_epochs: float | None = None
    """The epochs of pre-training, which may be a fraction or 0."""
    max_steps: int | None = None
    """End each stage after this many steps, for a trial."""
    patience: int | None = None
    """Stop after this many epochs with no gain on validation."""
    batch_size: int | None = None
    """The targets that each process takes in one step."""
    learning_rate: float | None = None
    """The peak rate of all but the history encoder and the poolings' self-attention."""
    dropout: float | None = None
    """The dropout on the user's vector."""
    history_encoder: str | None = None
    """The dialogue encoder: a Hugging Face name or a folder."""
    context_tokens: int | None = None
    """How much of a dialogue's end the history encoder reads."""
    descriptions: bool = True
    """Start each entity from its description, not from a random vector."""
    positional_encoding: bool = True
    """Tell the model the order of the mentioned entities."""
    transe: bool = True
    """Pre-train with TransE."""
    contrastive: bool = True
    """Pre-train with the contrastive loss."""
    pooling: Pooling = "attention"
    """How a description's token states become one vector."""
    description_tokens: int | None = None
    """Encode the descriptions anew at this length. The default is the graph's."""
    refresh_share: float | None = None
    """The share of descriptions that each step pools anew, rounded down to 1/2, 1/3 and so on. 1 is exact."""
    device: str | None = None
    """A torch device, such as cpu or cuda:1. The default is a GPU when there is one."""
    precision: Precision | None = None
    """The default is bf16 where the hardware has it natively."""
    processes: int = 1
    """Train with DDP in this many processes, each with a GPU of its own if the device is one."""
    cache: Path | None = None
    """A folder that keeps the frozen layers' output for later runs. By default it is deleted at the end."""

    def check(self) -> None:
        for name, (least, most) in _LIMITS.items():
            if (value := getattr(self, name, None)) is not None and not least <= value <= most:
                raise WikimkgError(f"--{name.replace('_', '-')} is {value}. Make it from {least} to {most}.")

    def resolve(self, dataset: str) -> tuple[KerlSettings, Schedule]:
        """The preset for this dataset, with the options that were given."""
        kerl, schedule = PRESETS[self.model]
        if (self.model, dataset) == ("kerl", "inspired"):
            kerl, schedule = replace(kerl, context_tokens=256), replace(schedule, pretrain_epochs=4)
        return self._applied_to(kerl), self._applied_to(schedule)

    def _applied_to[T: (KerlSettings, Schedule)](self, preset: T) -> T:
        given = {field.name: getattr(self, field.name, None) for field in fields(preset)}
        return replace(preset, **{name: value for name, value in given.items() if value is not None})


@dataclass(frozen=True, kw_only=True)
class TrainSettings(TrainingOptions):
    out: Path | None = None
    """The run folder. The default is a new one in models/, or the one in which this same training was stopped."""
    overwrite: bool = False
    """Replace another run at --out."""
    seed: int = 0
    """Seeds the weights, the order of examples and dropout."""


@dataclass(frozen=True, kw_only=True)
class ExperimentSettings(TrainingOptions):
    out: Path | None = None
    """The folder of the runs, the table and the plot. The default is models/DATASET-MODEL-experiments."""
    seeds: int = 1
    """Train each variant with this many seeds, from 0 up."""
    split: Literal["valid", "test"] = "test"
    """The dialogues that the table scores. To choose a variant, use valid."""
