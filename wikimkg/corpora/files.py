"""The files of a corpus, in a folder or a zip, as people really save them."""

import csv
import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from charset_normalizer import from_bytes

from wikimkg.errors import WikimkgError

MAX_FILE_BYTES = 1 << 30
MAX_FOLDER_DEPTH = 3
MAX_LINES_ABOVE_HEADER = 50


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

    def lines(self, name: str) -> Iterator[tuple[str, str]]:
        """Each line that is not blank, after the place to name in an error."""
        path, found = str(self._file(name)), False
        for number, line in enumerate(io.StringIO(self._text(name), newline=None), 1):
            if line.strip():
                found = True
                yield f"{path}, line {number}", line
        if not found:
            raise WikimkgError(f"{path} is empty. Restore it from the corpus.")

    def rows(self, name: str, columns: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
        """The trimmed cells of `columns` in each row that is not blank, after the place to name in an error."""
        path = str(self._file(name))
        lines = io.StringIO(self._text(name), newline=None).readlines()
        header_line, delimiter, header = _find_header(path, lines, columns)
        wanted = [header.index(column.casefold()) for column in columns]
        reader = csv.reader(lines[header_line:], delimiter=delimiter, strict=True, skipinitialspace=True)
        place, found = f"{path}, line {header_line + 1}", False
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells):
                    if len(cells) <= max(wanted) or any(cells[len(header) :]):
                        raise WikimkgError(
                            f"{place}: {len(cells)} cells, but the header has {len(header)}. "
                            f"Complete the row, or put double quotes around a cell that holds {delimiter!r}."
                        )
                    found = True
                    yield place, [cells[index] for index in wanted]
                place = f"{path}, line {header_line + reader.line_num + 1}"
        except csv.Error as error:
            raise WikimkgError(f"{place}: {error}. Check the row's double quotes.") from None
        if not found:
            raise WikimkgError(f"{path} has a header but no rows. Restore it from the corpus.")

    def _file(self, name: str) -> Path | zipfile.Path:
        if name not in self:
            raise WikimkgError(f"{self._folder} has no {name}. Add it, or leave --data out to download the corpus.")
        return self._files[name]

    def _text(self, name: str) -> str:
        file = self._file(name)
        size = file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
        if size > MAX_FILE_BYTES:
            raise WikimkgError(
                f"{file} is over the limit of {MAX_FILE_BYTES >> 20} MiB. Check that it is the right file."
            )
        try:
            content = file.read_bytes()
        except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
            raise WikimkgError(f"Cannot unpack {file}: {error}. Download the zip again.") from None
        self.checksums[name] = hashlib.sha256(content).hexdigest()
        text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
        if text is None:
            raise WikimkgError(f"{file} is not text. Save it as UTF-8.")
        return str(text)


def _folder_with(root: Path | zipfile.Path, landmark: str) -> Path | zipfile.Path:
    level = [root]
    for _ in range(MAX_FOLDER_DEPTH):
        found = [folder for folder in level if any(entry.name.casefold() == landmark for entry in folder.iterdir())]
        if len(found) > 1:
            raise WikimkgError(f"Both {found[0]} and {found[1]} hold {landmark}. Give --data one of them.")
        if found:
            return found[0]
        level = [entry for folder in level for entry in folder.iterdir() if entry.is_dir()]
    raise WikimkgError(f"{root} has no {landmark}. Check --data and --dataset, or leave --data out to download it.")


def _find_header(path: str, lines: Sequence[str], columns: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its folded cells."""
    for number, line in enumerate(lines[:MAX_LINES_ABOVE_HEADER], 1):
        for delimiter in "\t,;|":
            header = [cell.strip().strip('"').strip().casefold() for cell in line.split(delimiter)]
            if all(column.casefold() in header for column in columns):
                return number, delimiter, header
    raise WikimkgError(f"{path} has no header row with the columns {', '.join(columns)}. Add one.")
