"""The settings of a build. They are the options of `build` and `deploy`, and the flow's parameters."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args, override

from wikimkg.building.relations import choose_relations
from wikimkg.errors import WikimkgError
from wikimkg.linking.settings import LinkSettings
from wikimkg.wikimedia.hosts import user_agent

Dataset = Literal["redial", "inspired", "custom", "sample"]
BERT_MINI = "google/bert_uncased_L-4_H-256_A-4"


@dataclass(frozen=True, kw_only=True)
class BuildSettings(LinkSettings):
    dataset: Dataset = "redial"
    """The dialogue corpus. `custom` is your own, and `sample` the demo's."""
    data: Path | None = None
    """The corpus's folder or zip. Without it, the corpus is downloaded. For custom: a list of films, or its folder."""
    dialogues: list[Path] = field(default_factory=list)
    """For custom: a JSON Lines file of dialogues in chat form. May be repeated."""
    out: Path | None = None
    """The graph folder. The default is artifacts/DATASET."""
    encoder: str = BERT_MINI
    """The frozen description encoder: a Hugging Face name or a folder."""
    max_tokens: int = 40
    """How many tokens of each description to encode."""
    properties: list[str] = field(default_factory=list)
    """A further relation, by name (screenwriter) or as P1040=film_editor. May be repeated."""
    leads: bool = True
    """Fetch Wikipedia's leads. Without them, descriptions come from Wikidata alone."""
    seed: int = 0
    """Picks the validation and test dialogues of a corpus that has none."""

    @property
    def graph_folder(self) -> Path:
        return self.out or Path("artifacts", self.dataset)

    @override
    def check(self) -> None:
        super().check()
        choose_relations(self.properties)
        if self.dataset not in get_args(Dataset):
            raise WikimkgError(f"There is no dataset {self.dataset!r}. Use one of {', '.join(get_args(Dataset))}.")
        if self.max_tokens < 3:
            raise WikimkgError("--max-tokens must be at least 3, since the encoder adds two of its own.")
        if self.data and self.dataset == "sample":
            raise WikimkgError("The sample is bundled. Leave --data out, or name another --dataset.")
        if self.dialogues and self.dataset != "custom":
            raise WikimkgError(f"{self.dataset} has its own dialogues. To build on yours, add --dataset custom.")

    @override
    def check_contact(self) -> None:
        super().check_contact()
        if self.leads and not self.snapshot:
            user_agent(self.wikipedia_url, self.operator)
