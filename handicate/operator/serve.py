"""The process: kopf watches the objects, each has one task, and a few threads make the calls.

kopf's own timers and finalizer are not used. They would hold every object, idle or not, once the operator is gone.
"""

import asyncio
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import kopf
from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from handicate.operator.cluster import StaleError, reference
from handicate.operator.conditions import Event
from handicate.operator.metrics import Metrics
from handicate.operator.reconcile import Reconciler
from handicate.operator.resource import GROUP, PLURAL, VERSION, RefinementRun

THREADS = 8
IDLE_POLLS = 40
"""An object with nothing to wait for is looked at this much less often."""

log = logging.getLogger(__name__)
Key = tuple[str, str]


def announce(metrics: Metrics, run: RefinementRun, event: Event) -> None:
    log.info("%s/%s %s: %s", run.metadata.namespace, run.metadata.name, event.reason, event.message)
    metrics.events.labels(event.reason).inc()
    kind = "Warning" if event.warning else "Normal"
    kopf.event(kopf.Body(reference(run)), type=kind, reason=event.reason, message=event.message)  # type: ignore[arg-type]


@dataclass
class _Watch:
    version: object = None
    wake: asyncio.Event = field(default_factory=asyncio.Event)


class _Scheduler:
    def __init__(self, reconciler: Reconciler, metrics: Metrics, poll: float) -> None:
        self.reconciler, self.metrics, self.poll = reconciler, metrics, poll
        self.watches: dict[Key, _Watch] = {}
        self.tasks: set[asyncio.Task[None]] = set()

    async def notice(self, event: kopf.RawEvent, **_: Any) -> None:
        metadata = event["object"]["metadata"]
        key = metadata["namespace"], metadata["name"]
        if key not in self.watches:
            self.watches[key] = _Watch()
            task = asyncio.create_task(self._tend(key))
            self.tasks.add(task)
            task.add_done_callback(self.tasks.discard)
        # A new spec or a deletion raises the generation. The operator's own writes do not, so they wake nothing.
        watch, version = self.watches[key], (metadata["uid"], dict(metadata)["generation"], event["type"] == "DELETED")
        if version != watch.version:
            watch.version = version
            watch.wake.set()

    async def stop(self, **_: Any) -> None:
        for task in self.tasks:
            task.cancel()

    async def _tend(self, key: Key) -> None:
        watch = self.watches[key]
        while True:
            watch.wake.clear()
            pause = await asyncio.to_thread(self._pass, key)
            if pause is None and not watch.wake.is_set():
                del self.watches[key]
                self.metrics.runs.pop(key, None)
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(watch.wake.wait(), pause)

    def _pass(self, key: Key) -> float | None:
        """The seconds until the next pass, or None if the object is gone."""
        try:
            if (run := self.reconciler.cluster.read(*key)) is None:
                return None
            self.metrics.runs[key] = run = self.reconciler.reconcile(run)
        except StaleError:
            return min(self.poll, 1)
        except Exception:  # one object, or a restart of the API server, must not stop the others
            log.exception("%s/%s: this pass failed, and will be repeated", *key)
            self.metrics.errors.inc()
            return self.poll
        if run.status.phase in ("Pending", "Running"):
            return self.poll
        tick = run.status.ticks.next if run.status.ticks else None
        until_tick = (tick - self.reconciler.clock()).total_seconds() if tick else 0
        return min(until_tick, self.poll * IDLE_POLLS) if until_tick > 0 else self.poll * IDLE_POLLS


async def serve(
    reconciler: Reconciler, metrics: Metrics, namespaces: Sequence[str], poll: float, host: str, port: int
) -> None:
    """Run until SIGTERM or SIGINT."""
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
    scheduler, registry = _Scheduler(reconciler, metrics, poll), kopf.OperatorRegistry()
    kopf.on.login(registry=registry)(kopf.login_via_client)
    kopf.on.event(GROUP, VERSION, PLURAL, registry=registry)(scheduler.notice)
    kopf.on.cleanup(registry=registry)(scheduler.stop)

    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True  # it needs cluster-wide rights
    settings.watching.server_timeout, settings.watching.client_timeout = 300, 330
    settings.posting.reporting_component = settings.posting.reporting_instance = "handicate-operator"
    settings.posting.event_name_prefix = "handicate-"

    async def healthy(_: web.Request) -> web.Response:
        return web.Response(text="ok\n")

    app = web.Application()
    app.add_routes([web.get("/healthz", healthy), web.get("/metrics", make_aiohttp_handler(metrics.registry))])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, host or None, port).start()
        log.info("Watching %s, with Kubeflow at %s", ", ".join(namespaces), reconciler.kubeflow.url)
        await kopf.operator(registry=registry, settings=settings, namespaces=namespaces, standalone=True)
    finally:
        await runner.cleanup()
