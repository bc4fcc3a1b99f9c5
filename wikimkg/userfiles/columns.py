"""Find a table's columns under the names that people give them."""

import re
from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from wikimkg.errors import WikimkgError
from wikimkg.userfiles.text import Record


class Columns:
    """Each field's accepted headers, best first. Letter case, spaces and punctuation in a header do not count."""

    def __init__(self, required: Mapping[str, Sequence[str]], optional: Mapping[str, Sequence[str]] | None = None):
        self.required = required
        self._accepted = {**required, **(optional or {})}
        self._located: dict[tuple[str, ...], dict[str, str]] = {}

    def locate(self, headers: Iterable[str]) -> dict[str, str]:
        """The header of each field that is there. Empty unless all required fields are."""
        headers = tuple(headers)
        if headers not in self._located:
            present = {_plain(header): header for header in reversed(headers)}
            found = {
                field: present[name]
                for field, names in self._accepted.items()
                for name in map(_plain, reversed(names))
                if name in present
            }
            self._located[headers] = found if found.keys() >= self.required.keys() else {}
        return self._located[headers]

    def cells(self, record: Record) -> dict[str, str]:
        """Every field as trimmed text, which is empty where the record has no value."""
        place, values = record
        if not (headers := self.locate(values)):
            raise WikimkgError(f"{place}: expected {self}, but found {', '.join(values)[:200] or 'nothing'}.")
        cells = dict.fromkeys(self._accepted, "")
        for field, header in headers.items():
            if not pd.api.types.is_scalar(value := values[header]):
                raise WikimkgError(f"{place}: {header} holds more than one value. Make it a text or a number.")
            if not pd.isna(value):
                cells[field] = str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()
        return cells

    def __str__(self) -> str:
        names = [names[0] for names in self.required.values()]
        return f"the column{'s' * (len(names) > 1)} {', '.join(names)}"


def whole_number(cell: str) -> str:
    """Undo the ".0" with which spreadsheets and pandas save an id."""
    return re.sub(r"^(\d+)[.,]00?$", r"\1", cell)


def _plain(header: str) -> str:
    return re.sub(r"[\W_]", "", header).casefold()
