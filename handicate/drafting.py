"""Proposing an eval, for a person to review."""

import csv
import io
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, cycle, islice, zip_longest
from pathlib import Path

from handicate.config import Config
from handicate.data.cells import marked
from handicate.data.contamination import EvalGuard
from handicate.data.corpus import Corpus
from handicate.data.survey import can_survey, survey
from handicate.data.texts import Texts
from handicate.errors import HandicateError, InputError
from handicate.progress import log
from handicate.records import Passage, Task, derive_seed
from handicate.resources import Resources
from handicate.tasks.study_questions import write_questions
from handicate.tasks.writing import write_tasks
from handicate.text import words

DELIMITERS = {".csv": ",", ".tsv": "\t"}
BATCH = 32
MOST_TRIES = 6
"""For each question that is wanted. Most of what a weak judge writes fails the checks."""
MOST_TURNS = 4
"""How often one passage is asked about."""
Draft = dict[str, str]


def draft_eval(config: Config, path: Path, count: int) -> int:
    """Write up to `count` of the judge's questions to a new file, and return how many there are."""
    _check_destination(config, path)
    seed = derive_seed(config.seed, "draft")
    passages = _spread(_passages(config, count), random.Random(seed))
    drafts = list(islice(_drafts(Resources(config, purpose="judge"), passages, count, seed), count))
    if not drafts:
        raise HandicateError("None of the judge's questions passed the checks. Use a stronger judge, or more text.")
    drafts.sort(key=lambda draft: (draft["source"], draft["passage"]))
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as file:
        file.write(encode(drafts, path.suffix.lower()))
    return len(drafts)


def _check_destination(config: Config, path: Path) -> None:
    if config.corpus.source is None:
        raise InputError("draft-eval writes questions about documents. Set corpus.source.")
    if path.suffix.lower() not in (*DELIMITERS, ".jsonl"):
        raise InputError(f"{path}: give a name that ends in .csv, .tsv or .jsonl.")
    if path.exists():
        raise InputError(f"{path} exists already, so nothing was written. Give another name.")
    if path.resolve().is_relative_to(Path(config.corpus.source).resolve()):
        raise InputError(f"{path} lies inside corpus.source, where an eval must not be. Give another place.")


def _passages(config: Config, count: int) -> list[Passage]:
    """All of a corpus that is studied, and the start of one that is streamed."""
    no_eval = EvalGuard([])
    curate = config.curate.model_copy(update={"documents": MOST_TRIES * count})
    corpus = Corpus(config.corpus, curate, no_eval)
    corpus.check()
    if can_survey(config.corpus):
        found = survey(config.corpus, curate, no_eval).passages
    else:
        found = corpus.next(None, (), rounds_left=1).passages(curate.passage_chars)
    names = Texts(config.corpus)
    return [passage.model_copy(update={"source": names.shown_name(passage.source)}) for passage in found]


def _spread(passages: Sequence[Passage], rng: random.Random) -> list[Passage]:
    """The passages in a random order, in which the files take turns."""
    by_file: defaultdict[str, list[Passage]] = defaultdict(list)
    for passage in rng.sample(passages, len(passages)):
        by_file[passage.source].append(passage)
    return [passage for passage in chain.from_iterable(zip_longest(*by_file.values())) if passage]


def _drafts(resources: Resources, passages: Sequence[Passage], count: int, seed: int) -> Iterator[Draft]:
    """Checked questions, written a batch at a time. No two ask the same, or have one answer in one passage."""
    turns = islice(cycle(passages), min(MOST_TRIES * count, MOST_TURNS * len(passages)))
    seen: set[tuple[str, ...]] = set()
    written = 0
    while batch := list(islice(turns, min(BATCH, 2 * count, len(passages)))):
        seed = derive_seed(seed)
        for task, passage in _written(resources, batch, seed):
            keys = {tuple(words(task.question)), (passage.id, *words(task.references[0]))}
            if seen.isdisjoint(keys):
                seen |= keys
                written += 1
                prompt = task.turns[-1].content
                yield {
                    "prompt": prompt,
                    "answer": task.references[0],
                    "source": passage.source,
                    "passage": passage.titled,
                }
        log.info("  drafting: %d of %d questions", written, count)


def _written(resources: Resources, passages: Sequence[Passage], seed: int) -> list[tuple[Task, Passage]]:
    config = resources.config
    once = config.curate.model_copy(update={"questions": 1})
    by_text = {passage.titled: passage for passage in passages}
    if config.teaches_facts:
        tasks = write_questions(resources.new_judge(), passages, once, random.Random(seed), seed)
    else:
        tasks = write_tasks(resources.new_judge(), list(by_text), once, seed)
    return [(task, by_text[task.passage]) for task in tasks if task.passage]


def encode(drafts: Sequence[Draft], ending: str) -> bytes:
    """The drafts as a file, each marked as not reviewed."""
    if ending not in DELIMITERS:
        return "".join(json.dumps({"reviewed": False} | draft, ensure_ascii=False) + "\n" for draft in drafts).encode()
    text = io.StringIO()
    writer = csv.writer(text, delimiter=DELIMITERS[ending], quoting=csv.QUOTE_ALL)
    writer.writerow(["reviewed", *drafts[0]])
    writer.writerows(["false", *map(marked, draft.values())] for draft in drafts)
    return text.getvalue().encode("utf-8-sig")  # without the mark, Excel does not read UTF-8
