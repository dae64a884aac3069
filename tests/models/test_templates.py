"""Other models' chat templates, as TRL ships them, on a real tokenizer."""

from importlib.resources import files
from types import SimpleNamespace

import pytest
from helpers import POLICY, task, user
from transformers import AutoConfig, AutoTokenizer, GenerationConfig

from handicate.config.schema import JudgeConfig
from handicate.export.turns import TurnFormat
from handicate.models.loading import Codec
from handicate.records import Turn
from handicate.rewards.judge.judge import Judge
from handicate.rewards.judge.rubrics import Rubrics

BRIEF = (Turn(role="system", content="Be brief."), *user("Who?"))


@pytest.fixture(scope="module")
def tokenizer():
    loaded = AutoTokenizer.from_pretrained(POLICY)
    loaded.add_special_tokens({"extra_special_tokens": ["<think>", "</think>"]})
    return loaded


@pytest.fixture(scope="module")
def codec_for(tokenizer):
    model = SimpleNamespace(config=AutoConfig.from_pretrained(POLICY), generation_config=GenerationConfig())

    def codec(name):
        is_text = "{" in name
        tokenizer.chat_template = name if is_text else files("trl").joinpath(f"chat_templates/{name}.jinja").read_text()
        return Codec(tokenizer, model)

    return codec


def prompt(codec, turns):
    return codec.tokenizer.decode(codec.prompt(turns))


@pytest.mark.parametrize("name", ["deepseek_r1_distill", "qwen3_thinking_2507", "qwen3", "olmo3_think"])
def test_a_prompt_leaves_no_reasoning_block_open(codec_for, name):
    text = prompt(codec_for(name), user("Who?"))
    assert text.rstrip().endswith("</think>") and text.count("</think>") == 1


def test_reasoning_that_the_model_opens_itself_does_not_reach_the_judge(codec_for):
    codec = codec_for("smollm2")
    answer = codec.text(codec.tokenizer.encode("<think>It may be Ada.</think>Bea<|im_end|>"))
    seen = []
    backend = SimpleNamespace(batch=1, verdicts=lambda prompts, advance: seen.extend(prompts) or [1.0])
    Judge(backend, Rubrics(), JudgeConfig()).raw_scores([(task("Who?"), answer)])
    assert answer == "<think>It may be Ada.</think>Bea" and "Bea" in seen[0] and "Ada" not in seen[0]


def test_a_judges_own_reasoning_is_not_taken_for_what_it_wrote():
    backend = SimpleNamespace(batch=1, write=lambda *arguments: ["<think>What to ask?</think>Who built it?"])
    assert Judge(backend, Rubrics(), JudgeConfig()).write(["Ask."], max_tokens=9) == ["Who built it?"]


@pytest.mark.parametrize(("name", "date"), [("llama3_2", "01 Jan 2025"), ("gptoss", "2025-01-01")])
def test_a_template_that_prints_the_date_gets_a_fixed_one(codec_for, name, date):
    assert date in prompt(codec_for(name), user("Who?"))


DROPS_SYSTEM = "{% for m in messages if m.role != 'system' %}{{ m.content }}<|im_end|>{% endfor %}"


@pytest.mark.parametrize("name", ["gemma", DROPS_SYSTEM])
def test_with_no_system_role_the_system_prompt_opens_the_first_question(codec_for, name):
    codec = codec_for(name)
    assert codec.prompt(BRIEF) == codec.prompt(user("Be brief.\n\nWho?"))


@pytest.mark.parametrize(
    "name", ["smollm2", "qwen2_5", "qwen3", "qwen3_thinking_2507", "llama3_2", "gemma", "gemma3", "phi3", "phi4"]
)
def test_an_exported_template_prompts_as_training_did(codec_for, name):
    template = codec_for(name).template
    own = {"role": "system", "content": 'Say "{{ 1 }}"\\n in full.'}
    other = {"role": "system", "content": "Be brief."}
    talk = [
        {"role": role, "content": text} for role, text in [("user", "Who?"), ("assistant", "Ada"), ("user", "Why?")]
    ]
    cases = [(talk[:1], [own, *talk[:1]]), (talk, [own, *talk]), ([other, *talk], [other, *talk])]
    expected = [template.render(trained) for _, trained in cases]
    tokenizer = codec_for(TurnFormat.of(template, own["content"]).jinja(with_tools="")).tokenizer
    assert [
        tokenizer.apply_chat_template(sent, tokenize=False, add_generation_prompt=True) for sent, _ in cases
    ] == expected
