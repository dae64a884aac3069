"""A real, throw-away Kubernetes control plane on loopback. It has no kubelet: pods are scheduled, never run."""

import base64
import json
import os
import secrets
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pytest
import yaml
from helpers import skip_outside_ci

ROOT = Path(__file__).parents[2]
KUBE_VERSION = "1.34.3"


def program(name, installer="scripts/install-cluster-tools"):
    """The path of a program, from .tools or PATH. Without it, the test is skipped."""
    path = os.pathsep.join([str(ROOT / ".tools" / "cluster" / "bin"), os.environ["PATH"]])
    if not (found := shutil.which(name, path=path)):
        skip_outside_ci(f"{name} is not installed: {installer} installs it")
    return found


def environment(**extra):
    """This process's environment, less whatever could point a client at another cluster."""
    ambient = ("KUBE", "HELM_")
    return {name: value for name, value in os.environ.items() if not name.startswith(ambient)} | extra


def run(*command, input=None, check=True, env=None, timeout=180):
    """Run a program, and return its CompletedProcess. With `check`, a failure fails the test and shows the output."""
    command = [str(part) for part in command]
    env = environment(KUBECONFIG=os.devnull) if env is None else env
    done = subprocess.run(command, input=input or "", capture_output=True, encoding="utf-8", env=env, timeout=timeout)
    assert not (check and done.returncode), f"{' '.join(command)} exited {done.returncode}\n{done.stdout}{done.stderr}"
    return done


def template(chart, values=None, *arguments, release="test", namespace="default", check=True):
    """`helm template`, which needs no cluster."""
    options = ["--namespace", namespace, "--kube-version", KUBE_VERSION, "--values", "-", *arguments]
    return run(program("helm"), "template", release, chart, *options, input=json.dumps(values or {}), check=check)


def objects(text):
    return [found for found in yaml.safe_load_all(text) if found]


def wait_for(condition, what, timeout=180):
    """The first true value of `condition()`."""
    deadline, pause = time.monotonic() + timeout, 0.1
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(pause)
        pause = min(pause * 1.5, 1)
    return value


class Cluster:
    def __init__(self, folder, url):
        self.folder, self.url, self.ca = folder, url, folder / "tls.crt"
        self.token = secrets.token_hex(16)
        self.kubeconfig = self._write_kubeconfig("admin", self.token, "default")

    def env(self, kubeconfig=None):
        """The environment for a client of this cluster: the admin, unless another kubeconfig is given."""
        homes = {f"HELM_{kind}_HOME": str(self.folder / "helm" / kind.lower()) for kind in ("CACHE", "CONFIG", "DATA")}
        cache = str(self.folder / "cache")
        return environment(KUBECONFIG=str(kubeconfig or self.kubeconfig), KUBECACHEDIR=cache, **homes)

    def kubectl(self, *arguments, kubeconfig=None, **options):
        return run(program("kubectl"), *arguments, env=self.env(kubeconfig), **options)

    def helm(self, *arguments, kubeconfig=None, **options):
        return run(program("helm"), *arguments, env=self.env(kubeconfig), **options)

    def get(self, *arguments, **options):
        return json.loads(self.kubectl("get", *arguments, "--output", "json", **options).stdout)

    def apply(self, manifest, *arguments, **options):
        """Apply YAML text, one object or a list of objects."""
        if not isinstance(manifest, str):
            manifest = yaml.safe_dump_all(manifest if isinstance(manifest, list) else [manifest])
        return self.kubectl("apply", *arguments, "--filename", "-", input=manifest, **options)

    def dry_run(self, manifest, namespace="default", **options):
        """Have the server check a manifest. Unknown fields and Pod Security warnings are errors."""
        return self.apply(manifest, "--namespace", namespace, "--dry-run=server", "--warnings-as-errors", **options)

    def namespace(self, name, restricted=True):
        """Make a namespace, by default one that enforces and warns at the `restricted` Pod Security level."""
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn") if restricted}
        self.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
        self._await_account(name)
        return name

    def kubeconfig_for(self, account, namespace="default"):
        """The path of a kubeconfig that has a ServiceAccount's rights and no others."""
        token = self.kubectl("create", "token", account, "--namespace", namespace, "--duration", "6h").stdout.strip()
        return self._write_kubeconfig(f"{namespace}.{account}", token, namespace)

    def node(self, name, labels=None, taints=(), gpus=0):
        """Add a Node that exists only for the scheduler."""
        labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux", **(labels or {})}
        self.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}})
        room = {"cpu": "64", "memory": "512Gi", "ephemeral-storage": "1Ti", "pods": "110", "nvidia.com/gpu": str(gpus)}
        status = {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]}
        patch = ("patch", "node", name, "--type", "merge", "--patch")
        self.kubectl(*patch, json.dumps({"status": status}), "--subresource", "status")
        # This also drops the not-ready taint that admission gives every new Node.
        self.kubectl(*patch, json.dumps({"spec": {"taints": list(taints)}}))

    def _await_account(self, namespace):
        # Pods are refused until the controller manager has made the namespace's default ServiceAccount.
        ask = ("get", "serviceaccount", "default", "--namespace", namespace)
        wait_for(lambda: self.kubectl(*ask, check=False).returncode == 0, f"the controllers: see {self.folder}/*.log")

    def _write_kubeconfig(self, name, token, namespace):
        server = {"server": self.url, "certificate-authority-data": base64.b64encode(self.ca.read_bytes()).decode()}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "clusters": [{"name": "test", "cluster": server}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name, "namespace": namespace}}],
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(yaml.safe_dump(config))
        return path


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


