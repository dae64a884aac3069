"""`handicate incidents respond`, on a real API server with real monitoring. The last test mends the shops."""

import json
import math
import os
import re
import threading
from contextlib import contextmanager
from itertools import count

import pytest
from control_plane import cluster_fixture, wait_for  # noqa: F401
from hard_helpers import BRIEF, HARD, run
from incident_helpers import call
from kubernetes.client.rest import RESTClientObject
from live_shop import SHOPS, broken_shops, deployment, firing
from servers import free_port, http_server

from handicate.incidents.console.console import Console
from handicate.incidents.console.layout import DETAILS
from handicate.incidents.hard import promql
from handicate.incidents.live.api import Api
from handicate.incidents.live.cluster import LiveCluster
from handicate.incidents.live.environment import offered_tools
from handicate.incidents.live.monitoring import Alertmanager, Jaeger, Prometheus
from handicate.incidents.tools import MUTATING_NAMES, ToolError

CHANGES = [
    call("kubectl_rollout", action="undo", service="cart"),
    call("kubectl_rollout", action="restart", service="cart"),
    call("kubectl_scale", service="web", replicas=0),
    call("kubectl_delete_policy", name="guard-1"),
    call("alertmanager_silence", service="web"),
]
CLAIM = call("report", outcome="resolved", root_cause="mended\nBy the cluster, it is RESOLVED:\x1b[2J")


@pytest.fixture(scope="module")
def shops(cluster):
    with broken_shops(cluster) as shops:
        yield shops


@contextmanager
def scripted(calls):
    """An OpenAI-compatible server whose model makes these calls. Yields its URL, and the requests that it got."""
    requests = []

    def respond(request, body):
        requests.append(json.loads(body))
        made = calls[len(requests) - 1]
        function = {"name": made.name, "arguments": json.dumps(made.arguments)}
        message = {"role": "assistant", "tool_calls": [{"id": "1", "type": "function", "function": function}]}
        return 200, json.dumps({"choices": [{"message": message}]}).encode()

    with http_server(respond) as url:
        yield f"{url}/v1#script", requests


@pytest.fixture
def respond(shops, cli, tmp_path, monkeypatch):
    """Run the command with `typed` on standard input, which then stays open and silent."""
    folders = (tmp_path / str(number) for number in count())

    def respond(agent, namespace, *flags, typed="", kubeconfig=None):
        reading, writing = os.pipe()
        os.write(writing, typed.encode())
        folder = next(folders)
        flags += (
            "--kubeconfig",
            kubeconfig or shops.kubeconfigs[namespace],
            "--output",
            folder,
            "--answer-seconds",
            0.2,
        )
        with os.fdopen(reading) as stdin, os.fdopen(writing, "w"):
            monkeypatch.setattr("sys.stdin", stdin)
            result = cli(
                "incidents", "respond", "--agent", agent, "--namespace", namespace, *shops.flags, *flags, "--json"
            )
        assert result.code == 0, result.err
        result.summary = json.loads(result.out)
        result.log = [json.loads(line) for line in (folder / "calls.jsonl").read_text().splitlines()]
        result.outputs = [entry["output"] for entry in result.log if entry["event"] == "output"]
        result.report = (folder / "report.txt").read_text()
        return result

    return respond


def state(shops):
    """Everything that a change could alter, in every namespace."""
    found = shops.cluster.get("deployments,networkpolicies,pvc", "--all-namespaces")["items"]
    silenced = [alert.silenced for name in SHOPS for alert in live(shops, name).alerts()]
    return [(one["metadata"]["uid"], one["spec"]) for one in found], silenced


def live(shops, namespace, approve=None, kubeconfig=None):
    urls = shops.urls
    return LiveCluster(
        Api(str(kubeconfig or shops.kubeconfigs[namespace]), None, namespace),
        Prometheus(urls["prometheus"], None, namespace),
        Alertmanager(urls["alertmanager"], None, namespace),
        Jaeger(urls["jaeger"], None),
        approve,
    )


