"""What a task finds in its pod: the volume, the Secret, and a log."""

import logging
import os
from pathlib import Path

from handicate.kubeflow.contract import DATA, SECRETS
from handicate.progress import log


def data() -> Path:
    """Where relative paths start. kfp.local mounts nothing, so there HANDICATE_DATA names a folder."""
    return Path(os.environ.get("HANDICATE_DATA", DATA)).resolve()


def enter(secrets: Path = Path(SECRETS)) -> None:
    """Call this before importing a library that reads the environment."""
    # The Secret is mounted, since as the container's environment its AWS_* keys would reach Kubeflow's launcher too.
    for file in secrets.glob("[!.]*"):
        os.environ[file.name] = os.fsdecode(file.read_bytes()).strip()
    if data().is_mount():  # or else every step of every round would download its models
        os.environ.setdefault("HF_HUB_CACHE", str(data() / ".models"))
    for name in ("HF_HUB_DISABLE_TELEMETRY", "HF_HUB_DISABLE_PROGRESS_BARS"):
        os.environ.setdefault(name, "1")
    logging.getLogger().setLevel(logging.WARNING)  # kfp sets INFO, at which every HTTP request is logged
    log.setLevel(logging.INFO)
