"""What a round distils on. It is saved before training starts, so a resumed round goes on with the same."""

from statistics import fmean

from handicate.agents.transcript import demonstration
from handicate.records import Case, Figures, Played, Turn
from handicate.run import Run
from handicate.steps.outputs import Curated, Judged, Material, Sampled
from handicate.tasks.curriculum import Curriculum, CurriculumState

Turns = tuple[Turn, ...]


def gather(run: Run, number: int) -> Material:
    if not run.config.train.distill_epochs:
        return Material()
    curated, sampled, judged = Curated.load(run, number), Sampled.load(run, number), Judged.load(run, number)
    run.policy.use(run.champion())
    answers, figures = _answers(run, number, curated, sampled, judged) if curated.tasks else ([], {})
    episodes, more = _episodes(run, number, sampled.episodes) if sampled.episodes else ([], {})
    return Material(examples=[*answers, *curated.notes], episodes=episodes, figures=figures | more)


def _answers(run: Run, number: int, curated: Curated, sampled: Sampled, judged: Judged) -> tuple[list[Turns], Figures]:
    from handicate.training.revision import best_accepted, revise

    tasks = {task.id: task for task in curated.tasks}
    pairs = zip(sampled.candidates, judged.verdicts, strict=True)
    criticised = [(tasks[one.task], one.answer, verdict.criticism) for one, verdict in pairs if verdict.criticism]
    revised, revisions = revise(run.policy, run.judge(), criticised, run.config, run.seed(number, "revise"))
    accepted = best_accepted(sampled.candidates, judged.verdicts, run.config.judge.accept_threshold)
    turns = [task.answered(task.references[0]) for task in curated.tasks if task.references and task.metric != "regex"]
    turns += [one.turns for one in accepted + revisions if not run.guard.carries(one.answer)]
    return list(dict.fromkeys(turns)), {"revised": revised, "revisions_accepted": len(revisions)}


def _episodes(run: Run, number: int, sampled: list[Played]) -> tuple[list[Turns], Figures]:
    """The best accepted episode of each case, after a second try where none was, and demonstrations."""
    config, threshold = run.config, run.config.judge.accept_threshold
    # A policy that never got as far as one call has nothing to revise.
    failed = [one for one in best(sampled) if not one.reaches(threshold) and one.feedback and one.calls]
    again = [run.agent.begin(one.case, one.feedback) for one in failed for _ in range(config.train.revisions)]
    retried = run.agent.play(again, 0.7 * config.train.temperature, run.seed(number, "retry"), "retrying")
    accepted = [one for one in best(sampled + retried) if one.reaches(threshold)]

    # Demonstrations fade out as the policy learns to do without them.
    count = round(config.environment.demonstrations * (1 - fmean(one.solved for one in sampled)))
    environment, fresh = run.environment, Curriculum(CurriculumState(), run.seed(number, "demonstrations"))
    names = fresh.draw([(one.id, one.tier) for one in environment.scenarios()], count, environment.weights)
    cases = [Case(scenario=name, seed=run.seed(number, "demonstration", index)) for index, name in enumerate(names)]
    shown = [one for case in cases if (one := demonstration(environment, case, config.environment.max_turns)).solved]
    return [one.turns for one in accepted + shown], {
        "episodes_retried": len(retried),
        "episodes_accepted": len(accepted),
        "demonstrations": len(shown),
    }


def best(episodes: list[Played]) -> list[Played]:
    """One for each case."""
    return list({one.case: one for one in sorted(episodes, key=lambda one: (one.solved, one.reward))}.values())
