"""Checking a machine against a config, as a command."""

import json
from typing import Annotated

import typer

from handicate.cli.options import AsJson, ConfigFile, Overrides


def doctor(
    config_file: ConfigFile,
    gpu_gb: Annotated[
        float | None,
        typer.Option(min=1, max=10_000, metavar="GB", help="Plan for a GPU of this size instead."),
    ] = None,
    overrides: Overrides = None,
    as_json: AsJson = False,
) -> None:
    """Say whether this machine can run the config, and how. No weights are downloaded. Exit code 1 means no."""
    from handicate.config import load_config
    from handicate.doctor import diagnose
    from handicate.run import Run

    config = Run(load_config(config_file, overrides or [])).config
    found = diagnose(config, gpu_gb)
    if as_json:
        checks = [check._asdict() for check in found.checks]
        print(json.dumps({"passed": found.passed, "checks": checks, "plan": found.plan}, indent=2))
    else:
        for check in found.checks:
            print(f"{'ok' if check.passed else 'FAILED':7}{check.name:9}{check.detail}")
    raise typer.Exit(0 if found.passed else 1)
