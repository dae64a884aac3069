"""Ordinary prompts, of the kind that any chat model answers. They are model-written, and come with no answers."""

from importlib.resources import files
from typing import Literal


def ordinary_prompts(use: Literal["training", "guard"]) -> list[str]:
    """The prompts that keep a model chatting, or those that test whether it does. No prompt is in both."""
    text = files("handicate.data").joinpath("chat_prompts", f"{use}.txt").read_text(encoding="utf-8")
    return text.splitlines()
