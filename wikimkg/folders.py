"""Output folders that appear whole or not at all."""

import hashlib
import json
import shutil
import uuid
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock
from safetensors.torch import save_file
from torch import Tensor

from wikimkg.errors import WikimkgError


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_json(path: Path, value: object) -> None:
    path.write_text(json.dumps(value, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def save_tensors(path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> None:
    """Replace `path` in one step. safetensors alone would leave a file that only its owner can read."""
    draft = path.with_name(f".{path.name}.draft")
    draft.touch()
    mode = draft.stat().st_mode
    save_file(tensors, draft, metadata)
    draft.chmod(mode)
    draft.replace(path)


def read_record(path: Path, kind: str, newest_version: int) -> dict[str, Any]:
    """Read the JSON file that marks its folder as one of ours, of this `kind` ("graph" or "run")."""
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


def check_replaceable(folder: Path, marker: str, kind: str, newest_version: int) -> None:
    """Refuse, before any work is done, an output folder that holds something else or cannot be swapped."""
    real = folder.resolve()
    if real.is_mount() or Path.cwd().is_relative_to(real):
        raise WikimkgError(f"{folder} is in use as a working folder or mount point. Give --out a folder inside it.")
    if real.exists() and not (real.is_dir() and not any(real.iterdir())):
        try:
            read_record(folder / marker, kind, newest_version)
        except WikimkgError as error:
            raise WikimkgError(f"{error} It was left as it is: give --out a new or empty folder.") from None
    _new_draft(real).rmdir()


def _new_draft(folder: Path) -> Path:
    draft = folder.with_name(f".{folder.name}.draft-{uuid.uuid4().hex[:8]}")
    try:
        draft.mkdir(parents=True)
    except OSError as error:
        raise WikimkgError(f"Cannot write in {folder.parent}: {error.strerror}. Give --out another folder.") from None
    return draft


@contextmanager
def replacing(folder: Path, discard: Collection[str] = ()) -> Iterator[Path]:
    """Yield a draft folder that takes `folder`'s place if the block succeeds.

    Whatever else the user keeps in `folder` is carried over, bar the names in `discard`.
    """
    folder = folder.resolve()
    draft = _new_draft(folder)
    try:
        yield draft
        with FileLock(folder.with_name(f".{folder.name}.lock")):
            previous = draft.with_name(f"{draft.name}-previous")
            folder.mkdir(exist_ok=True)
            folder.rename(previous)
            draft.rename(folder)
            for entry in previous.iterdir():
                if entry.name not in discard and not (folder / entry.name).exists():
                    entry.rename(folder / entry.name)
            shutil.rmtree(previous)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
