"""The OpenEnv protocol in both directions, against the `openenv` package itself."""

import json
import os
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from hard_helpers import HARD, run
from incident_helpers import call, case
from servers import find_program, free_port, running
from toys import toy_fixture  # noqa: F401
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from handicate import outages
from handicate.agents.openenv.environment import RESERVED_SEEDS, OpenEnv
from handicate.agents.play import Agent
from handicate.environment import Case
from handicate.outages import OutageError
from handicate.store.store import Store

APP = Path(__file__).parents[1] / "support" / "openenv_app.py"
QUIET = os.environ | {"GRADIO_ANALYTICS_ENABLED": "False", "FASTMCP_CHECK_FOR_UPDATES": "off"}


def in_openenv(*arguments):
    return [str(Path(find_program("openenv", "openenv")).with_name("python")), str(APP), *map(str, arguments)]


@pytest.fixture(scope="module")
def theirs(tmp_path_factory):
    """The package's server, which allows one connection to each environment."""
    url = f"http://127.0.0.1:{(port := free_port())}"
    with running(in_openenv("serve", port), f"{url}/guessing/health", tmp_path_factory.mktemp("theirs") / "log", QUIET):
        yield url


@pytest.fixture(scope="module")
def ours(tmp_path_factory):
    url = f"http://127.0.0.1:{(port := free_port())}"
    command = [sys.executable, "-m", "handicate", "incidents", "serve", "--level", "hard", "--connections", "2"]
    with running([*command, "--port", str(port)], f"{url}/health", tmp_path_factory.mktemp("ours") / "log"):
        yield url


def config(folder, url, **settings):
    environment = {"url": url, "eval_variants": 3, "episodes": 2, "max_turns": 3, "turn_tokens": 8}
    document = {"store": "store", "preset": "tiny", "rounds": 1, "environment": environment} | settings
    (folder / "handicate.yaml").write_text(json.dumps(document))
    return folder / "handicate.yaml"


def test_the_packages_client_plays_our_server(ours):
    one = case("sf-001", 3)
    calls = HARD.demonstrate(one, 50)
    command = in_openenv("play", ours, json.dumps([(made.name, made.arguments) for made in calls]))
    done = subprocess.run(command, capture_output=True, text=True, env=QUIET, timeout=120)
    assert done.returncode == 0, done.stderr
    played = json.loads(done.stdout)
    episode, outputs = run(one, *calls)
    assert played["tools"] == [tool.name for tool in HARD.tools] and played["texts"] == [episode.prompt, *outputs]
    assert sum(played["rewards"]) == episode.result().reward and played["done"].index(True) == len(calls) - 1
    assert played["verdict"]["solved"] and played["steps"] == len(calls)


def test_our_server_answers_bad_messages_and_keeps_its_limit(ours):
    address = f"ws{ours.removeprefix('http')}/ws"
    messages = {
        "{": "INVALID_JSON",
        "[]": "VALIDATION_ERROR",
        '{"type": "dance"}': "UNKNOWN_TYPE",
        '{"type": "reset", "data": {"seed": -1}}': "VALIDATION_ERROR",
        '{"type": "reset", "data": {"scenario": "nothing"}}': "EXECUTION_ERROR",
        '{"type": "step", "data": {"tool_name": "wait"}}': "EXECUTION_ERROR",
    }
    with connect(address) as first, connect(address) as second:
        for socket in (first, second):
            for message, code in messages.items():
                socket.send(message)
                assert json.loads(socket.recv())["data"]["code"] == code, message
        with connect(address) as third:
            assert json.loads(third.recv())["data"]["code"] == "CAPACITY_REACHED"
    with pytest.raises(InvalidStatus):
        connect(address, origin="http://127.0.0.1")


def test_an_episode_on_our_server_outlives_its_connection(ours):
    one = case("sf-005", 2)
    first, *others = HARD.demonstrate(one, 50)
    with closing(OpenEnv(ours, resets={"sf-005": {"scenario": "sf-005"}}, held_out={"held_out": True})) as server:
        remote = server.start(one, 50)
        outputs = [remote.step(first)]
        remote._connection._socket.close()
        outputs += map(remote.step, others)
    episode, expected = run(one, first, *others)
    assert outputs == expected and remote.done and remote.result().reward == episode.result().reward


def test_tools_come_from_the_action_type_or_from_the_servers_list(theirs):
    with closing(OpenEnv(f"{theirs}/guessing")) as guessing, closing(OpenEnv(f"{theirs}/adding")) as adding:
        ((act,), (add,)) = guessing.tools, adding.tools
        assert (act.name, act.description, act.parameters["required"]) == ("act", "Try a number", ["number"])
        assert guessing.start(Case("default", 5, held_out=True), 3).prompt == "Game 5. It is 1 or 2."
        game = guessing.start(Case("default", 5), 3)
        assert game.prompt.startswith(f"Game {RESERVED_SEEDS + 5}.")
        assert game.step(call("act", number="x")).startswith("error: number:")
        assert game.step(call("act", number=7)) == "wrong" and game.result().reward == -0.25
        sum_of = adding.start(Case("default"), 3)
        assert (sum_of.prompt, sum_of.step(call(add.name, first=2, second=3))) == ("Add 2 and 3.", "5")
        assert sum_of.step(call("add", first=2)).startswith("error:")


def test_a_server_that_ignores_seeds_or_is_no_server_is_refused(theirs, cli, tmp_path, monkeypatch):
    assert cli("check", config(tmp_path, f"{theirs}/guessing")).code == 0
    assert "must take `seed`" in cli("check", config(tmp_path, f"{theirs}/unseeded")).err
    assert "Is this an OpenEnv server?" in cli("check", config(tmp_path, f"{theirs}/nothing")).err
    monkeypatch.setattr(outages, "BRIEF_PATIENCE", 0.1)
    with pytest.raises(OutageError):
        OpenEnv(f"http://127.0.0.1:{free_port()}").eval_cases(0)


def test_a_round_trains_on_the_packages_server_within_its_one_connection(theirs, cli, tmp_path, toy, monkeypatch):
    """The toy's random words are read as guesses, so that its rewards depend on what it writes."""
    take_turn = Agent._take_turn

    def guess(self, rollout, ids, last):
        number = 1 + ids[0] % 2
        monkeypatch.setattr(self.dialect, "read", lambda *_: call("act", number=number))
        return take_turn(self, rollout, [*ids[:2], self.policy.codec.end_of_turn], last)

    monkeypatch.setattr(Agent, "_take_turn", guess)
    settings = {"policy.model": str(toy), "train.steps": 2, "patience": 0}
    result = cli("run", config(tmp_path, f"{theirs}/guessing", **settings))
    assert result.code == 0, result.err
    (played,) = Store(tmp_path / "store").ledger().rounds
    assert played.outcome != "no_signal" and played.figures["train"]["grpo_steps"] == 2
    assert played.figures["train"]["episodes_accepted"] > 0 and played.score > 0
