"""An open-book run from the standard library's docstrings. Its corpus and its eval share no module.

python -m benchmarks.docstrings FOLDER && handicate run FOLDER/handicate.yaml
"""

import importlib
import inspect
import json
import re
import sys
import warnings
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from handicate.text import sentences

CONFIG = """\
store: store
preset: cpu
rounds: 2
corpus.source: corpus.jsonl
curate.style: open-book
curate.passages: 48
eval.source: eval.jsonl
"""
CORPUS_MODULES = """
    argparse asyncio codecs configparser contextlib csv dataclasses decimal doctest email.message enum functools
    gettext gzip heapq http.client http.server imaplib json logging.handlers multiprocessing.pool optparse pickle
    platform pydoc random smtplib socketserver statistics subprocess tempfile threading timeit traceback unittest
""".split()
EVAL_MODULES = """
    ast base64 bdb bz2 calendar collections difflib filecmp fractions ftplib inspect io ipaddress logging lzma
    mailbox os pathlib pkgutil poplib queue secrets shutil socket sysconfig tarfile tokenize urllib.parse uuid
    weakref zipfile zipimport
""".split()
DOCUMENTS = 40
PER_RULE_AND_MODULE = 2

_PREPOSITION = r"(?:of|for|from|with|in|to|as|into|that|containing|representing)"
_OBJECT = rf"((?:an?|the) (?:(?!{_PREPOSITION} |or |and )[\w-]+ ){{1,3}}){_PREPOSITION} "
_PLAIN_SENTENCE = re.compile(r"[A-Z][\w ,.'()-]{30,160}\.")


class _Rule(NamedTuple):
    """A sentence's pattern, whose last group is the answer, and the question to ask about it."""

    pattern: str
    question: str


_RULES = [
    _Rule(r"[Rr]aises? (?:an? )?([A-Z]\w+Error)\b", "Which exception can {name} raise?"),
    _Rule(r"\b([A-Z]\w+Error) (?:is|will be) raised", "Which exception can {name} raise?"),
    _Rule(r"\b[Dd]efaults? (?:to|is) (?!the |an? |to )([\w.]*\w)(?:[.,;)]|$)", "What is the default in {name}?"),
    _Rule(
        rf"^(Return|Create|Get|Set|Read|Write|Remove|Add|Convert|Parse|Send|Open|Copy)s? {_OBJECT}",
        "What does {name} {verb}?",
    ),
]


def _docstrings(module_name: str) -> Iterator[tuple[str, str]]:
    """Name and docstring of the module's own public functions, classes and methods."""
    try:
        with warnings.catch_warnings(action="ignore"):
            module = importlib.import_module(module_name)
    except ImportError:  # some builds of Python lack lzma or bz2
        return
    package = module_name.split(".")[0]
    for name, member in sorted(vars(module).items()):
        owner = str(getattr(member, "__module__", "")).lstrip("_").split(".")[0]
        if name.startswith("_") or not callable(member) or owner != package:
            continue
        for item_name, item in [(name, member), *_methods(member)]:
            if not item_name.startswith("_") and isinstance(item.__doc__, str):
                yield item_name, inspect.cleandoc(item.__doc__)


def _methods(member: object) -> list[tuple[str, object]]:
    """A class's own methods, with their names. Anything else has none."""
    if not inspect.isclass(member):
        return []
    return [(name, value) for name, value in sorted(vars(member).items()) if inspect.isroutine(value)]


def _prose(docstring: str) -> list[str]:
    """A docstring's plain sentences, without examples, signatures and tables."""
    found = [" ".join(sentence.split()) for sentence in sentences(docstring)]
    return [sentence for sentence in found if _PLAIN_SENTENCE.fullmatch(sentence) and "--" not in sentence]


def corpus_rows() -> list[dict[str, str]]:
    """The fullest docstrings, taken from the modules in turn."""
    ranked = []
    for module in CORPUS_MODULES:
        name_of = {}
        for name, docstring in _docstrings(module):
            prose = _prose(docstring)
            if len(prose) >= 2:
                name_of[" ".join(prose[:4])] = name
        for rank, text in enumerate(sorted(name_of, key=len, reverse=True)):
            ranked.append((rank, f"{module}.{name_of[text]}", text))
    return [{"id": name, "text": text} for _, name, text in sorted(ranked)[:DOCUMENTS]]


def eval_rows() -> list[dict[str, str]]:
    """Open-book questions, each made by rule from one sentence that people wrote."""
    rows: dict[str, dict[str, str]] = {}
    for module in EVAL_MODULES:
        found = [(name, sentence) for name, docstring in _docstrings(module) for sentence in _prose(docstring)]
        for rule in _RULES:
            for sentence, row in islice(_questions(rule, found), PER_RULE_AND_MODULE):
                rows.setdefault(sentence, row | {"group": module})
    return list(rows.values())


def _questions(rule: _Rule, named_sentences: list[tuple[str, str]]) -> Iterator[tuple[str, dict[str, str]]]:
    """Each sentence that the rule matches, with the prompt and answer that it makes of it."""
    for name, sentence in named_sentences:
        match = re.search(rule.pattern, sentence)
        if match:
            question = rule.question.format(name=name, verb=match[1].lower())
            prompt = f"Text: {name}: {sentence}\nQuestion: {question}"
            yield sentence, {"prompt": prompt, "answer": match.groups()[-1].strip()}


def write_project(folder: Path) -> Path:
    """Write the corpus, the eval and a config, and return the config's path."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, rows in (("corpus.jsonl", corpus_rows()), ("eval.jsonl", eval_rows())):
        (folder / name).write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    config = folder / "handicate.yaml"
    config.write_text(CONFIG, encoding="utf-8")
    return config


if __name__ == "__main__":
    write_project(Path(sys.argv[1]))