@contextmanager
def control_plane(folder, scheduler=True):
    """Start etcd, the API server with RBAC, the controller manager and the scheduler, and yield a Cluster."""
    for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kubectl", "helm"):
        program(name)
    openssl = program("openssl", "your system's package manager")
    key, certificate, signer, tokens = (folder / name for name in ("tls.key", "tls.crt", "sa.key", "tokens.csv"))
    run(
        *(openssl, "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "7"),
        *("-subj", "/CN=test-apiserver", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate),
        *("-addext", "keyUsage=digitalSignature,keyCertSign"),
    )
    run(openssl, "ecparam", "-name", "prime256v1", "-genkey", "-noout", "-out", signer)
    port, *etcd_ports = free_ports(3)
    etcd, peer = (f"http://127.0.0.1:{number}" for number in etcd_ports)
    cluster = Cluster(folder, f"https://127.0.0.1:{port}")
    tokens.write_text(f"{cluster.token},admin,admin,system:masters\n")

    with ExitStack() as running:
        processes = {}

        def start(name, flags):
            command = [program(name), *(f"--{flag}={value}" for flag, value in flags.items())]
            with (folder / f"{name}.log").open("wb") as log:
                processes[name] = subprocess.Popen(command, stdout=log, stderr=log, env=environment(), cwd=folder)
            running.callback(processes[name].wait)
            running.callback(processes[name].kill)

        def ready():
            for name, process in processes.items():
                assert process.poll() is None, (folder / f"{name}.log").read_text()[-4000:]
            return cluster.kubectl("get", "--raw", "/readyz", "--request-timeout", "10s", check=False).returncode == 0

        start(
            "etcd",
            {
                "data-dir": folder / "etcd",
                "listen-client-urls": etcd,
                "advertise-client-urls": etcd,
                "listen-peer-urls": peer,
                "initial-advertise-peer-urls": peer,
                "initial-cluster": f"default={peer}",
            },
        )
        start(
            "kube-apiserver",
            {
                "etcd-servers": etcd,
                "bind-address": "127.0.0.1",
                "advertise-address": "127.0.0.1",
                "secure-port": port,
                "endpoint-reconciler-type": "none",
                "tls-cert-file": certificate,
                "tls-private-key-file": key,
                "token-auth-file": tokens,
                "authorization-mode": "RBAC",
                "enable-admission-plugins": "OwnerReferencesPermissionEnforcement",
                "service-account-issuer": "https://kubernetes.default.svc",
                "service-account-key-file": signer,
                "service-account-signing-key-file": signer,
                "service-cluster-ip-range": "10.96.0.0/24",
            },
        )
        wait_for(ready, f"the API server: see {folder}/*.log")

        client = {"kubeconfig": cluster.kubeconfig, "secure-port": 0, "leader-elect": "false"}
        controllers = {
            # Without node-lifecycle, a Node that sends no heartbeat stays Ready.
            "controllers": "*,-node-lifecycle-controller",
            "root-ca-file": certificate,
            "service-account-private-key-file": signer,
            "flex-volume-plugin-dir": folder / "flexvolume",
        }
        start("kube-controller-manager", client | controllers)
        if scheduler:
            start("kube-scheduler", client)
        cluster._await_account("default")
        yield cluster


@pytest.fixture(scope="module", name="cluster")
def cluster_fixture(tmp_path_factory):
    """Import this, and ask for `cluster`: the test file then has a control plane of its own."""
    with control_plane(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster
