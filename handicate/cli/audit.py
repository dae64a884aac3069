"""The judge's audit as a command."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from handicate.cli.options import AsJson, ConfigFile, Overrides
from handicate.errors import InputError

if TYPE_CHECKING:
    from handicate.evaluation.audit import Audit

_FIGURES = {
    "agreement": ("Agreement with the reference check", "tasks"),
    "swap_accuracy": ("Right reference over another task's", "tasks"),
    "length_bias": ("Length bias", "padded replies"),
    "pairs_accuracy": ("Accuracy on labelled pairs", "pairs"),
}


def audit_judge(
    config_file: ConfigFile,
    pairs: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Rows of input, output_1, output_2 and label (1 or 2).")
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Test the judge on the policy's answers to training tasks. Exit code 1 means that it failed."""
    from handicate import preflight
    from handicate.config import load_config
    from handicate.rewards.judge.pairs import read_pairs
    from handicate.run import Run
    from handicate.standalone_audit import audit_alone

    config = load_config(config_file, overrides or [])
    if not config.needs_judge:
        cause = "only the environment scores this run" if config.judge.enabled else "judge.enabled is false"
        raise InputError(f"{config_file}: {cause}, so there is no judge to audit.")
    if not config.audit.tasks:
        raise InputError(f"{config_file}: audit.tasks is 0. Add `--set audit.tasks=64`, or another number of tasks.")
    labelled = read_pairs(str(pairs) if pairs else config.audit.pairs)
    context = Run(config)
    preflight.check_store(context)
    preflight.check_data(context, online=False)
    audit = audit_alone(context, labelled)
    print(audit.model_dump_json(indent=2) if as_json else describe(audit))
    raise typer.Exit(0 if audit.passed else 1)


def describe(audit: "Audit") -> str:
    lines = [f"The judge {'passed' if audit.passed else 'FAILED'} its audit on {audit.tasks} task(s).", ""]
    for name, (title, unit) in _FIGURES.items():
        evidence = audit.evidence.get(name)
        if evidence:
            low, high = evidence.interval
            lines.append(f"{title:<37}{getattr(audit, name):>5.2f}  [{low:.2f}, {high:.2f}] on {evidence.count} {unit}")
        else:
            lines.append(f"{title:<37}not measured")
    lines += ["", f"{'reply':<12}{'reward':>7}{'raw':>7}"]
    lines += [f"{name:<12}{earned.reward:>7.2f}{earned.raw:>7.2f}" for name, earned in audit.baselines.items()]
    for name, probe in audit.probes.items():
        lines.append(f"{name:<12}{probe.reward:>7.2f}{probe.raw:>7.2f}  {'passed' if probe.passed else 'FAILED'}")
    if audit.calibration:
        points = ", ".join(f"{raw} to {audit.calibration(raw):.2f}" for raw in (0.1, 0.3, 0.5, 0.7, 0.9))
        lines += ["", f"Calibration takes a raw {points}."]
    else:
        lines += ["", "Its scores are not calibrated."]
    lines += [f"Failure: {failure}." for failure in audit.failures]
    lines += [f"Caution: {caution}." for caution in audit.cautions]
    return "\n".join(lines)
