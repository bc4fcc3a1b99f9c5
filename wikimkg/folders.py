"""Output folders and files that appear whole or not at all."""

import hashlib
import json
import logging
import os
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from wikimkg import __version__
from wikimkg.errors import WikimkgError

log = logging.getLogger(__name__)


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def record_header(kind: str, version: int) -> dict[str, object]:
    """The opening fields of the JSON file that marks a folder as one of ours."""
    return {"format": f"wikimkg-{kind}", "format_version": version, "wikimkg": __version__}


def read_record(path: Path, kind: str, newest_version: int) -> dict[str, Any]:
    """Read the JSON file that marks its folder as one of ours, of this `kind` ("graph", "run" or "snapshot")."""
    try:
        record = json.loads(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        raise WikimkgError(f"{path.parent} is not a wikimkg {kind}: it has no {path.name}.") from None
    except ValueError as error:
        raise WikimkgError(f"{path} is damaged ({error}). Restore it, or make the {kind} again.") from None
    if not isinstance(record, dict) or record.get("format") != f"wikimkg-{kind}":
        raise WikimkgError(f"{path.parent} is not a wikimkg {kind}: its {path.name} is something else's.")
    if record["format_version"] > newest_version:
        raise WikimkgError(f"{path.parent} was made by a newer wikimkg ({record['wikimkg']}). Upgrade to open it.")
    return record


def check_replaceable(
    folder: Path, marker: str, kind: str, newest_version: int, harmless: Collection[str] = ()
) -> None:
    """Refuse, before any work is done, an output folder that holds something else or cannot be swapped."""
    real = folder.resolve()
    if real.is_mount() or Path.cwd().is_relative_to(real):
        raise WikimkgError(f"{folder} is in use as a working folder or mount point. Give --out a folder inside it.")
    if real.exists() and not (real.is_dir() and all(entry.name in harmless for entry in real.iterdir())):
        try:
            read_record(folder / marker, kind, newest_version)
        except WikimkgError as error:
            raise WikimkgError(f"{error} It was left as it is: give --out a new or empty folder.") from None


def beside(folder: Path, purpose: str) -> Path:
    """A hidden neighbour of `folder`, for work that must not show in it."""
    real = folder.resolve()
    return real.with_name(f".{real.name}.{purpose}")


@contextmanager
def claimed(folder: Path, wait: bool = True) -> Iterator[None]:
    """Keep other writers out of `folder`, and put right what a killed one left. A thread may claim it twice."""
    try:
        folder.resolve().parent.mkdir(parents=True, exist_ok=True)
        lock = FileLock(beside(folder, "lock"), is_singleton=True)
        held = lock.acquire(blocking=False)
    except Timeout:
        if not wait:
            raise WikimkgError(f"Another process is writing to {folder}. Give --out another folder.") from None
        log.warning("Another process is writing to %s. Waiting for it to finish", folder)
        held = lock.acquire()
    except (OSError, ValueError):
        raise WikimkgError(f"Cannot write in {folder.parent}. Give --out a place that you can write to.") from None
    with held:
        if lock.lock_counter == 1:
            _settle(folder.resolve())
        yield


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield a draft folder that takes `folder`'s place if the block succeeds. The user's own files are carried over."""
    folder = folder.resolve()
    with claimed(folder):
        draft = beside(folder, "draft")
        draft.mkdir()
        try:
            yield draft
            for path in filter(Path.is_file, draft.rglob("*")):
                _flush(path)
            if folder.exists():
                folder.rename(beside(folder, "previous"))
            draft.rename(folder)
        finally:
            _settle(folder)


def await_swap(folder: Path) -> None:
    """For a reader that finds no `folder`: it may be between the two renames of a writer, live or killed."""
    if not folder.exists() and beside(folder, "previous").exists():
        with claimed(folder):
            pass


def _settle(folder: Path) -> None:
    """Finish a swap that got as far as its second rename, and undo any other."""
    previous = beside(folder, "previous")
    if previous.exists() and not folder.exists():
        previous.rename(folder)
    elif previous.exists():
        for entry in previous.iterdir():
            if not (folder / entry.name).exists(follow_symlinks=False):
                entry.rename(folder / entry.name)
        shutil.rmtree(previous)
    shutil.rmtree(beside(folder, "draft"), ignore_errors=True)


@contextmanager
def replacing_file(path: Path) -> Iterator[Path]:
    """Yield an empty draft that takes `path`'s place if the block succeeds."""
    draft = beside(path, f"draft-{uuid.uuid4().hex[:8]}")
    draft.touch()
    try:
        yield draft
        _flush(draft)
        draft.replace(path.resolve())
    finally:
        draft.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    """Without this, a power cut could keep the rename and lose the content."""
    with path.open("rb+") as file:
        os.fsync(file.fileno())
