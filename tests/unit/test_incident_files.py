import json
import random
from pathlib import Path

import pytest
import yaml
from incident_helpers import IDS, case, truth

from handicate.errors import InputError
from handicate.incidents.bench import play_built_in
from handicate.incidents.environment import Incidents
from handicate.incidents.kinds import KINDS

EXAMPLE = Path(__file__).parents[2] / "examples" / "scenarios.yaml"
OWN = ["cascade/disk-full", "multi_fault/bad-friday"]


def ids(path):
    return [entry.id for entry in Incidents(str(path)).catalog.written]


def test_a_users_graph_is_listed_benched_and_trained_on(cli):
    assert [row["id"] for row in json.loads(cli("incidents", "list", "--scenarios", EXAMPLE, "--json").out)] == OWN
    options = ["--scenarios", EXAMPLE, "--agent", "expert", "--variants", 9, "--json"]
    result = json.loads(cli("incidents", "bench", *options).out)
    assert (result["episodes"], result["resolved"]) == (20, 1)
    environment = Incidents(str(EXAMPLE))
    assert [scenario.id for scenario in environment.scenarios()] == OWN
    targets = {truth(case("disk-full", seed, False), environment).causes[0].target for seed in range(30)}
    assert targets == {"mailer", "index"}


def test_a_file_without_a_graph_adds_to_the_shop(tmp_path):
    path = tmp_path / "more.yaml"
    path.write_text("scenarios: [{id: single_fault/ad-crash, faults: [{kind: crash, target: ad}]}]")
    assert ids(path) == [*IDS, "single_fault/ad-crash"]


def test_a_folder_shares_its_graph(tmp_path):
    document = yaml.safe_load(EXAMPLE.read_text())
    (tmp_path / "incidents.json").write_text(json.dumps({"scenarios": document.pop("scenarios")}))
    (tmp_path / "graph.yml").write_text(yaml.safe_dump(document))
    (tmp_path / "notes.md").write_text("not a scenario")
    assert ids(tmp_path) == OWN


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "a.yaml").write_text(EXAMPLE.read_text(), encoding=encoding, newline="\r\n")
    assert ids(tmp_path) == OWN


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("kind: disk", "kind: disc", "Did you mean `disk`"),
        ("target: postgres", "target: postgress", "Did you mean `postgres`"),
        ("cause: revision", "cause: node", "Use one of wedged, revision"),
        ("peers: [postgres]", "peers: [index]", "accounts does not call 'index'"),
        ("peers: [postgres]", "peers: postgres", "expected a list"),
        ("targets: leaves", "peers: [index]", "only partition, dns and lookup have peers"),
        ("targets: leaves", "targets: [postgres]", "training has nowhere to put `disk`"),
        ("targets: leaves", "targets: leafs", "Did you mean `leaves`"),
        ("kind: disk", "kind: dns", "postgres cannot have the fault `dns`"),
        ("kind: batch", "kind: bash", "Did you mean `batch`"),
        ("target: search", "target: accounts", "two faults have the same target"),
        ("severity: 0.8", "severity: 80", "scenarios, item 2, faults, item 1, severity"),
        ("summary: postgres", "sumary: postgres", "sumary: unknown key"),
        ("summary: postgres runs out of disk", "sets: [training, unseen]", "both `training` and `unseen`"),
        ("cascade/disk-full", "disk-full", "a tier and a name"),
        ("cascade/disk-full", "easy/disk-full", "unknown tier"),
        ("bad-friday", "disk-full", "two scenarios are named disk-full"),
        ("entry: gateway", "entry: search", "no chain of calls leads from search to accounts"),
        ("    index:", "    index: {calls: [gateway]}", "calls go in a circle"),
        ("    index:", "    mailer:", "line 11: not valid YAML: `mailer` appears twice"),
        ("    index:", "    Index:", "lower-case"),
        ("    index:", "    coredns:", "has `coredns` already"),
        ("[index]", "[index", "not valid YAML"),
        ("builtin:", "#" * (1 << 20) + "\nbuiltin:", "1 MiB at most"),
    ],
    ids=lambda text: text[:30],
)
def test_a_mistake_names_the_file_and_the_cure(tmp_path, old, new, message):
    path = tmp_path / "own.yaml"
    path.write_text(EXAMPLE.read_text().replace(old, new))
    with pytest.raises(InputError, match=message) as error:
        Incidents(str(path))
    assert str(error.value).startswith(str(path))


@pytest.mark.parametrize("text", [b"", b"- a list", b"scenarios: []", b"\xff\x00\x01", None])
def test_a_file_with_no_scenarios_is_refused(tmp_path, text):
    if text is not None:
        (tmp_path / "a.yaml").write_bytes(text)
    for path in (tmp_path, tmp_path / "a.yaml"):
        with pytest.raises(InputError):
            Incidents(str(path))


@pytest.mark.parametrize("size", [1, 2, 6, 40])
def test_every_kind_of_fault_alerts_and_can_be_solved_on_any_graph(tmp_path, size):
    rng, names = random.Random(size), [f"service-{n}" for n in range(size)]
    services = {name: {"calls": [], "optional": []} for name in names}
    for n in range(1, size):
        for caller in {rng.choice(names[max(0, n - 3) : n]) for _ in range(2)}:
            services[caller][rng.choice(["calls", "calls", "optional"])].append(names[n])
    scenarios = [
        {"id": f"cascade/{name}", "sets": ["eval"], "faults": [{"kind": name, "target": names[0], "severity": 0.2}]}
        for name, kind in KINDS.items()
        if size > 1 or kind.hits != "outbound"
    ]
    graph = {"entry": names[0], "services": services}
    (tmp_path / "a.json").write_text(json.dumps({"builtin": False, "graph": graph, "scenarios": scenarios}))
    environment = Incidents(str(tmp_path))
    for one in (case(scenario["id"], seed) for scenario in scenarios for seed in range(5)):
        assert not environment.start(one, 1).result().solved, one
        assert play_built_in("expert", environment, one).result().solved, one
