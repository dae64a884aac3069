import pytest
from helpers import DOCUMENTS, POLICY, task, user
from parts import resources_with

from handicate.config.schema import CurateConfig, JudgeConfig
from handicate.errors import HandicateError
from handicate.models.hub import resolve
from handicate.records import Trajectory
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.local import LocalJudge
from handicate.rewards.judge.rubrics import Rubrics
from handicate.tasks.writing import write_notes, write_tasks

BUILT = task("When was the Velmar lighthouse built?", "1874")


@pytest.fixture
def judge(flan):
    return Judge(flan, Rubrics(), JudgeConfig(max_new_tokens=32))


def rewards(judge, attempts):
    reward = resources_with().new_reward(judge=judge)
    return reward.score([Trajectory.of_answer(asked, answer) for asked, answer in attempts])


def test_a_real_judge_ranks_answers_and_guarded_ones_earn_nothing(judge):
    right, wrong, same, empty, restated = rewards(
        judge, [(BUILT, a) for a in ("1874", "1990", "1874", "", BUILT.question)]
    )
    assert right.passes(0.7) and right.judge > 0.4 > 0.1 > wrong.judge
    assert (empty.reward, restated.reward) == (0, 0)
    assert same == right and judge.calls == 2


def test_an_answer_too_long_for_the_judge_is_unscored_and_too_many_stop_the_round(judge):
    long = (BUILT, "1874 " + "and so on " * 300)
    verdicts = rewards(judge, [long, *((BUILT, str(year)) for year in range(1870, 1875))])
    assert [verdict.reward is None for verdict in verdicts] == [True] + [False] * 5
    with pytest.raises(HandicateError, match=r"judge\.max_unscored.*longer than its context"):
        rewards(judge, [long])


def test_a_causal_judge_gives_the_same_scores_with_the_prefix_shared(hardware):
    backend = LocalJudge(resolve(POLICY, None, "judge.model"), hardware)
    prompts = [
        f"{DOCUMENTS[0]}\nWas it built in {year}? Answer Yes or No." for year in ("1874", "the year 900", "1921")
    ]
    alone = [backend.verdicts([prompt])[0] for prompt in prompts]
    assert backend.verdicts(prompts) == pytest.approx(alone, abs=1e-4)
    assert len(set(alone)) == 3


@pytest.mark.parametrize("style", ["closed-book", "open-book"])
def test_written_tasks_are_grounded_and_show_the_passage_only_open_book(judge, style):
    tasks = write_tasks(judge, DOCUMENTS[:2], CurateConfig(style=style, questions=2), seed=0)
    assert tasks
    for one in tasks:
        assert one.references[0].lower() in one.passage.lower()
        assert one.turns == user(
            f"Text: {one.passage}\nQuestion: {one.question}" if style == "open-book" else one.question
        )


def test_progress_moves_with_each_pass_and_counts_every_prompt(flan, monkeypatch):
    monkeypatch.setattr(flan.engine, "budget", 8)
    scored, written, prompts = [], [], ["Is ice cold?", "Is fire cold?", "Too long. " * 500]
    flan.verdicts(prompts, scored.append)
    flan.write(prompts, 2, 0.0, 0, written.append)
    assert scored == written == [1, 1, 1]


def test_notes_are_written(judge):
    assert any("Velmar" in note for note in write_notes(judge, [DOCUMENTS[0]] * 4, seed=0))
