"""What the steps ask of the judge, whichever backend it has."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import TypeVar

from handicate.config.schema import JudgeConfig
from handicate.errors import HandicateError, InputError
from handicate.evaluation.audit import Audit
from handicate.progress import Advance, track
from handicate.records import Task, Turn, Verdict, derive_seed, digest
from handicate.rewards.judge.backend import Backend, Failed
from handicate.rewards.judge.reward import composite, guard
from handicate.rewards.judge.rubrics import Rubrics

T = TypeVar("T")
Attempt = tuple[Task, str]


class Judge:
    """Counts failed calls, so each step makes its own."""

    def __init__(self, backend: Backend, rubrics: Rubrics, config: JudgeConfig, audit: Audit | None = None) -> None:
        self.backend, self.rubrics, self.config = backend, rubrics, config
        self.digest = digest(config.model, config.url, config.extra_body, rubrics.digest)
        self.calibration = audit.calibration if audit and audit.judge == self.digest else None
        self.calls = 0
        self.failures: Counter[str] = Counter()

    def probe(self) -> None:
        """Ask for one real verdict: a hung server still answers its health check."""
        task = Task(id="probe", turns=(), question="What is the capital of France?", references=("Paris",))
        (result,) = self.backend.verdicts([self._prompt("score", task, "Paris")])
        if isinstance(result, Failed):
            where = (
                f"judge.url: the judge at {self.config.url}" if self.config.url else f"judge.model: {self.config.model}"
            )
            raise InputError(f"{where} gives no verdict: {result.cause}. Mend that, or use another judge.")

    def _call(
        self, prompts: Sequence[str], call: Callable[[Sequence[str], int, Advance], list[T | Failed]], label: str | None
    ) -> list[T | None]:
        self.calls += len(prompts)
        order = sorted(range(len(prompts)), key=lambda index: len(prompts[index]))  # like lengths need least padding
        results: dict[int, T | Failed] = {}
        with track(label, len(prompts)) as advance:
            for start in range(0, len(order), self.backend.batch):
                batch = order[start : start + self.backend.batch]
                replies = call([prompts[index] for index in batch], start, advance)
                results.update(zip(batch, replies, strict=True))
                self.failures.update(reply.cause for reply in replies if isinstance(reply, Failed))
                self._stop_if_failing()
        return [None if isinstance(result, Failed) else result for _, result in sorted(results.items())]

    def _stop_if_failing(self) -> None:
        if self.failures.total() > self.config.max_unscored * self.calls:
            raise HandicateError(
                f"{self.failures.total()} of {self.calls} judge calls failed, past judge.max_unscored "
                f"({self.config.max_unscored:g}). Most often, {self.failures.most_common(1)[0][0]}. "
                "The round is stopped and the champion is untouched. Mend that, then run again to resume."
            )

    def write(
        self,
        prompts: Sequence[str],
        *,
        max_tokens: int,
        temperature: float = 0.0,
        seed: int = 0,
        label: str | None = None,
    ) -> list[str | None]:
        def call(batch: Sequence[str], start: int, advance: Advance) -> list[str | Failed]:
            return self.backend.write(batch, max_tokens, temperature, derive_seed(seed, start), advance)

        return self._call(prompts, call, label)

    def _prompt(self, rubric: str, task: Task, answer: str) -> str:
        reference = task.references[0] if task.references and task.metric != "regex" else None
        question = _transcript(task.turns) if len(task.turns) > 1 else task.question
        return self.rubrics.render(rubric, question=question, answer=answer, reference=reference, passage=task.passage)

    def raw_scores(self, attempts: Sequence[Attempt], label: str | None = None) -> list[float | None]:
        """The model's own scores, with no guard or calibration."""
        prompts = [self._prompt("score", task, answer) for task, answer in attempts]
        unique = list(dict.fromkeys(prompts))
        scores: list[float | None] = self._call(
            unique, lambda batch, _, advance: self.backend.verdicts(batch, advance), label
        )
        judged = dict(zip(unique, scores, strict=True))
        return [judged[prompt] for prompt in prompts]

    def verdict(self, task: Task, answer: str, raw: float | None) -> Verdict:
        """What an answer earns, given the model's own score."""
        if fault := guard(task, answer):
            return Verdict(reward=0.0, guard=fault)
        # Without a reference the judge is asked something else, which the calibration was not fitted to.
        judged = self.calibration(raw) if self.calibration and raw is not None and task.references else raw
        return composite(task, answer, judged, self.config.reference_weight)

    def score(self, attempts: Sequence[Attempt], label: str | None = None) -> list[Verdict]:
        asked = {index: attempt for index, attempt in enumerate(attempts) if not guard(*attempt)}
        raw = dict(zip(asked, self.raw_scores(list(asked.values()), label), strict=True))
        return [self.verdict(task, answer, raw.get(index)) for index, (task, answer) in enumerate(attempts)]

    def criticise(self, attempts: Sequence[Attempt], label: str | None = None) -> list[str | None]:
        prompts = [self._prompt("criticise", task, answer) for task, answer in attempts]
        return self.write(prompts, max_tokens=self.config.max_new_tokens, label=label)


def _transcript(turns: Sequence[Turn]) -> str:
    return "\n".join(f"{turn.role}: {turn.content}" for turn in turns)
