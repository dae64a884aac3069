"""The images' locks and workflow, and real builds of the operator and CPU images on a local base."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from control_plane import ROOT, program, run
from helpers import skip_outside_ci, write_project
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = PROJECT["optional-dependencies"]
STEPS = PROJECT["dependencies"] + EXTRAS["kubeflow"] + EXTRAS["s3"]
NEEDS = {"operator": EXTRAS["operator"], "cpu": STEPS, "cuda": STEPS + EXTRAS["vllm"]}
WORKFLOW = ROOT / ".github" / "workflows" / "release.yaml"


def pins(image):
    lines = (ROOT / "images" / image / "requirements.txt").read_text().splitlines()
    found = [re.fullmatch(r"([a-z0-9-]+)==([\w.+!]+)", line) for line in lines if not line.startswith("#")]
    assert all(found), "a lock holds exact versions, and no index, address or path"
    return dict(match.groups() for match in found)


@pytest.mark.parametrize("image", NEEDS)
def test_lock_meets_the_projects_requirements(image):
    locked = pins(image)
    unmet = [
        str(need)
        for need in map(Requirement, NEEDS[image])
        if (name := canonicalize_name(need.name)) not in locked or locked[name] not in need.specifier
    ]
    assert not unmet, "run scripts/lock-images"


def test_only_the_cuda_image_carries_cuda():
    def cuda(image):
        return [name for name in pins(image) if name.startswith(("nvidia", "cuda", "triton", "vllm"))]

    assert cuda("cuda") and not cuda("cpu") and not cuda("operator")
    assert pins("cpu")["torch"].endswith("+cpu")


def test_cuda_base_has_the_toolkit_that_torch_was_built_with():
    base = re.search(r"BASE_IMAGE=\S+/cuda:(\d+\.\d+\.)", (ROOT / "images/cuda/Containerfile").read_text())
    assert pins("cuda")["cuda-toolkit"].startswith(base[1])


def test_cuda_image_follows_the_recipe_that_is_built_here():
    cpu, cuda = ((ROOT / "images" / name / "Containerfile").read_text() for name in ("cpu", "cuda"))
    assert cuda[cuda.index("\nCOPY") :] == cpu[cpu.index("\nCOPY") :].replace("images/cpu/", "images/cuda/")


def test_workflow_passes_actionlint_and_builds_every_image():
    run(program("actionlint"), WORKFLOW)
    built = yaml.safe_load(WORKFLOW.read_text())["jobs"]["images"]["strategy"]["matrix"]["image"]
    assert sorted(built) == sorted(path.parent.name for path in ROOT.glob("images/*/Containerfile"))


def test_charts_have_the_packages_version():
    """The workflow tags images with it, and a chart finds them by it."""
    charts = {path.parent.name: yaml.safe_load(path.read_text()) for path in ROOT.glob("charts/*/Chart.yaml")}
    assert {chart["version"] for chart in charts.values()} == {PROJECT["version"]}


def pip_options(folder):
    """Build options that lend pip this machine's index, certificates and local wheels, as mounts."""
    listed = dict(line.split("=", 1) for line in run(sys.executable, "-m", "pip", "config", "list").stdout.splitlines())
    settings = {
        name: ast.literal_eval(listed[key])
        for section in ("global", "install", ":env:")
        for name in ("index-url", "cert", "find-links", "trusted-host", "proxy")
        if (key := f"{section}.{name}") in listed
    }
    if "cert" not in settings and Path(bundle := "/etc/ssl/certs/ca-certificates.crt").exists():
        settings["cert"] = bundle
    paths = [path for name in ("cert", "find-links") for path in settings.get(name, "").split() if Path(path).exists()]
    # Compiling every module would be most of the build's time.
    lines = [f"{name} = {' '.join(value.split())}" for name, value in (settings | {"compile": "no"}).items()]
    (folder / "pip.conf").write_text("\n".join(["[global]", *lines, ""]))
    return [f"--secret=id=pip,src={folder / 'pip.conf'}", *(f"--volume={path}:{path}:ro" for path in paths)]


