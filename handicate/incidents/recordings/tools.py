"""Cloud-OpsBench's tools, and finding what a call to one gave."""

import json
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from handicate.environment import Call, Tool
from handicate.incidents.recordings.folder import Recording
from handicate.incidents.tools import TEXT, ToolError, checked_arguments, integer, make_tool

LOG_LINES = 50
_FLAG = {"type": "boolean"}
_PREDICTION = {
    "type": "object",
    "properties": {"fault_taxonomy": TEXT, "fault_object": TEXT, "root_cause": TEXT},
    "required": ["fault_taxonomy", "fault_object", "root_cause"],
}
DIAGNOSE = make_tool(
    "Diagnose",
    "End the case with up to three diagnoses, the likeliest first. Each has fault_taxonomy, fault_object, root_cause",
    top_3_predictions={"type": "array", "items": _PREDICTION, "minItems": 1, "maxItems": 3},
)
_INVESTIGATIVE = (
    make_tool(
        "GetResources",
        "List resources, as kubectl get does",
        ("name", "namespace", "output_wide", "show_labels", "label_selector"),
        resource_type=TEXT,
        name=TEXT,
        namespace=TEXT,
        output_wide=_FLAG,
        show_labels=_FLAG,
        label_selector=TEXT,
    ),
    make_tool("DescribeResource", "Describe a resource", ("namespace",), resource_type=TEXT, name=TEXT, namespace=TEXT),
    make_tool("GetAppYAML", "An app's manifests", app_name=TEXT),
    make_tool("GetServiceDependencies", "A service's callers and callees", service_name=TEXT),
    make_tool("GetErrorLogs", "A summary of a service's errors", ("namespace",), namespace=TEXT, service_name=TEXT),
    make_tool("GetRecentLogs", "A service's last log lines", ("namespace",), namespace=TEXT, service_name=TEXT),
    make_tool(
        "CheckServiceConnectivity",
        "Try a service's port",
        ("namespace",),
        namespace=TEXT,
        service_name=TEXT,
        port=integer(0, 65535),
    ),
    make_tool("CheckNodeServiceStatus", "A node's system service, such as kubelet", node_name=TEXT, service_name=TEXT),
    make_tool("GetAlerts", "Anomalies in the metrics"),
    make_tool("GetClusterConfiguration", "The nodes, with their taints, labels and capacity"),
)
TOOLS: dict[str, Tool] = {tool.name: tool for tool in (*_INVESTIGATIVE, DIAGNOSE)}
_OTHER_NAMES = {
    "pods": "po pod",
    "services": "svc service",
    "deployments": "deploy deployment",
    "replicasets": "rs replicaset",
    "statefulsets": "sts statefulset",
    "daemonsets": "ds daemonset",
    "nodes": "no node",
    "namespaces": "ns namespace",
    "events": "ev event",
    "endpoints": "ep endpoint",
    "configmaps": "cm configmap",
    "secrets": "secret",
    "jobs": "job",
    "ingresses": "ing ingress",
    "networkpolicies": "netpol networkpolicy",
    "serviceaccounts": "sa serviceaccount",
    "rolebindings": "rolebinding",
    "persistentvolumes": "pv persistentvolume",
    "persistentvolumeclaims": "pvc persistentvolumeclaim",
    "storageclasses": "sc storageclass",
    "resourcequota": "quota resourcequotas",
}
_RESOURCE_TYPES = {name: kind for kind, names in _OTHER_NAMES.items() for name in names.split()}
_CLUSTER_WIDE = ("nodes", "namespaces", "persistentvolumes", "storageclasses")
_WITH_NO_RECORDING = {
    "GetResources": "No resources found.",
    "DescribeResource": "Error from server (NotFound).",
    "CheckServiceConnectivity": "Connection failed.",
}


def normal_arguments(call: Call, namespace: str) -> dict[str, Any]:
    """A call's arguments as the recordings' keys have them, in their order. Raises ToolError."""
    given = checked_arguments(call, TOOLS, keep_case=True)
    defaults = {"name": "", "namespace": namespace}
    properties = TOOLS[call.name].parameters["properties"]
    arguments = {key: given.get(key) or defaults.get(key) for key in properties if given.get(key) or key in defaults}
    if "resource_type" in arguments:
        kind = str(arguments["resource_type"]).lower()
        arguments["resource_type"] = _RESOURCE_TYPES.get(kind, kind)
    if len(arguments.keys() & {"output_wide", "show_labels", "label_selector"}) > 1:
        raise ToolError("give only one of output_wide, show_labels and label_selector")
    return arguments


class Playback:
    """A recording's answers."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording

    @cached_property
    def outputs(self) -> dict[str, Any]:
        return self._recording.outputs()

    @cached_property
    def _logs(self) -> dict[str, Any]:
        return self._recording.logs()

    def answer(self, tool: str, arguments: Mapping[str, Any]) -> tuple[str, bool]:
        """What a call gave, and whether it was recorded. One that was not is answered as if nothing were there."""
        found = self._recent_logs(arguments["service_name"]) if tool == "GetRecentLogs" else self._find(tool, arguments)
        if not found:
            return _WITH_NO_RECORDING.get(tool, "Nothing found."), found is not None
        return found if isinstance(found, str) else json.dumps(found, ensure_ascii=False), True

    def _find(self, tool: str, arguments: Mapping[str, Any]) -> Any:
        forms = [dict(arguments)]
        if arguments.get("resource_type") in _CLUSTER_WIDE:
            forms = [
                {key: value for key, value in arguments.items() if key != "namespace"},
                {**arguments, "namespace": ""},
                {**arguments, "namespace": self._recording.metadata.namespace},
            ]
        keys = [f"{tool}:{json.dumps(form, separators=(',', ':'), ensure_ascii=False)}" for form in forms]
        return next((self.outputs[key] for key in keys if key in self.outputs), None)

    def _recent_logs(self, service: str) -> str | None:
        names = [name for name in (service, f"{service}.previous", f"{service}.istio-proxy") if name in self._logs]
        sections = [
            "\n".join([f"== {name}", *map(str, self._logs[name][-LOG_LINES:])])
            for name in names
            if self._logs[name] and isinstance(self._logs[name], list)
        ]
        return "\n".join(sections) if names else None
