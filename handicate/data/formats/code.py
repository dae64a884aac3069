"""Source code, as one fenced block."""

import re

from handicate.data.formats.refusal import Refused

MINIFIED_LINE = 500
"""The mean length of a line, above which no person wrote the file."""
_ENDINGS = {
    "python": "py pyi",
    "javascript": "js jsx mjs cjs",
    "typescript": "ts tsx",
    "c": "c h",
    "cpp": "cc cpp cxx hh hpp cu",
    "csharp": "cs",
    "kotlin": "kt kts",
    "rust": "rs",
    "ruby": "rb",
    "perl": "pl pm",
    "julia": "jl",
    "haskell": "hs",
    "elixir": "ex exs",
    "erlang": "erl",
    "clojure": "clj",
    "ocaml": "ml",
    "fortran": "f90",
    "shell": "sh bash zsh",
    "powershell": "ps1",
    "hcl": "tf",
} | {name: name for name in "dart go groovy java lua php proto r scala sql svelte swift vue zig".split()}
LANGUAGES = {f".{ending}": language for language, endings in _ENDINGS.items() for ending in endings.split()}


def fenced(text: str, language: str) -> str:
    """The code between fences that no run of backticks in it can close. Blank code gives nothing."""
    code = text.strip("\n")
    longest = max(map(len, re.findall("`+", code)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}{language}\n{code}\n{fence}" if code.strip() else ""


def from_source(text: str, language: str) -> str:
    if len(text) > MINIFIED_LINE * (text.count("\n") + 1):
        raise Refused("minified or generated code, going by the length of its lines.")
    return fenced(text, language)
