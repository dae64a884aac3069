"""The prompts that the judge is given. Each is a Jinja text file, and a user's folder can replace any of them."""

from importlib.resources import files
from pathlib import Path

from jinja2 import StrictUndefined, Template, TemplateError, meta
from jinja2.sandbox import SandboxedEnvironment

from handicate.errors import InputError, first_line
from handicate.records import digest

MAX_BYTES = 100_000
# Each rubric's variables. The first is one that it must use.
VARIABLES = {
    "score": ("answer", "question", "reference", "passage"),
    "criticise": ("answer", "question", "reference", "passage"),
    "revise": ("criticism", "question"),
    "question": ("passage", "focus", "sentence", "titles"),
    "answer": ("question", "passage"),
    "note": ("passage", "variant"),
    "open_book": ("question", "passage"),
}


def built_in(name: str) -> str:
    return files("handicate.rewards.judge").joinpath("rubric_files", f"{name}.txt").read_text(encoding="utf-8")


def rubric_texts(folder: str | None) -> dict[str, str]:
    """Each rubric's text by name: the user's where the folder has one, and otherwise the built-in one."""
    texts = {name: built_in(name) for name in VARIABLES}
    if folder:
        texts |= _read(Path(folder))
    return texts


class Rubrics:
    """The rubrics, checked and ready to fill in."""

    def __init__(self, folder: str | None = None) -> None:
        texts = rubric_texts(folder)
        self.digest = digest(texts)
        self._templates = {
            name: _compile(text, VARIABLES[name], f"{folder}/{name}.txt") for name, text in texts.items()
        }

    def render(self, name: str, **values: object) -> str:
        try:
            return self._templates[name].render(values).strip()
        except (TemplateError, TypeError, ArithmeticError) as error:
            raise InputError(f"judge.rubrics: {name}.txt fails ({first_line(error)}). Mend it.") from None


def _compile(text: str, variables: tuple[str, ...], place: str) -> Template:
    environment = SandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    try:
        used = meta.find_undeclared_variables(environment.parse(text))
        template = environment.from_string(text)
    except TemplateError as error:
        raise InputError(f"{place}: not a valid Jinja template ({first_line(error)}).") from None
    unknown = used - set(variables)
    if unknown:
        raise InputError(f"{place}: unknown variable `{min(unknown)}`. It may use {', '.join(variables)}.")
    if variables[0] not in used:
        raise InputError(f"{place}: it never uses {{{{ {variables[0]} }}}}. Add that.")
    return template


def _read(folder: Path) -> dict[str, str]:
    found = sorted(folder.glob("*.txt"))
    names = ", ".join(f"{name}.txt" for name in VARIABLES)
    if not found:
        raise InputError(f"judge.rubrics: {folder} must be a folder with any of {names}.")
    texts = {}
    for path in found:
        if path.stem not in VARIABLES:
            raise InputError(f"{path}: not a rubric's name. Use {names}.")
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a rubric may be {MAX_BYTES:,} bytes at most.")
        try:
            texts[path.stem] = path.read_text(encoding="utf-8-sig")
        except UnicodeDecodeError:
            raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    return texts
