"""The whole build, through real Prefect servers: as a deployment, as a command and as a Python call."""

import json
import os
import re
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import httpx
import pytest
import tenacity
from prefect.settings import PREFECT_API_URL, PREFECT_LOGGING_TO_API_ENABLED, temporary_settings

from tests import small_corpus
from tests.commands import BIN, assert_one_error, run
from tests.fake_wikimedia import DROP, PASS, FakeWikimedia, closed_port_url
from wikimkg.building.flow import build_wikimkg
from wikimkg.building.server import free_port
from wikimkg.errors import WikimkgError
from wikimkg.graph.reader import Graph
from wikimkg.wikimedia import hosts


def as_options(parameters):
    return [text for name, value in parameters.items() for text in (f"--{name.replace('_', '-')}", str(value))]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@tenacity.retry(
    retry=tenacity.retry_if_not_result(bool), wait=tenacity.wait_fixed(0.2), stop=tenacity.stop_after_delay(90)
)
def wait_for(condition):
    return condition()


@contextmanager
def deployed(folder, *options, **variables):
    """Yield the command that `wikimkg deploy` prints."""
    command = [BIN / "wikimkg", "deploy", *options]
    with subprocess.Popen(
        command, cwd=folder, env=os.environ | variables, stdout=subprocess.PIPE, text=True
    ) as process:
        try:
            yield next(line.strip() for line in process.stdout if "deployment run" in line)
        finally:
            process.terminate()
            process.wait(60)


@pytest.fixture(scope="module")
def served(tmp_path_factory, tiny_bert):
    """A deployment on the server that `deploy` starts, after one run of it."""
    folder = tmp_path_factory.mktemp("served")
    with FakeWikimedia() as wikimedia:
        small_corpus.fill(wikimedia)
        parameters = {
            "data": small_corpus.save_redial(folder / "data"),
            "encoder": str(tiny_bert),
            "sparql_url": wikimedia.sparql_url,
            "wikipedia_url": wikimedia.wikipedia_url,
            "contact": "me@example.org",
        }
        with deployed(folder, *as_options(parameters), PREFECT_HOME=str(folder / "prefect")) as command:
            api_url = re.match(r"PREFECT_API_URL=(\S+)", command)[1]
            result = subprocess.run(command, shell=True, capture_output=True, text=True, timeout=300)
            assert result.returncode == 0, result.stdout + result.stderr
            yield SimpleNamespace(api_url=api_url, parameters=parameters, graph=Graph(folder / "artifacts/redial"))
    with pytest.raises(httpx.ConnectError):  # the server ends with `deploy`
        httpx.get(f"{api_url}/health")


@pytest.fixture
def build(served, tmp_path):
    def build(**parameters):
        with temporary_settings({PREFECT_API_URL: served.api_url, PREFECT_LOGGING_TO_API_ENABLED: False}):
            build_wikimkg(**served.parameters | {"out": tmp_path / "graph"} | parameters)
        return Graph(tmp_path / "graph")

    return build


def test_links_and_triples(served):
    assert served.graph.links["entity_id"].tolist() == ["Q1", "Q2", "Q3", "item:4", "Q1"]
    assert served.graph.triples.values.tolist() == [
        ["Q1", "cast_member", "Q10"],
        ["Q1", "director", "Q11"],
        ["Q1", "genre", "Q20"],
        ["Q1", "production_company", "Q30"],
        ["Q3", "voice_actor", "Q12"],
    ]


def test_entities_and_where_each_description_came_from(served):
    entities = served.graph.entities.set_index("entity_id").fillna({"qid": "", "source_url": ""})
    assert entities["kind"].to_dict() == {
        **dict.fromkeys(["Q1", "Q2", "Q3", "item:4"], "film"),
        **dict.fromkeys(["Q10", "Q11", "Q12"], "person"),
        "Q20": "genre",
        "Q30": "company",
    }
    columns = ["qid", "description", "description_source", "source_url"]
    assert entities.loc[["Q1", "Q2", "Q3", "item:4"], columns].values.tolist() == [
        ["Q1", "Alien is a film. It is set in space.", "wikipedia", "https://en.wikipedia.org/wiki/Alien_(film)"],
        ["Q2", "2001 French film", "wikidata", "https://www.wikidata.org/wiki/Q2"],
        ["Q3", "Up", "label", "https://www.wikidata.org/wiki/Q3"],
        ["", "Home Video", "label", ""],
    ]
    assert served.graph.state_rows["entity_id"].tolist() == entities.index.tolist()


