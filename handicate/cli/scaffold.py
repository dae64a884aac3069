"""The files that `handicate init` writes."""

from importlib.resources import files
from pathlib import Path

from handicate.errors import InputError
from handicate.rewards.judge.rubrics import VARIABLES, built_in


def _write_new(contents: dict[Path, str]) -> str:
    if taken := [path for path in contents if path.exists()]:
        raise InputError(f"{taken[0]} exists already, so nothing was written. Move it, or give another folder.")
    for path, text in contents.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return f"Wrote {', '.join(map(str, contents))}."


def write_starter(folder: Path) -> str:
    starter = files("handicate.cli") / "starter"
    paths = [folder / "handicate.yaml", folder / "data" / "eval_heldout.jsonl", folder / "data" / "corpus.md"]
    wrote = _write_new({path: (starter / path.name).read_text(encoding="utf-8") for path in paths})
    return f"{wrote}\nPut in your own eval and corpus, then: handicate run {paths[0]}"


def write_rubrics(folder: Path) -> str:
    wrote = _write_new({folder / "rubrics" / f"{name}.txt": built_in(name) for name in VARIABLES})
    return f"{wrote}\nEdit them, and set `judge.rubrics: rubrics`."
