"""Ways to set up and play incidents in tests."""

from handicate.environment import Call, Case
from handicate.incidents.environment import Incidents
from handicate.incidents.kinds import KINDS
from handicate.incidents.signals import METRICS, NODE_METRICS
from handicate.incidents.variants import make_world

SHOP = Incidents()
IDS = [entry.id for entry in SHOP.catalog.written]
TURNS = 200


def case(name, seed=0, held_out=True, **fields):
    return Case(scenario=name, seed=seed, held_out=held_out, **fields)


def call(tool, /, **arguments):
    return Call(tool, arguments)


def truth(one, environment=SHOP):
    return make_world(environment.catalog, one)


def run(one, *calls):
    """The episode after the calls, and each one's output. `one` is a case, or the name of a canonical instance."""
    episode = SHOP.start(case(one) if isinstance(one, str) else one, TURNS)
    return episode, [episode.step(each) for each in calls]


def solution(name):
    return list(SHOP.demonstrate(case(name), TURNS))


def looks(world, service):
    """Every investigative call about a service, or about the whole cluster."""
    by_service = ("jaeger_search", "kubectl_logs", "kubectl_describe", "argocd_app_history")
    return [
        *(call(tool, service=service) for tool in by_service),
        *(call("promql_query", query=query) for name in METRICS for query in (name, f"topk(1, {name})")),
        *(call("promql_query_range", query=f'{name}{{service="{service}"}}') for name in ("cpu", "memory")),
        *(call("cloud_monitoring_query", metric=name) for name in NODE_METRICS),
        *(call("kubectl_get", kind=kind) for kind in ("pods", "nodes", "networkpolicies")),
        call("alertmanager_list_alerts"),
        call("gcloud_logs_read"),
        call("wait"),
    ]


def needless_changes(world, service):
    """Changes to a service that, by the hidden state, remove no cause."""
    by_cause = {
        "revision": [call("argocd_rollback", service=service)],
        "wedged": [call("kubectl_rollout", action="restart", service=service)],
        "replicas": [call("kubectl_scale", service=service, replicas=19)],
        "node": [call("kubectl_drain", node=world.nodes[service])],
        "policy": [call("kubectl_delete_policy", name=name) for name, on in world.policies().items() if on == service],
        "dns": [call("kubectl_reset_dns", service=service)],
        "volume": [call("kubectl_expand_volume", service=service)],
    }
    assert by_cause.keys() == {cause for kind in KINDS.values() for cause in kind.causes}
    real = {fault.cause for fault in world.causes if fault.target == service}
    always = [call("alertmanager_silence", service=service), call("kubectl_scale", service=service, replicas=0)]
    return always + [one for cause, calls in by_cause.items() if cause not in real for one in calls]
