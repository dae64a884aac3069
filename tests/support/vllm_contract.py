"""What Handicate relies on in vLLM's behaviour. The stand-in and a real server both go through these checks."""

import uuid

import httpx2

from handicate.models.engines.vllm.client import request
from handicate.models.sampling import Sampling


class Probe:
    """Raw calls to a server that has the policy's model, with its adapter loaded."""

    def __init__(self, url, policy, folder):
        self.http = httpx2.Client(base_url=url, timeout=300)
        self.folder = folder
        self.name = f"contract-{uuid.uuid4().hex}"
        adapter = policy.adapter()
        (folder / "adapter_config.json").write_bytes(adapter.settings)
        (folder / "adapter_model.safetensors").write_bytes(adapter.weights)
        assert self.load(self.name, folder) == 200

    def load(self, name, folder):
        return self.http.post("/v1/load_lora_adapter", json={"lora_name": name, "lora_path": str(folder)}).status_code

    def unload(self):
        return self.http.post("/v1/unload_lora_adapter", json={"lora_name": self.name}).status_code

    def cards(self):
        return self.http.get("/v1/models").json()["data"]

    def complete(self, sampling, prompt=(500, 600, 700), stops=(), **changes):
        return self.http.post("/v1/completions", json=request(self.name, list(prompt), sampling, 7, stops) | changes)

    def tokens(self, *arguments, **options):
        return [choice["token_ids"] for choice in self.complete(*arguments, **options).json()["choices"]]


def an_adapter_is_listed_under_its_model_loads_once_and_is_gone_when_unloaded(probe):
    assert [bool(card["parent"]) for card in probe.cards() if card["id"] == probe.name] == [True]
    assert probe.load(probe.name, probe.folder) == 400
    assert probe.load("missing", probe.folder / "missing") == 404
    assert (probe.unload(), probe.unload()) == (200, 404)
    assert probe.complete(Sampling(2)).status_code == 404


def an_answer_has_its_stop_token_and_its_logprobs(probe):
    (whole,) = probe.tokens(Sampling(4))
    assert len(whole) == 4
    assert probe.tokens(Sampling(4), stops=[whole[2]]) == [whole[: whole.index(whole[2]) + 1]]
    (choice,) = probe.complete(Sampling(4, temperature=1.0), logprobs=0).json()["choices"]
    assert [logprob <= 0 for logprob in choice["logprobs"]["token_logprobs"]] == [True] * 4


def a_requests_samples_take_consecutive_seeds(probe):
    group = probe.tokens(Sampling(1, samples=6, temperature=2.0))
    assert len({token for (token,) in group}) > 1
    assert probe.tokens(Sampling(1, samples=5, temperature=2.0), seed=8) == group[1:]


def greedy_repeats_and_a_temperature_over_two_are_refused(probe):
    assert probe.complete(Sampling(2), n=2).status_code == 400
    assert probe.complete(Sampling(2, temperature=2.5)).status_code == 400


def a_prompt_near_the_limit_gets_a_shortened_answer_and_one_past_it_is_refused(probe):
    (context,) = (card["max_model_len"] for card in probe.cards() if not card["parent"])
    assert list(map(len, probe.tokens(Sampling(8), prompt=[500] * (context - 3)))) == [3]
    assert probe.complete(Sampling(8), prompt=[500] * (context + 1)).status_code == 400


CHECKS = [
    an_adapter_is_listed_under_its_model_loads_once_and_is_gone_when_unloaded,
    an_answer_has_its_stop_token_and_its_logprobs,
    a_requests_samples_take_consecutive_seeds,
    greedy_repeats_and_a_temperature_over_two_are_refused,
    a_prompt_near_the_limit_gets_a_shortened_answer_and_one_past_it_is_refused,
]
