import pytest

from tests import toy
from tests.commands import run
from wikimkg.errors import WikimkgError
from wikimkg.folders import await_swap, claimed, replacing
from wikimkg.graph.writer import check_graph_destination


def test_a_failure_leaves_the_earlier_folder_and_no_draft(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/table").write_text("old")
    with pytest.raises(OSError, match="disk full"), replacing(tmp_path / "out") as draft:
        (draft / "table").write_text("new")
        raise OSError("disk full")
    assert (tmp_path / "out/table").read_text() == "old"
    assert [path.name for path in tmp_path.iterdir() if path.is_dir()] == ["out"]


def test_the_users_own_files_survive_a_rebuild(tmp_path):
    graph = toy.save_graph(tmp_path / "graph")
    (graph / "notes").mkdir()
    (graph / "notes/todo.txt").write_text("mine")
    toy.save_graph(graph)
    assert (graph / "notes/todo.txt").read_text() == "mine"


def test_a_symbolic_link_stays_one(tmp_path):
    (tmp_path / "disk").mkdir()
    (tmp_path / "graph").symlink_to(tmp_path / "disk")
    toy.save_graph(tmp_path / "graph")
    assert (tmp_path / "graph").is_symlink()
    assert (tmp_path / "disk/manifest.json").exists()


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json"])
def test_a_folder_that_holds_something_else_is_refused(tmp_path, name):
    (tmp_path / name).write_text("{}")
    with pytest.raises(WikimkgError, match="left as it is"):
        check_graph_destination(tmp_path)
    assert (tmp_path / name).read_text() == "{}"


def test_a_file_and_the_working_folder_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(WikimkgError, match="working folder"):
        check_graph_destination(tmp_path)
    (tmp_path / "file").touch()
    with pytest.raises(WikimkgError, match="left as it is"):
        check_graph_destination(tmp_path / "file")
    with pytest.raises(WikimkgError, match="Cannot write"), claimed(tmp_path / "file/graph"):
        pass


KILLED_AT_A_RENAME = """
import os, pathlib, sys
from wikimkg.folders import replacing
rename, left = pathlib.Path.rename, iter(range(int(sys.argv[2])))
pathlib.Path.rename = lambda *names: os._exit(9) if next(left, None) is None else rename(*names)
with replacing(pathlib.Path(sys.argv[1])) as draft:
    (draft / "a").write_text("new")
    (draft / "b").write_text("new")
"""


@pytest.mark.parametrize(("renames", "expected"), [(0, "old"), (1, "old"), (2, "new")])
def test_a_swap_that_is_killed_at_any_step_loses_nothing(tmp_path, renames, expected):
    (out := tmp_path / "out").mkdir()
    for name in ("a", "b", "mine"):
        (out / name).write_text("old")
    assert run("python", "-c", KILLED_AT_A_RENAME, out, renames).returncode == 9
    await_swap(out)
    assert (out / "a").read_text() == expected
    with claimed(out):
        assert {path.name: path.read_text() for path in out.iterdir()} == {"a": expected, "b": expected, "mine": "old"}
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [out]
