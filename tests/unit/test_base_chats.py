"""Which prompts hold an adapter to the base model, and which tokens of their answers count most."""

import json
import random

import pytest

from benchmarks.general_knowledge import QUESTION_SETS
from handicate.data.contamination import EvalGuard
from handicate.data.ordinary import ordinary_prompts
from handicate.models.rows import Row
from handicate.records import EvalItem, Turn
from handicate.training.base_chats import MOST_CHATS, chat_count, chat_prompts, recalled_tokens


def guard_of(prompts):
    return EvalGuard(EvalItem(id=text, turns=[Turn(role="user", content=text)], answers=["x"]) for text in prompts)


@pytest.mark.parametrize(
    ("prompt", "answer", "expected"),
    [
        ("Who| wrote| Emma", "The| author| of| Emma| is| Jane| Aust|en|.", [" Jane", " Aust", "en"]),
        ("When", "In| |1|9|1|2|.| It| sank|.\n|Then", ["1", "9", "1", "2"]),
        ("Where", 'In| "|Paris|"|,| as| I| said|,| Paris', ["Paris", " Paris"]),
        ("Where", "In| Rome|,| yes|,| Rome", [" Rome"]),
        ("Hi", "Hello|!| How| are| you|?", []),
        ("Hi", "", []),
    ],
)
def test_digits_and_new_names_are_recalled(prompt, answer, expected):
    pieces = answer.split("|")
    row = Row(list(map(hash, prompt.split("|"))), list(map(hash, pieces)))
    so_far = ["".join(pieces[: index + 1]).strip() for index in range(len(pieces))]
    marks = recalled_tokens(row, so_far)
    assert [piece for piece, is_recalled in zip(pieces, marks, strict=True) if is_recalled] == expected


@pytest.mark.parametrize("seed", range(5))
def test_the_prompts_differ_and_none_is_an_eval_question(seed):
    rng = random.Random(seed)
    asked = rng.sample(ordinary_prompts("knowledge"), 20) + rng.sample(ordinary_prompts("training"), 100)
    prompts = chat_prompts(MOST_CHATS, guard_of(asked), rng)
    assert len(set(prompts)) == MOST_CHATS
    assert not set(prompts) & set(asked)


def test_an_eval_of_every_general_question_leaves_the_ordinary_prompts():
    prompts = chat_prompts(chat_count(1), guard_of(ordinary_prompts("knowledge")), random.Random(0))
    assert prompts and set(prompts) <= set(ordinary_prompts("training"))


def test_no_general_question_is_one_that_measures_the_result():
    lines = [line for path in QUESTION_SETS.values() for line in path.read_text(encoding="utf-8").splitlines()]
    measuring = guard_of([json.loads(line)["prompt"] for line in lines] + ordinary_prompts("guard"))
    assert not list(filter(measuring.carries, ordinary_prompts("knowledge")))
