"""Find scenario files, and read them into their schema."""

from pathlib import Path

from pydantic import ValidationError

from handicate.config.yaml_text import read_yaml
from handicate.errors import InputError
from handicate.incidents.schema import FileSpec

MAX_BYTES = 1 << 20
MAX_FILES = 100
SUFFIXES = (".yaml", ".yml", ".json")
_ADVICE = {
    "extra_forbidden": "unknown key. docs/incidents.md lists the keys",
    "string_pattern_mismatch": "a name starts with a lower-case letter, and goes on with those, digits, - or _",
    "tuple_type": "expected a list, such as [a, b]",
    "model_type": "expected `key: value` pairs",
}
"""Plainer messages for some of pydantic's types of error."""


def scenario_files(path: Path) -> list[Path]:
    """The file at a path, or the scenario files directly inside a folder."""
    if path.is_file():
        return [path]
    if not path.is_dir():
        raise InputError(f"{path}: no such scenario file or folder.")
    files = sorted(child for child in path.iterdir() if _is_scenario_file(child))
    if not 0 < len(files) <= MAX_FILES:
        raise InputError(f"{path}: expected 1 to {MAX_FILES} scenario files ({', '.join(SUFFIXES)}), not {len(files)}.")
    return files


def _is_scenario_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and path.is_file() and not path.name.startswith(".")


def read_file(path: Path) -> FileSpec:
    """Read a file and check its shape. Its names are checked later, against its graph."""
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: a scenario file may be 1 MiB at most. Split it, and give the folder.")
    document = read_yaml(path.read_bytes(), str(path))
    if not isinstance(document, dict):
        raise InputError(f"{path}: expected `scenarios:` with a list below it. docs/incidents.md has an example.")
    try:
        return FileSpec.model_validate(document)
    except ValidationError as error:
        raise InputError(f"{path}: {_first_problem(error)}.") from None


def _first_problem(error: ValidationError) -> str:
    """Where in the file the first problem is, and what is wrong there."""
    problem = error.errors(include_url=False, include_input=False)[0]
    location = [f"item {part + 1}" if isinstance(part, int) else part[:40] for part in problem["loc"]]
    advice = _ADVICE.get(problem["type"], problem["msg"])
    return f"{', '.join(location)}: {advice}"
