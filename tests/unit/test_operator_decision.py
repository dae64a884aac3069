"""The decision and the order of its steps, against a cluster, a Kubeflow and a clock in memory."""

from datetime import timedelta
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st
from operator_world import World, started, truths

from handicate.kubeflow.contract import MAX_HISTORY, Placement
from handicate.operator import attempts, resource
from handicate.operator.attempts import OutageError
from handicate.operator.decision import Policy
from handicate.operator.kubeflow import RejectedError
from handicate.store import lease


def test_rounds_run_in_order_and_raising_rounds_continues():
    world = started()
    assert truths(world) == {"Ready"}
    world.end()
    assert world.tick() == ("Running", "RoundRunning")
    world.end()
    assert world.tick() == ("Complete", "RoundsDone")
    assert truths(world) == {"Ready", "Complete"}
    assert world.status.columns.document() == {"round": "2/2", "score": "0.220", "delta": "+0.020"}
    assert not world.object.metadata.finalizers
    world.edit({"rounds": 3})
    world.tick()
    assert truths(world) == {"Ready"}
    assert [one.number for one in world.runs] == [1, 2, 3]
    assert [event.reason for event in world.events] == [
        *["RoundRunning", "RoundFinished"] * 2,
        "RoundsDone",
        "RoundRunning",
    ]


def test_a_quiet_pass_changes_nothing():
    world = started()
    before = world.object
    world.tick(3600)
    assert world.object == before


def test_a_new_object_on_an_old_store_catches_up_in_one_run_and_history_is_bounded():
    world = started({"rounds": 40})
    world.stored = 30
    world.end()
    world.tick()
    assert [one.number for one in world.runs] == [1, 31]
    assert [one.round for one in world.status.history] == list(range(31 - MAX_HISTORY, 31))


def test_a_later_object_of_the_same_name_shares_no_names_with_the_first():
    first, second = started(), started(uid="ffeeddcc-2")
    assert first.runs[0].attempt != second.runs[0].attempt
    assert first.runs[0].summary != second.runs[0].summary


def test_suspending_lets_the_round_finish_and_starts_no_other():
    world = started()
    world.edit(suspend=True)
    assert world.tick() == ("Running", "Suspending")
    assert len(world.live) == 1
    world.end()
    assert world.tick(9999) == ("Suspended", "Suspended")
    assert (world.status.completed_rounds, len(world.runs), truths(world)) == (1, 1, {"Ready", "Suspended"})
    world.edit(suspend=False)
    world.tick()
    assert world.live[0].number == 2


def test_an_exhausted_corpus_completes_until_the_spec_changes():
    world = started()
    world.end(publishes=False, exhausted=True)
    assert world.tick(9999) == ("Complete", "CorpusExhausted")
    assert world.status.columns.round == "0/2"
    world.edit({"corpus": {"source": "more.jsonl"}})
    assert world.tick() == ("Running", "RoundRunning")
    assert [one.number for one in world.runs] == [1, 1]


def test_bad_input_is_not_resubmitted_until_the_spec_changes():
    world = started()
    world.fail(bad_input=True)
    assert world.tick() == world.tick(9999) == ("Failed", "BadInput")
    assert "failed in train: out of memory." in world.ready.message
    assert (len(world.runs), truths(world)) == (1, {"Stalled", "Failed"})
    world.edit({"seed": 1})
    assert world.tick() == ("Running", "RoundRunning")


def test_bad_input_in_a_spec_that_has_been_replaced_is_retried():
    world = started()
    world.edit({"seed": 1})
    world.fail(bad_input=True)
    world.tick()
    assert yaml.safe_load(world.live[0].config)["seed"] == 1


def test_failures_back_off_up_to_the_limit_and_only_the_last_attempt_drops_its_scratch():
    world = started()
    for wait in (60, 120, 240):
        world.fail()
        assert world.tick() == world.tick(wait - 1) == ("Pending", "Retrying")
        assert truths(world) == {"Reconciling"}
        assert world.tick(1) == ("Running", "RoundRunning")
    world.fail()
    assert world.tick() == world.tick(9999) == ("Failed", "BackoffLimitExceeded")
    assert [one.keep_failed for one in world.runs] == [True, True, True, False]
    world.edit({"seed": 1})
    world.tick()
    assert (len(world.runs), world.status.last_attempt.retry) == (5, 0)


def test_each_round_has_its_own_retries():
    world = started(backoffLimit=1)
    for _ in range(2):
        world.fail()
        world.tick()
        world.tick(60)
        world.end()
        world.tick()
    assert world.status.phase == "Complete"


@pytest.mark.parametrize("state", ["FAILED", "CANCELED", None])
def test_a_lost_run_is_resubmitted_only_after_its_lease_has_ended(state):
    assert attempts.LEASE_WAIT * Policy().delay >= timedelta(seconds=lease.SECONDS)
    world = started()
    world.end(state, publishes=False, reports=False)
    world.tick()
    world.edit({"seed": 1})
    assert world.tick(lease.SECONDS - 1) == ("Pending", "Retrying")
    assert world.tick(1) == ("Running", "RoundRunning")


