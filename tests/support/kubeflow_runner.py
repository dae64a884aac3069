"""Runs the run.json in a folder with kfp.local, for the stand-in server.

kfp.local ignores a task's Kubernetes settings. So each task's are resolved here, by the rules of the backend's driver,
and saved in pods.jsonl. A reference that the driver would refuse fails the run.
"""

import importlib
import json
import multiprocessing
import re
import runpy
import sys
import tempfile
import warnings
from pathlib import Path

from google.protobuf import json_format
from kfp import local
from kfp.local import pipeline_orchestrator, subprocess_task_handler
from kfp.local.orchestrator import task_executor
from kfp.local.orchestrator.orchestrator_utils import OrchestratorUtils
from kfp.pipeline_spec import pipeline_spec_pb2


def resolve_pod(container, settings, inputs, io_store):
    def text(value):
        found = re.fullmatch(r"\{\{\$\.inputs\.parameters\['(.+?)'\]\}\}", value)
        assert not found or isinstance(inputs[found[1]], str), f"the driver reads {value} as an empty string"
        return inputs[found[1]] if found else value

    def parameter(reference):
        return io_store._parent_input_data[reference["componentInputParameter"]]  # the driver looks in no outer DAG

    mounts = {}
    for kind, field in (
        ("pvcMount", "pvcNameParameter"),
        ("secretAsVolume", "secretNameParameter"),
        ("configMapAsVolume", "configMapNameParameter"),
    ):
        for mount in settings.get(kind, []):
            name = parameter(mount[field])
            assert name and name not in [one["name"] for one in mounts.values()], f"bad volume name {name!r}"
            mounts[mount["mountPath"]] = {"name": name, "optional": mount.get("optional", False)}
    resources, selector = container.resources, settings.get("nodeSelector")
    gpus = int(text(resources.accelerator.resource_count) or 0)
    return {
        "image": text(container.image),
        "cpu": text(resources.resource_cpu_request),
        "memory": text(resources.resource_memory_request),
        "gpus": {text(resources.accelerator.resource_type): gpus} if gpus else {},
        "node_selector": parameter(selector["nodeSelectorJson"]) if selector else {},
        "tolerations": [one for each in settings.get("tolerations", []) for one in parameter(each["tolerationJson"])],
        "mounts": mounts,
    }


def run_forked(full_command, env_vars=None):
    """What the component's shell command does, in a fork of this process, which has imported the model libraries."""
    shell, source, arguments = full_command[2], full_command[3], full_command[4:]
    assert "-m kfp.dsl.executor_main" in shell and not env_vars

    def execute(folder):
        (module := Path(folder, "ephemeral_component.py")).write_text(source)
        sys.argv = ["executor_main", "--component_module_path", str(module), *arguments]
        runpy.run_module("kfp.dsl.executor_main", run_name="__main__")

    with tempfile.TemporaryDirectory() as folder:
        process = multiprocessing.get_context("fork").Process(target=execute, args=[folder])
        process.start()
        process.join()
    return process.exitcode


def main(folder):
    run = json.loads((folder / "run.json").read_bytes())
    spec = json_format.ParseDict(run["pipeline_spec"]["pipeline_spec"], pipeline_spec_pb2.PipelineSpec())
    settings = run["pipeline_spec"]["platform_spec"]["platforms"]["kubernetes"]["deploymentSpec"]["executors"]
    for component in (spec.root, *spec.components.values()):
        for task in component.dag.tasks.values():
            task.retry_policy.ClearField("backoff_duration" if run["retries"] else "max_retry_count")

    execute = task_executor.execute_single_task

    def record_and_execute(*, task_spec, components, executors, io_store, **others):
        label = components[task_spec.component_ref.name].executor_label
        inputs = OrchestratorUtils.make_task_arguments(task_spec.inputs, io_store)
        container = executors[label].container
        pod = resolve_pod(container, settings[label], inputs, io_store)
        with (folder / "pods.jsonl").open("a") as pods:
            print(json.dumps({"step": container.args[-1]} | pod), file=pods)
        others["unique_pipeline_id"] = run["run_id"]
        return execute(task_spec=task_spec, components=components, executors=executors, io_store=io_store, **others)

    task_executor.execute_single_task = record_and_execute
    if run["forked"]:  # importing these in each of a dozen tasks would be half of a real run's time
        for name in (
            "peft",
            "transformers.models.llama.modeling_llama",
            "transformers.models.t5.modeling_t5",
            "trl.trainer.grpo_trainer",
        ):
            importlib.import_module(name)
        subprocess_task_handler.run_local_subprocess = run_forked
    warnings.simplefilter("ignore")
    local.init(local.SubprocessRunner(use_venv=False), pipeline_root=str(folder / "artifacts"))
    pipeline_orchestrator.run_local_pipeline(spec, run.get("runtime_config", {}).get("parameters", {}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