def test_mentions(served):
    utterances = served.graph.utterances
    assert utterances["entity_ids"].map(list).tolist() == [
        ["Q20", "Q10", "Q1"],
        ["item:4"],
        ["Q3"],
        [],
        ["Q3", "Q2"],
        [],
        ["Q1"],
    ]
    assert list(utterances["item_ids"][4]) == ["2"]  # a film found in plain text never becomes a target


def test_the_manifest_has_the_address_but_not_the_contact(served):
    assert served.graph.manifest["sources"]["wikidata"]["source"] == served.parameters["sparql_url"]
    assert served.graph.manifest["files"]["links.parquet"]["rows"] == 5
    assert "me@example.org" not in json.dumps(served.graph.manifest)


def test_a_run_leaves_its_summary_and_progress_in_prefects_ui(served):
    artifact = httpx.get(f"{served.api_url}/artifacts/wikimkg-summary/latest").json()
    assert "5 (4 linked, 1 not_found)" in str(artifact["data"])
    assert "Linking 5 titles" in [line["message"] for line in httpx.post(f"{served.api_url}/logs/filter").json()]


def test_the_command_needs_no_server_and_gives_the_same_files_from_another_address(served, wikimedia, tmp_path):
    small_corpus.fill(wikimedia)
    wikimedia.script = [(429, "Slow down", {"Retry-After": "0"}), (503, "Busy")]
    elsewhere = {"sparql_url": wikimedia.sparql_url, "wikipedia_url": wikimedia.wikipedia_url}
    result = run("wikimkg", "build", *as_options(served.parameters | elsewhere), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "Linking 5 titles" in result.stderr
    assert "4 linked" in result.stdout
    assert Graph(tmp_path / "artifacts/redial").manifest["files"] == served.graph.manifest["files"]


def test_settings_reach_the_graph(build):
    graph = build(properties=["screenwriter"], leads=False, max_tokens=5)
    assert ["Q1", "screenwriter", "Q13"] in graph.triples.values.tolist()
    assert "wikipedia" not in set(graph.entities["description_source"])
    assert graph.state_rows["length"].max() == 5


def test_bad_input_leaves_the_earlier_graph_whole(build, wikimedia, tmp_path):
    before = contents(build().folder)
    broken = small_corpus.save_redial(tmp_path / "broken")
    (broken / "test_data.jsonl").write_text("{")
    for parameters, message in [
        ({"data": tmp_path / "nowhere"}, "does not exist"),
        ({"data": broken}, "test_data.jsonl, line 1"),
        ({"encoder": str(tmp_path / "broken")}, "Cannot load the encoder"),
        ({"sparql_url": closed_port_url("/sparql")}, "cannot be reached"),
        ({"wikipedia_url": closed_port_url("/w/api.php")}, "cannot be reached"),
        ({"sparql_url": wikimedia.sparql_url}, "None of the 5 titles"),
    ]:
        with pytest.raises(WikimkgError, match=message):
            build(**parameters)
        assert contents(tmp_path / "graph") == before


def test_a_rerun_and_a_snapshot_give_the_same_graph_and_ask_nothing(build, served, wikimedia, tmp_path):
    small_corpus.fill(wikimedia)
    source = {"sparql_url": wikimedia.sparql_url, "wikipedia_url": wikimedia.wikipedia_url}
    first = build(**source).manifest
    assert sum(first["sources"][name]["requests"] for name in ("wikidata", "wikipedia")) == len(wikimedia.requests)
    wikimedia.requests.clear()
    assert build(**source).manifest["files"] == first["files"]
    (tmp_path / "graph").rename(tmp_path / "moved")
    assert build(**source, snapshot=tmp_path / "moved").manifest["files"] == first["files"]
    assert wikimedia.requests == []


def test_later_builds_obey_the_graphs_own_overrides(build, tmp_path):
    (graph := tmp_path / "graph").mkdir()
    (graph / "overrides.csv").write_text("item_id,qid\n4,Q3\n1,none\n")
    for _ in range(2):
        assert build().links["entity_id"].tolist() == ["item:1", "Q2", "Q3", "Q3", "Q1"]
    (graph / "overrides.csv").write_text("item_id,qid\n4,Q3\n")
    assert build(snapshot=graph).links["entity_id"].tolist() == ["Q1", "Q2", "Q3", "Q3", "Q1"]
    assert build(snapshot=graph.rename(tmp_path / "moved")).links["entity_id"].tolist() == [
        "Q1",
        "Q2",
        "Q3",
        "Q3",
        "Q1",
    ]


def test_a_killed_build_leaves_no_graph_and_resumes(served, wikimedia, tmp_path):
    def kill():
        process.kill()
        return DROP

    small_corpus.fill(wikimedia)
    wikimedia.script = [PASS] * 4 + [kill]
    source = {"sparql_url": wikimedia.sparql_url, "wikipedia_url": wikimedia.wikipedia_url}
    command = [BIN / "wikimkg", "build", *as_options(served.parameters | source | {"out": tmp_path / "graph"})]
    with subprocess.Popen(
        command, env=os.environ | {"PREFECT_LOGGING_LEVEL": "INFO"}, stderr=subprocess.PIPE
    ) as process:
        port = int(re.search(rb"127\.0\.0\.1:(\d+)/runs", process.stderr.read())[1])
    assert process.returncode == -9
    wait_for(lambda: free_port(port))  # its Prefect server ends too
    assert not (tmp_path / "graph").exists()

    answered = [fields for _, fields in wikimedia.requests[:4]]
    assert run(*command, PREFECT_API_URL=served.api_url).returncode == 0
    assert Graph(tmp_path / "graph").manifest["files"] == served.graph.manifest["files"]
    assert not any(fields in answered for _, fields in wikimedia.requests[4:])


def test_two_builds_into_one_folder_take_turns(build, served):
    with ThreadPoolExecutor() as pool:
        first, _ = pool.map(lambda max_tokens: build(max_tokens=max_tokens), [5, 6])
    whole = Graph(first.folder)
    assert whole.state_rows["length"].max() == whole.manifest["settings"]["max_tokens"]
    assert whole.triples.equals(served.graph.triples)
    assert len(whole.load_states()) == whole.manifest["files"]["states.safetensors"]["rows"]


def test_a_catalogue_and_three_new_dialogues_need_no_prepared_files(build, tmp_path):
    (tmp_path / "films.txt").write_text("alien 1979\nAmelie, 2001\nUp (2009)\n")
    assert len(build(dataset="custom", data=tmp_path / "films.txt").triples) == 5

    said = [("I loved Alien", "Then try amelie"), ("Look it up", "Have you seen Up?"), ("Something scary", "Try Alien")]
    chats = [{"messages": [{"role": "user", "content": a}, {"role": "assistant", "content": b}]} for a, b in said]
    (tmp_path / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    graph = build(dataset="custom", data=tmp_path / "films.txt", dialogues=[tmp_path / "chats.jsonl"])
    assert graph.links[["qid", "mentions"]].values.tolist() == [["Q2", 1], ["Q3", 1], ["Q1", 2]]
    assert graph.utterances["entity_ids"].map(list).tolist() == [["Q1"], ["Q2"], [], ["Q3"], ["Q20"], ["Q1"]]
    assert sorted(graph.utterances["split"][::2]) == ["test", "train", "valid"]
    assert graph.entities.set_index("entity_id").loc["Q1", "description_source"] == "wikipedia"


def test_a_run_without_a_contact_sends_nothing_to_wikimedia(build, wikimedia, monkeypatch):
    monkeypatch.setattr(hosts, "WIKIMEDIA_DOMAINS", ["127.0.0.1"])
    with pytest.raises(WikimkgError, match="WIKIMKG_CONTACT"):
        build(contact=None, sparql_url=wikimedia.sparql_url, wikipedia_url=wikimedia.wikipedia_url)
    assert wikimedia.requests == []


def test_a_failure_inside_the_flow_is_one_error(served, tmp_path):
    options = as_options(served.parameters | {"sparql_url": closed_port_url("/sparql")})
    assert_one_error(
        run("wikimkg", "build", *options, cwd=tmp_path, PREFECT_API_URL=served.api_url), "cannot be reached"
    )


def test_a_dead_prefect_server_is_one_error(served, tmp_path):
    result = run(
        "wikimkg", "build", *as_options(served.parameters), cwd=tmp_path, PREFECT_API_URL=closed_port_url("/api")
    )
    assert_one_error(result, "unset PREFECT_API_URL")


def test_deploy_uses_the_server_that_is_set(served, tmp_path):
    options = as_options(served.parameters | {"out": "elsewhere"})
    with deployed(tmp_path, *options, PREFECT_API_URL=served.api_url) as command:
        assert shlex.split(command)[0] == f"PREFECT_API_URL={served.api_url}"
        deployment = httpx.get(f"{served.api_url}/deployments/name/build-wikimkg/default").json()
    assert deployment["parameters"]["out"] == str(tmp_path / "elsewhere")
