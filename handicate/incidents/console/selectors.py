"""Kubernetes' label selectors."""

import re

from handicate.incidents.console.backend import Labels
from handicate.incidents.tools import ToolError

_COMMA_OUTSIDE_BRACKETS = re.compile(r",(?![^()]*\))")
_REQUIREMENT = re.compile(
    r"""(?P<absent>!)?(?P<key>[\w./-]+)
    (?:\s*(?P<sign>!=|==?)\s*(?P<value>[\w.-]*)|\s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\))?""",
    re.VERBOSE,
)


def selects(selector: str, labels: Labels) -> bool:
    """Whether labels meet every requirement of a selector, such as `app=cart,tier notin (batch)`."""
    verdicts = [_meets(part.strip(), labels) for part in _COMMA_OUTSIDE_BRACKETS.split(selector)]
    return all(verdicts)


def _meets(requirement: str, labels: Labels) -> bool:
    parts = _REQUIREMENT.fullmatch(requirement)
    if not parts:
        raise ToolError(f"unable to parse requirement {requirement[:40]!a}. A selector looks like app=cart")
    value = labels.get(parts["key"])
    if parts["sign"]:
        return (value == parts["value"]) != (parts["sign"] == "!=")
    if parts["word"]:
        listed = [one.strip() for one in parts["values"].split(",")]
        return (value in listed) == (parts["word"] == "in")
    return (value is None) == bool(parts["absent"])


def as_selector(labels: Labels) -> str:
    return ",".join(f"{key}={value}" for key, value in sorted(labels.items())) or "<none>"
