"""What each change would do to the cluster, worked out and dry-run before anyone is asked."""

import difflib
import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from datetime import UTC, datetime

import yaml
from kubernetes.utils import parse_quantity

from handicate.incidents.console.backend import Change
from handicate.incidents.live.api import Api, Kind, Object
from handicate.incidents.live.objects import name_of, owner_of, revision_of
from handicate.incidents.tools import ToolError

VOLUME_GROWTH = 1.5


@dataclass(frozen=True, slots=True)
class Proposal:
    """A change that the server has accepted as a dry run."""

    title: str
    difference: str
    carry_out: Callable[[], object]
    """It fails if the object has changed since the dry run."""


def propose(api: Api, change: Change) -> Proposal:
    """Raises ToolError if the change is impossible, or the server would refuse it."""
    if change.action == "delete_policy":
        policy = _find(api, "network_policy", change.target)
        api.delete("network_policy", policy, dry_run=True)
        title = f"delete networkpolicy/{change.target}"
        return Proposal(
            title, difference(policy["spec"], None), lambda: api.delete("network_policy", policy, dry_run=False)
        )
    deployment = _find(api, "deployment", change.target)
    if change.action == "expand_volume":
        claim = _claim_of(api, deployment)
        title = f"expand persistentvolumeclaim/{name_of(claim)}"
        return _new_spec(api, "persistent_volume_claim", claim, _grown(claim["spec"]), title)
    title = f"{change.action.replace('_', ' ')} deployment/{change.target}"
    return _new_spec(api, "deployment", deployment, _changed_spec(api, deployment, change), title)


def difference(before: Object | None, after: Object | None) -> str:
    old, new = (yaml.safe_dump(side).splitlines() if side else [] for side in (before, after))
    return "\n".join(difflib.unified_diff(old, new, "now", "after the change", lineterm=""))


def _new_spec(api: Api, kind: Kind, before: Object, spec: Object, title: str) -> Proposal:
    after = api.replace_spec(kind, before, spec, dry_run=True)
    if after["spec"] == before["spec"]:
        raise ToolError("that would change nothing")
    return Proposal(
        title, difference(before["spec"], after["spec"]), lambda: api.replace_spec(kind, before, spec, dry_run=False)
    )


def _find(api: Api, kind: Kind, name: str) -> Object:
    for found in api.list(kind):
        if name_of(found) == name:
            return found
    raise ToolError(f"Error from server (NotFound): {name[:60]!a}")


def _changed_spec(api: Api, deployment: Object, change: Change) -> Object:
    spec: Object = deepcopy(deployment["spec"])
    template = spec["template"]
    if change.action == "scale":
        spec["replicas"] = change.replicas
    elif spec.get("paused"):
        raise ToolError(f"{change.target} is paused, so no new pods would start")
    elif change.action == "undo":
        spec["template"] = _previous_template(api, deployment)
    elif change.action == "restart":
        now = datetime.now(UTC).isoformat(timespec="seconds")
        template["metadata"].setdefault("annotations", {})["kubectl.kubernetes.io/restartedAt"] = now
    elif change.action == "reset_dns":
        template["spec"].pop("dnsConfig", None)
        template["spec"]["dnsPolicy"] = (
            "ClusterFirstWithHostNet" if template["spec"].get("hostNetwork") else "ClusterFirst"
        )
    else:
        raise ToolError(f"{change.action} is not possible on a live cluster")
    return spec


def _previous_template(api: Api, deployment: Object) -> Object:
    name = name_of(deployment)
    owned = [one for one in api.list("replica_set") if owner_of(one, "Deployment") == name]
    earlier = [one for one in owned if 0 < revision_of(one) < revision_of(deployment)]
    if not earlier:
        raise ToolError(f"{name} has no earlier revision")
    template: Object = max(earlier, key=revision_of)["spec"]["template"]
    template["metadata"]["labels"].pop("pod-template-hash", None)
    return template


def _claim_of(api: Api, deployment: Object) -> Object:
    volumes = deployment["spec"]["template"]["spec"].get("volumes", ())
    claims = [volume["persistentVolumeClaim"]["claimName"] for volume in volumes if "persistentVolumeClaim" in volume]
    if len(claims) != 1:
        raise ToolError(f"{name_of(deployment)} has {len(claims)} volume claims, and this needs exactly one")
    return _find(api, "persistent_volume_claim", claims[0])


def _grown(spec: Object) -> Object:
    grown = deepcopy(spec)
    requests = grown["resources"]["requests"]
    requests["storage"] = f"{math.ceil(float(parse_quantity(requests['storage'])) * VOLUME_GROWTH / (1 << 30))}Gi"
    return grown
