"""Sample: the champion attempts each task several times."""

from handicate.config import Config
from handicate.inputs import Inputs
from handicate.records import Figures, Trajectory, Turn
from handicate.run import Run
from handicate.steps.outputs import Curated, Sampled
from handicate.steps.step import Step
from handicate.tasks.kinds import TaskKinds


def inputs(config: Config, kinds: TaskKinds) -> Inputs:
    return kinds.rollout_inputs() | Inputs.joined(rollouts.sample_inputs() for rollouts in kinds.by_rollouts())


def sample(run: Run, number: int) -> Sampled:
    """Draw a group of trajectories for each task."""
    curated = Curated.load(run.store, number).task_set
    run.resources.policy.use(run.champion())
    trajectories: list[Trajectory] = []
    figures: Figures = {}
    for rollouts, batch in run.kinds.batches(curated.tasks).items():
        sampled = rollouts.sample(batch, run.seeds(number))
        trajectories += sampled.trajectories
        figures |= sampled.figures
    return Sampled.of(trajectories, figures, _recall(run, list(curated.recalled)))


def _recall(run: Run, questions: list[str]) -> dict[str, str]:
    """The champion's answers to saved questions. Training then holds the candidate to them."""
    if not questions:
        return {}
    answers = run.resources.policy.answer([[Turn(role="user", content=text)] for text in questions], "recalling")
    return {question: answer for question, answer in zip(questions, answers, strict=True) if answer}


STEP = Step(Sampled, follows=Curated, inputs=inputs, run=sample)
