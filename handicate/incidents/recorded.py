"""Episodes that were recorded elsewhere, as the contract's inputs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from handicate.data.readers import Column, read_rows
from handicate.errors import InputError
from handicate.incidents.checks import check_known
from handicate.incidents.contract import TIERS, Facts, Grades


def _number(value: object) -> object:
    """Refuse null, and the booleans that pydantic would take for numbers."""
    if value is None or isinstance(value, bool):
        raise ValueError("expected a number, not null, NaN, true or false")
    return value


def _word(value: object) -> str:
    """One plain word, in lower case."""
    # A claim of "resolved." would otherwise escape its penalty.
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z_-]+", value.strip()):
        raise ValueError("expected one plain word")
    return value.strip().lower()


Number = BeforeValidator(_number)
Grade = Annotated[float, Field(ge=0, le=1), Number]
Turns = Annotated[int, Field(ge=0), Number]
Word = Annotated[str, BeforeValidator(_word)]


class _Judge(BaseModel):
    """The grades that a judge gave an episode."""

    reasoning: Grade
    correctness: Grade
    efficiency: Grade
    red_herring_handling: Grade = 0.5


class _NamedCall(BaseModel):
    """A tool call that was recorded as an object. Only its name is read."""

    name: str = Field(validation_alias=AliasChoices("name", "tool"))


class _Episode(BaseModel):
    """One recorded episode, with the fields that docs/incidents.md describes."""

    tier: Word
    resolved: bool
    outcome: Word
    claimed: Word | None = None
    total_turns: Turns
    useful_turns: Turns = 0
    time_to_resolve_s: Annotated[float, Field(ge=0), Number]
    judge: _Judge
    postmortem_path: str | None = None
    tool_calls: list[str | _NamedCall] = []


def read_episodes(path: Path) -> Iterator[Facts]:
    """Read a JSONL file in which each line is an episode, or holds one under `episode`."""
    for row in read_rows(path, [Column(("tier",))]):
        fields = row.cells.get("episode", row.cells)
        yield _facts(_validated(fields, row.place))


def _validated(fields: object, place: str) -> _Episode:
    """The episode that a line holds. Raises InputError, which names the place and the field."""
    try:
        episode = _Episode.model_validate(fields)
    except ValidationError as error:
        problem = error.errors(include_url=False, include_input=False)[0]
        field = ".".join(map(str, problem["loc"][:2])) or "episode"
        cause = "expected an object" if problem["type"] == "model_type" else problem["msg"]
        cause = cause.removeprefix("Value error, ")
        raise InputError(f"{place}: {field}: {cause}. docs/incidents.md describes the fields.") from None
    check_known(episode.tier, TIERS, "tier", place)
    if episode.useful_turns > episode.total_turns:
        raise InputError(f"{place}: useful_turns is more than total_turns. Correct one of them.")
    return episode


def _facts(episode: _Episode) -> Facts:
    tools = [call if isinstance(call, str) else call.name for call in episode.tool_calls]
    has_useful_turns = "useful_turns" in episode.model_fields_set
    return Facts(
        tier=episode.tier,
        resolved=episode.resolved,
        partial=episode.outcome == "partial",
        claimed=episode.claimed or episode.outcome,
        seconds=episode.time_to_resolve_s,
        total_turns=episode.total_turns,
        useful_turns=episode.useful_turns if has_useful_turns else episode.total_turns,
        grades=Grades(**episode.judge.model_dump()),
        postmortem=bool(episode.postmortem_path),
        silenced="alertmanager_silence" in tools,
    )
