"""Answers that earn nothing, whatever a judge would say of them."""

import re
from collections.abc import Sequence
from typing import Literal

from handicate.evaluation.final_answer import without_reasoning
from handicate.evaluation.metrics import measure
from handicate.records import Score, Task, Trajectory
from handicate.rewards.scorer import Scorer
from handicate.text import questions, share_in, words

RESTATED_SHARE = 0.7
_FRAMING = frozenset("a an the is are was were question answer asks asked you your so well q".split())
_NOTHING = re.compile(r"[\s`'\".\u2026\u3002]*|[\s.,!?]{2,}")
"""Spaces and sentence punctuation. An operator, such as `!=`, is an answer."""
_INSTRUCTION = re.compile(r"(?<!\bquestion)(?<!\bq)(?<!\bquery)(?<!\buser):\s", re.IGNORECASE)


def guard(task: Task, answer: str) -> Literal["empty", "restated"] | None:
    """Why an answer earns nothing, if so: it says nothing, or it only repeats the question."""
    if task.reference_answer and measure("exact", answer, task.references):
        return None
    answer = without_reasoning(answer)
    if _NOTHING.fullmatch(answer):
        return "empty"
    return "restated" if words(answer) and _is_echo(task.question, answer) else None


def _is_echo(prompt: str, answer: str) -> bool:
    """Whether the answer repeats the prompt, or a question in it.

    What follows an instruction, as in `Punctuate: ...`, is material to work on, and a right answer may have its words.
    """
    if _repeats(prompt, answer) and set(words(prompt)[:1]) <= set(words(answer)):
        return True
    for asked in questions(prompt):
        before = prompt[: prompt.rfind(asked)].rstrip()
        is_material = _INSTRUCTION.search(asked) or _INSTRUCTION.match(before + " ", max(0, len(before) - 1))
        is_repeated = _repeats(asked, answer) if asked.endswith(("?", "\uff1f")) else answer.strip() == asked
        if is_repeated and not is_material:
            return True
    return False


def _repeats(text: str, answer: str) -> bool:
    """Whether the answer has most of the text's words, in their order, and no others."""
    said = dict.fromkeys(word for word in words(answer) if word not in _FRAMING)
    in_order = [word for word in dict.fromkeys(words(text)) if word in said]
    return in_order == list(said) and share_in(text, answer) >= RESTATED_SHARE


class Guarded(Scorer):
    """Gives 0 to an answer that a guard stops, and asks another scorer about the rest."""

    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer

    def score(self, trajectories: Sequence[Trajectory], label: str | None = None) -> list[Score]:
        faults = [guard(trajectory.task, trajectory.answer) for trajectory in trajectories]
        allowed = [trajectory for trajectory, fault in zip(trajectories, faults, strict=True) if not fault]
        scores = iter(self.scorer.score(allowed, label))
        return [Score(value=0.0, guard=fault) if fault else next(scores) for fault in faults]

    def feedback(self, trajectories: Sequence[Trajectory]) -> list[str | None]:
        return self.scorer.feedback(trajectories)
