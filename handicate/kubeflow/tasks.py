"""What the components do. The steps are imported late, since their libraries read the environment on import."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

from handicate.config import Config, parse_config
from handicate.errors import HandicateError, InputError, first_line, redact
from handicate.kubeflow import artifacts, pod, rules
from handicate.kubeflow.artifacts import Artifact
from handicate.kubeflow.contract import ATTEMPT, LIGHT, MAX_MESSAGE, PLACE, SIZE, Failure, Placement, Summary
from handicate.outages import storage_patience
from handicate.progress import log

if TYPE_CHECKING:
    from handicate.kubeflow.summaries import Summaries
    from handicate.run import NodeRunner
    from handicate.store.ledger import Ledger
    from handicate.store.store import Store

VANISHED = "A pod stopped without a report. It may have been evicted, run out of memory or failed to start."
UNREPORTED = "The log of the failed task has the cause."


class Attempt:
    """One run of a pipeline, as each of its tasks sees it."""

    def __init__(self, config: str, name: str, summary: str) -> None:
        pod.enter()
        self._text, self.name, self._summary = config, name, summary

    @cached_property
    def config(self) -> Config:
        if re.fullmatch(r"\S+\.ya?ml", self._text.strip()):
            raise InputError(f"config: expected the text of the file, not its name ({self._text.strip():.100}).")
        return parse_config(self._text, "config", pod.data())

    @cached_property
    def store(self) -> "Store":
        from handicate.store.store import Store

        with storage_patience(self.config.patience):
            return Store(self.config.store)

    @cached_property
    def summaries(self) -> "Summaries | None":
        if not self._summary:
            return None
        from handicate.kubeflow.summaries import Summaries

        return Summaries(self._summary, self.name)

    def plan(self, number: int, room: int, has_volume: bool, **placement: Any) -> tuple[Any, ...]:
        """Check the run before any GPU is asked for. Returns the outputs that components/plan.py names.

        `room` is how many rounds `refine` can run, and 0 for `round`.
        """
        with self._reporting("plan", number):
            from handicate import preflight
            from handicate.run import Run
            from handicate.steps.curate import has_tasks

            if not re.fullmatch(ATTEMPT, self.name):
                raise InputError("attempt: use up to 200 letters, digits, dots, hyphens and underscores.")
            if placement["gpus"] < 0 or placement["cpus"] < 1:
                raise InputError("`gpus` must be 0 or more, and `cpus` 1 or more.")
            self._post(number, None)  # a ServiceAccount without the right fails now, and not after training
            rules.check_lasting(self.config, pod.data(), volume=has_volume)
            rules.check_gpus(self.config, placement["gpus"])
            if has_volume:
                pod.check_volume(self.config.store)
            preflight.check_store(run := Run(self.config))
            ledger = self.store.ledger()
            if ledger.eval is None:
                preflight.check_data(run, online=False)
            if room:
                rules.check_room(self.config, ledger, room)
                number = rules.current_round(self.config, ledger)
            rules.check_number(ledger, number)
            loads_judge = rules.judges_in_process(self.config, ledger, number)
            if loads_judge and ledger.rounds:  # a schedule's tick takes no GPU to find that nothing is new
                loads_judge = has_tasks(run, number)
        place = Placement(**placement)
        # Kubeflow's driver reads a resource's parameter as text. It takes a number for "", and then asks for no GPU.
        heavy = placement | {"gpus": str(place.gpus), "cpus": str(place.cpus)}
        light = heavy | LIGHT | {"image": place.cpu_image}
        if not has_volume:  # with one, every pod must be able to attach it
            light |= {"node_selector": {}, "tolerations": []}
        judge = heavy if loads_judge else light
        train = light if self.config.train.nodes > 1 else heavy
        return (
            number,
            self.name,
            heavy["gpus"],
            heavy["cpus"],
            *(judge[name] for name in PLACE),
            *(train[name] for name in SIZE),
            place.model_dump_json(),
        )

    def step(
        self, name: str, number: int, metrics: Artifact, markdown: Artifact, gpus: str = "0", workers: str = ""
    ) -> str:
        """Run a step before publish. Returns which of those after it have work to do.

        `gpus` is how many its pod asked for, and `workers` the plan's placement for a TrainJob.
        """
        with self._reporting(name, number):
            from handicate import loop
            from handicate.steps.runner import STAMPED

            if self.config.policy.device != "cpu":
                pod.check_gpus(int(gpus))
            loop.step(self.config, name, number, self.name, self._nodes(workers))
            output = STAMPED[name].output.saved(self.store, number)
            ledger = self.store.ledger()
        figures = output.figures if output else {}
        artifacts.log_metrics(metrics, figures)
        artifacts.write(markdown, artifacts.describe_step(name, number, figures))
        self._try_to_post(number, None)  # an earlier try may have left its failure
        return rules.steps_left(ledger, number)

    def _nodes(self, workers: str) -> "NodeRunner | None":
        if not workers or self.config.train.nodes == 1:
            return None
        from handicate.kubeflow.train_jobs import TrainJobs

        return TrainJobs(self.config, Placement.model_validate_json(workers)).run

    def publish(self, number: int, metrics: Artifact, markdown: Artifact, html: Artifact) -> int:
        """Publish and report the round. Returns the next one, or 0 if there is none to run."""
        with self._reporting("publish", number):
            from handicate import loop, report

            loop.step(self.config, "publish", number, self.name)
            ledger = self.store.ledger()
            self._post(number, summary := rules.summarise(ledger, number, self.name))
            artifacts.write(html, report.render(self.store))
        result = summary.result.model_dump(include={"score", "delta"}) if summary.result else {}
        artifacts.log_metrics(metrics, result | summary.model_dump(include={"baseline", "champion", "champion_score"}))
        artifacts.write(markdown, artifacts.describe_round(summary))
        return rules.next_round(self.config, ledger)

    def finish(self, number: int, keep_failed: bool, markdown: Artifact) -> None:
        """The exit handler. `number` is 0 for `refine`. It goes by our own records, as a task's state can mislead."""
        with _exiting():
            ledger, summary = self._ledger(), None
            try:
                summary = self._last_word(ledger, number)
                artifacts.write(markdown, artifacts.describe_round(summary))
            finally:  # raw data goes, even if Kubernetes cannot be reached
                hopeless = summary and summary.failure and summary.failure.bad_input
                if ledger and ledger.lease and ledger.lease.attempt == self.name:
                    self._clean_up(ledger, resumable=keep_failed and not hopeless)

    def _last_word(self, ledger: "Ledger | None", number: int) -> Summary:
        """What a task reported. `publish` always reports, so silence is a failure."""
        numbers = [number]
        if ledger and not number:  # `plan` reports under 0, and `publish` can fail after the ledger has its round
            numbers += [len(ledger.rounds), number := rules.current_round(self.config, ledger)]
        if not self.summaries:
            summary = rules.summarise(ledger, number, self.name)
            ended = summary.result or summary.exhausted
            return summary if ended else summary.model_copy(update={"failure": Failure(message=UNREPORTED)})
        for candidate in numbers:
            said = self.summaries.read(candidate)
            if said and (said.failure or candidate == number):
                return said
        self._post(number, summary := rules.summarise(ledger, number, self.name, Failure(message=VANISHED)))
        return summary

    def _clean_up(self, ledger: "Ledger", *, resumable: bool) -> None:
        from handicate.store.writer import writing

        with writing(self.store, self.name) as writer:
            deleted = writer.sweep(rules.scratch_to_keep(self.config, ledger, resumable=resumable))
        log.info("Released the lease, and deleted %s.", ", ".join(deleted) or "nothing")

    def _ledger(self) -> "Ledger | None":
        with suppress(HandicateError, OSError):
            return self.store.ledger()
        return None

    def _post(self, number: int, summary: Summary | None) -> None:
        if self.summaries:
            self.summaries.write(number, summary)

    def _try_to_post(self, number: int, summary: Summary | None) -> None:
        try:
            self._post(number, summary)
        except HandicateError as error:
            log.warning("%s", error)

    @contextmanager
    def _reporting(self, step: str, number: int) -> Iterator[None]:
        with _exiting():
            try:
                with storage_patience(self.config.patience):
                    yield
            except Exception as error:
                # A reward function's traceback could quote raw data, so only the pod's log has it.
                message = _explain(error).partition("\nTraceback")[0]
                failure = Failure(step=step, message=message[:MAX_MESSAGE], bad_input=isinstance(error, InputError))
                self._try_to_post(number, rules.summarise(self._ledger(), number, self.name, failure))
                raise


def _explain(error: Exception) -> str:
    if isinstance(error, HandicateError):
        return redact(str(error))
    if isinstance(error, OSError):
        return f"{first_line(error)}. Mend that, then run it again."
    return f"Unexpected {type(error).__name__}. The step's log has the traceback."  # its message could quote raw data


@contextmanager
def _exiting() -> Iterator[None]:
    """An expected failure ends the pod with one message and the command line's exit code."""
    try:
        yield
    except (HandicateError, OSError) as error:
        print(f"error: {_explain(error)}", file=sys.stderr)
        sys.exit(error.exit_code if isinstance(error, HandicateError) else 1)