def test_a_run_that_is_canceling_for_ever_is_given_up():
    world = started()
    world.end("CANCELING", publishes=False, reports=False)
    assert world.tick() == world.tick(299) == ("Running", "Canceling")
    assert world.tick(1) == ("Pending", "Retrying")
    assert world.tick(600) == ("Running", "RoundRunning")


def test_success_with_no_summary_is_no_success():
    world = started(backoffLimit=1)
    world.end(reports=False)
    world.tick()
    world.tick(60)
    world.end(reports=False)
    assert world.tick() == ("Failed", "BackoffLimitExceeded")
    assert "may patch ConfigMaps" in world.ready.message
    assert world.status.completed_rounds == 0


@pytest.mark.parametrize("state", ["FAILED", None])
def test_the_summary_outranks_kubeflow(state):
    world = started({"rounds": 1})
    world.end(state)
    assert world.tick() == ("Complete", "RoundsDone")


def test_a_failure_is_not_final_while_the_run_goes_on():
    world = started()
    world.end("RUNNING", publishes=False, failure="the step will be retried", bad_input=True)
    assert world.tick() == ("Running", "RoundRunning")


def test_a_failed_push_keeps_the_round_and_runs_it_again():
    world = started({"rounds": 1})
    world.end("FAILED", failure="the Hub is down")
    assert world.tick() == ("Pending", "Retrying")
    assert "is safe in the store" in world.ready.message
    assert world.status.champion.round == 1
    world.tick(60)
    world.end()
    assert world.tick() == ("Complete", "RoundsDone")
    assert [one.number for one in world.runs] == [1, 1]


def test_naming_a_hub_repository_afterwards_runs_the_last_round_once_more_to_push():
    world = started({"rounds": 1})
    world.end()
    world.tick()
    world.edit({"seed": 1})
    assert world.tick() == ("Complete", "RoundsDone")
    world.edit({"publish": {"repo": "my-org/adapter"}})
    world.tick()
    world.end()
    assert world.tick() == world.tick(9999) == ("Complete", "RoundsDone")
    assert [one.number for one in world.runs] == [1, 1]
    assert "not on the Hub" in world.ready.message


def test_an_outage_uses_up_no_attempt():
    world = World(backoffLimit=0)
    world.down = True
    assert world.tick() == world.tick(9999) == ("Pending", "KubeflowUnavailable")
    assert not world.object.metadata.finalizers
    world.down = False
    world.tick()
    world.down = True
    assert world.tick(9999) == ("Running", "KubeflowUnavailable")
    assert truths(world) == {"Reconciling"}
    world.down = False
    assert world.tick() == ("Running", "RoundRunning")
    assert len(world.runs) == 1


def test_an_unanswered_request_is_given_time_before_it_is_sent_again():
    world = World()
    world.refusal = OutageError("KubeflowUnavailable", "No answer.")
    world.tick()
    world.refusal = None
    assert world.tick(59) == ("Pending", "KubeflowUnavailable")
    assert not world.runs
    assert world.tick(1) == ("Running", "RoundRunning")
    assert world.runs[0].attempt.endswith("attempt-1")


def test_an_unanswered_request_is_not_sent_again_once_suspended():
    world = World()
    world.refusal = OutageError("KubeflowUnavailable", "No answer.")
    world.tick()
    world.refusal = None
    world.edit(suspend=True)
    assert world.tick(60) == ("Suspended", "Suspended")
    assert not world.runs


def test_a_rejected_request_counts_as_an_attempt():
    world = World(backoffLimit=1)
    world.refusal = RejectedError("The account is not allowed.")
    assert world.tick() == ("Pending", "Retrying")
    assert world.tick(60) == ("Failed", "BackoffLimitExceeded")
    assert world.ready.message.startswith("The account is not allowed.")


def test_a_twin_of_the_run_is_terminated():
    world = started()
    world.runs.append(SimpleNamespace(**vars(world.runs[0])))
    world.tick()
    assert [one.state for one in world.runs] == ["RUNNING", "CANCELING"]


def test_deleting_terminates_the_run_without_waiting_for_it():
    world = started()
    world.delete()
    world.tick()
    assert world.gone
    assert [one.state for one in world.runs] == ["CANCELING"]


def test_deleting_during_an_outage_waits_a_while_and_then_warns():
    world = started()
    world.down = True
    world.delete()
    world.tick(59)
    assert not world.gone
    world.tick(1)
    assert world.gone
    assert world.events[-1].warning
    assert world.runs[0].attempt in world.events[-1].message


