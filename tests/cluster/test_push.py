"""Publishing with the real huggingface_hub client, against a loopback stand-in."""

import threading

import pytest
from hub_server import HANG_UP, READ_TOKEN, Repository, hub_fixture, reply  # noqa: F401
from huggingface_hub import ModelCard
from stored import adapter_of, add_rounds, leased, stored

from handicate import outages
from handicate.errors import HandicateError, InputError
from handicate.steps.publish import check_repo, push_owed
from handicate.store import hub as pushing

NAME = "acme/tuned"
SETTINGS = {"publish.repo": NAME, "rounds": 3}
WEIGHTS = "adapter_model.safetensors"


def once(wanted, action):
    left = [action]
    return lambda route: left.pop()() if route == wanted and left else None


def commits(store):
    return [one.commit for one in store.ledger().rounds]


def test_each_kept_round_is_one_private_commit_with_a_card_and_a_tag(tmp_path, hub):
    with leased(tmp_path, SETTINGS) as run:
        for outcome in ("kept", "rejected", "kept"):
            add_rounds(run, outcome)
            push_owed(run.config.publish, run.writer, run.config.rounds)
            push_owed(run.config.publish, run.writer, run.config.rounds)
    repo = hub.repos[NAME]
    assert repo.private and repo.titles() == ["Round 1", "Round 3"]
    assert commits(run.store) == [repo.tags["round-1"], None, repo.tags["round-3"]]
    assert [repo.at(tag).files[WEIGHTS] for tag in repo.tags] == [adapter_of(1).weights, adapter_of(3).weights]
    assert set(repo.commits[-1].files) == {".gitattributes", "README.md", "adapter_config.json", WEIGHTS}
    card = ModelCard(repo.commits[-1].files["README.md"].decode())
    assert card.data.base_model == run.store.ledger().policy.model and "b" * 40 in card.text
    assert "| base model | 0.100 | | |\n| 1 | 0.110 | +0.010 | -0.020 to +0.040 |\n| 3 | 0.130 |" in card.text


@pytest.mark.parametrize("route", ["/api/repos/create", "commit", "tag"])
@pytest.mark.parametrize("loss", [HANG_UP, reply(504, {})], ids=["hung up", "gateway timeout"])
@pytest.mark.parametrize("patience", [0, 60], ids=["next process", "same process"])
def test_a_call_whose_reply_is_lost_is_not_made_twice(tmp_path, hub, cli, monkeypatch, route, loss, patience):
    store = stored(tmp_path, SETTINGS)
    monkeypatch.setattr(outages, "BRIEF_PATIENCE", patience)
    hub.after = once(route, lambda: loss)
    assert cli("push", tmp_path / "handicate.yaml").code == (0 if patience else 1)
    assert cli("push", tmp_path / "handicate.yaml").code == 0
    repo = hub.repos[NAME]
    assert repo.titles() == ["Round 1"] and commits(store) == [repo.tags["round-1"]] == [repo.commits[1].id]


def test_a_commit_that_lands_late_is_not_made_twice(tmp_path, hub):
    with leased(tmp_path, SETTINGS, ["kept"]) as run:
        title = pushing.title(run.store.ledger().rounds[0])
        hub.before = once("commit", lambda: hub.repos[NAME].commit(title, {}) and None)
        push_owed(run.config.publish, run.writer, run.config.rounds)
    assert hub.repos[NAME].titles() == ["Round 1"] and commits(run.store) == [hub.repos[NAME].commits[1].id]


def test_someone_elses_commit_in_between_is_kept(tmp_path, hub):
    hub.before = once("commit", lambda: hub.repos[NAME].commit("Add a licence", {"LICENSE": b"MIT"}) and None)
    with leased(tmp_path, SETTINGS, ["kept"]) as run:
        push_owed(run.config.publish, run.writer, run.config.rounds)
    assert hub.repos[NAME].titles() == ["Add a licence", "Round 1"]


def test_rounds_outlast_a_hub_that_is_down_and_are_pushed_in_order(tmp_path, hub, cli):
    hub.before = lambda route: reply(503, {})
    with leased(tmp_path, SETTINGS) as run:
        check_repo(run.config.publish, run.store.ledger())
        add_rounds(run, "kept", "kept")
        push_owed(run.config.publish, run.writer, run.config.rounds)
        add_rounds(run, "rejected")
        with pytest.raises(HandicateError, match=r"HTTP 503.*Every round is in the store"):
            push_owed(run.config.publish, run.writer, run.config.rounds)
    assert run.store.ledger().champion == 2 and commits(run.store) == [None] * 3
    hub.before = lambda route: None
    assert cli("push", tmp_path / "handicate.yaml").code == 0
    assert hub.repos[NAME].titles() == ["Round 1", "Round 2"]


