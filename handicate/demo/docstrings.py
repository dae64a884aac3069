"""A corpus and an eval from the standard library's docstrings. The two share no module."""

import importlib
import inspect
import re
import warnings
from collections.abc import Iterator

from handicate.text import sentences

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
# A sentence's pattern, whose last group is the answer, and its question.
_RULES = [
    (r"[Rr]aises? (?:an? )?([A-Z]\w+Error)\b", "Which exception can {name} raise?"),
    (r"\b([A-Z]\w+Error) (?:is|will be) raised", "Which exception can {name} raise?"),
    (r"\b[Dd]efaults? (?:to|is) (?!the |an? |to )([\w.]*\w)(?:[.,;)]|$)", "What is the default in {name}?"),
    (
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
    for name, member in sorted(vars(module).items()):
        owner = str(getattr(member, "__module__", "")).lstrip("_").split(".")[0]
        if name.startswith("_") or not callable(member) or owner != module_name.split(".")[0]:
            continue
        methods = sorted(vars(member).items()) if inspect.isclass(member) else []
        for inner, item in [(name, member), *((key, value) for key, value in methods if inspect.isroutine(value))]:
            if not inner.startswith("_") and isinstance(item.__doc__, str):
                yield inner, inspect.cleandoc(item.__doc__)


def _prose(docstring: str) -> list[str]:
    """Its plain sentences, without examples, signatures and tables."""
    found = [" ".join(sentence.split()) for sentence in sentences(docstring)]
    return [one for one in found if re.fullmatch(r"[A-Z][\w ,.'()-]{30,160}\.", one) and "--" not in one]


def corpus_rows() -> list[dict[str, str]]:
    """The fullest docstrings, taken from the modules in turn."""
    ranked = []
    for module in CORPUS_MODULES:
        texts = {" ".join(prose[:4]): name for name, text in _docstrings(module) if len(prose := _prose(text)) >= 2}
        for rank, text in enumerate(sorted(texts, key=len, reverse=True)):
            ranked.append((rank, f"{module}.{texts[text]}", text))
    return [{"id": name, "text": text} for _, name, text in sorted(ranked)[:DOCUMENTS]]


def eval_rows() -> list[dict[str, str]]:
    """Open-book questions, each made by rule from one sentence that people wrote."""
    rows: dict[str, dict[str, str]] = {}
    for module in EVAL_MODULES:
        found = [(name, sentence) for name, text in _docstrings(module) for sentence in _prose(text)]
        for pattern, template in _RULES:
            hits = [(name, sentence, match) for name, sentence in found if (match := re.search(pattern, sentence))]
            for name, sentence, match in hits[:PER_RULE_AND_MODULE]:
                question = template.format(name=name, verb=match[1].lower())
                prompt = f"Text: {name}: {sentence}\nQuestion: {question}"
                rows.setdefault(sentence, {"prompt": prompt, "answer": match.groups()[-1].strip(), "group": module})
    return list(rows.values())
