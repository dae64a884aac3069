import pytest


@pytest.fixture(autouse=True)
def without_the_hub(monkeypatch):
    """`export` looks for the base model's tokenizer, and these tests need no network."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
