"""How much the tools print, and the tables that they print it in."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Detail:
    """The length of the tools' output."""

    rows: int
    chars: int
    is_brief: bool


DETAILS = {"full": Detail(rows=40, chars=6000, is_brief=False), "brief": Detail(rows=3, chars=600, is_brief=True)}


def listing(lines: Sequence[str], limit: int) -> list[str]:
    """The lines up to the limit, and a count of the rest."""
    left_out = len(lines) - limit
    return [*lines[:limit], f"... {left_out} more"] if left_out > 0 else list(lines)


def table(header: Sequence[str], rows: Sequence[Sequence[object]], limit: int) -> str:
    """Columns three spaces apart, as kubectl prints them."""
    shown = [header, *([str(cell) for cell in row] for row in rows[:limit])]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    lines = ["   ".join(map(str.ljust, row, widths)).rstrip() for row in shown]
    if len(rows) > limit:
        lines.append(f"... {len(rows) - limit} more")
    return "\n".join(lines)


def age(seconds: float) -> str:
    """In the largest unit of which there are two."""
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= 2 * length:
            return f"{seconds // length:.0f}{unit}"
    return f"{max(0, seconds):.0f}s"
