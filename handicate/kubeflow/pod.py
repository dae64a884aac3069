"""What a task finds in its pod: the volume, the Secret, its GPUs, and a log."""

import logging
import os
import tempfile
from pathlib import Path

from handicate.errors import HandicateError, InputError
from handicate.kubeflow.contract import DATA, SECRETS
from handicate.progress import log


def data() -> Path:
    """Where relative paths start. kfp.local mounts nothing, so there HANDICATE_DATA names a folder."""
    return Path(os.environ.get("HANDICATE_DATA", DATA)).resolve()


def enter(secrets: Path = Path(SECRETS)) -> None:
    """Call this before importing a library that reads the environment."""
    # The Secret is mounted, since as the container's environment its AWS_* keys would reach Kubeflow's launcher too.
    for file in secrets.glob("[!.]*"):
        value = os.fsdecode(file.read_bytes()).strip()
        if value:  # the S3 client prefers even an empty key to the pod's own identity
            os.environ[file.name] = value
    if data().is_mount():  # or else every step of every round would download its models
        os.environ.setdefault("HF_HUB_CACHE", str(data() / ".models"))
    for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
        os.environ.setdefault(name, "1")
    logging.getLogger().setLevel(logging.WARNING)  # kfp sets INFO, at which every HTTP request is logged
    log.setLevel(logging.INFO)


def check_volume(store: str) -> None:
    """See that the steps may write their store and their models. A new volume often belongs to root."""
    wanted = [Path(store), Path(os.environ.get("HF_HUB_CACHE", store))]
    for folder in (folder for folder in wanted if folder.is_relative_to(data())):
        existing = next(parent for parent in (folder, *folder.parents) if parent.exists())
        try:
            tempfile.TemporaryFile(dir=existing).close()
        except PermissionError:
            raise InputError(
                f"volume: user {os.getuid()} may not write to {existing}. "
                "Run the Job in manifests/samples/volume.yaml on this claim once, which gives it to the steps' group."
            ) from None


def check_gpus(requested: int) -> None:
    """Without this, a step whose GPU is broken would take days on the CPU while it holds that GPU."""
    if not requested:
        return
    import torch

    usable = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if usable < requested:
        raise HandicateError(
            f"This step asked for {requested} GPU(s), but torch {torch.__version__} can use {usable}. "
            "Check that `image` is the CUDA image and that the node's driver fits it, or set `gpus` to 0."
        )
