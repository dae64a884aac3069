"""The demo's input files, as they stand before each round. From there on it is a run like any other."""

from importlib.resources import files
from pathlib import Path

from handicate.errors import InputError

CONFIG = """\
# Tarnwick is invented, so no model can know it. Its handbook and the eval are model-written.
store: ..
preset: cpu
rounds: 2
corpus:
  source: handbook
curate:
  least_wordings: 300 # the preset has 400, and takes longer
eval:
  source: eval.jsonl
"""
OLD_VALUE = "45 days"
NEW_VALUE = "90 days"


def write_demo(store: Path) -> Path:
    """Write the config, the eval and the handbook's first page under `store`. Return the config's path.

    A demo that is there already is left as it is.
    """
    folder = store / "demo"
    config = folder / "handicate.yaml"
    if (store / "ledger.json").exists() and not folder.is_dir():
        raise InputError(f"{store} holds a run that is not the demo. Give another --store.")
    if not config.exists():
        (folder / "handbook").mkdir(parents=True, exist_ok=True)
        (folder / "handbook" / "operations.md").write_text(_shipped("operations.md"), encoding="utf-8")
        (folder / "eval.jsonl").write_text(_shipped("eval.jsonl"), encoding="utf-8")
        config.write_text(CONFIG, encoding="utf-8")
    return config


def awaits_second_page(store: Path) -> bool:
    """Whether the demo under `store` has a handbook, with only its first page."""
    handbook = store / "demo" / "handbook"
    return (handbook / "operations.md").exists() and not (handbook / "support.md").exists()


def add_second_page(store: Path) -> None:
    """Change one fact on the first page, and add the second."""
    handbook = store / "demo" / "handbook"
    first = handbook / "operations.md"
    first.write_text(first.read_text(encoding="utf-8").replace(OLD_VALUE, NEW_VALUE), encoding="utf-8")
    (handbook / "support.md").write_text(_shipped("support.md"), encoding="utf-8")


def _shipped(name: str) -> str:
    return files("handicate.demo").joinpath("handbook", name).read_text(encoding="utf-8")
