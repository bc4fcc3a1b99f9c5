"""The options of `wikimkg train` and `wikimkg experiment`, which adjust a model's preset."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from wikimkg.errors import WikimkgError

MINILM = "sentence-transformers/all-MiniLM-L6-v2"

Precision = Literal["bf16", "fp32"]
Pooling = Literal["attention", "mean", "cls"]
WordVectors = Literal["static", "pretrained", "adapted"]
ExperimentName = Literal["ablations", "pooling", "convergence", "description-length", "word-vectors"]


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
    model: str = "kerl"
    """The preset: turnrec, kmte, kerl or kerl-small. It sets whatever has no default here."""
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
    """The peak rate of all but the history encoder and KERL's self-attention."""
    dropout: float | None = None
    """The dropout on the user's vector, and in TurnRec and KMTE on its inputs too."""
    history_encoder: str | None = None
    """The dialogue encoder: a Hugging Face name or a folder."""
    context_tokens: int | None = None
    """KERL: how much of a dialogue's end the history encoder reads."""
    descriptions: bool = True
    """KERL: start each entity from its description, not from a random vector."""
    positional_encoding: bool = True
    """KERL: tell the model the order of the mentioned entities."""
    transe: bool = True
    """KERL: pre-train with TransE."""
    contrastive: bool = True
    """KERL: pre-train with the contrastive loss."""
    pooling: Pooling = "attention"
    """KERL: how a description's token states become one vector."""
    description_tokens: int | None = None
    """KERL: encode the descriptions anew at this length. The default is the graph's."""
    refresh_share: float | None = None
    """KERL: the share of descriptions that each step pools anew, rounded down to 1/2, 1/3 and so on. 1 is exact."""
    word_vectors: WordVectors = "adapted"
    """KMTE: the encoder's input embeddings, its output, or its output after adapting it to the dialogues."""
    device: str | None = None
    """A torch device, such as cpu or cuda:1. The default is a GPU when there is one."""
    precision: Precision | None = None
    """The default is bf16 where the hardware has it natively."""
    processes: int = 1
    """Train with DDP in this many processes, each with a GPU of its own if the device is one."""
    cache: Path | None = None
    """A folder that keeps the encoder's frozen output for later runs. By default it is deleted at the end."""

    def check(self) -> None:
        for name, (least, most) in _LIMITS.items():
            if (value := getattr(self, name, None)) is not None and not least <= value <= most:
                raise WikimkgError(f"--{name.replace('_', '-')} is {value}. Make it from {least} to {most}.")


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