@pytest.mark.parametrize(
    ("config", "spec", "cause"),
    [
        ({"train": {"steps": 0, "distill_epochs": 0}}, {}, "nothing would train"),
        ({"judge": {"url": "judge:8000"}}, {}, "judge.url: must look like"),
        ({"store": "/tmp/run"}, {}, "would be lost"),
        ({"store": "../run"}, {}, "would be lost"),
        ({"store": "files/run"}, {}, "read-only"),
        ({"train": {"gpus": 2, "prompts_per_step": 2}}, {}, "Raise spec.placement.gpus"),
        ({}, {"secretName": "data"}, "must differ"),
        ({"from_a_newer_crd": 1}, {}, "unknown key"),
    ],
)
def test_what_the_schema_cannot_refuse_is_a_condition(config, spec, cause):
    world = World(config, **spec)
    assert world.tick() == ("Failed", "InvalidSpec")
    assert cause in world.ready.message
    assert not world.runs


def test_a_spec_that_turns_invalid_says_so_at_once_and_its_round_is_still_recorded():
    world = started()
    world.edit({"train": {"gpus": 2, "prompts_per_step": 2}})
    assert world.tick() == ("Running", "InvalidSpec")
    world.end()
    assert world.tick() == ("Failed", "InvalidSpec")
    assert world.status.completed_rounds == 1


def test_the_steps_get_the_config_as_written(monkeypatch):
    monkeypatch.setenv("HANDICATE_ROUNDS", "not for this run")
    config = {"policy": {"system_prompt": "{{no}}: é😀\n'yes'"}, "judge": {"extra_body": {"min_p": 1e-05, "on": "no"}}}
    world = started(config)
    assert yaml.safe_load(world.runs[0].config) == world.object.spec.config


def test_placement_falls_back_to_the_operator_and_then_to_the_pipeline():
    assert set(resource.Placement.model_fields) == set(Placement.model_fields) - {"volume", "files", "secret"}
    defaults = {"gpus": 2, "memory": "64Gi", "cpuImage": "small", "tolerations": [{"key": "a", "tolerationSeconds": 5}]}
    run = started(None, defaults, placement={"memory": "8Gi"}).runs[0]
    assert (run.gpus, run.memory, run.cpus, run.image) == (2, "8Gi", Placement().cpus, Placement().image)
    assert run.tolerations == [{"key": "a", "tolerationSeconds": 5}]
    run = started({"store": "s3://b/r"}, defaults, volumeClaimName=None, placement={"gpus": 0, "tolerations": []}).runs[
        0
    ]
    assert (run.image, run.tolerations, run.volume) == ("small", [], "")


@pytest.mark.parametrize("fuse", range(16))
def test_a_kill_at_any_moment_leaves_one_run_for_each_round(fuse):
    world = World()
    for _ in range(2):
        world.tick(fuse=fuse)
        world.tick()
        world.tick(60)
        world.end()
    assert world.tick() == ("Complete", "RoundsDone")
    assert [one.number for one in world.runs] == [1, 2]


MOVES = {
    "succeed": lambda world: world.live and world.end(),
    "fail": lambda world: world.live and world.fail(),
    "refuse": lambda world: world.live and world.fail(bad_input=True),
    "push fails": lambda world: world.live and world.end("FAILED", failure="no push"),
    "vanish": lambda world: world.live and world.end(None, publishes=False, reports=False),
    "stick": lambda world: world.live and world.end("CANCELING", publishes=False, reports=False),
    "mute": lambda world: world.live and world.end(reports=False),
    "exhaust": lambda world: world.live and world.end(publishes=False, exhausted=True),
    "outage": lambda world: setattr(world, "down", not world.down),
    "suspend": lambda world: world.edit(suspend=not world.object.spec.suspend),
    "fewer": lambda world: world.edit({"rounds": 1}),
    "more": lambda world: world.edit({"rounds": 3}),
    "nothing": lambda world: None,
}
STEPS = st.tuples(st.sampled_from(list(MOVES)), st.sampled_from([0, 30, 999]), st.none() | st.integers(0, 14))


@settings(max_examples=120)
@given(st.lists(STEPS, min_size=6, max_size=20), st.booleans())
def test_whatever_happens_one_run_is_live_and_the_object_can_finish_or_go(steps, deleted):
    world = World(backoffLimit=1)
    for move, seconds, fuse in steps:
        MOVES[move](world)
        count = len(world.runs)
        world.tick(seconds, fuse)
        assert len(world.live) <= 1
        assert not world.live or world.object.metadata.finalizers
        assert len(world.runs) == count or not world.object.spec.suspend
        assert all(
            one.number <= min(world.stored + 1, world.object.spec.config["rounds"]) for one in world.runs[count:]
        )
        assert world.status.completed_rounds <= world.stored
        if fuse is None:
            assert world.status.observed_generation == world.object.metadata.generation
            assert len(truths(world) & {"Ready", "Reconciling", "Stalled"}) == 1
    world.down = False
    if deleted:
        world.delete()
        world.tick(60)
        assert world.gone
        assert not world.live
        return
    world.edit({"rounds": 3}, suspend=False)
    for _ in range(8):
        world.tick(999)
        MOVES["succeed"](world)
    assert (world.status.phase, world.status.completed_rounds, world.stored) == ("Complete", 3, 3)
