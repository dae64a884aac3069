import re
from pathlib import Path

import pytest

from handicate.config import load_config
from handicate.config.load import ENVIRONMENT, KEYS
from handicate.errors import InputError

ROOT = Path(__file__).parents[2]


@pytest.fixture
def load(tmp_path):
    def run(text, *overrides, **environ):
        (tmp_path / "run.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_config(tmp_path / "run.yaml", overrides, environ)

    return run


def test_defaults(load, tmp_path):
    config = load("store: s")
    assert (config.policy.model, config.judge.model) == ("Qwen/Qwen2.5-3B-Instruct", "Qwen/Qwen2.5-7B-Instruct")
    assert (config.corpus.source, config.corpus.config) == ("HuggingFaceFW/fineweb-edu", "sample-10BT")
    assert (config.rounds, config.seed, config.curate.documents, config.judge.accept_threshold) == (5, 42, 200, 0.7)
    skill = load("store: s", "curate.style=open-book").train
    assert (skill.generations, skill.steps, skill.learning_rate, skill.revisions) == (8, 200, 1e-5, 2)
    assert config.eval.guards == ("contains", "chat")
    assert (config.replay.fraction, config.replay.max_items) == (0.15, 512)
    assert config.eval.source == str(tmp_path / "data" / "eval_heldout.jsonl")


@pytest.mark.parametrize("preset", ["null", "cpu"])
def test_facts_alone_get_no_grpo_or_revision_unless_asked(load, preset):
    text = f"store: s\npreset: {preset}\ncorpus.source: c.md"
    assert (load(text).train.steps, load(text).train.revisions, load(text).train.distill_epochs) == (0, 0, 1)
    assert load(text, "train.steps=3").train.steps == 3
    for other in ("prompts.source=p.jsonl", "environment.name=incidents", "train.distill_epochs=0"):
        assert load(text, other).train.steps > 0


def test_each_layer_overrides_the_one_before(load):
    assert load("store: s\npreset: tiny").train.steps == 2
    text = "store: s\npreset: tiny\ntrain: {steps: 3}"
    assert load(text).train.steps == 3
    assert load(text, HANDICATE_STEPS="4").train.steps == 4
    assert load(text, "train.steps=5", HANDICATE_STEPS="4").train.steps == 5


def test_the_cpu_preset_follows_other_settings_wherever_they_are_set(load):
    closed, opened = load("store: s\npreset: cpu"), load("store: s\npreset: cpu", "curate.style=open-book")
    assert closed.train.distill_learning_rate > opened.train.distill_learning_rate
    assert load("store: s\npreset: cpu", "train.distill_epochs=0").train.learning_rate > closed.train.learning_rate


def test_only_the_cpu_preset_for_facts_alone_trims_and_freezes(load):
    def effects(*settings):
        config = load("store: s\ncorpus: {source: docs}", *settings)
        return config.trims, config.train.frozen_depth > 0

    assert effects("preset=cpu") == (True, True)
    assert effects("preset=cpu", "chat.weight=0") == (False, True)
    assert effects("preset=cpu", "prompts.source=p.jsonl") == (False, False)
    assert effects("preset=cpu", "curate.style=open-book") == (False, False)
    assert effects() == (False, False)


def test_the_default_corpus_gives_way(load):
    assert load("store: s\nprompts: {source: p.jsonl}").corpus.source is None
    assert load("store: s\ncorpus: {source: someone/text}").corpus.config is None


def test_paths_are_relative_to_where_they_were_written(load, tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")
    config = load("store: s\ncorpus: {source: data/c.jsonl}", "eval.source=e.csv", "prompts.source=someone/tasks")
    assert (config.store, config.corpus.source) == (str(tmp_path / "s"), str(tmp_path / "data" / "c.jsonl"))
    assert (config.eval.source, config.prompts.source) == (str(tmp_path / "elsewhere" / "e.csv"), "someone/tasks")


def test_values_as_people_write_them(load):
    text = "\ufeffstore: 2026\r\njudge:\r\ntrain:\r\n  learning_rate: 1e-4\r\n"
    config = load(text, "policy.system_prompt=Say: a=b", "judge.url=http://127.0.0.1:8000/")
    assert (config.train.learning_rate, config.policy.system_prompt) == (1e-4, "Say: a=b")
    assert config.judge.url == "http://127.0.0.1:8000/v1"
    assert Path(config.store).is_absolute()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("store: s\ntrain: {step: 3}", "unknown key `train.step`. Did you mean `train.steps`?"),
        ("store: s\nlearning_rate: 1", "Did you mean `train.learning_rate`?"),
        ("store: s\npolicy: gpt2", "It is a section, which holds policy.model"),
        ("rounds: 2", "store: required"),
        ("store: s\nrounds: 0", "rounds: Input should be greater than or equal to 1, not 0"),
        ("store: s\nrounds: yes", "rounds: expected"),
        ("store: s\neval: {tolerance: .nan}", "eval.tolerance"),
        ("store: s\npreset: gpu", "'cpu' or 'tiny'"),
        ("store: s\nrounds: 1\nrounds: 2", "line 3: not valid YAML: `rounds` appears twice"),
        ("store: s\ntrain.steps: 1\ntrain: {steps: 2}", "`train.steps` is set twice"),
        ("store: &a [*a]", "aliases stand for over"),
        ("a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)), "aliases stand for"),
        ("store: [", "not valid YAML"),
        (b"store: caf\xe9", "UTF-8"),
        ("", "expected `key: value` lines"),
        ("store: gs://bucket/run", "cannot use gs://. Give a local path or an s3:// address"),
        ("store: s\njudge: {url: localhost}", "judge.url: must look like"),
        ("store: s\ncorpus: {source: null}", "nothing to learn from"),
        ("store: s\ntrain: {steps: 0, distill_epochs: 0}", "nothing would train"),
        ("store: s\npublish: {repo: model}", "publish.repo"),
    ],
)
def test_a_bad_config_names_its_cause(load, text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(text)


@pytest.mark.parametrize("name", ["1.10", "007", "1_000", "12:30", "2027-01-05"])
def test_text_that_looks_like_a_number_stays_as_it_is_written(load, name):
    config = load(f"store: {name}\nrounds: 0x10\npolicy:\n  system_prompt: {name}\ncurate: {{passages: 5}}")
    assert (Path(config.store).name, config.policy.system_prompt) == (name, name)
    assert (config.rounds, config.curate.passages) == (16, 5)


def test_an_error_names_the_layer_that_it_came_from(load):
    with pytest.raises(InputError, match=r"^HANDICATE_ROUNDS: rounds"):
        load("store: s", HANDICATE_ROUNDS="many")


def test_a_password_in_the_url_is_refused_and_not_repeated(load):
    with pytest.raises(InputError, match="no credentials") as caught:
        load("store: s", "judge.url=http://me:hunter2@127.0.0.1/v1")
    assert "hunter2" not in str(caught.value)


def test_every_setting_is_documented():
    page = (ROOT / "docs" / "configuration.md").read_text()
    assert [name for name in [*KEYS, *ENVIRONMENT] if f"`{name}`" not in page] == []


@pytest.mark.parametrize("name", ["open-book", "closed-book", "grpo-only"])
def test_the_xquad_configs_load(name):
    config = load_config(ROOT / "benchmarks" / "xquad" / f"{name}.yaml")
    assert (config.preset, config.rounds) == ("cpu", 2)
