"""Build a config from defaults, preset, file, environment and `--set`, in that order."""

import difflib
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from handicate.config.presets import preset_values, values_without_answers
from handicate.config.schema import Config, EvalConfig, Section
from handicate.config.yaml_text import as_written, read_yaml
from handicate.errors import InputError

MAX_BYTES = 1 << 20
ENVIRONMENT = {
    "HANDICATE_BASE": "policy.model",
    "HANDICATE_JUDGE": "judge.model",
    "HANDICATE_ACCEPT": "judge.accept_threshold",
    "HANDICATE_CORPUS": "corpus.source",
    "HANDICATE_CORPUS_CONFIG": "corpus.config",
    "HANDICATE_CURATE": "curate.documents",
    "HANDICATE_ROUNDS": "rounds",
    "HANDICATE_NUMGEN": "train.generations",
    "HANDICATE_STEPS": "train.steps",
}
DEFAULT_CORPUS, DEFAULT_CORPUS_CONFIG = "HuggingFaceFW/fineweb-edu", "sample-10BT"
SECTIONS = {
    name: type(field.default) for name, field in Config.model_fields.items() if isinstance(field.default, Section)
}
KEYS = [name for name in Config.model_fields if name not in SECTIONS] + [
    f"{name}.{key}" for name, section in SECTIONS.items() for key in section.model_fields
]
_PATHS = (
    "store",
    "eval.source",
    "replay.source",
    "judge.rubrics",
    "policy.adapter_dir",
    "audit.pairs",
    "environment.scenarios",
    "train.log_dir",
)
_CODE = ("environment.name", "reward.function", "eval.metric", "prompts.metric")
_LISTS = ("environment.tiers", "train.report_to", "eval.guards")
_MAPPINGS = ("judge.extra_body", "environment.options")
_PATHS_OR_HUB_NAMES = ("corpus.source", "prompts.source", "policy.model", "judge.model")
_KUBELET_FOLDER = re.compile(r"\.\.\d{4}(_\d\d){5}\.\d+")


def load_config(path: str | Path, overrides: Sequence[str] = (), environ: Mapping[str, str] | None = None) -> Config:
    """Read a config file. `overrides` are `key=value` strings; `environ` defaults to the process's."""
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path}: no such config file. `handicate init` writes one.")
    with path.open("rb") as file:
        return parse_config(file.read(MAX_BYTES + 1), str(path), path.parent, overrides, environ)


def parse_config(
    text: str | bytes, place: str, base: Path, overrides: Sequence[str] = (), environ: Mapping[str, str] | None = None
) -> Config:
    """A config from YAML or JSON text. Messages call it `place`, and its paths are relative to `base`."""
    environ = os.environ if environ is None else environ
    layers = [(place, base, _file_values(text, place))]
    layers += [(name, Path(), {key: environ[name]}) for name, key in ENVIRONMENT.items() if environ.get(name)]
    layers += [("--set", Path(), _parse_override(override)) for override in overrides]

    values: dict[str, object] = {}
    origins: dict[str, str] = {}
    for origin, folder, layer in layers:
        for key, value in layer.items():
            if key not in KEYS:
                raise InputError(f"{origin}: unknown key `{key}`. {_suggestion(key)}")
            values[key] = _locate(key, value, folder, origin)
            origins[key] = origin

    if values.get("environment.url") and not values.get("environment.name"):
        values["environment.name"] = "openenv"
    values = _default_sources(values, base) | values
    values = preset_values(values) | values
    try:
        config = Config.model_validate(_nest(values))
    except ValidationError as error:
        raise InputError(_explain(error, origins, place)) from None
    if values_without_answers(config).keys() - origins.keys():
        config._given_keys = frozenset(origins)
    return config


def may_fit_to_data(config: Config) -> bool:
    """Whether the preset would choose other values, were the prompts found to have no answers."""
    return config._given_keys is not None


def fitted_to_no_answers(config: Config) -> Config:
    """The config with the preset's values for prompts that have no answers. What the user set stays."""
    document = config.model_dump()
    for key, value in values_without_answers(config).items():
        if key not in (config._given_keys or ()):
            section, _, name = key.partition(".")
            document[section][name] = value
    return Config.model_validate(document)


def _default_sources(given: Mapping[str, object], base: Path) -> dict[str, object]:
    """The usual eval file and corpus, where the other settings leave a need for them."""
    has_environment = given.get("environment.name") is not None
    usual_eval = base / str(EvalConfig().source)
    needs_eval = not has_environment or usual_eval.exists()
    defaults: dict[str, object] = {"eval.source": _absolute(usual_eval) if needs_eval else None}
    if given.get("prompts.source") is None and not has_environment:
        defaults["corpus.source"] = DEFAULT_CORPUS
    if given.get("corpus.source", defaults.get("corpus.source")) == DEFAULT_CORPUS:
        defaults["corpus.config"] = DEFAULT_CORPUS_CONFIG
    return defaults


