"""Time 64 in-process verdicts: 8 tasks of 768 tokens, each with 8 answers of 256, from text to scores.

python benchmarks/verdicts.py            random weights in the shape of Qwen2.5-7B, on a GPU
python benchmarks/verdicts.py TINY       anywhere, to try the script
"""

import json
import random
import sys
import time
from collections.abc import Callable
from statistics import median

import random_models
import torch

from handicate.models.hardware import detect
from handicate.records import Turn


def seconds(call: Callable[[], object], times: int) -> list[float]:
    spans = []
    for _ in range(times):
        started = time.perf_counter()
        call()  # it reads its results, which waits for the GPU
        spans.append(round(time.perf_counter() - started, 3))
    return spans


@torch.no_grad()
def main(shape: str = "QWEN_7B") -> None:
    judge = random_models.random_judge(getattr(random_models, shape), detect())
    rng = random.Random(0)
    tasks = [random_models.words(767, rng) for _ in range(8)]
    prompts = [f"{task} {random_models.words(254, rng)}" for task in tasks for _ in range(8)]

    def plain() -> None:
        ids = judge.codec.prompts([[Turn(role="user", content=prompt)] for prompt in prompts])
        for batch in torch.tensor(ids, device=judge.model.device).split(16):
            judge.model(batch, use_cache=False, logits_to_keep=1).logits[:, 0, 0].tolist()

    first, *ours = seconds(lambda: judge.verdicts(prompts), 6)
    theirs = median(seconds(plain, 4)[1:])
    ratio = round(theirs / median(ours), 2)
    print(json.dumps({"ours_s": median(ours), "first_call_s": first, "transformers_s": theirs, "ratio": ratio}))


if __name__ == "__main__":
    main(*sys.argv[1:])
