"""The task kinds, scorers and training stages. A new one is a file of its own and one line here.

Each is named as `module:Class` and imported on first use, so that reading a config loads no model library.
"""

import pkgutil
from typing import Any

# A round's tasks come in this order.
TASK_KINDS = {
    "prompts": "handicate.tasks.prompts:Prompts",
    "documents": "handicate.tasks.documents:Documents",
    "study": "handicate.tasks.study:Study",
    "environment": "handicate.tasks.environment:EnvironmentCases",
}

# Any but the first two can be named as `eval.metric` or `prompts.metric`.
SCORERS = {
    "reference": "handicate.rewards.reference:ReferenceCheck",
    "environment": "handicate.rewards.environment:EnvironmentResult",
}

# The train step runs them in this order.
STAGES = {
    "revision": "handicate.training.stages.revision:Revision",
    "distillation": "handicate.training.stages.distillation:Distillation",
    "grpo": "handicate.training.stages.grpo:Grpo",
}


def classes(table: dict[str, str]) -> dict[str, Any]:
    """Import all that one of these tables names."""
    return {name: pkgutil.resolve_name(place) for name, place in table.items()}


def scorers_for_metrics() -> list[str]:
    """The scorers that a config may name as a metric."""
    return [name for name in SCORERS if name not in ("reference", "environment")]