def _file_values(text: str | bytes, place: str) -> dict[str, object]:
    """A config file's values, by dotted key."""
    if len(text) > MAX_BYTES:
        raise InputError(f"{place}: a config may be 1 MiB at most. Is this the right file?")
    document = read_yaml(text, place)
    if not isinstance(document, dict):
        raise InputError(f"{place}: expected `key: value` lines, with `store` at least. `handicate init` writes some.")
    values: dict[str, object] = {}
    for key, value in _flatten(document):
        if key in values:
            raise InputError(f"{place}: `{key}` is set twice, by its dotted name and inside its section. Remove one.")
        values[key] = value
    mistaken = [key for key, value in values.items() if type(value) in (int, float, date) and _takes_text(key)]
    if mistaken:
        written = dict(_flatten(as_written(text)))
        values |= {key: written[key] for key in mistaken if key in written}
    return values


def _flatten(document: Mapping[object, object]) -> Iterator[tuple[str, object]]:
    for name, value in document.items():
        if name in SECTIONS and isinstance(value, dict | None):
            yield from ((f"{name}.{key}", inner) for key, inner in (value or {}).items())
        else:
            yield str(name), value


def _takes_text(key: str) -> bool:
    section, _, name = key.rpartition(".")
    fields = SECTIONS.get(section, Config).model_fields
    return key in KEYS and fields[name].annotation not in (int, float, bool)


def _parse_override(override: str) -> dict[str, object]:
    key, equals, text = override.partition("=")
    if not equals:
        raise InputError(f"--set {override}: expected key=value, such as train.steps=50.")
    key = key.strip()
    if key in _MAPPINGS:
        try:
            return {key: yaml.safe_load(text)}
        except yaml.YAMLError:
            raise InputError(f"--set {key}: expected a JSON object.") from None
    # The schema turns text into numbers, so a prompt such as "Answer: yes" needs no quoting.
    return {key: None if text in ("", "null") else text}


def _suggestion(key: str) -> str:
    if key in SECTIONS:
        return f"It is a section, which holds {', '.join(k for k in KEYS if k.startswith(key + '.'))}."
    same_name = [known for known in KEYS if known.rpartition(".")[2] == key.rpartition(".")[2]]
    return f"Did you mean `{difflib.get_close_matches(key, same_name or KEYS, n=1, cutoff=0)[0]}`?"


def locate(key: str, value: str | None, flag: str) -> str | None:
    """A flag's value as the setting `key` would hold it: a local path becomes absolute."""
    if value == "":
        raise InputError(f"{flag} is empty. Give it a value, or leave it out.")
    return None if value is None else str(_locate(key, value, Path(), flag))


def _locate(key: str, value: object, base: Path, origin: str) -> object:
    """Make a local path absolute, and leave the name of something on the Hub as it is."""
    if key in _LISTS and isinstance(value, str):
        return [name.strip() for name in value.strip("[]").split(",") if name.strip()]
    if key in _CODE and isinstance(value, str):
        return _locate_code(value, base)
    if key not in _PATHS + _PATHS_OR_HUB_NAMES or type(value) not in (str, int, float) or value == "":
        return value
    value = str(value)
    schemes = ("s3://", "hf://") if key.endswith(".source") else ("s3://",) if key == "store" else ()
    if value.startswith(schemes):
        return value
    if "://" in value:
        also = f" or an {' or '.join(schemes)} address" if schemes else ""
        raise InputError(f"{origin}: {key}: cannot use {value.split(':')[0]}://. Give a local path{also}.")
    given = Path(os.path.expanduser(value))  # noqa: PTH111 - Path.expanduser raises on an unknown user
    local = base / given
    if key in _PATHS or given.is_absolute() or value.startswith(".") or local.exists():
        return _absolute(local)
    if key.endswith(".source") and (len(given.parts) != 2 or local.parent.is_dir() or given.suffix[1:].isalpha()):
        return _absolute(local)
    return value


def _absolute(path: Path) -> str:
    """Follow a path's links, except a mounted ConfigMap's. Those lead to `..<time>`, which differs in each pod."""
    resolved = path.resolve()
    return str(Path(*(part for part in resolved.parts if not _KUBELET_FOLDER.fullmatch(part))))


def _locate_code(name: str, base: Path) -> str:
    """Make `file.py:name` absolute. `module:name` means the same where `module.py` lies in the folder."""
    place, _, member = name.rpartition(":")
    if place.endswith(".py"):
        file = base / os.path.expanduser(place)  # noqa: PTH111 - Path.expanduser raises on an unknown user
        return f"{_absolute(file)}:{member}"
    beside = base / f"{place}.py"
    return f"{_absolute(beside)}:{member}" if place and beside.is_file() else name


def _nest(values: Mapping[str, object]) -> dict[str, Any]:
    nested: dict[str, Any] = {}
    for key, value in values.items():
        section, _, name = key.rpartition(".")
        (nested.setdefault(section, {}) if section else nested)[name] = value
    return nested


def _explain(error: ValidationError, origins: Mapping[str, str], file: str) -> str:
    problems = []
    for problem in error.errors():
        key = ".".join(map(str, problem["loc"][:2]))
        message = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "missing":
            message = "required. Name the folder that will hold this run"
        elif problem["type"] != "value_error" and isinstance(problem["input"], str | int | float | None):
            message += f", not {problem['input']!r:.60}"
        problems.append(": ".join(filter(None, [origins.get(key, file), key, message])) + ".")
    return "\n".join(problems)
