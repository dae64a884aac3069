"""Ordinary prompts, of the kind that any chat model answers. They are model-written, and come with no answers."""

from importlib.resources import files
from typing import Literal


def ordinary_prompts(use: Literal["training", "knowledge", "guard"]) -> list[str]:
    """The prompts that keep a model chatting, that keep what it knows, or that test it. No prompt is in two sets."""
    text = files("handicate.data").joinpath("chat_prompts", f"{use}.txt").read_text(encoding="utf-8")
    return text.splitlines()
