"""Episodes that were recorded elsewhere, as the contract's inputs."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field, ValidationError

from handicate.data.readers import Column, read_rows
from handicate.errors import InputError
from handicate.incidents.contract import TIERS, Facts, Grades
from handicate.incidents.files import one_of


def _number(value: object) -> object:
    if value is None or isinstance(value, bool):
        raise ValueError("expected a number, not null, NaN, true or false")
    return value


def _word(value: object) -> str:
    """Strict, since a claim of "resolved." would otherwise escape its penalty."""
    if not isinstance(value, str) or not re.fullmatch(r"[A-Za-z_-]+", value.strip()):
        raise ValueError("expected one plain word")
    return value.strip().lower()


Number = BeforeValidator(_number)
Grade = Annotated[float, Field(ge=0, le=1), Number]
Turns = Annotated[int, Field(ge=0), Number]
Word = Annotated[str, BeforeValidator(_word)]


class _Judge(BaseModel):
    reasoning: Grade
    correctness: Grade
    efficiency: Grade
    red_herring_handling: Grade = 0.5


class _NamedCall(BaseModel):
    name: str = Field(validation_alias=AliasChoices("name", "tool"))


class _Episode(BaseModel):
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
    """Each line is an episode, or holds one under `episode`."""
    for row in read_rows(path, [Column(("tier",))]):
        try:
            one = _Episode.model_validate(row.cells.get("episode", row.cells))
        except ValidationError as error:
            problem = error.errors(include_url=False, include_input=False)[0]
            where = ".".join(map(str, problem["loc"][:2])) or "episode"
            cause = "expected an object" if problem["type"] == "model_type" else problem["msg"]
            cause = cause.removeprefix("Value error, ")
            raise InputError(f"{row.place}: {where}: {cause}. docs/incidents.md describes the fields.") from None
        one_of(one.tier, TIERS, "tier", row.place)
        if one.useful_turns > one.total_turns:
            raise InputError(f"{row.place}: useful_turns is more than total_turns. Correct one of them.")
        yield Facts(
            tier=one.tier,
            resolved=one.resolved,
            partial=one.outcome == "partial",
            claimed=one.claimed or one.outcome,
            seconds=one.time_to_resolve_s,
            total_turns=one.total_turns,
            useful_turns=one.useful_turns if "useful_turns" in one.model_fields_set else one.total_turns,
            grades=Grades(**one.judge.model_dump()),
            postmortem=bool(one.postmortem_path),
            silenced="alertmanager_silence" in (c if isinstance(c, str) else c.name for c in one.tool_calls),
        )
