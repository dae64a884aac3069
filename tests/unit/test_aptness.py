"""The benchmark of blind grades."""

import re

from benchmarks.aptness import PROMPTS, blind_sheet, summary
from handicate.data.ordinary import ordinary_prompts


def test_the_key_leads_from_the_sheet_back_to_each_models_answers():
    answers = {"old": ["Tea.", "Yes.\nNo."], "new": ["Tea.", "Two."], "other": ["Milk.", "Tea."]}
    sheet, key = blind_sheet(["What?", "How many?"], answers)
    shown = dict(re.findall(r"^(\d+)\. (.*)$", sheet, re.MULTILINE))
    assert len(shown) == 5
    for model, own in answers.items():
        assert [shown[str(number)] for number in key[model]] == list(map(repr, own))
        assert model not in sheet


def test_grades_are_compared_prompt_by_prompt():
    assert summary([2, 2, 0, 1], [0, 1, 1, 1]).startswith("apt 0, partly 3, not 1; better 1, worse 2; -0.250 [")


def test_no_graded_prompt_is_trained_on_or_asked_by_the_guard():
    shipped = {prompt for part in ("training", "knowledge", "guard") for prompt in ordinary_prompts(part)}
    assert not shipped & set(PROMPTS.read_text(encoding="utf-8").splitlines())