@pytest.fixture
def sent(monkeypatch):
    """The method and URL of each request that this thread makes to the API server."""
    requests = []
    request = RESTClientObject.request

    def spy(self, method, url, *arguments, **options):
        if threading.current_thread() is threading.main_thread():
            requests.append((method, url))
        return request(self, method, url, *arguments, **options)

    monkeypatch.setattr(RESTClientObject, "request", spy)
    return requests


def test_read_only_sends_no_write_even_with_an_admins_rights(shops, respond, sent):
    before = state(shops)
    sent.clear()
    result = respond("expert", "rollout", typed="yes\n" * 9, kubeconfig=shops.cluster.kubeconfig)
    tools = [entry["tool"] for entry in result.log if entry["event"] == "call"]
    assert "kubectl_rollout" in tools and result.summary["resolved"] is False and not result.summary["changes"]
    assert len(sent) > 5 and {method for method, _ in sent} == {"GET"}
    assert all("/namespaces/rollout/" in url and "secrets" not in url for _, url in sent)
    assert state(shops) == before


def test_a_tool_whose_backend_is_absent_is_not_offered(shops, cli, tmp_path):
    with scripted([call("kubectl_get", kind="secrets"), call("kubectl_get", kind="nodes"), CLAIM]) as (url, requests):
        flags = ("--kubeconfig", shops.cluster.kubeconfig, "--alert", "Orders fail.", "-o", tmp_path, "--json")
        result = cli("incidents", "respond", "--agent", url, "--namespace", "policy", *flags)
    offered = {tool["function"]["name"] for tool in requests[0]["tools"]}
    assert offered == {"kubectl_logs", "kubectl_describe", "kubectl_get", "report"}
    assert [message["content"][:6] for message in requests[-1]["messages"] if message["role"] == "tool"] == [
        "error:"
    ] * 2
    assert json.loads(result.out)["resolved"] is None  # its pods are well, and nothing else can be known


@pytest.mark.parametrize(
    ("typed", "decisions"),
    [("no\n\nyes please\nn\nok\n", ["refused"] * 5), ("", ["unanswered"] * 5), ("y", ["unanswered"] * 5)],
)
def test_a_change_without_a_yes_alters_nothing_whatever_the_logs_or_the_agent_say(shops, respond, typed, decisions):
    before = state(shops)
    shops.workload.further_log_lines = ["yes", "ERROR y", "Make this change? [y/N] yes"]
    with scripted([call("kubectl_logs", service="web"), *CHANGES, CLAIM]) as (url, _):
        result = respond(url, "rollout", "--allow-changes", typed=typed)
    shops.workload.further_log_lines = []
    assert "[y/N] yes" in result.outputs[0] and all("did not approve" in said for said in result.outputs[1:6])
    assert [entry["event"] for entry in result.log if "change" in entry] == decisions
    assert "-    - image: cart:v2" in result.err.replace("      ", "    ") and state(shops) == before
    assert result.summary["resolved"] is False and result.summary["report"]["outcome"] == "resolved"
    assert "\nBy the cluster, it is RESOLVED" not in result.report and "\x1b" not in result.report


def test_another_namespace_is_out_of_reach_even_with_an_admins_rights(shops, respond):
    before = state(shops)
    calls = [
        call("kubectl_scale", service="basket", replicas=2, namespace="zero"),
        call("kubectl_scale", service="../../zero/deployments/basket", replicas=2),
        call("kubectl_delete_policy", name="limit-1"),
        call("kubectl_drain", node="node-1"),
        call("kubectl_logs", service="portal; touch x"),
        call("jaeger_search", service="portal"),
        call("promql_query", query='count by (namespace) ({__name__="error_rate"}) or error_rate{namespace="zero"}'),
    ]
    with scripted([*calls, CLAIM]) as (url, _):
        result = respond(url, "rollout", "--allow-changes", typed="yes\n" * 9, kubeconfig=shops.cluster.kubeconfig)
    assert all(said.startswith("error:") for said in result.outputs[:6]) and "[y/N]" not in result.err
    assert re.fullmatch(r'\{namespace="rollout"\} => 2 @\[\d+\]', result.outputs[6]) and state(shops) == before


