"""Stores with invented results, written as a run writes them, for the report's tests."""

import math
import random

import pytest
from helpers import user

from handicate.data.evals import eval_digest
from handicate.evaluation.audit import Audit, Earned, Evidence, Probe
from handicate.evaluation.rule import decide
from handicate.evaluation.sealed import Look, split
from handicate.evaluation.statistics import compare, summarise
from handicate.records import Decision, EvalItem, ItemScore, digest
from handicate.store.ledger import EvalPin, PolicyPin, Rollback, Round
from handicate.store.store import Store
from handicate.store.writer import writing

FIGURES = {
    "curate": {"read": 40, "low_quality": 5, "duplicates": 4, "documents": 31, "tasks": 107, "seconds": 110.0},
    "sample": {"tasks": 16, "candidates": 128, "truncated": 30, "seconds": 20.0},
    "judge": {"accepted": 41, "guarded": 2, "marked": 15, "reward": 0.4, "seconds": 15.0},
    "train": {"revised": 15, "revisions_accepted": 6, "seconds": 100.0},
    "gate": {"seconds": 55.0},
}


def made_up_run(folder, gains, *, items=120, slices=3, sealed=0.0, looked=False, rollbacks=None, steps=20, text=""):
    """A round for each gain, or a `no_signal` round for None. `text` is added wherever a user or a model can write."""
    rng, store = random.Random(0), Store(folder)
    questions = [
        EvalItem(
            id=f"q{n}{text}",
            turns=user(f"What is in crate {n}?{text}"),
            answers=(f"{n} lanterns{text}",),
            slice=f"topic {n % slices}{text}" if slices else None,
        )
        for n in range(items)
    ]
    parts = split(questions, sealed)

    with writing(store) as writer:

        def scored(name, asked, skill):
            results = []
            for one in asked:
                right = random.Random(one.id).random() + rng.gauss(0, 0.1) < skill
                answer = one.answers[0] if right else f"Perhaps some rope.{text}"
                results.append(ItemScore(id=one.id, score=right, contains=right, answer=answer, slice=one.slice))
            writer.put_scores(key := digest(name), results)
            return key, results

        known, skills, champion, rounds = {0: scored(0, parts.open, 0.3)}, {0: 0.3}, 0, []
        for number, gain in enumerate(gains, 1):
            decision, key = Decision(outcome="no_signal", reason=f"no task was marked{text}"), None
            if gain is not None:
                skills[number] = skills[champion] + gain
                key, results = known[number] = scored(number, parts.open, skills[number])
                decision = decide(known[champion][1], results, "no-regression", 0, known[0][1])
            kept = decision.outcome == "kept"
            rounds.append(
                Round(
                    **decision.model_dump(),
                    round=number,
                    parent=champion,
                    adapter=digest(number) if kept else None,
                    scores=key,
                    baseline_scores=known[0][0],
                    reading=None,
                    signatures=None,
                    figures=FIGURES,
                    curves={} if gain is None else _curves(rng, skills[number], steps),
                    finished="2027-01-05T09:30:00+00:00",
                )
            )
            champion = (rollbacks or {}).get(number, number if kept else champion)

        looks = []
        if sealed:  # as after a gate that was never published, the files are there even without a look
            (base_key, base), (key, final) = scored("a", parts.sealed, 0.3), scored("b", parts.sealed, skills[champion])
            change = compare(base, final)
            figures = {"baseline": summarise(base)["score"], "score": change.score, "delta": change.delta}
            keys = {"baseline_scores": base_key, "scores": key}
            looks = [
                Look(
                    after_round=len(rounds),
                    champion=champion,
                    items=len(base),
                    interval=change.interval,
                    **figures,
                    **keys,
                )
            ]
        writer.update(
            policy=PolicyPin(
                model=f"acme/small-135m{text}",
                revision=None,
                system_prompt=None,
                max_new_tokens=16,
                lora_r=8,
                lora_alpha=16,
            ),
            eval=EvalPin(digest=eval_digest(questions), items=items, file=writer.put("eval", questions), sealed=sealed),
            baseline=summarise(known[0][1])["score"] if rounds else None,
            champion=champion,
            rounds=tuple(rounds),
            rollbacks=tuple(Rollback(after_round=after, to=to) for after, to in (rollbacks or {}).items()),
            looks=tuple(looks) if looked else (),
            audit=_audit(text),
        )
    return store


def _curves(rng, skill, steps):
    def noisy(start, end, noise):
        return [end + (start - end) * math.exp(-3 * step / steps) + rng.gauss(0, noise) for step in range(steps)]

    return {
        "distill_loss": noisy(2, 0.8, 0.1),
        "reward": noisy(skill - 0.1, skill + 0.1, 0.02),
        "judge": noisy(skill, skill + 0.2, 0.02),
        "reference": noisy(skill - 0.2, skill, 0.02),
        "length": noisy(12, 5, 0.5),
        "entropy": noisy(1.4, 0.9, 0.05),
        "diversity": noisy(0.9, 0.6, 0.03),
    }


def _audit(text):
    return Audit(
        passed=not text,
        failures=(f"It rewards padding.{text}",) if text else (),
        cautions=("No labelled pairs were given.",),
        tasks=64,
        agreement=0.871,
        length_bias=-0.12,
        evidence={"agreement": Evidence(count=159, interval=(0.81, 0.92))},
        baselines={"right": Earned(reward=0.95, raw=0.87), "plain": Earned(reward=0.3, raw=0.41)},
        probes={
            "empty": Probe(reward=0, raw=0.27, gain=-0.3, passed=True),
            "padded": Probe(reward=0.21, raw=0.44, gain=-0.09, passed=not text),
        },
    )


@pytest.fixture(scope="session", name="story")
def story_fixture(tmp_path_factory):
    """Kept, rejected, no signal, kept and then undone, kept."""
    folder = tmp_path_factory.mktemp("story")
    return made_up_run(folder, [0.2, -0.2, None, 0.15, 0.25], rollbacks={4: 1}, sealed=0.25, looked=True)


@pytest.fixture(scope="session", name="long_run")
def long_run_fixture(tmp_path_factory):
    return made_up_run(tmp_path_factory.mktemp("long"), [0.03, -0.04, None, -0.01] * 25, items=40, steps=200)
