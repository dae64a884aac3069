"""What the operator tells Prometheus."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from handicate.operator.resource import Phase, RefinementRun


class Metrics(Collector):
    def __init__(self) -> None:
        self.runs: dict[tuple[str, str], RefinementRun] = {}
        self.registry = registry = CollectorRegistry()
        self.events = Counter("handicate_events", "Events emitted.", ["reason"], registry=registry)
        self.errors = Counter("handicate_reconcile_errors", "Passes that ended in an error.", registry=registry)
        self._seconds = Histogram(
            "handicate_kubeflow_request_seconds", "Calls to Kubeflow.", ["operation"], registry=registry
        )
        self._failures = Counter(
            "handicate_kubeflow_request_errors", "Failed calls to Kubeflow.", ["operation"], registry=registry
        )
        ProcessCollector(registry=registry)
        registry.register(self)

    @contextmanager
    def kubeflow_call(self, operation: str) -> Iterator[None]:
        with self._seconds.labels(operation).time(), self._failures.labels(operation).count_exceptions():
            yield

    def collect(self) -> Iterator[GaugeMetricFamily]:
        def family(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
            return GaugeMetricFamily(f"handicate_run_{name}", meaning, labels=["namespace", "name", *labels])

        phases = family("phase", "1 for the phase that the run is in.", "phase")
        rounds = family("completed_rounds", "Rounds in the store.")
        baseline = family("baseline_score", "The base model's score.")
        champion = family("champion_score", "The champion's score.")
        started = family("attempt_start_timestamp_seconds", "When the attempt that is running began.")
        waiting = family("step_waiting_timestamp_seconds", "Since when a step's pod has not started.", "step", "reason")
        finished = family("last_round_timestamp_seconds", "When the latest round finished.")
        blocked = family("blocked", "1 if something keeps the run from going on, though it has not failed.", "reason")
        for key, run in list(self.runs.items()):
            status = run.status
            for phase in get_args(Phase):
                phases.add_metric([*key, phase], status.phase == phase)
            rounds.add_metric(key, status.completed_rounds)
            if status.baseline is not None:
                baseline.add_metric(key, status.baseline)
            if status.champion and status.champion.score is not None:
                champion.add_metric(key, status.champion.score)
            attempt = status.last_attempt
            if attempt and attempt.state == "Running":
                started.add_metric(key, attempt.since.timestamp())
            if attempt and attempt.step and attempt.step.reason:
                waiting.add_metric([*key, attempt.step.name, attempt.step.reason], attempt.step.since.timestamp())
            if status.history:
                finished.add_metric(key, datetime.fromisoformat(status.history[-1].finished).timestamp())
            for condition in status.conditions:
                if (condition.type, condition.status) == ("Reconciling", "True"):
                    blocked.add_metric([*key, condition.reason], 1)
        yield from (phases, rounds, baseline, champion, started, waiting, finished, blocked)
