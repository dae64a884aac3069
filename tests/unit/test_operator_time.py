"""Deadlines, waiting steps and schedules, on a clock in memory. It starts at midnight UTC on 1 January 2026."""

from datetime import UTC, datetime, timedelta

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from operator_world import World, started

from handicate.operator.resource import Spec
from handicate.operator.schedule import tick_after

HOUR = 3600
DAY = 24 * HOUR
PULLING = {"state": {"waiting": {"reason": "ImagePullBackOff", "message": 'Back-off pulling image "x"'}}}
IN_LINE = {"state": {"waiting": {"reason": "PodInitializing"}}}
UNPLACED = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": "0/3 nodes are available."}


def pod(step, phase="Pending", **status):
    labels = {"handicate.io/step": step} if step else {}
    metadata = {"name": f"{step}-{phase}", "labels": labels, "creationTimestamp": "2026-01-01T00:00:00Z"}
    return {"metadata": metadata, "status": {"phase": phase, **status}}


@pytest.mark.parametrize(
    ("pods", "step", "reason"),
    [
        ([pod("train", conditions=[UNPLACED])], "train", "Unschedulable"),
        ([pod("gate", initContainerStatuses=[IN_LINE], containerStatuses=[PULLING])], "gate", "ImagePullBackOff"),
        ([pod("plan", "Succeeded"), pod(None)], "driver", "Pending"),
        ([pod("train", "Running"), pod("train", conditions=[UNPLACED])], "train", "Unschedulable"),
    ],
)
def test_a_step_that_does_not_start_is_news_after_two_minutes(pods, step, reason):
    world = started()
    world.step_pods = pods
    assert world.tick(119) == ("Running", "RoundRunning")
    assert world.tick(1) == world.tick(600) == ("Running", "StepWaiting")
    assert f"step {step} has waited 12 min" in world.ready.message and f"({reason}" in world.ready.message
    assert [event.reason for event in world.events if event.warning] == ["StepWaiting"]
    world.step_pods = [pod(step, "Running")]
    assert world.tick() == ("Running", "RoundRunning") and world.status.last_attempt.step.reason is None


@pytest.mark.parametrize("fuse", [None, *range(8)])
def test_a_round_past_its_deadline_is_terminated_and_tried_again_when_its_lease_has_ended(fuse):
    world = started(roundDeadlineSeconds=HOUR, backoffLimit=1)
    world.step_pods = [pod("train", conditions=[UNPLACED])]
    world.tick(HOUR - 1)
    assert world.live
    world.tick(1, fuse)
    assert world.tick() == ("Running", "Canceling") and not world.live
    assert world.tick(300) == world.tick(599) == ("Pending", "Retrying")
    world.tick(1)
    assert [run.number for run in world.live] == [1]
    world.tick(HOUR)
    assert world.tick(300) == ("Failed", "DeadlineExceeded") and "0/3 nodes" in world.ready.message


def test_a_round_that_was_published_as_its_deadline_came_counts():
    world = started({"rounds": 1}, roundDeadlineSeconds=HOUR)
    world.tick(HOUR)
    world.runs[0].state = "RUNNING"
    world.end()
    assert world.tick() == ("Complete", "RoundsDone")


def asked(world):
    return [(run.number, yaml.safe_load(run.config)["rounds"]) for run in world.runs]


def test_each_tick_allows_as_many_rounds_again_and_nothing_runs_between_ticks():
    world = started({"rounds": 1}, schedule="0 3 * * *", timeZone="America/New_York")
    world.end()
    assert world.tick() == world.tick(8 * HOUR - 1) == ("Complete", "RoundsDone")
    assert "2026-01-01 08:00:00 UTC" in world.ready.message
    world.tick(1)
    world.end(publishes=False, exhausted=True)
    assert world.tick() == world.tick(DAY - 1) == ("Complete", "CorpusExhausted")
    world.tick(1)
    world.end()
    assert world.tick() == ("Complete", "RoundsDone")
    assert asked(world) == [(1, 1), (2, 2), (2, 2)] and world.status.columns.round == "2/2"


def test_ticks_that_were_missed_count_as_one():
    world = started({"rounds": 1}, schedule="@hourly")
    world.tick(DAY)
    for _ in range(2):
        world.end()
        world.tick()
    assert world.status.phase == "Complete" and asked(world) == [(1, 1), (2, 2)]


def test_a_tick_retries_a_run_that_failed_but_not_one_that_is_suspended():
    world = started(schedule="@daily")
    world.fail(bad_input=True)
    assert world.tick() == world.tick(DAY - 1) == ("Failed", "BadInput")
    assert world.tick(1) == ("Running", "RoundRunning")
    world.fail(bad_input=True)
    world.edit(suspend=True)
    assert world.tick(3 * DAY) == ("Suspended", "Suspended") and len(world.runs) == 2


def test_without_its_schedule_a_run_stays_where_it_is():
    world = started({"rounds": 1}, schedule="@daily")
    for seconds in (DAY, 0):
        world.end()
        world.tick(seconds)
        world.tick(seconds)
    while world.live:
        world.end()
        world.tick()
    count = len(world.runs)
    world.edit(schedule=None)
    assert world.tick(DAY) == ("Complete", "RoundsDone") and (len(world.runs), world.status.ticks) == (count, None)


@pytest.mark.parametrize(
    ("spec", "key"),
    [({"schedule": text}, "schedule") for text in ("daily", "61 * * * *", "0 0 31 2 *", "TZ=UTC 0 3 * * *")]
    + [({"schedule": "@daily", "timeZone": zone}, "timeZone") for zone in ("Mars/Olympus", "../etc", "Europe")],
)
def test_a_schedule_that_is_none_is_an_invalid_spec(spec, key):
    world = World(**spec)
    assert world.tick() == ("Failed", "InvalidSpec") and f"spec.{key}:" in world.ready.message


@given(st.sampled_from([datetime(2026, 3, 28, tzinfo=UTC), datetime(2026, 10, 24, tzinfo=UTC)]), st.integers(0, 288))
def test_a_nightly_tick_comes_once_a_night_when_the_clocks_change(eve, tens_of_minutes):
    spec = Spec(config={}, schedule="30 2 * * *", time_zone="Europe/Paris")
    moment = eve + timedelta(minutes=10 * tens_of_minutes)
    first = tick_after(spec, moment)
    assert timedelta(0) < first - moment <= timedelta(hours=25)
    assert timedelta(hours=23) <= tick_after(spec, first) - first <= timedelta(hours=25)
