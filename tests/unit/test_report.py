"""The HTML report, read as text."""

import re
import shutil
import sys
from html import unescape
from pathlib import Path

import pytest
from helpers import snapshot
from made_up_runs import long_run_fixture, made_up_run, story_fixture  # noqa: F401

from handicate.report import charts, render
from handicate.store.store import Store
from handicate.store.writer import writing

FORMAT_1 = Path(__file__).parents[1] / "stores" / "format-1"


def text_of(page, section):
    inside = re.search(rf'<section id="{section}">(.*?)</section>', page, re.DOTALL)[1]
    return " ".join(unescape(re.sub(r"<[^>]+>", " ", inside)).split())


def test_the_page_gives_the_ledgers_figures_and_leaves_the_store_alone(story):
    before, page, ledger = snapshot(story.root), render(story), story.ledger()
    assert snapshot(story.root) == before and render(story) == page
    assert [one.outcome for one in ledger.rounds] == ["kept", "rejected", "no_signal", "kept", "kept"]
    assert "Round 5 is the champion" in page

    scores = text_of(page, "scores").replace("\u2212", "-")
    for one in ledger.rounds[:2]:
        low, high = one.interval
        assert (
            f"{one.round} {one.outcome} {one.score:.3f} {one.delta:+.3f} [{low:+.3f}, {high:+.3f}] {one.reason}"
            in scores
        )
    assert "3 no signal" in scores and "Rolled back to round 1 5 kept" in scores and "With 90 items" in scores
    assert f"{ledger.looks[0].delta:+.3f}" in text_of(page, "sealed") and "looked at once" in text_of(page, "sealed")
    assert "topic 2 30 items" in text_of(page, "slices")
    assert "Read 200 not prose 25 duplicates 20 Used 155" in text_of(page, "funnel")
    assert "curate 9.2 min" in text_of(page, "time") and text_of(page, "time").count("gate: 55 s 5.0 min") == 5
    assert "0.871 [0.810, 0.920] of 159" in text_of(page, "audit") and "empty 0.270 0.000" in text_of(page, "audit")
    assert all(title in text_of(page, "training") for title in ("Reward", "Length", "Entropy", "Diversity"))

    pairs = list(
        zip(story.scores(ledger.rounds[4].baseline_scores), story.scores(ledger.rounds[4].scores), strict=True)
    )
    won, lost = sum(a.score < b.score for a, b in pairs), sum(a.score > b.score for a, b in pairs)
    assert f"The champion against the base model: {won} won, {lost} lost" in text_of(page, "answers")
    assert "Round 2 against round 1: " in page and "Round 5 against round 1: " in page


def test_the_chart_puts_each_interval_around_its_round_and_follows_a_rollback(story):
    ledger = story.ledger()
    chart = charts.scores(ledger)
    for mark in chart.marks[1:]:
        if one := mark.round.interval and mark.round:
            from_champion = one.score - one.delta
            assert mark.whisker == pytest.approx([chart.axis.y(from_champion + end) for end in one.interval], abs=0.02)
            assert 100 >= mark.whisker[0] > mark.y > mark.whisker[1] >= 0
    heights = [float(height) for height in re.findall(r"V([\d.]+)", chart.lines["champion"])]
    assert heights == [chart.marks[number].y for number in (1, 4, 1, 5)]


@pytest.mark.parametrize("looked", [False, True])
def test_sealed_items_stay_out_until_they_are_scored(tmp_path, looked):
    store = made_up_run(tmp_path, [0.4], items=40, sealed=0.5, looked=looked)
    seen = {one.id for one in store.scores(store.ledger().rounds[0].scores)}
    shown = {f"q{number}" for number in re.findall(r"crate (\d+)", render(store))}
    assert shown & seen and bool(shown - seen) == looked


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        ([], "No round has finished yet"),
        ([None, None], "No candidate has been scored yet"),
        ([-0.2], "Round 1, which is not"),
    ],
)
def test_runs_without_a_kept_round(tmp_path, gains, expected):
    assert expected in render(made_up_run(tmp_path, gains))


def test_a_store_that_has_only_been_opened(tmp_path):
    with writing(Store(tmp_path)):
        assert "No round has finished yet" in render(Store(tmp_path))


def test_a_format_1_store_with_and_without_its_scores(tmp_path):
    page = render(Store(FORMAT_1))
    assert (
        "Rolled back to the base model" in page and "recorded no curves" in page and "Round 3 against round 2" in page
    )
    shutil.copytree(FORMAT_1, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("scores"))
    assert "saved answers of round 3 are missing" in render(Store(tmp_path))


def test_episodes_show_the_share_solved_on_each_slice(tmp_path):
    store = made_up_run(tmp_path, [0.9], slices=1)
    one = store.ledger().rounds[0]
    with writing(store) as writer:
        for key, solved in ((one.baseline_scores, False), (one.scores, True)):
            writer.put_scores(key, [score.model_copy(update={"solved": solved}) for score in store.scores(key)])
    assert "solved 0% → 100%" in text_of(render(store), "slices")


@pytest.mark.parametrize("values", [[0.5], [0.0] * 3, [1e-7, 2e-7], [-3, 1e9], [float("nan"), 1, 2]])
def test_any_curve_stays_inside_its_plot(story, values):
    (chart,) = charts.curves([story.ledger().rounds[0].model_copy(update={"curves": {"length": values}})]).values()
    numbers = [float(number) for number in re.split(r"[M ]+", chart.lines["length"]) if number]
    assert len(numbers) >= 4 and all(0 <= number <= 100 for number in numbers)
    assert len({text for _, text in chart.axis.ticks}) == len(chart.axis.ticks) > 1


def test_the_page_stays_small_for_many_rounds_and_a_large_eval(long_run, tmp_path):
    large = made_up_run(tmp_path, [0.1], items=5000, slices=1000, text=" and so on" * 4)
    assert len(render(long_run)) < 500_000
    page = render(large)
    assert len(page) < 200_000 and "24 of 1,000 slices" in page


def test_the_command(cli, story, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("report", story.root).out == render(story)
    assert cli("report", story.root, "-o", "new/run.html").code == 0
    assert (tmp_path / "new/run.html").read_text(encoding="utf-8") == render(story)
    for output in (tmp_path, story.root / "ledger.json"):
        assert cli("report", story.root, "-o", output).code == 2
    assert "no run is stored here" in cli("report", tmp_path, "-o", "none.html").err
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert cli("report", story.root).out == "Wrote handicate-report.html.\n"
    assert {path.name for path in tmp_path.iterdir()} == {"new", "handicate-report.html"}