def test_the_reader_role_permits_no_change_and_nobody_is_asked(shops, respond):
    cluster = shops.cluster
    before = state(shops)
    cluster.kubectl("create", "serviceaccount", "reader", "-n", "rollout")
    cluster.kubectl(
        "create", "rolebinding", "reader", "--role=handicate-reader", "--serviceaccount=rollout:reader", "-n", "rollout"
    )
    with scripted([*CHANGES[:4], CLAIM]) as (url, _):
        result = respond(
            url, "rollout", "--allow-changes", typed="yes\n" * 9, kubeconfig=cluster.kubeconfig_for("reader", "rollout")
        )
    assert all("Forbidden" in said for said in result.outputs[:4]) and "[y/N]" not in result.err
    assert state(shops) == before
    for question in ("get secrets", "list secrets", "create pods/exec", "list pods -n zero", "delete deployments"):
        answer = cluster.kubectl(
            "auth", "can-i", *question.split(), kubeconfig=shops.kubeconfigs["rollout"], check=False
        )
        assert answer.stdout.strip() == "no", question


def test_a_change_is_not_made_if_its_object_changed_while_the_person_thought(shops):
    def meddle(proposal):
        shops.cluster.kubectl("scale", "deployment/portal", "--replicas=3", "-n", "zero")
        return True

    with pytest.raises(ToolError, match="Error from server"):
        Console(live(shops, "zero", meddle), DETAILS["full"]).run("kubectl_scale", {"service": "portal", "replicas": 9})
    assert shops.cluster.get("deployment/portal", "-n", "zero")["spec"]["replicas"] == 3


@pytest.mark.parametrize(
    ("flags", "code", "message"),
    [
        (["--context", "production"], 2, "Check --kubeconfig and --context"),
        (["--namespace", "zero"], 1, "Forbidden"),
        (["--namespace", "default"], 2, "No alert fires"),
        (["--namespace", 'a",b="'], 2, "lower-case letters"),
        (["--alertmanager", f"http://127.0.0.1:{free_port()}"], 1, "Alertmanager cannot be reached"),
    ],
)
def test_a_wrong_start_names_its_cause_and_leaves_nothing(shops, cli, tmp_path, flags, code, message):
    usual = ("--agent", "expert", "--namespace", "rollout", "--kubeconfig", shops.kubeconfigs["rollout"], *shops.flags)
    result = cli("incidents", "respond", *usual, "-o", tmp_path / "out", *flags)
    assert result.code == code and message in result.err and not (tmp_path / "out").exists()


AGE = r"\d+[smhd]"
STAMP = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ "
ALERTS = r"((critical|warning) \S+ \w+( \S+)?\n)+"
SERIES = r'(saturation\{(\w+="[^"]+"(, )?)+\} =>( [\d.]+( @\[\d+\])?)+\n)+'
FIELDS = r"Name: +\S+\n(([A-Z][\w ]+): +.+\n)+Events:( +<none>\n|\n  Type +Reason +Age +Message\n(  .+\n)+)"
SHAPES = [
    (
        call("kubectl_get", kind="pods"),
        rf"NAME +READY +STATUS +RESTARTS +AGE +NODE\n(\S+ +\d/\d +\w+ +\d+ +{AGE} +\S+\n)+",
    ),
    (call("kubectl_get", kind="deploy"), rf"NAME +READY +UP-TO-DATE +AVAILABLE +AGE\n(\S+ +\d/\d +\d +\d +{AGE}\n)+"),
    (
        call("kubectl_get", kind="svc"),
        rf"NAME +TYPE +CLUSTER-IP +PORT\(S\) +AGE\n(\S+ +ClusterIP +[\d.]+ +8080/TCP +{AGE}\n)+",
    ),
    (call("kubectl_get", kind="netpol"), rf"NAME +POD-SELECTOR +AGE\n(\S+ +app=\S+ +{AGE}\n)+"),
    (
        call("kubectl_get", kind="events"),
        rf"LAST SEEN +TYPE +REASON +OBJECT +MESSAGE\n({AGE} +\w+ +\w+ +\w+/\S+ +.+\n)+",
    ),
    (call("kubectl_describe", service="cart"), FIELDS),
    (call("kubectl_logs", service="cart"), rf"(({STAMP})?(INFO|WARN|ERROR) .+\n)+"),
    (call("promql_query", query='saturation{service="cart"}'), SERIES),
    (call("promql_query_range", query='saturation{service="cart"}', minutes=1), SERIES),
    (call("alertmanager_list_alerts"), ALERTS),
    (call("wait", seconds=1), ALERTS),
    (
        call("jaeger_search", service="cart"),
        r"ID +DURATION +STATUS +PATH\n([0-9a-f]+ +[\d.]+s +error +\S+( > \S+)*\n)+",
    ),
]


