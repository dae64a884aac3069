"""How long the quick commands take to answer: python benchmarks/startup.py. Each figure is the median of seven runs."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

STORE = Path(__file__).parents[1] / "tests" / "stores" / "format-1"


def timed(*arguments):
    """Seconds on the clock, and of CPU."""
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
    seconds, after = time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    with tempfile.TemporaryDirectory() as folder:
        timed("-m", "handicate", "init", folder)
        for command in (["--help"], ["status", STORE], ["check", Path(folder, "handicate.yaml")]):
            wall, cpu = map(median, zip(*(timed("-m", "handicate", *command) for _ in range(7)), strict=True))
            print(f"handicate {command[0]}: {wall:.2f} s ({cpu:.2f} s of CPU)")


if __name__ == "__main__":
    main()
