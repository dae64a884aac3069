"""Loading the user's own function or class, named as `file.py:name` or `module:name`."""

import ast
import importlib
import inspect
import pkgutil
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any

from handicate.errors import InputError, first_line, redact

_MODULE_PREFIX = "handicate_user_"
_OUR_FOLDER = Path(__file__).parent
_imported_from_beside: set[str] = set()
"""Python caches modules by name, so it would not see an edit to one of these, or another folder's namesake."""


def load(name: str, setting: str) -> Any:
    """Import what `name` points to. A file is run afresh, and can import the files beside it."""
    place, _, member = name.rpartition(":")
    if place.endswith(".py") and not Path(place).is_file():
        raise InputError(f"{setting}: cannot load {name}, as there is no such file. Check the path.")
    try:
        module = _run_file(Path(place)) if place.endswith(".py") else pkgutil.resolve_name(f"{place}:")
    except (Exception, SystemExit) as error:
        cause = f"{type(error).__name__}: {first_line(error)}"
        cure = "Check the name, or install it." if isinstance(error, ImportError) else "Mend it."
        raise InputError(f"{setting}: cannot load {name} ({cause}). {cure}\n{traceback_of(error)}".strip()) from None
    found = module
    for attribute in member.split("."):
        if not hasattr(found, attribute):
            raise InputError(f"{setting}: cannot load {name}, as it defines no `{member}`. Check the name.")
        found = getattr(found, attribute)
    return found


def traceback_of(error: BaseException) -> str:
    """An error's traceback from where the user's code begins. Empty if it never got there."""
    report = traceback.TracebackException.from_exception(error)
    while report.stack and _is_plumbing(report.stack[0].filename):
        del report.stack[0]
    if not report.stack and not isinstance(error, SyntaxError):
        return ""
    return redact("".join(report.format()).rstrip())


def source_files(name: str) -> list[Path]:
    """The file that `name` is defined in, and those beside it that it imports, directly or not."""
    place = name.rpartition(":")[0]
    first = Path(place) if place.endswith(".py") else _file_of(place)
    if first is None or not first.is_file():
        return []
    # An installed module has all of site-packages beside it.
    if not place.endswith(".py"):
        return [first]
    found = [first]
    for file in found:  # it grows as imports are found
        for imported in _imported_files(file, first.parent):
            if imported not in found:
                found.append(imported)
    return found


def _run_file(file: Path) -> Any:
    spec = spec_from_file_location(_MODULE_PREFIX + file.stem, file)
    assert spec is not None
    module = module_from_spec(spec)
    sys.modules[spec.name] = module  # dataclasses and pickle look a module up by its name
    with _importing_from(file.parent):
        exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Put the folder first on the import path, as for a script, and afterwards last, for imports inside functions."""
    for name in _imported_from_beside:
        sys.modules.pop(name, None)
    _imported_from_beside.clear()
    importlib.invalidate_caches()
    known = set(sys.modules)
    # Cached bytecode goes by a file's size and the second of its last change, so it can miss an edit.
    wrote_bytecode = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_bytecode
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))
        _imported_from_beside.update(name for name in set(sys.modules) - known if _lies_in(folder, name))


def _lies_in(folder: Path, module_name: str) -> bool:
    """Whether a module was imported from this folder, and not from a virtual environment inside it."""
    module = vars(sys.modules[module_name]) if inspect.ismodule(sys.modules[module_name]) else {}
    top = folder / module_name.partition(".")[0]
    places = [module["__file__"]] if module.get("__file__") else module.get("__path__", [])
    return any(Path(place).is_relative_to(top) or Path(place) == top.with_suffix(".py") for place in places)


def _is_plumbing(filename: str) -> bool:
    """Whether a frame is ours, or of the parts of Python that import the user's code and run it."""
    path = Path(filename)
    if path.is_relative_to(_OUR_FOLDER) or filename.startswith("<frozen"):
        return True
    return path.name == "pkgutil.py" or path.parent.name in ("importlib", "asyncio", "futures")


def _file_of(module_name: str) -> Path | None:
    try:
        return Path(inspect.getfile(importlib.import_module(module_name)))
    except (ImportError, TypeError):  # `load` reports a missing module, and a built-in one has no file
        return None


def _imported_files(file: Path, root: Path) -> Iterator[Path]:
    """The files under `root` that a file's import statements name, wherever they stand in it."""
    try:
        tree = ast.parse(file.read_bytes())
    except (SyntaxError, ValueError):  # importing it reports this
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from _files_along(root, alias.name)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(file.parents):
            start = file.parents[node.level - 1] if node.level else root
            for alias in node.names:
                yield from _files_along(start, f"{node.module or ''}.{alias.name}")


def _files_along(folder: Path, dotted_name: str) -> Iterator[Path]:
    """The files that importing `a.b.c` from a folder would run."""
    for part in filter(None, dotted_name.split(".")):
        for file in (folder / f"{part}.py", folder / part / "__init__.py"):
            if file.is_file():
                yield file
        folder = folder / part
