"""The files of a corpus, in a folder or a zip."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, ValidationError

from wikimkg.errors import WikimkgError
from wikimkg.userfiles.columns import Columns
from wikimkg.userfiles.delimited import read_records
from wikimkg.userfiles.text import File, TextFile

MAX_FOLDER_DEPTH = 3


class CorpusFiles:
    """Finds files by name, in any letter case, at the top of `location` or in the nearest subfolder that has them."""

    def __init__(self, location: Path, landmark: str) -> None:
        if not location.exists():
            raise WikimkgError(f"{location} does not exist. Give --data the folder or zip that holds {landmark}.")
        if not location.is_dir() and not zipfile.is_zipfile(location):
            raise WikimkgError(f"{location} is not a folder or a whole zip. Give --data the one that holds {landmark}.")
        root = location if location.is_dir() else zipfile.Path(location)
        self._folder = _folder_with(root, landmark)
        self._files = {file.name.casefold(): file for file in self._folder.iterdir() if file.is_file()}
        self.checksums: dict[str, str] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def text(self, name: str) -> TextFile:
        if name not in self:
            raise WikimkgError(f"{self._folder} has no {name}. Add it, or leave --data out to download the corpus.")
        text = TextFile(self._files[name])
        self.checksums[name] = text.checksum
        return text

    def rows(self, name: str, *headers: str) -> list[tuple[str, list[str]]]:
        """The cells under `headers` in each row, after the place to name in an error."""
        text, columns = self.text(name), Columns({header: [header] for header in headers})
        rows = [(record[0], list(columns.cells(record).values())) for record in read_records(text, columns)]
        if not rows:
            raise WikimkgError(f"{text.path} has a header but no rows. Restore it from the corpus.")
        return rows


def read_dialogue_lines[T: BaseModel](text: TextFile, model: type[T]) -> Iterator[tuple[str, T]]:
    for place, record in text.json_records():
        try:
            yield place, model.model_validate(record)
        except ValidationError as error:
            raise WikimkgError(
                f"{place}: {first_fault(error)}. Mend or remove that line: it must hold one whole dialogue."
            ) from None


def first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    return f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"


def _folder_with(root: File, landmark: str) -> File:
    level = [root]
    for _ in range(MAX_FOLDER_DEPTH):
        found = [folder for folder in level if any(entry.name.casefold() == landmark for entry in folder.iterdir())]
        if len(found) > 1:
            raise WikimkgError(f"Both {found[0]} and {found[1]} hold {landmark}. Give --data one of them.")
        if found:
            return found[0]
        level = [entry for folder in level for entry in folder.iterdir() if entry.is_dir()]
    raise WikimkgError(f"{root} has no {landmark}. Check --data and --dataset, or leave --data out to download it.")
