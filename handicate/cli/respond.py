"""`handicate incidents respond`: an agent works an incident on a live cluster."""

import json
import os
import re
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handicate.cli.environments import MaxTokens, Outputs, budgets, check_agent
from handicate.cli.options import AsJson
from handicate.errors import HandicateError, InputError

if TYPE_CHECKING:
    from handicate.incidents.console.layout import Detail
    from handicate.incidents.live.api import Api
    from handicate.incidents.live.cluster import Approve, LiveCluster
    from handicate.incidents.live.environment import LiveIncident

TOKEN_VARIABLE = "HANDICATE_MONITORING_TOKEN"
CALLS = "calls.jsonl"
REPORT = "report.txt"
Url = Annotated[str | None, typer.Option(metavar="URL", help="Without it, its tools are not offered.")]


def respond(
    agent: Annotated[str, typer.Option(help="`expert`, a store, a model or a server URL.")],
    namespace: Annotated[str, typer.Option(help="The only namespace that the agent sees.")],
    kubeconfig: Annotated[str | None, typer.Option(metavar="FILE", help="Default: as for kubectl.")] = None,
    context: Annotated[str | None, typer.Option(help="Default: the kubeconfig's current one.")] = None,
    prometheus: Url = None,
    alertmanager: Url = None,
    jaeger: Url = None,
    alert: Annotated[str | None, typer.Option(help="The page. Default: the namespace's firing alerts.")] = None,
    allow_changes: Annotated[bool, typer.Option("--allow-changes", help="Each change still needs your yes.")] = False,
    answer_seconds: Annotated[float, typer.Option(min=0, max=86400, help="How long to wait for that yes.")] = 300,
    settle_seconds: Annotated[float, typer.Option(min=0, max=3600, help="How long a recovery must last.")] = 60,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="A new folder for the report and log.")] = None,
    outputs: Outputs = None,
    max_turns: Annotated[int, typer.Option(min=1, max=1000)] = 20,
    max_tokens: MaxTokens = None,
    as_json: AsJson = False,
) -> None:
    """Have an agent investigate an alert on a live cluster, and write a report. It is read-only unless asked."""
    if not find_spec("kubernetes"):
        raise InputError("A live cluster needs the Kubernetes client: pip install 'handicate[live]'.")
    from handicate.agents.players import outputs_trained_on, play_cases
    from handicate.cli.approval import Approver
    from handicate.cli.display import printable
    from handicate.incidents.agents import play
    from handicate.incidents.console.layout import DETAILS
    from handicate.incidents.hard.expert import expert
    from handicate.incidents.live.api import Api
    from handicate.incidents.live.environment import CASE, LiveIncident
    from handicate.incidents.tools import ToolError

    if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
        raise InputError(f"--namespace {namespace[:70]!a}: expected lower-case letters, digits and hyphens.")
    if not (alert or alertmanager):
        raise InputError("Give --alertmanager to take the firing alerts, or say what is wrong with --alert.")
    check_agent(agent, ["expert"])
    folder = output or Path(f"incident-{namespace}-{datetime.now(UTC):%Y%m%d-%H%M%S}")
    if folder.is_file() or any((folder / name).exists() for name in (CALLS, REPORT)):
        raise InputError(f"--output {folder}: it is a file, or holds an earlier report. Name a new folder.")

    api = Api(kubeconfig, context, namespace)
    record = partial(_record, folder / CALLS)
    place = f"the namespace {namespace} of the context {api.context}"
    approve = Approver(place, answer_seconds, record) if allow_changes else None
    cluster = _cluster(api, approve, prometheus=prometheus, alertmanager=alertmanager, jaeger=jaeger)
    length = outputs or outputs_trained_on(agent) or "full"
    detail = DETAILS[length]
    try:
        page = alert or _page(cluster, detail)
        incident = LiveIncident(cluster, detail, page, record, max_turns, settle_seconds)
    except ToolError as error:
        raise HandicateError(f"Cannot read {place}: {printable(str(error))}.") from None

    folder.mkdir(parents=True, exist_ok=True)
    record({"event": "start", "agent": agent, "context": api.context, "namespace": namespace, "page": page})
    try:
        if agent == "expert":
            play(expert, incident)
        else:
            play_cases(agent, incident, [CASE], budgets(max_turns, max_tokens, length))
    finally:  # changes may have been made before the agent's server failed
        summary = {"agent": agent, "context": api.context, "namespace": namespace} | _summary(incident)
        record({"event": "end"} | summary)
        report = printable(_report(summary))
        (folder / REPORT).write_text(report, encoding="utf-8", errors="replace")
    print(json.dumps(summary | {"folder": str(folder)}, indent=2) if as_json else f"{report}\nSaved in {folder}.")


def _cluster(api: "Api", approve: "Approve | None", **urls: str | None) -> "LiveCluster":
    from handicate.config.schema import server_address
    from handicate.incidents.live.cluster import LiveCluster
    from handicate.incidents.live.monitoring import Alertmanager, Jaeger, Prometheus

    given = {}
    for name, url in urls.items():
        try:
            given[name] = url and server_address(url)
        except ValueError as error:
            raise InputError(f"--{name} {error}. A token goes in {TOKEN_VARIABLE}.") from None
    token = os.environ.get(TOKEN_VARIABLE)
    return LiveCluster(
        api,
        prometheus=Prometheus(url, token, api.namespace) if (url := given["prometheus"]) else None,
        alertmanager=Alertmanager(url, token, api.namespace) if (url := given["alertmanager"]) else None,
        jaeger=Jaeger(url, token) if (url := given["jaeger"]) else None,
        approve=approve,
    )


def _page(cluster: "LiveCluster", detail: "Detail") -> str:
    from handicate.incidents.console import monitoring

    heard = [alert for alert in cluster.alerts() if not alert.silenced]
    if not heard:
        raise InputError(
            f"No alert fires with the label namespace={cluster.namespace}. To go on, give one with --alert."
        )
    return monitoring.alerts(heard, "", detail)


def _record(file: Path, entry: Mapping[str, Any]) -> None:
    stamped = {"time": datetime.now(UTC).isoformat(timespec="seconds"), **entry}
    with file.open("a", encoding="utf-8") as log:
        log.write(json.dumps(stamped, default=repr) + "\n")


def _summary(incident: "LiveIncident") -> dict[str, Any]:
    return {
        "page": incident.prompt,
        "resolved": incident.verdict.resolved,
        "reasons": incident.verdict.reasons,
        "turns": incident.turns,
        "changes": incident.changes,
        "report": incident.report,
    }


def _report(summary: Mapping[str, Any]) -> str:
    """Whatever others wrote is indented, so that it cannot pass for a heading."""
    state = {True: "RESOLVED", False: "NOT RESOLVED", None: "UNKNOWN"}[summary["resolved"]]
    claims = [f"{name}: {text}" for name, text in (summary["report"] or {}).items()]
    sections = {
        f"Incident in the namespace {summary['namespace']} of the context {summary['context']}": [summary["page"]],
        f"By the cluster, it is {state}": summary["reasons"],
        "Changes made": summary["changes"] or ["none"],
        f"What the agent says after {summary['turns']} turns, unchecked": claims or ["it filed no report"],
    }
    return "\n".join(
        "".join([f"{heading}:\n", *(f"  {line}\n" for text in texts for line in text.splitlines())])
        for heading, texts in sections.items()
    )
