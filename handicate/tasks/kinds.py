"""A run's task kinds, and which of them a task belongs to."""

from collections.abc import Iterable
from dataclasses import replace

from handicate import registry
from handicate.data.contamination import EvalGuard
from handicate.inputs import Inputs
from handicate.records import Task
from handicate.resources import Resources
from handicate.tasks.kind import Request, TaskKind, TaskSet
from handicate.tasks.rollouts import Rollouts


class TaskKinds:
    """One instance of each registered kind, and of each way to roll tasks out."""

    def __init__(self, resources: Resources, guard: EvalGuard) -> None:
        self.guard = guard
        classes: dict[str, type[TaskKind]] = registry.classes(registry.TASK_KINDS)
        self.configured = {
            name: kind(resources, guard) for name, kind in classes.items() if kind.is_configured(resources.config)
        }
        shared = {kind.rollouts: kind.rollouts(resources, guard) for kind in classes.values()}
        self._rollouts = {name: shared[kind.rollouts] for name, kind in classes.items()}

    def rollouts_for(self, task: Task) -> Rollouts:
        return self._rollouts[task.kind]

    def by_rollouts(self) -> dict[Rollouts, dict[str, TaskKind]]:
        """The configured kinds by name, under the rollouts that they share."""
        groups: dict[Rollouts, dict[str, TaskKind]] = {}
        for name, kind in self.configured.items():
            groups.setdefault(self._rollouts[name], {})[name] = kind
        return groups

    def batches(self, tasks: Iterable[Task]) -> dict[Rollouts, list[Task]]:
        """The tasks, under the rollouts that attempt them together."""
        batches: dict[Rollouts, list[Task]] = {}
        for task in tasks:
            batches.setdefault(self.rollouts_for(task), []).append(task)
        return batches

    def rollout_inputs(self) -> Inputs:
        """What decides how the policy's attempts at the configured kinds go."""
        return Inputs.joined(rollouts.inputs() for rollouts in self.by_rollouts())

    def curate(self, request: Request) -> TaskSet | None:
        """The tasks of every configured kind, each marked with its kind. None if a source has run out."""
        whole = TaskSet()
        for name, kind in self.configured.items():
            part = kind.curate(replace(request, other_tasks=len(whole.tasks)))
            if part is None:
                return None
            tasks = [task.model_copy(update={"kind": name}) for task in part.tasks]
            whole = whole.joined(part.model_copy(update={"tasks": tasks}))
        distinct = {task.id: task for task in whole.tasks}  # the later steps know a task by its id
        return whole.model_copy(update={"tasks": list(distinct.values())})
