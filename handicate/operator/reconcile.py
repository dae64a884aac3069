"""One pass over one object: look, decide, save, act."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from handicate.operator import pods, submission
from handicate.operator.attempts import OutageError, Seen
from handicate.operator.cluster import Cluster
from handicate.operator.conditions import Event, events
from handicate.operator.decision import Cancel, Policy, Release, Submit, decide, wanted
from handicate.operator.kubeflow import Kubeflow, RejectedError
from handicate.operator.resource import Attempt, RefinementRun, Status

MAX_STEPS = 4
"""Enough to record a round, submit the next and find its run."""


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


@dataclass(frozen=True)
class Reconciler:
    cluster: Cluster
    kubeflow: Kubeflow
    policy: Policy
    announce: Callable[[RefinementRun, Event], None]
    clock: Callable[[], datetime] = _now

    def reconcile(self, run: RefinementRun) -> RefinementRun:
        """Take the object as far as it can go now. Stopping between any two calls here is safe."""
        rejection: str | None = None
        for _ in range(MAX_STEPS):
            now = self.clock()
            attempt = wanted(run, now, self.policy)
            plan = decide(run, self._look(run, attempt, rejection), now, self.policy)
            run, rejection = self._save(run, plan.status), None
            try:
                match plan.action:
                    case Submit(attempt):
                        rejection = self._submit(run, attempt)
                    case Cancel(run_ids):
                        self._cancel(run, run_ids)
            except OutageError as outage:
                plan = decide(run, outage, self.clock(), self.policy)
                run = self._save(run, plan.status)
            if isinstance(plan.action, Release):
                return self._release(run, plan.action.abandoned)
            due = wanted(run, now, self.policy)
            if plan.action is None and (due is None or (attempt and due.name == attempt.name)):
                break
        return run

    def _look(self, run: RefinementRun, attempt: Attempt | None, rejection: str | None) -> Seen | OutageError:
        if attempt is None:
            return Seen()
        try:
            runs = self.kubeflow.find(run.metadata.namespace, attempt.name)
            own = Seen(runs).run_of(attempt)
            if own and own.live and not run.metadata.deletion_timestamp:
                self.cluster.let_steps_report(run)  # an older operator may have begun this attempt
                return Seen(runs, step=pods.current_step(self.cluster.pods(run, own.id)))
            over = not own.live if own else attempt.run_id is not None
            needed = over and not run.metadata.deletion_timestamp
            return Seen(runs, self.cluster.summary(run, attempt) if needed else None, rejection)
        except OutageError as outage:
            return outage

    def _save(self, run: RefinementRun, status: Status) -> RefinementRun:
        # The finalizer is there only while a run may be, so an idle object can be deleted with no operator.
        active = status.last_attempt is not None and status.last_attempt.active
        if active and not run.metadata.deletion_timestamp:
            run = self.cluster.hold(run, True)
        if status != run.status:
            before, run = run.status, self.cluster.write_status(run, status)
            for event in events(before, status):
                self.announce(run, event)
        return run if active else self.cluster.hold(run, False)

    def _submit(self, run: RefinementRun, attempt: Attempt) -> str | None:
        self.cluster.clear_summaries(run)
        self.cluster.let_steps_report(run)
        parameters = submission.parameters(run, attempt, self.policy.defaults)
        try:
            self.kubeflow.create(run.metadata.namespace, run.metadata.name, parameters)
        except RejectedError as error:
            return str(error)
        return None

    def _cancel(self, run: RefinementRun, run_ids: tuple[str, ...]) -> None:
        for run_id in run_ids:
            self.kubeflow.terminate(run_id)
            self.announce(run, Event("RunTerminated", f"Terminated Kubeflow run {run_id}."))

    def _release(self, run: RefinementRun, abandoned: Attempt | None) -> RefinementRun:
        if abandoned:
            message = f"Kubeflow run {abandoned.name} may still be going. Terminate it when Kubeflow is back."
            self.announce(run, Event("RunAbandoned", message, warning=True))
        return self.cluster.hold(run, False)
