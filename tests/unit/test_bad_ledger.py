"""Nothing is lost to a ledger that is old, mistyped or inconsistent."""

import json
import re
import time

import pytest
import yaml
from helpers import files_of_at_most, snapshot
from hypothesis import given
from hypothesis import strategies as st
from scripted import world_fixture  # noqa: F401
from stored import adapter_of, add_rounds, leased, stage_round, stored

from handicate.errors import HandicateError
from handicate.report import render
from handicate.store.card import release
from handicate.store.recovery import reconcile
from handicate.store.store import Store
from handicate.store.verify import verify
from handicate.store.writer import writing


def rewrite(store, change):
    document = json.loads(store.files.read("ledger.json"))
    change(document)
    store.files.write("ledger.json", json.dumps(document).encode())


def mistype(store, name):
    wrong = name[:-1] + ("0" if name[-1] != "0" else "1")
    store.files.write("ledger.json", store.files.read("ledger.json").replace(name.encode(), wrong.encode()))


def rounds_in_replay(store):
    return [item.round for item in store.replay(store.ledger())]


def test_after_an_older_ledger_is_restored_only_clean_deletes_the_later_adapter(world):
    world.learned = [set(range(50)), set(range(60))]
    world.steps(1)
    backup = world.store.files.read("ledger.json")
    world.steps(2)
    later = world.store.ledger().champion_round.adapter
    world.store.files.write("ledger.json", backup)

    world.learned[1] = set(range(70))
    said = world.command("run", world.config).err
    assert said.count(f"adapters/{later}, which the ledger does not name") == 1
    world.command("rollback", world.store.root, "--to", 1)
    assert world.store.adapter(later) and len(world.store.files.names("adapters")) == 3
    (finding,) = verify(world.store).findings
    assert finding.path == f"adapters/{later}" and "copy it out first" in finding.problem
    assert f"Deleted adapters/{later}." in world.command("clean", world.store.root).out


def test_an_older_ledger_finds_its_own_rounds_in_the_newer_replay_buffer(tmp_path):
    with leased(tmp_path, outcomes=["kept", "kept"]) as run:
        backup = run.store.files.read("ledger.json")
        add_rounds(run, "kept")
    run.store.files.write("ledger.json", backup)
    with leased(tmp_path) as run:
        run.writer.sweep()
        reconcile(run.writer)
    assert rounds_in_replay(run.store) == [1, 2]


@pytest.mark.parametrize("number", [1, 2])
def test_a_wrong_digit_in_an_adapters_hash_stops_every_deletion_with_one_message(world, cli, number):
    world.learned = [set(range(50)), set(range(60)), set(range(70))]
    world.command("run", world.config)
    right = world.store.ledger().rounds[number - 1].adapter
    mistype(world.store, right)
    before = snapshot(world.store.root)
    commands = [("run", world.config, "--set=rounds=3"), ("step", "curate", world.config, "--round", 3)]
    for command in [*commands, ("clean", world.store.root)]:
        refused = cli(*command)
        assert refused.code == 1 and refused.err.count("\n") == 1
        assert f"round {number} names the adapter" in refused.err and f"adapters/{right}" in refused.err
    assert snapshot(world.store.root) == before


def test_no_wrong_digit_makes_a_sweep_delete_the_file_that_was_meant(tmp_path):
    store = stored(tmp_path, outcomes=["kept", "rejected", "kept"])
    good = store.files.read("ledger.json")
    precious = [name for name in store.files.walk() if name.startswith(("adapters/", "eval/", "replay/", "seen/"))]
    for name in precious:
        store.files.write("ledger.json", good)
        mistype(store, re.search("[0-9a-f]{64}", name)[0])
        with writing(store) as writer:
            writer.sweep(adapters=True)
        assert set(precious) <= set(store.files.walk())


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda ledger: ledger.update(champion=77), "the champion is 77"),
        (lambda ledger: ledger.update(champion=-1), "the champion is -1"),
        (lambda ledger: ledger.update(champion="best"), "'champion' is not as"),
        (lambda ledger: ledger["rounds"][2].update(parent=3), "the parent of round 3 is 3"),
        (lambda ledger: ledger["rounds"].pop(1), "round 3 stands where round 2 should"),
        (lambda ledger: ledger["rounds"][0].update(adapter=None), "round 1 is kept, but has no adapter"),
        (lambda ledger: ledger["rounds"][0].update(adapter="../../elsewhere"), "is not a SHA-256 hash"),
        (lambda ledger: ledger["rounds"][0].update(eval_version=2), "versions of its eval"),
        (lambda ledger: ledger.update(rollbacks=[{"after_round": 3, "to": 2}]), "a rollback goes to 2"),
        (lambda ledger: ledger.update(policy=None), "lacks its policy"),
    ],
)
def test_a_ledger_that_contradicts_itself_is_named_by_every_command_and_changes_nothing(tmp_path, cli, change, cause):
    store = stored(tmp_path, outcomes=["kept", "rejected", "kept"])
    rewrite(store, change)
    before = snapshot(store.root)
    commands = [("status",), ("report",), ("eval",), ("clean",), ("export", tmp_path / "out"), ("rollback", "--to", 1)]
    for name, *rest in commands:
        refused = cli(name, store.root, *rest)
        assert refused.code == 1 and cause in refused.err and refused.err.count("\n") == 1
    assert cause in cli("run", tmp_path / "handicate.yaml").err and cause in cli("verify", store.root).out
    assert snapshot(store.root) == before


