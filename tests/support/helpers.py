"""Test data. The places and people in it are made up, so no model can know them."""

import json
import os
import random
import resource
import shutil
from contextlib import contextmanager

import pytest
import yaml

from handicate.config import Config
from handicate.config.schema import PolicyConfig, PromptsConfig
from handicate.records import EvalItem, Task, Turn
from handicate.text import sentences

POLICY, JUDGE = "HuggingFaceTB/SmolLM2-135M-Instruct", "google/flan-t5-base"
SETTINGS = Config(
    store="unused",
    prompts=PromptsConfig(source="unused"),
    policy=PolicyConfig(model=POLICY, system_prompt="Answer in a few words.", max_new_tokens=8),
)

DOCUMENTS = [
    "The Velmar lighthouse was built in 1874 on the island of Orrin. Its lamp burned whale oil until 1921.",
    "Tessaly cheese is made from the milk of mountain goats. It ripens for nine months in limestone caves.",
    "The Korvath railway runs from Dunmere to Port Sable. Its longest tunnel passes under Mount Ashby.",
    "Brindle moths lay their eggs on willow leaves in April. The caterpillars are eaten by marsh wrens.",
    "The Quillon library holds 4000 maps of the northern coast. It was founded by the Guild of Pilots.",
    "Harrowgate glass gets its blue colour from cobalt. Most of it is shipped to Lisbon in oak barrels.",
]
SENTENCES = [sentence.encode() for document in DOCUMENTS for sentence in sentences(document)]
EVAL = [
    {"id": "fr", "prompt": "What is the capital of France?", "answer": "Paris"},
    {"id": "jp", "prompt": "What is the capital of Japan?", "answer": "Tokyo"},
    {"id": "it", "prompt": "What is the capital of Italy?", "answer": "Rome"},
    {"id": "sky", "prompt": "What colour is a clear sky?", "answer": "blue"},
]
PROMPTS = [
    {"prompt": "Which animal says meow?", "answer": "cat"},
    {"prompt": "Which planet do we live on?", "answer": "Earth"},
    {"prompt": "What do bees make?", "answer": "honey"},
    {"prompt": "Name a fruit that is yellow."},
]


def skip_outside_ci(reason):
    (pytest.fail if os.environ.get("HANDICATE_TEST_NO_SKIP") else pytest.skip)(reason)


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_project(folder, settings=None):
    """A tiny run's files. `settings` has dotted keys, which a config file may use too."""
    write_jsonl(folder / "corpus.jsonl", [{"text": text} for text in DOCUMENTS])
    write_jsonl(folder / "prompts.jsonl", PROMPTS)
    write_jsonl(folder / "eval.jsonl", EVAL)
    config = {
        "store": "store",
        "preset": "tiny",
        "rounds": 1,
        "corpus.source": "corpus.jsonl",
        "eval.source": "eval.jsonl",
        # Chatting takes as long as the rest of a tiny round, so only the tests that ask for it have it.
        "eval.guards": ["contains"],
        "chat.weight": 0,
    }
    path = folder / "handicate.yaml"
    path.write_text(yaml.safe_dump(config | (settings or {})))
    return path


def holding_corpus_text(folders, since=0.0):
    files = [
        path for folder in folders for path in folder.rglob("*") if path.is_file() and path.stat().st_mtime >= since
    ]
    return [path for path in files if any(map(path.read_bytes().__contains__, SENTENCES))]


def user(text):
    return (Turn(role="user", content=text),)


def task(question, *references, **fields):
    return Task(id=question, turns=user(question), question=question, references=references, **fields)


def item(prompt):
    return EvalItem(id=prompt, turns=user(prompt), answers=("x",))


def prose(seed, length=80):
    rng = random.Random(seed)
    return " ".join("".join(rng.choices("abcdefghijklmnop", k=rng.randint(3, 8))) for _ in range(length)) + "."


@contextmanager
def files_of_at_most(size):
    """The kernel refuses a write past this size partway, as it does on a full disk."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def snapshot(folder):
    """Every file's bytes, less the locks and the ledger's lease count, which move whenever a writer looks in."""
    files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    files["ledger.json"] = json.loads(files["ledger.json"]) | {"fence": 0}
    return {name: data for name, data in files.items() if not name.endswith(".lock")}


def mount_config_map(folder, files, time):
    """Lay files out as the kubelet does in a new pod: each is a link into a folder that is named after the time."""
    shutil.rmtree(folder, ignore_errors=True)
    (folder / f"..{time}").mkdir(parents=True)
    (folder / "..data").symlink_to(f"..{time}")
    for name, text in files.items():
        (folder / f"..{time}" / name).write_text(text)
        (folder / name).symlink_to(f"..data/{name}")