class Buildah:
    def __init__(self, folder):
        self.folder = folder
        self.command = [program("buildah", "scripts/install-buildah"), "--root", folder / "storage"]
        self.command += ["--runroot", folder / "run"]
        self.runtime = ["--runtime", program("runc", "scripts/install-buildah")]

    def __call__(self, *arguments, **options):
        return run(*self.command, *arguments, timeout=1200, **options)

    def build(self, image):
        """Build an image, and return a container of it."""
        self(
            *("build", *self.runtime, "--pull-never", "--network=host", *pip_options(self.folder)),
            *("--build-arg=BASE_IMAGE=localhost/base", "--file", ROOT / "images" / image / "Containerfile"),
            *("--tag", f"localhost/{image}", ROOT),
        )
        return self("from", "--pull-never", f"localhost/{image}").stdout.strip()

    def run(self, container, *command, options=()):
        options = ["--network=none", "--env=PYTHONPYCACHEPREFIX=/tmp/compiled", *options]
        return self("run", *self.runtime, *options, container, "--", *command).stdout


@pytest.fixture(scope="module")
def buildah(tmp_path_factory):
    """buildah with a store of its own, in which localhost/base is Debian's Python and little else."""
    folder = tmp_path_factory.mktemp("buildah")
    buildah, bootstrap = Buildah(folder), program("mmdebstrap", "scripts/install-buildah")
    if os.geteuid() != 0:
        skip_outside_ci("building the images needs root")
    packages = "--include=base-files,dash,grep,libstdc++6,python3-venv"
    subprocess.run([bootstrap, "--quiet", "--variant=extract", packages, "bookworm", folder / "base.tar"], check=True)
    container = buildah("from", "scratch").stdout.strip()
    buildah("add", container, folder / "base.tar", "/")
    buildah("config", "--env", "PATH=/usr/bin:/bin", container)
    buildah("commit", "--rm", container, "localhost/base")
    try:
        yield buildah
    finally:
        buildah("rm", "--all")
        buildah("rmi", "--all", "--force")


SURVEY = """
import importlib.metadata, json, os
print(json.dumps({
    "uid": os.getuid(),
    "writable": os.access("/opt/venv", os.W_OK),
    "packages": {found.name: found.version for found in importlib.metadata.distributions()},
    "pip_conf": os.path.exists("/etc/pip.conf") and open("/etc/pip.conf").read(),
    "source": sorted(os.listdir("/opt/source")),
}))
"""


def check_image(buildah, container, image):
    config = json.loads(buildah("inspect", container).stdout)["OCIv1"]["config"]
    assert config["User"] == "65532:65532"  # runAsNonRoot can check only a number
    assert "Usage: handicate" in buildah.run(container, *config["Entrypoint"], "--help")

    found = json.loads(buildah.run(container, "python3", "-c", SURVEY))
    assert found["uid"] == 65532 and not found["writable"] and not found["pip_conf"]
    assert found["source"] == ["LICENSE", "README.md", "handicate", "pyproject.toml"]
    installed = {canonicalize_name(name): version for name, version in found["packages"].items()}
    bundled = {name: installed[name] for name in ("pip", "setuptools")}
    assert installed == bundled | pins(image) | {"handicate": PROJECT["version"]}


def test_operator_image_builds_and_runs_without_torch(buildah):
    container = buildah.build("operator")
    check_image(buildah, container, "operator")
    assert "torch" not in pins("operator")
    assert "Usage: handicate operator" in buildah.run(container, "handicate", "operator", "--help")
    modules = [f"handicate.operator.{path.stem}" for path in ROOT.glob("handicate/operator/[a-z]*.py")]
    buildah.run(container, "python3", "-c", f"import {', '.join(modules)}")


def test_cpu_image_builds_and_runs(buildah, tmp_path):
    container = buildah.build("cpu")
    check_image(buildah, container, "cpu")

    write_project(tmp_path)
    tmp_path.chmod(0o755)
    mount = [f"--volume={tmp_path}:/project:ro"]
    checked = buildah.run(container, "handicate", "check", "/project/handicate.yaml", "--json", options=mount)
    assert json.loads(checked)["eval"]["items"] == 4
    imports = "import handicate.training.stages.grpo, kfp.dsl.executor_main, obstore, torch; print(torch.__version__)"
    assert buildah.run(container, "python3", "-c", imports).strip() == pins("cpu")["torch"]
