"""From a run on a tiny random model to its exports, as the real llama-server and Ollama serve them."""

import json
import os
from importlib.resources import files
from pathlib import Path

import pytest
import torch
from helpers import EVAL, POLICY, user, write_jsonl, write_project
from peft import AutoPeftModelForCausalLM
from servers import find_program, forward, llama_server, ollama
from tokenizers import Regex, Tokenizer, pre_tokenizers
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, TokenizersBackend

from handicate import champion, loop
from handicate.config import load_config
from handicate.export.scoring import Check
from handicate.models.loading import Codec

SYSTEM = 'Say """{{ .Prompt }}"""\nPARAMETER top_k 7\\n'
QUESTION = "It'S 12345 km,\n\nsir. How far is Z\u00fcrich?"
LLAMA_3 = {"rope_type": "llama3", "factor": 8.0, "low_freq_factor": 1.0, "high_freq_factor": 4.0}
FAMILIES = {
    "llama": {"rope_parameters": LLAMA_3 | {"rope_theta": 500.0, "original_max_position_embeddings": 32}},
    "qwen2": {"tie_word_embeddings": True},
    "qwen3": {"head_dim": 32},
    "gemma": {"head_dim": 16},
}
LLAMA_3_SPLIT = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def save_random_model(family, folder):
    """Its weights are large, so that a misplaced one changes the answers."""
    splitter = Tokenizer.from_pretrained(POLICY)
    pattern = LLAMA_3_SPLIT if family == "llama" else LLAMA_3_SPLIT.replace("{1,3}", "")
    splitter.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(Regex(pattern), "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    name = {"qwen2": "qwen2_5", "qwen3": "qwen3_thinking_2507"}.get(family, "smollm2")
    template = files("trl").joinpath(f"chat_templates/{name}.jinja").read_text()
    tokenizer = TokenizersBackend(tokenizer_object=splitter, eos_token="<|im_end|>", chat_template=template)
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 2, "vocab_size": len(tokenizer) + 32}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 2048}
    config = AutoConfig.for_model(family, **sizes, **heads, **FAMILIES[family], initializer_range=0.15, eos_token_id=2)
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config)
    for name, parameter in model.named_parameters():
        if name.endswith("bias") or "norm" in name:
            parameter.data += 0.2 * torch.randn_like(parameter)
    model.save_pretrained(folder)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The result of one round on a family's model. Its eval is a draft, and it learns the answers by heart."""
    results = {}

    def train(family):
        if family not in results:
            folder = tmp_path_factory.mktemp(family)
            save_random_model(family, folder / "model")
            settings = {"policy.model": "./model", "policy.system_prompt": SYSTEM, "policy.max_new_tokens": 2}
            settings |= {"corpus.source": None, "prompts.source": "prompts.jsonl", "judge.enabled": False}
            settings |= {"train.steps": 0, "train.distill_epochs": 40, "train.distill_learning_rate": 0.01}
            path = write_project(folder, settings | {"eval.allow_unreviewed": True})
            write_jsonl(folder / "prompts.jsonl", [{"prompt": f"Name town {n}.", "answer": "Paris"} for n in range(4)])
            write_jsonl(folder / "eval.jsonl", [row | {"reviewed": row["id"] != "fr"} for row in EVAL])
            results[family] = loop.run(load_config(path))
        return results[family]

    return train


@pytest.fixture(autouse=True)
def llama_server_on_the_path(monkeypatch):
    monkeypatch.setenv("PATH", str(Path(find_program("llama-server", "llama")).parent), prepend=os.pathsep)


def chat(url, messages, **more):
    request = {"model": "mine", "messages": messages, "max_tokens": 1, "temperature": 0} | more
    status, body = forward(f"{url}/v1/chat/completions", json.dumps(request).encode())
    assert status == 200, body
    return json.loads(body)


def first_token(model, tokenizer, turns):
    """The prompt's length, and the log-probabilities of the answer's first token."""
    system = user(SYSTEM)[0].model_copy(update={"role": "system"})
    ids = Codec(tokenizer, model).prompt([system, *turns])
    with torch.no_grad():
        return len(ids), model(torch.tensor([ids])).logits[0, -1].float().log_softmax(-1)


def exported_adapter(cli, result, folder):
    assert cli("export", result.store, folder).code == 0
    return AutoPeftModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


def test_a_run_returns_its_result_and_one_call_asks_its_champion(trained, cli):
    result = trained("qwen2")
    status = json.loads(cli("status", result.store, "--json").out)
    assert (result.champion, result.baseline, result.score) == (1, status["baseline"], status["rounds"][0]["score"])
    assert result.score > result.baseline and [done.outcome for done in result.rounds] == ["kept"]
    assert champion.ask(Path(result.store), "Name town 1.") == "Paris"
    assert champion.ask(result.store, ["Name town 1.", "Name town 2."], max_tokens=4) == ["Paris", "Paris"]


