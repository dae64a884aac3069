"""Three small shops on a real control plane, watched by a real Prometheus, Alertmanager and Jaeger.

Only the kubelet and the workload are stood in for. The workload's metrics, logs and traces follow from the objects that
the API server holds, and it words its errors as the simulator does.
"""

import json
import secrets
import ssl
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.request import Request

import yaml
from control_plane import ROOT, free_ports, program, wait_for
from kubernetes import client, config
from servers import DIRECT, find_program, http_server, running

SHOPS = {"rollout": ("web", "cart"), "zero": ("portal", "basket"), "policy": ("storefront", "bag")}
"""Each namespace is named after its fault. It has a front service, and a back one that the front calls."""
RULE = {
    "alert": "HighErrorRate",
    "expr": 'error_rate{role="front"} > 0.02',
    "labels": {"severity": "critical"},
    "annotations": {"value": "{{ $value | humanizePercentage }}"},
}


def deployment(name):
    labels = {"app": name}
    pod = {"containers": [{"name": "main", "image": f"{name}:v1"}], "terminationGracePeriodSeconds": 0}
    spec = {
        "replicas": 2,
        "strategy": {"type": "Recreate"},
        "selector": {"matchLabels": labels},
        "template": {"metadata": {"labels": labels}, "spec": pod},
    }
    return {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}


def policy(name, service, direction):
    spec = {"podSelector": {"matchLabels": {"app": service}}, "policyTypes": [direction]}
    return {"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": name}, "spec": spec}


def inject(cluster, namespace):
    """Give a shop the fault that it is named after."""
    front, back = SHOPS[namespace]
    if namespace == "rollout":
        cluster.kubectl("set", "image", f"deployment/{back}", f"main={back}:v2", "-n", namespace)
    elif namespace == "zero":
        cluster.kubectl("scale", f"deployment/{back}", "--replicas", 0, "-n", namespace)
    else:
        cluster.apply(policy("limit-1", front, "Egress"), "-n", namespace)


def is_broken(pod):
    return pod.spec.containers[0].image.endswith(":v2")


