"""What a run's later rounds will hold, going by round 1. All of it is pure."""

import math

from handicate.config import Config
from handicate.tasks.dosage import effort_in, multiplied, wordings_for_new
from handicate.tasks.kind import TaskSet


def rounds_to_read(planned: TaskSet) -> int:
    taught = len(planned.lesson.teach) if planned.lesson else 0
    return 1 + math.ceil(planned.figures.get("waiting", 0) / taught) if taught else 1


def lessons(planned: TaskSet, config: Config) -> float:
    """All rounds' distillation, as a multiple of round 1's.

    Later rounds also review what earlier ones taught, and grow once nothing is new.
    """
    curate = config.curate
    lesson = planned.lesson
    if not (lesson and lesson.teach and curate.wordings):
        return config.rounds
    taught = len(lesson.teach)
    last_with_new = config.rounds if lesson.state is None else rounds_to_read(planned)
    total = 0.0
    for earlier in range(config.rounds):
        reviewed = min(earlier * taught, planned.figures.get("waiting", 0), curate.reviews)
        size = 1 + reviewed * curate.review_wordings / (taught * curate.wordings)
        effort = effort_in(earlier + 1, last_with_new, curate)
        growth = wordings_for_new(lesson.teach, multiplied(curate, effort)) / wordings_for_new(lesson.teach, curate)
        total += size * growth
    return total
