"""A user's list of films, from a file or a DataFrame, as a catalogue."""

import io
import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import PurePath

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from wikimkg.errors import WikimkgError
from wikimkg.titles import YEAR, Film, catalogue_of, full_title, split_title
from wikimkg.userfiles.columns import Columns, whole_number
from wikimkg.userfiles.delimited import find_header, read_records
from wikimkg.userfiles.text import MAX_FILE_BYTES, File, Record, TextFile, read_bytes

log = logging.getLogger(__name__)

SUFFIXES = (".csv", ".tsv", ".jsonl", ".ndjson", ".parquet", ".txt")
MAX_FILMS = 1_000_000
MAX_CELL_CHARACTERS = 1_000

_TITLE_HEADERS = ["title", "movieName", "movie_title", "film_title", "primaryTitle", "film", "movie", "name"]
_IMDB_HEADERS = ["imdb_id", "imdb", "tconst", "const", "imdb_url", "imdb_link"]
COLUMNS = Columns(
    {"title": _TITLE_HEADERS + _IMDB_HEADERS},  # an IMDb id can stand for the title
    {
        "id": ["item_id", "id", "movieId", "film_id"],
        "year": ["year", "yr", "release_year", "startYear", "release_date", "released"],
        "imdb": _IMDB_HEADERS,
        "mentions": ["mentions", "nbMentions"],
    },
)
_NO_VALUE = {"", "0", "-", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", "\\n", "unknown", "tba"}
_LIST_MARK = re.compile(r"(?:[-*\u2022]|\d+[.)])\s+")


def read_title_list(file: File) -> pd.DataFrame:
    """One row of the catalogue for each film listed, in the file's order."""
    return _catalogue(_records(file), str(file))


def title_list_of(frame: pd.DataFrame) -> pd.DataFrame:
    return _catalogue(_frame_records(frame, "The DataFrame"), "The DataFrame").set_axis(frame.index)


def _records(file: File) -> Iterable[Record]:
    suffix = PurePath(file.name).suffix.casefold()
    if suffix == ".parquet":
        return _frame_records(_read_parquet(file), str(file))
    text = TextFile(file)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return text.json_records()
    header = find_header(text, COLUMNS)
    if suffix in (".csv", ".tsv"):
        if not header:
            raise WikimkgError(
                f"{file} has no header row with a column called title, name or movieName. "
                "Add one. A bare list with one title on each line can be saved as .txt instead."
            )
    elif not header or (len(header.fields) == 1 and any(map(str.strip, text.lines[: header.line - 1]))):
        return _plain_records(text)
    return read_records(text, COLUMNS)


def _plain_records(text: TextFile) -> Iterator[Record]:
    is_marked = all(_LIST_MARK.match(line) for _, line in text.filled_lines())
    for place, line in text.filled_lines():
        yield place, {"title": _LIST_MARK.sub("", line, count=1) if is_marked else line}


def _read_parquet(file: File) -> pd.DataFrame:
    try:
        parquet = pq.ParquetFile(io.BytesIO(read_bytes(file)))
        groups = map(parquet.metadata.row_group, range(parquet.num_row_groups))
        if parquet.metadata.num_rows > MAX_FILMS or sum(group.total_byte_size for group in groups) > MAX_FILE_BYTES:
            raise WikimkgError(f"{file} is over the limit of {MAX_FILMS:,} films or 1 GiB unpacked. Split it.")
        table = parquet.read(list(COLUMNS.locate(parquet.schema_arrow.names).values()) or None)
        frame: pd.DataFrame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    except (pa.ArrowException, OSError) as error:
        raise WikimkgError(f"{file} is not a whole Parquet file ({error}). Save it again.") from None
    return frame


def _frame_records(frame: pd.DataFrame, name: str) -> Iterator[Record]:
    headers = [str(header) for header in frame.columns]
    for number, row in enumerate(frame.itertuples(index=False, name=None), 1):
        yield f"{name}, row {number}", dict(zip(headers, row, strict=True))


def _catalogue(records: Iterable[Record], name: str) -> pd.DataFrame:
    listed = list(islice(records, MAX_FILMS + 1))
    if not 0 < len(listed) <= MAX_FILMS:
        raise WikimkgError(f"{name} must list from 1 to {MAX_FILMS:,} films, but has {'more' if listed else 'none'}.")
    used = COLUMNS.locate(listed[0][1])
    log.info("Reading the columns %s of %s", ", ".join(dict.fromkeys(used.values())), name)
    films = []
    first: dict[str, tuple[str, Film]] = {}
    for record in listed:
        place, film = record[0], _film(record[0], COLUMNS.cells(record))
        earlier_place, earlier = first.setdefault(film.item_id, (place, film))
        if earlier._replace(mentions=film.mentions) != film:
            raise WikimkgError(
                f"{place}: the id {film.item_id} already stands for {full_title(earlier.title, earlier.year)!r} "
                f"({earlier_place}). Give each film an id of its own."
            )
        films.append(film)
    return catalogue_of(films)


def _film(place: str, cells: dict[str, str]) -> Film:
    for field, cell in cells.items():
        if len(cell) > MAX_CELL_CHARACTERS:
            raise WikimkgError(
                f"{place}: the {field} is over the limit of {MAX_CELL_CHARACTERS:,} characters. Shorten it."
            )
    elsewhere = (cells[field] for field in ("id", "title") if re.fullmatch(r"(\S*/title/)?tt\d{7,}\S*", cells[field]))
    imdb_cell = cells["imdb"] or next(elsewhere, "")
    imdb_id = _imdb_id(place, imdb_cell)
    title, bracketed = split_title("" if cells["title"] == imdb_cell else cells["title"])
    if not title and not imdb_id:
        raise WikimkgError(f"{place}: there is no title. Fill it in, or remove the row.")
    year = _year(place, cells["year"]) or bracketed
    if year and bracketed and abs(year - bracketed) > 1:
        raise WikimkgError(f"{place}: the title says {bracketed}, but the year is {year}. Correct one of them.")
    # Unlike a row number, this id stays the same when rows are added, so overrides keep their meaning.
    item_id = whole_number(cells["id"]) or f"{full_title(title, year)} {imdb_id or ''}".strip()
    mentions = re.sub(r"[,.' \u00a0]", "", whole_number(cells["mentions"]))
    return Film(item_id, title, year, imdb_id, int(mentions) if re.fullmatch(r"\d{1,15}", mentions) else 0)


def _year(place: str, cell: str) -> int | None:
    """The year in a number, a date or a range, however it is written."""
    if whole_number(cell).casefold() in _NO_VALUE:
        return None
    digits = re.sub(r"^([12])[,.' \u00a0\u202f](\d{3})\b", r"\1\2", cell)  # with a thousands separator
    if found := re.search(rf"(?<!\d)({YEAR})(?:[01]\d[0-3]\d)?(?!\d)", digits):
        return int(found[1])
    raise WikimkgError(f"{place}: cannot read a year in {cell!r}. Write it with four digits, or leave the cell empty.")


def _imdb_id(place: str, cell: str) -> str | None:
    """From tt0078748, a link that holds it, or the bare number that MovieLens gives."""
    cell = whole_number(cell).casefold()
    if cell in _NO_VALUE:
        return None
    if found := re.fullmatch(r"(?:\S*/title/tt|tt)?([0-9]{1,10})(?:[/?]\S*)?", cell):
        return f"tt{int(found[1]):07}"
    raise WikimkgError(f"{place}: {cell!r} is not a film's IMDb id. Write it like tt0078748, or leave the cell empty.")
