"""Download a corpus from its authors' repository into the user's cache."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pooch

from wikimkg.errors import WikimkgError

log = logging.getLogger(__name__)
pooch.get_logger().setLevel(logging.WARNING)


@dataclass(frozen=True)
class Download:
    url: str
    sha256: str | None
    opening: bytes = b""  # what the file must begin with, for one whose checksum is not known


_INSPIRED = "https://raw.githubusercontent.com/sweetpeach/Inspired/782d7c1845d11f75d2542809c7f2a51b63ef0304"
DOWNLOADS = {
    "redial": [
        Download(
            "https://github.com/ReDialData/website/raw/data/redial_dataset.zip",
            "b48756681ec6f84e0af36979c5e9baa21ea8d9e7036b8764ea9b787bb0baf69b",
        )
    ],
    "inspired": [
        # No checksum is published for this one. The commit in its address fixes its content.
        Download(f"{_INSPIRED}/data/dialog_data/train.tsv", None, opening=b"dialog_id\tutt_id\t"),
        Download(
            f"{_INSPIRED}/data/dialog_data/dev.tsv", "15a955be002222ba9e95f886802e06a91fb5e457f8a25deae3e7908d58faa947"
        ),
        Download(
            f"{_INSPIRED}/data/dialog_data/test.tsv", "a10f63ff26045158460730d4829ffba74bee86fb744d9f48c1c1c511ef609993"
        ),
    ],
}


def download_corpus(dataset: str) -> Path:
    """Return the corpus's zip or folder. Files already in the cache are verified, not fetched again."""
    folder = Path(pooch.os_cache("wikimkg"), dataset)
    paths = [_fetch(download, folder) for download in DOWNLOADS[dataset]]
    return paths[0] if len(paths) == 1 else folder


def _fetch(download: Download, folder: Path) -> Path:
    path = folder / download.url.rpartition("/")[2]
    advice = "Try again later, or download it yourself and give its folder or zip to --data."
    if not path.exists():
        log.info("Downloading %s", download.url)
    store = pooch.create(
        folder, base_url="", registry={path.name: download.sha256}, urls={path.name: download.url}, retry_if_failed=2
    )
    try:
        store.fetch(path.name)
    except ValueError:
        raise WikimkgError(f"{download.url} does not match its checksum, so it was not kept. {advice}") from None
    except OSError as error:
        raise WikimkgError(f"Cannot download {download.url}: {error}. {advice}") from None
    if not path.read_bytes().startswith(download.opening):
        path.unlink()
        raise WikimkgError(f"{download.url} sent something other than the corpus, so it was not kept. {advice}")
    return path
