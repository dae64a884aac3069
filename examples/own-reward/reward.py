"""Reward a reply that is one JSON object with the keys that the prompt asks for, and nothing else."""

import json


def json_with_keys(completions: list[str], keys: list[list[str]], **other_columns: object) -> list[dict[str, object]]:
    """One result for each completion. `keys` is a column of prompts.jsonl."""
    return [grade(reply, wanted) for reply, wanted in zip(completions, keys, strict=True)]


def grade(reply: str, wanted: list[str]) -> dict[str, object]:
    """Give part of the score for each thing that is right, and say what is wrong."""
    found = first_object(reply)
    filled = filled_keys(found or {})
    named = [key for key in wanted if f'"{key}":' in reply]
    is_alone = found is not None and reply.startswith("{") and is_json(reply)

    score = 0.2 * len(named) / len(wanted)
    score += 0.1 * reply.startswith("{")
    score += 0.4 * len(filled & set(wanted)) / len(set(found or {}) | set(wanted))
    score += 0.3 * is_alone

    problems = []
    if found is None:
        problems.append("That is not a whole JSON object.")
    elif not is_alone:
        problems.append("Leave out everything before the opening brace and after the closing one.")
    if set(found or {}) != set(wanted) or filled != set(wanted):
        problems.append(f"Use only the keys {', '.join(map(json.dumps, wanted))}, each with its own short text.")
    return {"score": round(score, 3), "feedback": " ".join(problems)}


def filled_keys(found: dict[str, object]) -> set[str]:
    """The keys with a text of their own, of three characters or more.

    Without this check, the model learns to answer 1 to everything.
    """
    texts = {key: value.lower() for key, value in found.items() if isinstance(value, str) and len(value) > 2}
    words = [*found, *texts.values()]
    return {key for key, text in texts.items() if words.count(text) == 1}


def first_object(reply: str) -> dict[str, object] | None:
    """The JSON object that starts at the reply's first brace, if there is one."""
    try:
        found, _ = json.JSONDecoder().raw_decode(reply, reply.index("{"))
    except ValueError:
        return None
    return found


def is_json(reply: str) -> bool:
    try:
        json.loads(reply)
    except ValueError:
        return False
    return True
