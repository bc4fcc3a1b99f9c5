import hashlib

import pytest

from wikimkg.corpora import download
from wikimkg.errors import WikimkgError

CONTENT = b"dialog_id\tthe corpus"


@pytest.fixture(params=["checksum", "opening"])
def url(request, wikimedia, tmp_path, monkeypatch, pauses):
    url = f"http://127.0.0.1:{wikimedia.server_port}/corpus.zip"
    by_checksum = download.Download(url, hashlib.sha256(CONTENT).hexdigest())
    by_opening = download.Download(url, None, opening=b"dialog_id")
    monkeypatch.setattr(download, "DOWNLOADS", {"redial": [by_checksum if request.param == "checksum" else by_opening]})
    monkeypatch.setattr(download.pooch, "os_cache", lambda name: tmp_path)
    return url


def test_a_download_is_kept(url, wikimedia):
    wikimedia.script = [(503, "Busy"), (200, CONTENT)]
    assert download.download_corpus("redial").read_bytes() == CONTENT
    assert download.download_corpus("redial").read_bytes() == CONTENT
    assert len(wikimedia.requests) == 2


@pytest.mark.parametrize("reply", [(200, ""), (200, "<html>Sign in</html>"), (404, "Gone")])
def test_a_wrong_download_is_not_kept(url, wikimedia, tmp_path, reply):
    wikimedia.script = [reply] * 3
    with pytest.raises(WikimkgError, match=f"{url}.*--data"):
        download.download_corpus("redial")
    assert not any(path.is_file() for path in tmp_path.rglob("*"))
