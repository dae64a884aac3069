"""What `handicate eval` prints."""

from rich import box
from rich.table import Table
from rich.text import Text

from handicate.cli.display import print_table, printable
from handicate.evaluation.arms import Arms
from handicate.evaluation.unreviewed import caveat

MAX_SLICES = 24


def show_arms(found: Arms) -> None:
    champion = f"round {found.round}" if found.round else "the base model"
    retrieval = f" Retrieval adds up to {found.passages} passage(s) to each." if found.passages else ""
    print(f"{found.items:,} item(s), with {champion} as the champion.{retrieval}")
    table = Table("arm", "score", "95% interval", "contains", "words", box=box.SIMPLE_HEAD)
    for name, arm in found.arms.items():
        interval = "[{:.3f}, {:.3f}]".format(*arm.interval)
        contains = "" if arm.contains is None else f"{arm.contains:.2f}"
        table.add_row(name, f"{arm.score:.3f}", Text(interval), contains, f"{arm.words:.1f}")
    print_table(table)
    _show_slices(found)
    for difference in found.differences:
        print(difference.finding)
    if found.advice:
        print(found.advice)
    if found.unreviewed:
        print(caveat(found.unreviewed))


def _show_slices(found: Arms) -> None:
    arms = list(found.arms.values())
    names = list(arms[0].slices)
    if not names:
        return
    table = Table("slice", *found.arms, box=box.SIMPLE_HEAD)
    for name in names[:MAX_SLICES]:
        table.add_row(Text(printable(name)), *(f"{arm.slices[name]:.3f}" for arm in arms))
    print_table(table)
    if len(names) > MAX_SLICES:
        print(f"These are {MAX_SLICES} of {len(names):,} slices. --json has all of them.")
