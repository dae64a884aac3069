"""`handicate serve` and its chart. vLLM is a script here, held to what `vllm_contract.py` says of adapters."""

import json
import threading
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import yaml
from control_plane import ROOT, cluster_fixture, objects, template, wait_for  # noqa: F401
from helpers import POLICY
from servers import http_server
from serving import ask, champion_server, serves_round, steady_requests
from stored import adapter_of, add_rounds, leased

CHART = ROOT / "charts" / "vllm-champion"
EVERYTHING = {
    "store": "runs/first",
    "volumeClaimName": "data",
    "storeSecret": "keys",
    "servedName": "handbook",
    "systemPrompt": False,
    "model": {"revision": "1234e56"},
    "apiKey": {"existingSecret": "keys"},
    "hfToken": {"existingSecret": "keys"},
    "nodeSelector": {"pool": "gpu"},
}


class Vllm:
    """Answers with the start of the weights that it used. Like vLLM's prefix cache, it remembers them by name."""

    def __init__(self, model=POLICY):
        self.model, self.loaded, self.cache = model, set(), {model: "base"}
        self.bodies, self.proceed = [], threading.Event()
        self.batch, self.has_mixed = [], False
        self.proceed.set()

    def __call__(self, request, data):
        body = json.loads(data or "{}")
        status, reply = getattr(self, request.path.rpartition("/")[2])(body)
        return status, json.dumps(reply).encode()

    def health(self, _):
        return 200, {}

    def version(self, _):
        return 200, {"version": "0.35.0"}

    def models(self, _):
        adapters = [{"id": name, "root": "", "parent": self.model} for name in set(self.loaded)]
        return 200, {"data": [{"id": self.model, "root": self.model}, *adapters]}

    def load_lora_adapter(self, body):
        if body["lora_name"] in self.loaded:
            return 400, {}
        self.cache.setdefault(body["lora_name"], Path(body["lora_path"], "adapter_model.safetensors").read_text()[:9])
        self.loaded.add(body["lora_name"])
        return 200, {}

    def unload_lora_adapter(self, body):
        self.loaded.remove(body["lora_name"])
        return 200, {}

    def completions(self, body):
        self.bodies.append(body)
        self.batch.append(body["model"] == self.model)
        self.has_mixed |= len(set(self.batch)) > 1
        self.proceed.wait()
        time.sleep(0.02)
        self.batch.remove(body["model"] == self.model)
        return (200, self.cache[body["model"]]) if body["model"] in {self.model, *self.loaded} else (404, {})


def test_a_promotion_and_rollbacks_reach_every_replica_and_fail_no_request(tmp_path):
    servers = [Vllm(), Vllm()]
    with leased(tmp_path, outcomes=["kept"]) as run, ExitStack() as stack:
        urls = [stack.enter_context(http_server(server)) for server in servers]
        replicas = [stack.enter_context(champion_server(run.store.root, url, tmp_path)) for url in urls]

        def answers(number):
            for replica in replicas:
                serves_round(replica, number)
            return {ask(replica).json() for replica in replicas}

        assert answers(1) == {"weights 1"}
        with steady_requests(replicas * 3) as replies:
            add_rounds(run, "kept", "rejected")
            assert answers(2) == {"weights 2"}
            for number, expected in ((1, "weights 1"), (0, "base"), (2, "weights 2")):
                run.writer.roll_back(number)
                assert answers(number) == {expected}
        assert {reply.status_code for reply in replies} == {200} and not any(server.has_mixed for server in servers)
        wait_for(lambda: [len(server.loaded) for server in servers] == [1, 1], "the old adapters to go")


@pytest.fixture
def served(tmp_path):
    vllm = Vllm()
    with (
        leased(tmp_path, outcomes=["kept"]) as run,
        http_server(vllm) as url,
        champion_server(run.store.root, url, tmp_path) as client,
    ):
        serves_round(client, 1)
        yield run, vllm, client


