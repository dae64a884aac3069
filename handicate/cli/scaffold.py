"""The files that `handicate init` writes."""

import json
import os
import shlex
from importlib.resources import files
from pathlib import Path

from handicate.config.schema import CorpusConfig, CurateConfig
from handicate.data.contamination import EvalGuard
from handicate.data.corpus import Corpus
from handicate.data.usage import skipped_lines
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


def write_for_corpus(folder: Path, corpus: Path) -> str:
    """A config for the user's documents. Its eval is yet to be written."""
    source = corpus.resolve()
    home = folder.resolve()
    if not source.exists():
        raise InputError(f"--corpus: {corpus} does not exist.")
    if home.is_relative_to(source):
        raise InputError(
            f"{folder} lies inside {corpus}, so the eval and the results would be read as documents. "
            "Give a folder outside it, such as `handicate init ../my-run --corpus .`"
        )
    found = Corpus(CorpusConfig(source=str(source)), CurateConfig(), EvalGuard([])).check()
    is_near = source.is_relative_to(home.parent)
    address = Path(os.path.relpath(source, home)) if is_near else source
    text = (files("handicate.cli") / "starter" / "handicate.yaml").read_text(encoding="utf-8")
    text = text.replace("source: data/eval_heldout.jsonl", "source: eval.csv")
    text = text.replace("source: data/corpus.md", f"source: {json.dumps(address.as_posix(), ensure_ascii=False)}")
    config = folder / "handicate.yaml"
    wrote = _write_new({config: text})
    draft = shlex.join(["handicate", "draft-eval", str(config), "-o", str(folder / "eval.csv")])
    return "\n".join([*skipped_lines(found.skipped), wrote, f"Next, draft an eval: {draft}"])


def write_rubrics(folder: Path) -> str:
    wrote = _write_new({folder / "rubrics" / f"{name}.txt": built_in(name) for name in VARIABLES})
    return f"{wrote}\nEdit them, and set `judge.rubrics: rubrics`."