class Workload:
    """The kubelet of one node, and what the pods on it would say."""

    def __init__(self, cluster):
        self._client = config.new_client_from_config(str(cluster.kubeconfig))
        self._core = client.CoreV1Api(self._client)
        self.faults = dict.fromkeys(SHOPS)
        self.further_log_lines = []
        self._pods = {}

    def sync(self):
        """Start the pods that have been scheduled, and see what is wrong in each shop."""
        pods = [pod for pod in self._core.list_pod_for_all_namespaces().items if pod.spec.node_name]
        self._pods = {pod.metadata.name: pod for pod in pods}
        for pod in pods:
            if not pod.status.container_statuses:
                self._start(pod)
        policies = client.NetworkingV1Api(self._client).list_network_policy_for_all_namespaces().items
        for namespace, (front, back) in SHOPS.items():
            backs = [pod for pod in pods if pod.metadata.labels["app"] == back]
            selected = [one.spec.pod_selector.match_labels for one in policies if "Egress" in one.spec.policy_types]
            if {"app": front} in selected:
                self.faults[namespace] = "timeout"
            elif not backs:
                self.faults[namespace] = "unreachable"
            else:
                self.faults[namespace] = "internal" if all(map(is_broken, backs)) else None

    def _start(self, pod):
        is_ready = not is_broken(pod)
        state = {"running": {}} if is_ready else {"waiting": {"reason": "CrashLoopBackOff"}}
        container = {"name": "main", "ready": is_ready, "restartCount": 0 if is_ready else 5, "state": state}
        status = {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": str(is_ready)}],
            "containerStatuses": [container | {"image": pod.spec.containers[0].image, "imageID": ""}],
        }
        try:
            self._core.patch_namespaced_pod_status(pod.metadata.name, pod.metadata.namespace, {"status": status})
        except client.ApiException as error:
            assert error.status == 404, error

    def log(self, namespace, name):
        front, back = SHOPS[namespace]
        pod = self._pods[name]
        lines = ["INFO connection opened", "INFO request served", *self.further_log_lines]
        if is_broken(pod):
            lines += ["ERROR process crashed, exit code 2", "WARN at handler.go:88, new in build 2"]
        elif pod.metadata.labels["app"] == front and self.faults[namespace]:
            is_blocked = self.faults[namespace] == "timeout"
            lines.append(f"ERROR connection blocked to {back}" if is_blocked else f"WARN calls to {back} fail")
        return "".join(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S.%f}000Z {line}\n" for line in lines)

    def metrics(self):
        lines = []
        for namespace, services in SHOPS.items():
            for role, service in zip(("front", "back"), services, strict=True):
                labels = f'namespace="{namespace}",service="{service}"'
                lines.append(f'error_rate{{{labels},role="{role}"}} {0.6 if self.faults[namespace] else 0}')
                lines += [f'saturation{{{labels},resource="{name}"}} 0.4' for name in ("threads", "host", "storage")]
        return "\n".join(lines) + "\n"

    def spans(self):
        """A request to each shop that is failing, in Zipkin's format."""
        spans = []
        for namespace, (front, back) in SHOPS.items():
            error = self.faults[namespace]
            calls = [(front, "get", 100_000, error), (back, "list", 90_000, error)] if error else []
            if error == "timeout":
                calls.append((front, "connect", 20_000, "SYN dropped by a filter"))
            trace = secrets.token_hex(8)
            for place, (service, name, duration, message) in enumerate(calls):
                span = {"traceId": trace, "id": f"{place + 1:016x}", "name": name, "duration": duration}
                span |= {"timestamp": time.time_ns() // 1000 - 200_000 + place, "tags": {"error": message}}
                span |= {"localEndpoint": {"serviceName": service}} | ({"parentId": f"{1:016x}"} if place else {})
                spans.append(span)
        return spans


@contextmanager
def kubelet(cluster, workload):
    """The port from which the API server fetches logs."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            _, _, namespace, pod, _ = self.path.split("/")
            self.send_response(200)
            self.end_headers()
            self.wfile.write(workload.log(namespace, pod).encode())

        def log_message(self, *arguments):
            pass

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.ca, cluster.folder / "tls.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        cluster.node("node-1")
        status = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": server.server_port}},
        }
        cluster.kubectl(
            "patch", "node", "node-1", "--subresource=status", "--type=merge", "-p", json.dumps({"status": status})
        )
        yield
        server.shutdown()


@contextmanager
def monitoring(folder, target):
    """Prometheus scraping `target`, with Alertmanager and Jaeger. Yields their URLs, and Jaeger's for spans."""
    addresses = [f"127.0.0.1:{port}" for port in free_ports(8)]
    prometheus, alertmanager, jaeger, zipkin, admin, query, collector, agent = addresses
    files = {
        "rules.yaml": {"groups": [{"name": "shop", "rules": [RULE]}]},
        "alertmanager.yaml": {"route": {"receiver": "nobody"}, "receivers": [{"name": "nobody"}]},
        "prometheus.yaml": {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": ["rules.yaml"],
            "alerting": {"alertmanagers": [{"static_configs": [{"targets": [alertmanager]}]}]},
            "scrape_configs": [{"job_name": "shop", "static_configs": [{"targets": [target]}]}],
        },
    }
    for name, content in files.items():
        (folder / name).write_text(yaml.safe_dump(content))
    commands = {
        alertmanager: [
            find_program("prometheus-alertmanager", "monitoring", installer="monitoring"),
            f"--config.file={folder}/alertmanager.yaml",
            f"--storage.path={folder}/alerts",
            f"--web.listen-address={alertmanager}",
            "--cluster.listen-address=",
        ],
        prometheus: [
            find_program("prometheus", "monitoring", installer="monitoring"),
            f"--config.file={folder}/prometheus.yaml",
            f"--storage.tsdb.path={folder}/series",
            f"--web.listen-address={prometheus}",
            "--rules.alert.resend-delay=1s",
        ],
        jaeger: [
            program("jaeger-all-in-one"),
            f"--query.http-server.host-port={jaeger}",
            f"--query.grpc-server.host-port={query}",
            f"--collector.zipkin.host-port={zipkin}",
            f"--collector.grpc-server.host-port={collector}",
            f"--reporter.grpc.host-port={collector}",
            "--collector.http-server.host-port=127.0.0.1:0",
            f"--admin.http.host-port={admin}",
            f"--http-server.host-port={agent}",
            *(
                f"--processor.{name}.server-host-port=127.0.0.1:0"
                for name in ("jaeger-binary", "jaeger-compact", "zipkin-compact")
            ),
        ],
    }
    with ExitStack() as stack:
        for number, (address, command) in enumerate(commands.items()):
            health = f"http://{address}/{'' if address == jaeger else '-/ready'}"
            stack.enter_context(
                running(command, health, folder / f"monitoring-{number}.log", {"JAEGER_DISABLED": "true"})
            )
        urls = {"prometheus": prometheus, "alertmanager": alertmanager, "jaeger": jaeger}
        yield {name: f"http://{address}" for name, address in urls.items()}, f"http://{zipkin}/api/v2/spans"


@contextmanager
def _repeating(work):
    stop = threading.Event()

    def repeat():
        while not stop.wait(0.5):
            work()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


def _open_shop(cluster, namespace):
    """Make a healthy shop with a harmless policy, and return a kubeconfig with the rights that are shipped."""
    front, back = SHOPS[namespace]
    cluster.namespace(namespace, restricted=False)
    service = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": back}, "spec": {"ports": [{"port": 8080}]}}
    objects = [deployment(front), deployment(back), service, policy("guard-1", "nobody", "Ingress")]
    roles = (ROOT / "manifests/responder/roles.yaml").read_text()
    cluster.apply(f"{yaml.safe_dump_all(objects)}---\n{roles}", "-n", namespace)
    binding = ("--role=handicate-changer", f"--serviceaccount={namespace}:handicate-responder")
    cluster.kubectl("create", "rolebinding", "handicate-changer", *binding, "-n", namespace)
    return cluster.kubeconfig_for("handicate-responder", namespace)


def firing(urls):
    """The namespaces that Alertmanager has an alert for."""
    with DIRECT.open(f"{urls['alertmanager']}/api/v2/alerts") as reply:
        return {alert["labels"]["namespace"] for alert in json.load(reply)}


@contextmanager
def broken_shops(cluster):
    """Yield the three shops, once the alert of each one's fault fires."""
    workload = Workload(cluster)
    with ExitStack() as stack:
        target = stack.enter_context(
            http_server(lambda *_: (200, workload.metrics().encode(), {"Content-Type": "text/plain"}))
        )
        urls, zipkin = stack.enter_context(monitoring(cluster.folder, target.removeprefix("http://")))
        stack.enter_context(kubelet(cluster, workload))
        kubeconfigs = {namespace: _open_shop(cluster, namespace) for namespace in SHOPS}
        wait_for(lambda: workload.sync() or not any(workload.faults.values()), "healthy shops")
        for namespace in SHOPS:
            inject(cluster, namespace)
        faults = ["internal", "unreachable", "timeout"]
        wait_for(lambda: workload.sync() or list(workload.faults.values()) == faults, "the faults")

        def work():
            workload.sync()
            body = json.dumps(workload.spans()).encode()
            DIRECT.open(Request(zipkin, body, {"Content-Type": "application/json"})).close()

        work()
        stack.enter_context(_repeating(work))
        wait_for(lambda: firing(urls) == SHOPS.keys(), "the alerts")
        flags = [part for name, url in urls.items() for part in (f"--{name}", url)]
        yield SimpleNamespace(cluster=cluster, workload=workload, urls=urls, flags=flags, kubeconfigs=kubeconfigs)