def test_every_score_on_a_drafted_eval_says_so_until_it_is_reviewed(trained, cli, tmp_path):
    result = trained("llama")
    assert result.unreviewed == 1 and "unreviewed" in result.rounds[0].reason
    assert cli("export", result.store, tmp_path / "out").code == 0
    shown = [cli(command, result.store).out for command in ("status", "eval", "report")]
    assert all("has 1 unreviewed item" in text for text in [*shown, (tmp_path / "out" / "README.md").read_text()])
    project = Path(result.store).parent
    write_jsonl(project / "eval.jsonl", [row | {"reviewed": True} for row in EVAL])
    assert loop.run(load_config(project / "handicate.yaml")).unreviewed == 0


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3"])
def test_llama_server_gives_the_gguf_file_the_adapters_probabilities(trained, cli, tmp_path, family):
    result = trained(family)
    done = cli("export", result.store, tmp_path / "out", "--format", "gguf", "--precision", "f32")
    said = f"it scores {result.score:.3f} on 4 item(s) of the eval. The gate gave the adapter {result.score:.3f}."
    assert said in done.out and said in (tmp_path / "out" / "README.md").read_text()
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["Modelfile", "README.md", "model.gguf"]

    length, expected = first_token(*exported_adapter(cli, result, tmp_path / "adapter"), user(QUESTION))
    with llama_server(tmp_path / "out" / "model.gguf", tmp_path) as url:
        reply = chat(url, [{"role": "user", "content": QUESTION}], logprobs=True, top_logprobs=5)
    top = reply["choices"][0]["logprobs"]["content"][0]["top_logprobs"]
    wanted = expected[[entry["id"] for entry in top]]
    assert reply["usage"]["prompt_tokens"] == length
    assert [entry["logprob"] for entry in top] == pytest.approx(wanted.tolist(), abs=0.02)


def test_ollama_prompts_the_quantized_file_as_training_did(trained, cli, tmp_path):
    result = trained("qwen2")
    assert cli("export", result.store, tmp_path / "out", "--format=gguf", "--precision=q8_0", "--no-score").code == 0
    model, tokenizer = exported_adapter(cli, result, tmp_path / "adapter")
    talk = [{"role": role, "content": "Name town 1."} for role in ("user", "assistant", "user")]
    trained_on = Codec(tokenizer, model).template.render([{"role": "system", "content": SYSTEM}, *talk])
    with ollama(tmp_path) as (url, command):
        command("create", "mine", "-f", tmp_path / "out" / "Modelfile")
        assert b"top_k" not in command("show", "--parameters", "mine").stdout
        answer = chat(url, talk[:1], max_tokens=9)["choices"][0]
        assert chat(url, talk)["usage"]["prompt_tokens"] == len(tokenizer.encode(trained_on))
    assert (answer["message"]["content"], answer["finish_reason"]) == ("Paris", "stop")


def test_a_merged_model_loads_alone_and_answers_as_the_adapter(trained, cli, tmp_path):
    result = trained("qwen2")
    done = cli("export", result.store, tmp_path / "out", "--format", "merged")
    assert f"Run with transformers, it scores {result.score:.3f}" in done.out
    assert not list((tmp_path / "out").glob("adapter*"))
    merged = AutoModelForCausalLM.from_pretrained(tmp_path / "out"), AutoTokenizer.from_pretrained(tmp_path / "out")
    _, expected = first_token(*exported_adapter(cli, result, tmp_path / "adapter"), user(QUESTION))
    assert torch.allclose(first_token(*merged, user(QUESTION))[1], expected, atol=1e-3)


def test_without_llama_server_the_card_says_that_it_was_not_scored(trained, cli, tmp_path, monkeypatch):
    store = trained("qwen2").store
    monkeypatch.setenv("PATH", str(tmp_path))
    assert cli("export", store, tmp_path / "out", "--format", "gguf").code == 0
    assert "It was not scored: llama-server" in (tmp_path / "out" / "README.md").read_text()


def test_another_family_needs_the_converter_and_a_failure_leaves_nothing(trained, cli, tmp_path):
    store = trained("gemma").store
    refused = cli("export", store, tmp_path / "out", "--format", "gguf")
    assert refused.code == 2 and "is a gemma model" in refused.err and "--converter" in refused.err
    (tmp_path / "convert.py").write_text("import mistral_common_is_missing")
    failed = cli("export", store, tmp_path / "out", "--format", "gguf", "--converter", tmp_path / "convert.py")
    assert failed.code == 1 and "mistral_common_is_missing" in failed.err
    assert [path.name for path in tmp_path.iterdir()] == ["convert.py"]


def test_a_loss_in_the_export_is_called_one():
    assert "has lost" in str(Check("llama-server", 0.5, 0.6, 10))
    assert "has lost" not in str(Check("llama-server", 0.58, 0.6, 10))
