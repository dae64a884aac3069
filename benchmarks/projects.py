"""What the benchmarks that run `handicate` as a user would have in common."""

import resource
import sys
import time
from pathlib import Path

HANDICATE = [sys.executable, "-m", "handicate"]
CONFIG = "store: store\npreset: cpu\ncorpus.source: corpus\neval.source: eval.jsonl\n"


def new_project(folder: Path, more_settings: str = "") -> Path:
    """Make a project with an empty corpus folder, and return its config file."""
    (folder / "corpus").mkdir(parents=True)
    config = folder / "handicate.yaml"
    config.write_text(CONFIG + more_settings)
    return config


def cost_since(started: float) -> str:
    """The time since a reading of `time.monotonic`, and the most memory that a command took."""
    peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return f"{(time.monotonic() - started) / 60:.1f} minutes, peak memory {peak / 1e9:.2f} GB"
