"""Write every compiled file. With --check, list those that are stale instead."""

import argparse
import json
import sys
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import yaml
from kfp.compiler import Compiler
from kfp.compiler.compiler_utils import KubernetesManifestOptions

from handicate.kubeflow.contract import VERSION
from handicate.records import digest
from pipelines import refine, round
from pipelines.sharing import share_components

ROOT = Path(__file__).parent.parent
COMPONENTS = ("plan", "curate", "sample", "judge", "train", "gate", "publish", "finish")
HEADER = "# Written by scripts/compile-pipelines. Do not edit.\n"


def compiled(component, **options):
    with TemporaryDirectory() as folder:
        Compiler().compile(component, str(file := Path(folder, "compiled.yaml")), **options)
        return HEADER + file.read_text()


def manifests(pipeline, spec):
    # A PipelineVersion's spec is immutable, so a changed one needs a new name.
    name = f"{pipeline.name}-{VERSION.replace('.', '-')}-{digest(spec)[:8]}"
    options = KubernetesManifestOptions(
        pipeline_name=pipeline.name, pipeline_version_name=name, include_pipeline_manifest=True
    )
    return compiled(pipeline, kubernetes_manifest_format=True, kubernetes_manifest_options=options)


def files():
    made, native = {}, []
    for name in COMPONENTS:
        made[f"components/{name}.yaml"] = compiled(getattr(import_module(f"components.{name}"), name))
    for module in (round, refine):
        for volume in (True, False):
            pipeline = module.build(volume)
            share_components(pipeline.pipeline_spec, pipeline.platform_spec)
            made[f"pipelines/{pipeline.name.removeprefix('handicate-')}.yaml"] = text = compiled(pipeline)
            documents = yaml.load_all(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            spec = dict(zip(("pipeline_spec", "platform_spec"), documents, strict=True))
            native.append(manifests(pipeline, spec))
            if module is round:
                made[f"handicate/kubeflow/compiled/{pipeline.name}.json"] = json.dumps(spec, indent=1) + "\n"
    return made | {"charts/handicate/files/pipelines.yaml": "---\n".join(native)}


def main():
    parser = argparse.ArgumentParser(prog="scripts/compile-pipelines", description=__doc__)
    parser.add_argument("--check", action="store_true")
    check = parser.parse_args().check
    stale = {
        name: text for name, text in files().items() if not (ROOT / name).exists() or (ROOT / name).read_text() != text
    }
    if check and stale:
        sys.exit(f"Stale: {', '.join(stale)}. Run scripts/compile-pipelines.")
    for name, text in stale.items():
        (ROOT / name).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / name).write_text(text)
        print(f"wrote {name}")


if __name__ == "__main__":
    main()