@pytest.fixture(scope="module")
def three_rounds(tmp_path_factory):
    store = stored(tmp_path_factory.mktemp("three"), outcomes=["kept", "rejected", "kept"])
    return store.root, store.files.read("ledger.json")


@given(st.data())
def test_a_ledger_with_any_one_value_changed_is_refused_or_can_be_shown(three_rounds, data):
    root, good = three_rounds
    document = json.loads(good)
    record = data.draw(st.sampled_from([document, document["eval"], *document["rounds"]]))
    record[data.draw(st.sampled_from(sorted(record)))] = data.draw(st.sampled_from([None, -1, 0, 2, 3, 77, "x", []]))
    store = Store(root)
    store.files.write("ledger.json", json.dumps(document).encode())
    try:
        champion = store.ledger().champion
        assert "<html" in render(store)
        assert not champion or "README.md" in release(store, champion, adapter_of(champion))
    except HandicateError as error:
        assert "damaged" in str(error) or "newer Handicate" in str(error)


@pytest.mark.parametrize("which", ["scores", "baseline_scores"])
def test_the_gate_scores_again_what_verify_calls_damaged(world, which):
    world.learned = [set(range(70)), set(range(50))]
    world.steps(1)
    name = f"scores/{getattr(world.store.ledger().rounds[0], which)}.json"
    good = world.store.files.read(name)
    world.store.files.write(name, good.replace(b'"score":1.0', b'"score":0.0'))
    assert [finding.path for finding in verify(world.store).findings] == [name]
    world.steps(2)
    assert world.store.ledger().champion == 1 and world.store.files.read(name) == good


def test_clean_works_on_a_full_disk_but_not_under_another_machines_lease(tmp_path, cli):
    with leased(tmp_path, outcomes=["kept"]) as run:
        stage_round(run)
    held = {"attempt": "theirs", "host": "elsewhere", "running": True, "expires": time.time() + 100}
    rewrite(run.store, lambda ledger: ledger.update(lease=held))
    with files_of_at_most(0):
        refused = cli("clean", run.store.root)
    assert "in use by attempt theirs" in refused.err and run.store.files.walk("scratch")
    rewrite(run.store, lambda ledger: ledger.update(lease=None))
    with files_of_at_most(0):
        done = cli("clean", run.store.root)
    assert done.code == 0 and "scratch/round-0002" in done.out and verify(run.store).passed


def test_rolling_back_and_forward_keeps_the_replay_buffer(tmp_path, cli):
    store = stored(tmp_path, outcomes=["kept", "kept", "kept"])
    for number, expected in [(0, []), (1, [1]), (3, [1, 2, 3]), (1, [1])]:
        assert cli("rollback", store.root, "--to", number).code == 0
        assert rounds_in_replay(store) == expected
    stored(tmp_path, {"replay.max_items": 3})
    assert rounds_in_replay(store) == [1, 4]
    assert cli("rollback", store.root, "--to", 3).code == 0
    assert rounds_in_replay(store) == [1, 2], "undone text waits only in the room that the champion's leaves"
    assert "Deleted replay/" in cli("clean", store.root).out
    assert rounds_in_replay(store) == [1, 2] and store.undone_replay(store.ledger()) == []


def test_the_models_name_stays_text_in_its_card(tmp_path):
    store = stored(tmp_path)
    name = "/models/<img src=x> [a](b)\n# *mine*: yes"
    rewrite(store, lambda ledger: ledger["policy"].update(model=name))
    _, front, body = release(store, 1, adapter_of(1))["README.md"].decode().split("---\n", 2)
    assert yaml.safe_load(front)["base_model"] == name
    assert body.splitlines()[0] == r"# A LoRA adapter for /models/\<img src=x\> \[a\](b) \# \*mine\*: yes"


def test_a_ledger_that_could_not_be_read_is_never_written(tmp_path):
    with leased(tmp_path, outcomes=["kept"]) as run, pytest.raises(HandicateError, match="the champion is 5"):
        run.writer.update(champion=5)
    assert run.store.ledger().champion == 1