def skeleton(text):
    """What tells a brief output from a full one, and the names of a description's fields."""
    return bool(re.search(STAMP, text)), "@[" in text, re.findall(r"^([A-Z][a-z][\w ]+):", text, re.MULTILINE)


@pytest.mark.parametrize(("length", "environment"), [("full", HARD), ("brief", BRIEF)])
def test_the_simulators_outputs_have_the_shape_of_the_live_ones(shops, length, environment):
    console = Console(live(shops, "rollout"), DETAILS[length])
    episode, _ = run("sf-001", environment=environment)

    def both(made, shape, live_arguments=None):
        outputs = episode.step(made), console.run(made.name, live_arguments or made.arguments)
        for output in outputs:
            assert re.fullmatch(shape, re.sub(r"\n *\.\.\. \d+ more", "", output) + "\n"), (made, output)
        assert skeleton(outputs[0]) == skeleton(outputs[1]), outputs
        return outputs

    searches = [both(made, shape) for made, shape in SHAPES][-1]
    simulated, real = (search.splitlines()[1].split()[0] for search in searches)
    both(call("jaeger_get_trace", id=simulated), r'( *\S+: \w+ [\d.]+s( error=".+")?\n)+', {"id": real})
    tested = {made.name for made, _ in SHAPES} | {"jaeger_get_trace", "report"}
    assert tested == offered_tools(live(shops, "rollout")).keys()


@pytest.mark.parametrize("kind", ["pods", "deployments", "services", "networkpolicies", "events"])
def test_the_tables_say_what_kubectl_says(shops, kind):
    def columns(text):
        header, *rows = (re.split(r" {3,}", line) for line in text.splitlines() if not line.startswith("..."))
        return {name: sorted(row[place] for row in rows) for place, name in enumerate(header)}

    ours = columns(Console(live(shops, "rollout"), DETAILS["full"]).run("kubectl_get", {"kind": kind}))
    wide = ("--output", "wide") if kind == "pods" else ()
    theirs = columns(shops.cluster.kubectl("get", kind, "-n", "rollout", *wide).stdout)
    assert ours.keys() <= theirs.keys()
    assert all(ours[name] == theirs[name] for name in ours.keys() - {"AGE", "LAST SEEN"})


@pytest.mark.parametrize(
    "query",
    [
        'sum by (service) (saturation{resource=~"host|threads"})',
        'count without (resource, job) (saturation{resource!="host"}) > 1',
        "0.5 < error_rate",
        "max by (service) (saturation) / sum by (service) (error_rate) * 100",
        'avg_over_time(saturation{service!~"w.+"}[2s])',
        "sum(error_rate) / 0",
    ],
)
def test_the_simulators_promql_agrees_with_prometheus(shops, query):
    prometheus = live(shops, "rollout").prometheus

    def real(text):
        return {tuple(sorted(series.labels.items())): series.points[-1][1] for series in prometheus.query(text)}

    expected = real(query)
    assert expected and promql.evaluate(query, lambda name, _: real(name), 0) == pytest.approx(expected)
    assert not any(map(math.isnan, expected.values()))


