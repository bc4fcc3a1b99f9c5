"""A text file, on disk or in a zip, and its lines."""

import hashlib
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes
from pydantic_core import from_json

from wikimkg.errors import WikimkgError

type File = Path | zipfile.Path
type Record = tuple[str, dict[str, object]]  # the place to name in an error, and the fields

MAX_FILE_BYTES = 1 << 30


def read_bytes(file: File) -> bytes:
    if not file.is_file():
        raise WikimkgError(f"There is no file {file}. Check its name.")
    size = file.stat().st_size if isinstance(file, Path) else file.root.getinfo(file.at).file_size
    if size > MAX_FILE_BYTES:
        raise WikimkgError(f"{file} is over the limit of {MAX_FILE_BYTES >> 20} MiB. Check that it is the right file.")
    try:
        return file.read_bytes()
    except (zipfile.BadZipFile, zlib.error, RuntimeError) as error:
        raise WikimkgError(f"Cannot unpack {file}: {error}. Download the zip again.") from None


class TextFile:
    def __init__(self, file: File) -> None:
        content = read_bytes(file)
        self.path = str(file)
        self.checksum = hashlib.sha256(content).hexdigest()
        text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0).best()
        if text is None or "\0" in str(text):
            raise WikimkgError(f"{file} is not a text file. Save it as UTF-8 text, or a spreadsheet as CSV.")
        if text.encoding == "cp1252" and re.search(rb"\xc3[\xa0-\xbc]|\xe2\x80", content):
            raise WikimkgError(f"{file} mixes UTF-8 with another encoding. Save all of it as UTF-8.")
        self.lines = io.StringIO(str(text), newline=None).readlines()
        if self.lines and self.lines[0].startswith("```"):  # pasted from a chat, with its code fence
            self.lines = ["\n" if line.startswith("```") else line for line in self.lines]
        if not any(map(str.strip, self.lines)):
            raise WikimkgError(f"{file} is empty. Restore its content.")

    def filled_lines(self) -> Iterator[tuple[str, str]]:
        """Each line that is not blank, trimmed, after the place to name in an error."""
        for number, line in enumerate(self.lines, 1):
            if trimmed := line.strip():
                yield f"{self.path}, line {number}", trimmed

    def json_records(self) -> Iterator[Record]:
        """The objects of JSON Lines, or of one JSON array."""
        values: Iterable[tuple[str, object]]
        if next(self.filled_lines())[1].startswith("["):
            array = _parse(self.path, "".join(self.lines))
            values = ((f"{self.path}, record {number}", value) for number, value in enumerate(array, 1))
        else:
            values = ((place, _parse(place, line)) for place, line in self.filled_lines())
        for place, value in values:
            if not isinstance(value, dict):
                raise WikimkgError(f"{place}: this is not a JSON object. Mend or remove it.")
            yield place, value


def _parse(place: str, text: str) -> Any:
    try:
        return from_json(text)
    except ValueError as error:
        cause = str(error).replace("line 1 column", "column")
        raise WikimkgError(
            f"{place}: invalid JSON, {cause}. Mend it, so that each line holds one whole object."
        ) from None
