"""Run every GPU test and benchmark on random weights, and write one JSON file. scripts/gpu-check starts it.

It wants a GPU of 80 GB to itself, and 25 GB of disk. What has not ended when the time is up is reported as such.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import torch

TESTS = ["tests/models/test_fast_paths.py", "tests/models/test_self_check.py"]
ROUNDS = {"round_in_16_gb": ["--gb=16"], "round_in_24_gb": ["--gb=24"], "facts_in_16_gb": ["--gb=16", "--facts"]}
ENVIRONMENT = {"HF_HUB_OFFLINE": "1", "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"}
ONLY_FAILURES = ["-q", "--tb=short", "--show-capture=no", "--disable-warnings"]
Part = dict[str, Any]


def attempt(arguments: list[str], deadline: float) -> Part:
    """Run Python until the deadline. A part's figures are its last line of output, if that is JSON."""
    started = time.monotonic()
    with subprocess.Popen(
        [sys.executable, *arguments],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | ENVIRONMENT,
        start_new_session=True,
    ) as process:
        try:
            output, errors = process.communicate(timeout=max(0, deadline - started))
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            output, errors = process.communicate()
            errors += "\nThe time ran out."
    last_line = output.strip().rpartition("\n")[2]
    part = {"passed": process.returncode == 0, "seconds": round(time.monotonic() - started)}
    if process.returncode:
        return part | {"output": output[-6000:], "errors": errors[-6000:]}
    return part | {"result": json.loads(last_line) if last_line.startswith("{") else last_line}


def untimed_parts(toy: bool, deadline: float) -> dict[str, Part]:
    """The tests and the capped rounds, side by side."""
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        pytest = ["-m", "pytest", *ONLY_FAILURES, "--numprocesses=auto", "--maxprocesses=12", *TESTS]
        running = {"tests": pool.submit(attempt, pytest, deadline)}
        script = ["benchmarks/capped_round.py", folder]
        written = attempt([*script, "--write", *(["--toy"] if toy else [])], deadline)
        if written["passed"]:
            running |= {name: pool.submit(attempt, [*script, *flags], deadline) for name, flags in ROUNDS.items()}
        return {"random_models": written} | {name: future.result() for name, future in running.items()}


def timed_parts(toy: bool, deadline: float) -> dict[str, Part]:
    profile = ["--profile", "toy" if toy else "gpu", "--json"]
    commands = {
        "grpo_step": ["benchmarks/grpo_step.py", *profile, "--steps=2", "--stock=generate"],
        "distill_step": ["benchmarks/distill_step.py", *profile, "--stock", "padded", "packed"],
        "verdicts": ["benchmarks/verdicts.py", *(["TINY"] if toy else [])],
    }
    return {name: attempt(command, deadline) for name, command in commands.items()}


GROUPS = {"untimed": untimed_parts, "timed": timed_parts}


def targets(parts: dict[str, Part], device: str) -> dict[str, bool | None]:
    """Whether each speed was reached. None if it was not measured."""
    grpo = parts.get("grpo_step", {}).get("result")
    distill = parts.get("distill_step", {}).get("result")
    seconds = 2.5 if "H200" in device else 3.0
    return {
        f"a GRPO step in {seconds} s": grpo and grpo["ours_s"] <= seconds,
        "GRPO 3 times stock": grpo and grpo["ratio"] >= 3,
        "distillation 2 times stock": distill and distill["ratio"] >= 2,
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-o", "--output", type=Path, default=Path("gpu-check.json"))
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--only", choices=GROUPS, help="the tests and rounds, or the speeds, with all of the time")
    parser.add_argument("--toy", action="store_true", help="tiny models, to try the script itself on any machine")
    options = parser.parse_args()
    if not (torch.cuda.is_available() or options.toy):
        parser.error("torch sees no GPU. --toy tries the script without one.")

    started = time.monotonic()
    groups = [GROUPS[options.only]] if options.only else list(GROUPS.values())
    parts: dict[str, Part] = {}
    for number, group in enumerate(groups, 1):
        parts |= group(options.toy, started + 60 * options.minutes * number / len(groups))
    device = torch.cuda.get_device_name() if torch.cuda.is_available() else "CPU"
    passed = all(part["passed"] for part in parts.values())
    reached = {} if options.toy else targets(parts, device)
    report = {"passed": passed, "device": device, "toy": options.toy, "targets": reached, "parts": parts}
    options.output.write_text(json.dumps(report, indent=2) + "\n")
    for name, part in parts.items():
        print(f"{'ok' if part['passed'] else 'FAILED':7}{name} ({part['seconds']} s)")
    print(f"Wrote {options.output}.")
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