def test_an_adapter_stays_until_its_last_request_is_answered(served):
    run, vllm, client = served
    vllm.proceed.clear()
    with steady_requests([client]) as replies:
        wait_for(lambda: vllm.bodies, "a request")
        add_rounds(run, "kept")
        serves_round(client, 2)
        add_rounds(run, "kept")
        serves_round(client, 3)
        vllm.proceed.set()
    assert replies[0].json() == "weights 1"


def test_the_champion_outlasts_a_damaged_store_and_a_restart_of_vllm(served):
    run, vllm, client = served
    run.store.files.write(f"adapters/{adapter_of(1).digest}/adapter_model.safetensors", b"rot")
    ledger = run.store.files.read("ledger.json")
    run.store.files.write("ledger.json", b"{")
    wait_for(lambda: "damaged" in client.log.read_text(), "a warning")
    vllm.loaded.clear()
    wait_for(lambda: vllm.loaded, "the adapter to be loaded again")
    assert ask(client).json() == "weights 1"
    run.store.files.write("ledger.json", ledger)


def test_clients_see_one_model_with_its_system_prompt_and_no_way_to_load_another(served):
    _, vllm, client = served
    assert [card["id"] for card in client.get("/v1/models").json()["data"]] == ["champion"]
    own = [{"role": "system", "content": "Mine."}, {"role": "user", "content": "Hello"}]
    assert ask(client).is_success and ask(client, messages=own).is_success
    assert [body["messages"][0]["content"] for body in vllm.bodies] == ["Be brief.", "Mine."]
    assert ask(client, model=POLICY).status_code == client.post("/v1/load_lora_adapter", json={}).status_code == 404
    assert {client.post("/v1/completions", content=text).status_code for text in (b"{", b"[]", b"\xff")} == {400}


def test_a_server_of_another_model_never_becomes_ready(tmp_path):
    with (
        leased(tmp_path, outcomes=["kept"]) as run,
        http_server(Vllm("acme/other")) as url,
        champion_server(run.store.root, url, tmp_path) as client,
    ):
        wait_for(lambda: f"serves acme/other, not {POLICY}" in client.log.read_text(), "a warning")
        assert client.get("/ready").status_code == ask(client).status_code == 503


@pytest.mark.parametrize("values", [{"store": "s3://bucket/run"}, EVERYTHING], ids=["defaults", "everything"])
def test_the_charts_pod_is_restricted_and_its_commands_are_real(cluster, shared, cli, monkeypatch, values):
    text = template(CHART, values, namespace=cluster.namespace("serving")).stdout
    cluster.dry_run(text, "serving")
    (pod,) = (found["spec"]["template"] for found in objects(text) if found["kind"] == "Deployment")
    pod["metadata"]["name"] = "replica"
    cluster.dry_run({"apiVersion": "v1", "kind": "Pod"} | pod, "serving")

    vllm, proxy = pod["spec"]["containers"]
    version = yaml.safe_load((CHART / "Chart.yaml").read_text())["appVersion"]
    known = json.loads((shared / "contracts" / f"vllm-{version}-serve-flags.json").read_text())
    assert {flag.partition("=")[0] for flag in vllm["args"][1:]} <= set(known)
    listened = []
    monkeypatch.setattr("handicate.store.store.Store", lambda address: listened.append(address))
    monkeypatch.setattr("handicate.serving.proxy.Proxy.run", lambda _, *address: listened.append(address))
    assert cli(*proxy["command"][1:], *proxy["args"]).code == 0
    assert listened[0] in ("s3://bucket/run", "/data/runs/first")
    assert listened[1] == ("", proxy["ports"][0]["containerPort"])


@pytest.mark.parametrize(("values", "cause"), [({}, "store: give"), ({"store": "run"}, "needs volumeClaimName")])
def test_the_chart_needs_a_store_that_it_can_reach(values, cause):
    assert cause in template(CHART, values, check=False).stderr