def test_the_last_push_waits_for_the_hub(tmp_path, hub, monkeypatch):
    monkeypatch.setattr(outages, "BRIEF_PATIENCE", 0)
    faults = [reply(503, {})] * 20 + [reply(429, {}, Retry_After="0.05")]
    hub.before = lambda route: faults.pop() if faults else None
    with leased(tmp_path, SETTINGS | {"rounds": 1}, ["kept"]) as run, outages.storage_patience(60):
        push_owed(run.config.publish, run.writer, run.config.rounds)
    assert hub.repos[NAME].titles() == ["Round 1"]


def test_a_silent_hub_does_not_hold_the_run(tmp_path, hub, monkeypatch):
    over = threading.Event()
    monkeypatch.setattr(pushing, "CALL_SECONDS", 0.05)
    hub.before = lambda route: over.wait() and HANG_UP
    with leased(tmp_path, SETTINGS | {"rounds": 1}, ["kept"]) as run, pytest.raises(HandicateError, match="no reply"):
        try:
            push_owed(run.config.publish, run.writer, run.config.rounds)
        finally:
            over.set()


@pytest.mark.parametrize(("private", "message"), [(True, "is public, but"), (False, "is private, but")])
def test_the_wrong_visibility_is_refused_before_training_and_at_each_push(tmp_path, hub, cli, private, message):
    hub.repos[NAME] = Repository(not private)
    with leased(tmp_path, SETTINGS | {"publish.private": private}) as run:
        with pytest.raises(InputError, match=message):
            check_repo(run.config.publish, run.store.ledger())
        add_rounds(run, "kept")
        push_owed(run.config.publish, run.writer, run.config.rounds)
    assert message in cli("push", tmp_path / "handicate.yaml").err and hub.repos[NAME].titles() == []


@pytest.mark.parametrize("token", [READ_TOKEN, "expired"], ids=["read-only", "invalid"])
def test_a_token_that_cannot_write_is_refused_before_training(tmp_path, hub, monkeypatch, token):
    hub.repos[NAME] = Repository(True)
    monkeypatch.setenv("HF_TOKEN", token)
    with leased(tmp_path, SETTINGS) as run, pytest.raises(InputError, match="Set HF_TOKEN"):
        check_repo(run.config.publish, run.store.ledger())


def test_another_runs_repository_is_refused(tmp_path, hub, cli):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
        stored(tmp_path / name, SETTINGS, salt=name)
    assert cli("push", tmp_path / "first" / "handicate.yaml").code == 0
    refused = cli("push", tmp_path / "second" / "handicate.yaml")
    assert refused.code == 2 and "round-1 of another run" in refused.err and hub.repos[NAME].titles() == ["Round 1"]


def test_the_repository_of_a_whole_model_is_refused(tmp_path, hub):
    hub.repos[NAME] = Repository(True)
    hub.repos[NAME].commit("Upload the model", {"config.json": b"{}"})
    with leased(tmp_path, SETTINGS) as run, pytest.raises(InputError, match="holds a whole model"):
        check_repo(run.config.publish, run.store.ledger())


def test_the_main_branch_follows_a_rollback(tmp_path, hub, cli):
    store, config = stored(tmp_path, SETTINGS, ["kept"] * 3), tmp_path / "handicate.yaml"
    for champion in (2, 1, 1, 2, 3):
        assert cli("rollback", store.root, "--to", champion).code == cli("push", config).code == 0
        assert hub.repos[NAME].commits[-1].files[WEIGHTS] == adapter_of(champion).weights
    assert hub.repos[NAME].titles() == ["Round 1", "Round 2", "Back to round 1", "Back to round 2", "Round 3"]


def test_a_new_repository_gets_the_whole_lineage(tmp_path, hub, cli):
    stored(tmp_path, SETTINGS, ["kept", "kept"])
    for name in (NAME, "acme/public"):
        settings = ("--set", f"publish.repo={name}", "--set", f"publish.private={name == NAME}")
        assert cli("push", tmp_path / "handicate.yaml", *settings).code == 0
        assert (hub.repos[name].private, hub.repos[name].titles()) == (name == NAME, ["Round 1", "Round 2"])


def test_a_damaged_adapter_is_not_pushed(tmp_path, hub, cli):
    store = stored(tmp_path, SETTINGS)
    store.files.write(f"adapters/{adapter_of(1).digest}/{WEIGHTS}", b"rot")
    assert "missing or damaged" in cli("push", tmp_path / "handicate.yaml").err and hub.repos[NAME].titles() == []


def test_push_says_when_there_is_nothing_to_push_or_nowhere(tmp_path, hub, cli):
    stored(tmp_path, outcomes=["rejected"])
    assert "publish.repo is not set" in cli("push", tmp_path / "handicate.yaml").err
    assert "base model" in cli("push", tmp_path / "handicate.yaml", "--set", f"publish.repo={NAME}").err
    assert hub.repos == {}
