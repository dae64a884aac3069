"""Ways to set up and play hard incidents in tests."""

from itertools import cycle, islice

from incident_helpers import IDS, call, case

from handicate.incidents.environment import Incidents
from handicate.incidents.hard.expert import cure_for
from handicate.incidents.hard.variants import Generator

HARD = Incidents(level="hard")
BRIEF = Incidents(level="hard", outputs="brief")
EVERY_ID = [*IDS, "warmup", "adversarial"]
TURNS = 200
truth = Generator(HARD.catalog).world


def cases(count, ids=EVERY_ID, held_out=True):
    return [case(name, seed, held_out) for seed, name in enumerate(islice(cycle(ids), count), 1)]


def run(one, *calls, environment=HARD):
    episode = environment.start(case(one) if isinstance(one, str) else one, TURNS)
    return episode, [episode.step(each) for each in calls]


def solution(one):
    return list(HARD.demonstrate(one, TURNS))


def wrong_changes(world):
    """Every change that, by the hidden state, removes no cause."""
    true = {(fault.target, fault.cause) for fault in world.causes}
    by_cause = [
        (service, cause, cure_for(cause, service))
        for service in world.graph.calls
        for cause in ("revision", "wedged", "replicas", "dns", "volume")
    ]
    by_cause += [(service, "node", call("kubectl_drain", node=node)) for service, node in world.nodes.items()]
    by_cause += [(on, "policy", call("kubectl_delete_policy", name=name)) for name, on in world.policies().items()]
    running = [service for service in world.graph.services if world.replicas(service)]
    always = [call("kubectl_scale", service=service, replicas=0) for service in running]
    always += [call("alertmanager_silence", service=service) for service in running]
    return always + [change for service, cause, change in by_cause if (service, cause) not in true]
