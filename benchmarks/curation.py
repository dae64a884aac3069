"""How fast curation reads, filters, decontaminates and deduplicates, and how that grows. No model is involved.

    python benchmarks/curation.py [--json]

Times are the CPU seconds of one thread, the best of three runs. Memory is the peak that tracemalloc sees in another.
"""

import argparse
import itertools
import json
import random
import tempfile
import time
import tracemalloc
from pathlib import Path

import handicate.data.dedup  # noqa: F401 - its import is no part of the rate
from handicate.config.schema import CorpusConfig, CurateConfig
from handicate.data.contamination import EvalGuard
from handicate.data.corpus import Corpus
from handicate.records import EvalItem, Turn

DOCUMENTS, EVAL_ITEMS, ROUNDS, BYTES = 600, 1000, 5, 4096
rng = random.Random(0)
# Short words are the common ones, with Zipf's frequencies: about 5.7 bytes a word, as in English.
VOCABULARY = ["".join(rng.choices("etaoinshrdlcumwfgypb", k=2 + rank.bit_length() * 2 // 5)) for rank in range(30_000)]
WEIGHTS = list(itertools.accumulate(1 / rank for rank in range(1, len(VOCABULARY) + 1)))


def sentence(end="."):
    words = rng.choices(VOCABULARY, cum_weights=WEIGHTS, k=rng.randint(8, 30))
    words[rng.randrange(len(words) - 1)] += rng.choice([",", ",", ";", "\u2019s", " 1874"])
    return " ".join(words).capitalize() + end


def document():
    """Like a web page: not ASCII, and with no blank lines, so that it must be cut between sentences."""
    text = ""
    while len(text) < BYTES:
        text += sentence() + rng.choice("   \n")
    return text[:BYTES]


def write_corpus(path, count, questions):
    """One document in 20 nearly repeats the one before, and one in 50 carries an eval question."""
    text = ""
    with path.open("w") as file:
        for number in range(count):
            text = text + " Share this." if number % 20 == 19 else document()
            leak = rng.choice(questions) + " " if number % 50 == 0 else ""
            file.write(json.dumps({"text": leak + text}, ensure_ascii=False) + "\n")
    return path


def eval_items(count):
    turns = [(Turn(role="user", content=sentence("?")),) for _ in range(count)]
    return [EvalItem(id=str(number), turns=one, answers=("x",)) for number, one in enumerate(turns)]


def corpus(path, items, documents):
    return Corpus(CorpusConfig(source=str(path)), CurateConfig(documents=documents), EvalGuard(items))


def measure(work):
    seconds = []
    for _ in range(3):
        started = time.thread_time()
        work()
        seconds.append(time.thread_time() - started)
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return {"seconds": round(min(seconds), 3), "peak_mb": round(peak / 1e6, 1)}


def after_rounds(path, items, rounds):
    """A round of the default 200 documents, after so many others."""
    cursor, seen = None, []
    for _ in range(rounds):
        selection = corpus(path, items, 200).next(cursor, seen, 1)
        cursor, seen = selection.cursor, seen + selection.signatures
    return lambda: corpus(path, items, 200).next(cursor, seen, ROUNDS)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--json", action="store_true")
    as_json = parser.parse_args().json

    many = eval_items(10 * EVAL_ITEMS)
    items = many[:EVAL_ITEMS]
    questions = [item.turns[0].content for item in items]
    with tempfile.TemporaryDirectory() as folder:
        small, large = (write_corpus(Path(folder, f"{n}.jsonl"), n, questions) for n in (DOCUMENTS, 10 * DOCUMENTS))

        def whole(path, items):
            return lambda: corpus(path, items, 10**9).next(None, [], 1)

        def first_round(path):
            return lambda: corpus(path, items, 200).next(None, [], ROUNDS)

        funnel, base = whole(small, items)().funnel, measure(whole(small, items))
        pairs = {
            "corpus, all of it kept": (base, measure(whole(large, items))),
            "corpus, one round of it": (measure(first_round(small)), measure(first_round(large))),
            "eval": (base, measure(whole(small, many))),
            "rounds before this one": tuple(measure(after_rounds(large, items, n)) for n in (ROUNDS, 10 * ROUNDS)),
        }
    growth = {
        name: {"once": once, "ten_times": ten} | {f"{key}_ratio": round(ten[key] / once[key], 1) for key in once}
        for name, (once, ten) in pairs.items()
    }
    result = {"documents_per_second": round(DOCUMENTS / base["seconds"]), "funnel": funnel, "growth": growth}
    if as_json:
        print(json.dumps(result, indent=2))
        return
    print(f"{result['documents_per_second']} documents of 4 KB a second. Their chunks: {funnel}")
    for name, one in growth.items():
        once, ten = one["once"], one["ten_times"]
        print(
            f"10 times the {name}: {once['seconds']} to {ten['seconds']} s (x{one['seconds_ratio']}), "
            f"{once['peak_mb']} to {ten['peak_mb']} MB (x{one['peak_mb_ratio']})"
        )


if __name__ == "__main__":
    main()
