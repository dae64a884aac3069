"""Reading a folder of cases in Cloud-OpsBench's layout."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field, ValidationError

from handicate.data.files import whole_text
from handicate.errors import InputError

MAX_METADATA_BYTES = 1 << 20
MAX_BYTES = 256 << 20


class Diagnosis(BaseModel):
    fault_taxonomy: str
    fault_object: str
    root_cause: str


class Metadata(BaseModel):
    namespace: str
    query: str
    result: Diagnosis
    process: dict[str, list[str]] = Field(min_length=1)
    """The experts' paths, whose steps look like `GetAppYAML::adservice`."""


@dataclass(frozen=True, slots=True)
class Recording:
    """One case. Its folder's name gives the fault's category away, so no agent may see it."""

    folder: Path
    metadata: Metadata

    def outputs(self) -> dict[str, Any]:
        """What each call gave, by its key."""
        return _json_object(_packed_or_not(self.folder / "tool_cache.json"), MAX_BYTES)

    def logs(self) -> dict[str, Any]:
        """Each container's lines. Some cases have none."""
        file = _packed_or_not(self.folder / "raw_data" / "logs.json")
        return _json_object(file, MAX_BYTES) if file.is_file() else {}


def read_recordings(folder: Path) -> list[Recording]:
    """The cases at any depth under a folder. Their outputs are read only when they are played."""
    if not folder.is_dir():
        raise InputError(f"--recordings {folder}: no such folder.")
    recordings = [_recording(file) for file in sorted(folder.rglob("metadata.json"))]
    if not recordings:
        raise InputError(f"--recordings {folder}: no cases. Each is a folder with metadata.json and tool_cache.json.")
    return recordings


def _recording(file: Path) -> Recording:
    try:
        metadata = Metadata.model_validate(_json_object(file, MAX_METADATA_BYTES))
    except ValidationError as error:
        problem = error.errors()[0]
        raise InputError(
            f"{file}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}. Is it from Cloud-OpsBench at e1af4e9?"
        ) from None
    if not _packed_or_not(file.with_name("tool_cache.json")).is_file():
        raise InputError(f"{file.parent}: tool_cache.json is missing.")
    return Recording(file.parent, metadata)


def _packed_or_not(file: Path) -> Path:
    return file if file.is_file() else file.with_name(f"{file.name}.gz")


def _json_object(file: Path, limit: int) -> dict[str, Any]:
    try:
        content = json.loads(whole_text(file, limit, cure="Leave this case out"))
    except UnicodeError:
        raise InputError(f"{file}: not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}: not valid JSON ({error}).") from None
    if not isinstance(content, dict):
        raise InputError(f"{file}: expected a JSON object.")
    return content
