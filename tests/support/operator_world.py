"""The operator's reconciler, with a cluster, a Kubeflow and a clock in memory."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from operator_helpers import manifest, summary

from handicate.operator import resource
from handicate.operator.attempts import KubeflowRun, OutageError
from handicate.operator.decision import Policy
from handicate.operator.reconcile import Reconciler
from handicate.operator.resource import FINALIZER, RefinementRun


class Killed(BaseException):
    pass


class World:
    """Plays both edges. `fuse` counts down the moments, before and after each call, until the operator is killed."""

    def __init__(self, config=None, defaults=None, uid="0a1b2c3d-1", **spec):
        document = manifest("run", {"rounds": 2} | (config or {}), **spec)
        document["metadata"] |= {"namespace": "team", "uid": uid, "generation": 1}
        self.object = RefinementRun.model_validate(document)
        self.now, self.stored = datetime(2026, 1, 1, tzinfo=UTC), 0
        self.runs, self.summaries, self.events = [], {}, []
        self.step_pods = []
        self.down, self.fuse, self.refusal = False, None, None
        policy = Policy(defaults=resource.Placement(**(defaults or {})))
        self.operator = Reconciler(self, self, policy, lambda _, event: self.events.append(event), lambda: self.now)

    def _moment(self):
        if self.fuse is not None:
            self.fuse -= 1
            if self.fuse < 0:
                raise Killed

    def _kubeflow(self):
        self._moment()
        if self.down:
            raise OutageError("KubeflowUnavailable", "Kubeflow is down.")

    def _metadata(self, **changes):
        self.object = self.object.model_copy(update={"metadata": self.object.metadata.model_copy(update=changes)})

    def write_status(self, run, status):
        self._moment()
        self.object = self.object.model_copy(update={"status": resource.Status.model_validate(status.document())})
        self._moment()
        return self.object

    def hold(self, run, held):
        self._moment()
        self._metadata(finalizers=(FINALIZER,) * held)
        return self.object

    def clear_summaries(self, run):
        self._moment()
        self.summaries.clear()

    def let_steps_report(self, run):
        pass

    def pods(self, run, run_id):
        return self.step_pods

    def summary(self, run, attempt):
        return self.summaries.get(attempt.name)

    def find(self, namespace, name):
        self._kubeflow()
        return tuple(
            KubeflowRun(str(n), one.state) for n, one in enumerate(self.runs) if one.attempt == name and one.state
        )

    def create(self, namespace, experiment, parameters):
        self._kubeflow()
        if self.refusal:
            raise self.refusal
        self.runs.append(SimpleNamespace(**dict(parameters), state="RUNNING"))
        self._moment()

    def terminate(self, run_id):
        self._kubeflow()
        self.runs[int(run_id)].state = "CANCELING"

    @property
    def status(self):
        return self.object.status

    @property
    def gone(self):
        return self.object.metadata.deletion_timestamp and not self.object.metadata.finalizers

    @property
    def live(self):
        return [one for one in self.runs if one.state == "RUNNING"]

    @property
    def ready(self):
        return self.status.conditions[0]

    def tick(self, seconds=0, fuse=None):
        self.now, self.fuse = self.now + timedelta(seconds=seconds), fuse
        if not self.gone:
            with suppress(Killed):
                self.operator.reconcile(self.object)
        return (self.status.phase, self.ready.reason) if self.status.conditions else None

    def edit(self, config=None, **changes):
        spec = self.object.spec.model_copy(update=changes | {"config": self.object.spec.config | (config or {})})
        self.object = self.object.model_copy(update={"spec": spec})
        self._metadata(generation=self.object.metadata.generation + 1)

    def delete(self):
        self._metadata(deletion_timestamp=self.now, generation=self.object.metadata.generation + 1)

    def end(self, state="SUCCEEDED", *, publishes=True, reports=True, **more):
        run = self.live[-1]
        run.state, self.stored = state, max(self.stored, run.number * publishes)
        if reports:
            self.summaries[run.attempt] = summary(run.number, run.attempt, self.stored, **more)

    def fail(self, **more):
        self.end("FAILED", publishes=False, failure="out of memory", **more)


def started(*arguments, **spec):
    world = World(*arguments, **spec)
    assert world.tick() == ("Running", "RoundRunning")
    return world


def truths(world):
    return {one.type for one in world.status.conditions if one.status == "True"}