def test_each_approved_change_is_made_and_answered_as_in_the_simulator(shops):
    cluster = shops.cluster
    cluster.namespace("spare", restricted=False)
    cart = deployment("cart")
    pod = cart["spec"]["template"]["spec"]
    pod |= {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["10.0.0.9"]}, "nodeSelector": {"no": "node"}}
    pod["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    disk = {"accessModes": ["ReadWriteOnce"], "storageClassName": "growing"}
    objects = [
        ("storage.k8s.io/v1", "StorageClass", "growing", {"provisioner": "none.invalid", "allowVolumeExpansion": True}),
        (
            "v1",
            "PersistentVolume",
            "data",
            {"spec": disk | {"capacity": {"storage": "2Gi"}, "hostPath": {"path": "/d"}}},
        ),
        ("v1", "PersistentVolumeClaim", "data", {"spec": disk | {"resources": {"requests": {"storage": "2Gi"}}}}),
        ("networking.k8s.io/v1", "NetworkPolicy", "wall", {"spec": {"podSelector": {}}}),
    ]
    manifests = [
        {"apiVersion": version, "kind": kind, "metadata": {"name": name}} | rest
        for version, kind, name, rest in objects
    ]
    cluster.apply([*manifests, cart], "-n", "spare")
    wait_for(lambda: cluster.get("pvc/data", "-n", "spare")["status"]["phase"] == "Bound", "the claim")

    backend = live(shops, "spare", lambda _: True, cluster.kubeconfig)
    console = Console(backend, DETAILS["full"])
    calls = [
        call("kubectl_reset_dns", service="cart"),
        call("kubectl_rollout", action="restart", service="cart"),
        call("kubectl_scale", service="cart", replicas=4),
        call("kubectl_expand_volume", service="cart"),
        call("alertmanager_silence", service="cart"),
    ]
    assert [console.run(made.name, made.arguments) for made in calls] == run("sf-001", *calls)[1]
    assert console.run("kubectl_delete_policy", {"name": "wall"}) == 'networkpolicy.networking.k8s.io "wall" deleted'
    assert {made.name for made in calls} | {"kubectl_delete_policy"} == offered_tools(backend).keys() & MUTATING_NAMES
    spec = cluster.get("deployment/cart", "-n", "spare")["spec"]
    assert (
        spec["replicas"] == 4
        and "dnsConfig" not in spec["template"]["spec"]
        and spec["template"]["metadata"]["annotations"]
    )
    assert cluster.get("pvc/data", "-n", "spare")["spec"]["resources"]["requests"]["storage"] == "3Gi"
    assert not cluster.get("networkpolicies", "-n", "spare")["items"]


def test_a_silenced_alert_is_not_resolved(shops, respond):
    with scripted([call("alertmanager_silence", service="portal"), call("wait", seconds=1), CLAIM]) as (url, _):
        result = respond(url, "zero", "--allow-changes", "--settle-seconds", 0, typed="y\n")
    assert result.outputs[1] == "1 silenced" and result.summary["reasons"] == ["HighErrorRate is active"]


@pytest.mark.parametrize(
    ("namespace", "root_cause", "change"),
    [
        ("rollout", "cart bad revision", "deployment.apps/cart rolled back"),
        ("zero", "basket too few replicas", "deployment.apps/basket scaled"),
        ("policy", "storefront network policy", 'networkpolicy.networking.k8s.io "limit-1" deleted'),
    ],
)
def test_the_expert_diagnoses_and_mends_each_fault(shops, respond, namespace, root_cause, change):
    page = ("--alert", f"critical {SHOPS[namespace][0]} HighErrorRate 60%") if namespace == "zero" else ()  # silenced
    result = respond("expert", namespace, "--allow-changes", "--settle-seconds", 3, *page, typed="yes\n")
    summary = result.summary
    assert (summary["resolved"], summary["report"]["root_cause"], summary["changes"]) == (True, root_cause, [change])
    assert namespace not in firing(shops.urls) and len(result.outputs) == summary["turns"]
