"""Everything that the services answered, kept so that it is asked only once.

Answers are filed one by one (a name, an item, a page), so how they were batched plays no part. While a build runs, each
reply is appended to a journal, from which a killed build resumes. A finished build saves them all as a snapshot folder.
"""

import json
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from compression import zstd
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypedDict

from wikimkg.errors import WikimkgError
from wikimkg.folders import read_record, record_header, sha256, write_json

FORMAT_VERSION = 1
SNAPSHOT = "snapshot"  # its folder's name inside a graph
RECORD = "snapshot.json"
REPLIES = "replies.jsonl.zst"


class Reply(TypedDict):
    source: str
    question: str
    fetched: str
    answers: dict[str, Any]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Snapshot:
    def __init__(self, journal: Path | None = None) -> None:
        self.sources: dict[str, str] = {}  # each service's address or file
        # The corrections that its links were made with: those of --overrides, and those of the graph's own file.
        self.given_overrides: dict[str, str | None] = {}
        self.own_overrides: dict[str, str | None] = {}
        self.replies: list[Reply] = []
        self._journal = journal

    def load(self, folder: Path, with_replies: bool = True) -> None:
        record = read_record(folder / RECORD, "snapshot", FORMAT_VERSION)
        self.given_overrides, self.own_overrides = record["overrides"]["given"], record["overrides"]["own"]
        if not with_replies:
            return
        path = folder / REPLIES
        if not path.is_file() or sha256(path) != record["sha256"]:
            raise WikimkgError(f"{path} is missing or damaged. Restore it, or fetch anew with --refresh.")
        self.sources = record["sources"]
        self.replies = [json.loads(line) for line in zstd.decompress(path.read_bytes()).splitlines()]

    def resume(self) -> int:
        """Take in the journal's replies, and count them. A line that a kill cut short is left out."""
        before = len(self.replies)
        for line in self._journal.read_bytes().splitlines() if self._journal and self._journal.exists() else ():
            try:
                self.replies.append(json.loads(line))
            except ValueError:
                continue
        return len(self.replies) - before

    def add(self, reply: Reply) -> None:
        self.replies.append(reply)
        if self._journal:
            with self._journal.open("a", encoding="utf-8") as file:
                file.write("\n" + json.dumps(reply))  # the break comes first, to end a line that was cut short

    def discard_journal(self) -> None:
        if self._journal:
            self._journal.unlink(missing_ok=True)

    def save(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / REPLIES).write_bytes(
            zstd.compress("".join(json.dumps(reply) + "\n" for reply in self.replies).encode())
        )
        overrides = {"given": self.given_overrides, "own": self.own_overrides}
        about = {"sources": self.sources, "overrides": overrides, "sha256": sha256(folder / REPLIES)}
        write_json(folder / RECORD, record_header("snapshot", FORMAT_VERSION) | about)

    def answers_of(self, service: str, source: str | None) -> Answers:
        """Only what `source` itself said counts. With no source, the snapshot's own is meant, and nothing is asked."""
        if source:
            self.sources[service] = source
        return Answers(self, self.sources.get(service, ""), can_ask=source is not None)


class Answers:
    """What one source has answered."""

    def __init__(self, snapshot: Snapshot, source: str, can_ask: bool) -> None:
        self._snapshot = snapshot
        self._source = source
        self._can_ask = can_ask
        self._reply_to: dict[str, dict[str, Reply]] = defaultdict(dict)
        self._times_used: set[str] = set()
        for reply in snapshot.replies:
            if reply["source"] == source:
                self._file(reply)

    def get[T](
        self, question: str, keys: Collection[str], fetch: Callable[[Sequence[str]], Iterable[Mapping[str, T]]]
    ) -> dict[str, T]:
        """The answer for each key. `fetch` is given the new keys, and yields their answers reply by reply."""
        reply_to = self._reply_to[question]
        if new := sorted(set(keys) - reply_to.keys()):
            if not self._can_ask:
                raise WikimkgError(
                    f"The snapshot lacks {len(new):,} of the answers on {question}, such as {new[0]!r}. "
                    "Use the films and options that it was made with, or leave --snapshot out to fetch them."
                )
            for answers in fetch(new):
                reply = Reply(source=self._source, question=question, fetched=now(), answers=dict(answers))
                self._snapshot.add(reply)
                self._file(reply)
        self._times_used.update(reply_to[key]["fetched"] for key in keys)
        return {key: reply_to[key]["answers"][key] for key in sorted(keys)}

    def provenance(self) -> dict[str, object]:
        times = self._times_used
        return {"source": self._source, "fetched": {"from": min(times, default=None), "to": max(times, default=None)}}

    def _file(self, reply: Reply) -> None:
        self._reply_to[reply["question"]].update(dict.fromkeys(reply["answers"], reply))
