"""Playing Cloud-OpsBench's recordings."""

import json

import pytest
from incident_helpers import call
from recordings import LABEL, METADATA, write_case

from handicate.incidents.recordings.environment import Recordings, standings

WRONG = LABEL | {"root_cause": "missing_service_account"}


@pytest.fixture
def episode(tmp_path):
    write_case(tmp_path)
    environment = Recordings(tmp_path)
    ((_, case),) = environment.eval_cases(0)
    return environment.start(case, 20)


def test_the_expert_gets_every_published_case_and_idle_none(cli, shared):
    expert, idle = json.loads(cli("incidents", "bench", "--recordings", shared / "data/cloud-opsbench", "--json").out)
    assert (expert["cases"], expert["accuracy"], expert["unrecorded_share"], expert["path_coverage"]) == (12, 1, 0, 1)
    assert expert["calls"] > 40 and (idle["cases"], idle["accuracy"]) == (12, 0)


def test_every_published_output_can_be_reached_by_a_call(shared):
    environment = Recordings(shared / "data/cloud-opsbench")
    for recording, (_, case) in zip(environment._recordings.values(), environment.eval_cases(0), strict=True):
        episode = environment.start(case, 100_000)
        for key in recording.outputs().keys() - {"collection_timestamp"}:
            tool, _, arguments = key.partition(":")
            assert not episode.step(call(tool, **json.loads(arguments))).startswith("error: "), key
            assert not episode.unrecorded, key


@pytest.mark.parametrize(
    ("made", "output", "is_recorded"),
    [
        (call("GetResources", resource_type="po"), "till-1 OOMKilled", True),
        (call("GetResources", output_wide=True, namespace="shop", resource_type="Pod"), "till-1 worker-01", True),
        (call("GetResources", resource_type="pods", output_wide=False), "till-1 OOMKilled", True),
        (call("GetResources", resource_type="nodes", namespace="shop"), "worker-01 Ready", True),
        (call("GetResources", resource_type="pods", namespace="other"), "No resources found.", False),
        (call("CheckServiceConnectivity", service_name="till", port="80"), "open", True),
        (call("CheckServiceConnectivity", service_name="till", port=81), "Connection failed.", False),
        (call("GetErrorLogs", service_name="till"), "Nothing found.", True),
        (call("GetAlerts"), '{"till": "memory"}', True),
        (call("GetRecentLogs", service_name="nobody"), "Nothing found.", False),
    ],
)
def test_a_call_finds_its_recording(episode, made, output, is_recorded):
    assert episode.step(made) == output
    assert standings([episode])["unrecorded_share"] == (not is_recorded)


def test_recent_logs_are_the_last_fifty_lines_of_each_container(episode):
    lines = episode.step(call("GetRecentLogs", service_name="till")).splitlines()
    assert lines[:2] == ["== till", "line 10"] and lines[-2:] == ["== till.previous", "killed"]


@pytest.mark.parametrize(
    ("predictions", "expected"),
    [
        ([{key: f" {value.upper()} " for key, value in LABEL.items()}], (1, 1, 1)),
        ([WRONG, WRONG, LABEL], (0, 1, 0)),
        ([WRONG, WRONG, WRONG, LABEL], (0, 0, 0)),
        ([LABEL | {"fault_taxonomy": "Startup_Fault"}], (0, 0, 1)),
        ("oom_killed", (0, 0, 0)),
    ],
)
def test_scoring(episode, predictions, expected):
    episode.step(call("Diagnose", top_3_predictions=predictions))
    scores = standings([episode])
    assert (scores["accuracy"], scores["accuracy_at_3"], scores["partial_accuracy"]) == expected


def test_the_prompt_hides_the_folder_and_a_case_ends_after_twenty_turns(episode):
    assert "runtime" not in episode.prompt.lower()
    for _ in range(20):
        episode.step(call("GetAlerts"))
    episode.step(call("Diagnose", top_3_predictions=[LABEL]))
    assert episode.done and not episode.result().solved


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("metadata.json", None, "no cases"),
        ("tool_cache.json", None, "tool_cache.json is missing"),
        ("tool_cache.json", b"version https://git-lfs", "tool_cache.json: not valid JSON"),
        ("tool_cache.json", b"[]", "expected a JSON object"),
        ("metadata.json", b'{"namespace": "shop"}', "query: Field required"),
        ("metadata.json", json.dumps(METADATA).encode("utf-16"), "UTF-8"),
    ],
)
def test_a_broken_case_is_named(cli, tmp_path, name, content, message):
    file = write_case(tmp_path) / name
    file.unlink() if content is None else file.write_bytes(content)
    result = cli("incidents", "bench", "--recordings", tmp_path, "--agent", "expert")
    assert result.code == 2 and message in result.err
