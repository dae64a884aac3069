"""Asking the judge model for verdicts and text, whichever backend it has."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from handicate.config.schema import JudgeConfig
from handicate.errors import HandicateError, InputError
from handicate.evaluation.final_answer import without_reasoning
from handicate.progress import Advance, track
from handicate.records import Task, Turn, derive_seed, digest
from handicate.rewards.judge.backend import Backend, Failed
from handicate.rewards.judge.rubrics import Rubrics

T = TypeVar("T")
Attempt = tuple[Task, str]
"""A task, and an answer to it."""
BatchCall = Callable[[Sequence[str], int, Advance], list[T | Failed]]
"""Takes a batch of prompts, its offset among all of them, and the progress callback."""


class Judge:
    """Fills in the rubrics and calls the backend in batches. It counts failed calls, so each step makes its own."""

    def __init__(self, backend: Backend, rubrics: Rubrics, config: JudgeConfig, *, remember: bool = False) -> None:
        """With `remember` it scores each prompt only once, so that the audit and the reward can share the work."""
        self.backend = backend
        self.rubrics = rubrics
        self.config = config
        self.calls = 0
        self.failures: Counter[str] = Counter()
        self._remembered: dict[str, float | None] | None = {} if remember else None

    @property
    def digest(self) -> str:
        """Tells this judge from any other, for the audit in the ledger."""
        precision = ["4bit"] if getattr(self.backend, "is_4bit", False) else []
        return digest(self.config.model, self.config.url, self.config.extra_body, self.rubrics.digest, *precision)

    def probe(self) -> None:
        """Ask for one real verdict: a hung server still answers its health check."""
        task = Task(id="probe", question="What is the capital of France?", references=("Paris",))
        (result,) = self.backend.verdicts([self._prompt("score", task, "Paris")])
        if isinstance(result, Failed):
            config = self.config
            where = f"judge.url: the judge at {config.url}" if config.url else f"judge.model: {config.model}"
            failure = HandicateError if result.may_pass else InputError
            raise failure(f"{where} gives no verdict: {result.cause}. Mend that, or use another judge.")

    def raw_scores(self, attempts: Sequence[Attempt], label: str | None = None) -> list[float | None]:
        """The model's own scores, with no guard or calibration. None stands for a failed call."""

        def call(batch: Sequence[str], offset: int, advance: Advance) -> list[float | Failed]:
            return self.backend.verdicts(batch, advance)

        prompts = [self._prompt("score", task, answer) for task, answer in attempts]
        known = {} if self._remembered is None else self._remembered
        new = [prompt for prompt in dict.fromkeys(prompts) if prompt not in known]
        known.update(zip(new, self._in_batches(new, call, label), strict=True))
        return [known[prompt] for prompt in prompts]

    def criticise(self, attempts: Sequence[Attempt], label: str | None = None) -> list[str | None]:
        prompts = [self._prompt("criticise", task, answer) for task, answer in attempts]
        return self.write(prompts, max_tokens=self.config.max_new_tokens, label=label)

    def write(
        self,
        prompts: Sequence[str],
        *,
        max_tokens: int,
        temperature: float = 0.0,
        seed: int = 0,
        label: str | None = None,
    ) -> list[str | None]:
        """The model's reply to each prompt, less any reasoning. None stands for a failed call."""

        def call(batch: Sequence[str], offset: int, advance: Advance) -> list[str | Failed]:
            return self.backend.write(batch, max_tokens, temperature, derive_seed(seed, offset), advance)

        replies = self._in_batches(prompts, call, label)
        return [reply and without_reasoning(reply) for reply in replies]

    def _prompt(self, rubric: str, task: Task, answer: str) -> str:
        question = _transcript(task.turns) if len(task.turns) > 1 else task.question
        return self.rubrics.render(
            rubric,
            question=question,
            answer=without_reasoning(answer),
            reference=task.reference_answer,
            passage=task.passage,
        )

    def _in_batches(self, prompts: Sequence[str], call: BatchCall[T], label: str | None) -> list[T | None]:
        self.calls += len(prompts)
        order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))  # like lengths need least padding
        results: list[T | None] = [None] * len(prompts)
        with track(label, len(prompts)) as advance:
            for offset in range(0, len(order), self.backend.batch):
                batch = order[offset : offset + self.backend.batch]
                replies = call([prompts[index] for index in batch], offset, advance)
                for index, reply in zip(batch, replies, strict=True):
                    if isinstance(reply, Failed):
                        self.failures[reply.cause] += 1
                    else:
                        results[index] = reply
                self._stop_if_failing()
        return results

    def _stop_if_failing(self) -> None:
        if self.failures.total() > self.config.max_unscored * self.calls:
            raise HandicateError(
                f"{self.failures.total()} of {self.calls} judge calls failed, past judge.max_unscored "
                f"({self.config.max_unscored:g}). Most often, {self.failures.most_common(1)[0][0]}. "
                "The round is stopped and the champion is untouched. Mend that, then run again to resume."
            )


def _transcript(turns: Sequence[Turn]) -> str:
    return "\n".join(f"{turn.role}: {turn.content}" for turn in turns)
