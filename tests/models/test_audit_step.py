"""The audit in a run and as a command. Judges with known faults are real servers on loopback."""

import json
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from helpers import EVAL, PROMPTS, snapshot, task, write_jsonl, write_project
from parts import rewards_of

from benchmarks.rule_judges import constant, loves_length, serving
from handicate.config import load_config
from handicate.config.schema import JudgeConfig
from handicate.errors import HandicateError
from handicate.records import Trajectory
from handicate.rewards.judge.server import ServerJudge
from handicate.run import Run
from handicate.steps.judge import judge
from handicate.steps.outputs import Curated, Sampled
from handicate.store.store import Store
from handicate.store.writer import writing
from handicate.tasks.kind import TaskSet

ATTEMPTS = [(task(f"Where is mill {n}?", f"Town{n}"), f"In Town{m}.") for n in range(8) for m in (n, n + 10)]
ANSWERS = [Trajectory.of_answer(asked, answer) for asked, answer in ATTEMPTS]
PROMPTS_ONLY = {"corpus.source": None, "prompts.source": "prompts.jsonl"}
PAIR = {"input": "Why?", "output_1": "Because it is so.", "output_2": "No.", "label": 1}


def timid(answer, reference):
    """Always right, but never sure enough for the threshold."""
    return 0.2 if reference and reference in answer else 0.1


@pytest.fixture
def served(tmp_path):
    """A project whose judge follows `rule`, which a test may change, and notes each answer that it is `asked` about."""
    state = SimpleNamespace(rule=timid, asked=[], store=Store(tmp_path / "store"))
    with serving(lambda answer, reference: state.asked.append(answer) or state.rule(answer, reference)) as url:
        state.config = write_project(tmp_path, PROMPTS_ONLY | {"judge.url": url})

        def score(*settings):
            run = Run(load_config(state.config, settings))
            state.asked.clear()
            with writing(run.store) as run.writer:
                tasks = TaskSet(tasks=list(dict.fromkeys(answer.task for answer in ANSWERS)))
                for output in (Curated(task_set=tasks), Sampled.of(ANSWERS, {})):
                    run.writer.write(output.file(1), output.model_dump_json().encode())
                return [score.model_copy(update={"feedback": None}) for score in judge(run, 1).scores]

        state.score, state.probed = score, lambda: "" in state.asked
        yield state


def test_the_first_scores_are_already_calibrated_and_later_ones_repeat_them(served):
    first = served.score()
    assert served.probed() and served.store.ledger().audit.passed
    assert [verdict.passes(0.7) for verdict in first] == [True, False] * 8
    assert served.score() == first and not served.probed()


@pytest.mark.parametrize("setting", ["judge.model=other", "judge.reference_weight=0.2", "audit.pairs={}/pairs.jsonl"])
def test_a_change_of_judge_or_reward_is_audited_again(served, tmp_path, setting):
    write_jsonl(tmp_path / "pairs.jsonl", [PAIR])
    served.score()
    served.score("train.steps=5", "audit.on_failure=continue")
    assert not served.probed()
    served.score(setting.format(tmp_path))
    assert served.probed()


def test_a_saved_failure_keeps_stopping_until_it_is_overridden_or_the_judge_changes(served):
    served.rule = constant
    for probed in (True, False):
        with pytest.raises(HandicateError, match=r"failed its audit: .*same score.*audit\.on_failure=continue"):
            served.score()
        assert served.probed() == probed
    assert served.score("audit.on_failure=continue")[0].judge == pytest.approx(0.9)
    assert not served.store.ledger().audit.passed
    served.rule = timid
    assert served.score("judge.model=better")[0].passes(0.7)


def test_a_skipped_audit_leaves_the_scores_raw(served):
    served.score()
    assert served.score("audit.tasks=0")[0].judge == pytest.approx(0.2)
    assert not served.probed() and served.store.ledger().audit is None


def test_the_command_fails_a_judge_that_loves_length_and_never_shows_it_the_eval(served, tmp_path, cli):
    served.rule = loves_length
    write_jsonl(tmp_path / "prompts.jsonl", [*EVAL, PROMPTS[0]])
    pairs = write_jsonl(tmp_path / "pairs.jsonl", [PAIR, PAIR, PAIR, PAIR | {"label": 2}])
    result = cli("audit-judge", served.config, "--pairs", pairs, "--json")
    found = json.loads(result.out)
    assert (result.code, found["passed"], found["pairs_accuracy"]) == (1, False, 0.75) and "agreement" in found
    assert (found["probes"]["empty"]["reward"], found["probes"]["empty"]["raw"]) == (0, pytest.approx(0.02))
    # The `restated` probe shows the judge each task's question.
    assert PROMPTS[0]["prompt"] in served.asked and not {row["prompt"] for row in EVAL} & set(served.asked)
    assert not (tmp_path / "store").exists()


def test_the_command_fails_a_judge_that_cannot_write_a_task(served, tmp_path, cli):
    corpus = f"corpus.source={tmp_path}/corpus.jsonl"
    result = cli("audit-judge", served.config, "--set", corpus, "--set", "prompts.source=null")
    assert result.code == 1 and "it wrote no task" in result.out


def test_the_command_passes_the_demos_judge_and_writes_nothing(tmp_path, cli):
    config = write_project(tmp_path, {"audit.tasks": 2, "curate.style": "open-book"})
    with writing(Store(tmp_path / "store")):
        pass
    before = snapshot(tmp_path / "store")
    result = cli("audit-judge", config)
    assert result.code == 0 and "passed its audit" in result.out and "answer_yes" in result.out
    assert snapshot(tmp_path / "store") == before


@pytest.mark.parametrize(
    ("arguments", "message"),
    [(["--pairs", "absent.json"], "absent.json: no such file"), (["--set", "audit.tasks=0"], "audit.tasks is 0")],
)
def test_bad_input_is_refused(tmp_path, cli, arguments, message):
    result = cli("audit-judge", write_project(tmp_path), *arguments)
    assert result.code == 2 and message in result.err


def test_a_run_stops_before_training_with_a_constant_judge(served, cli):
    served.rule = constant
    result = cli("run", served.config)
    assert result.code == 1 and "failed its audit" in result.err
    ledger = served.store.ledger()
    assert ledger.rounds == () and not ledger.audit.passed and "round 1 train" not in result.err


def test_later_steps_get_the_calibration_from_the_ledger(served):
    assert served.score() == Run(load_config(served.config)).resources.new_reward().score(ANSWERS)


def test_the_audit_and_the_reward_ask_about_each_answer_once(served):
    served.score()
    first = list(served.asked)
    served.score()
    answer = ATTEMPTS[0][1]
    assert first.count(answer) == served.asked.count(answer) > 0


def test_a_server_judge_scores_from_a_worker_thread():
    attempts = [(task("Where?", "Rome"), answer) for answer in ("Rome", "Oslo")]
    with serving(timid) as url, ThreadPoolExecutor(1) as worker:
        scores = worker.submit(rewards_of, ServerJudge(JudgeConfig(url=url), None), attempts).result()
    assert [score.judge for score in scores] == pytest.approx([0.2, 0.1])
