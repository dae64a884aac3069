"""An invented case in Cloud-OpsBench's layout."""

import json

LABEL = {"fault_taxonomy": "Runtime_Fault", "fault_object": "app/till", "root_cause": "oom_killed"}
METADATA = {
    "namespace": "shop",
    "query": "Orders fail.",
    "result": LABEL,
    "process": {"path1": ["GetResources::pods", "DescribeResource::pods::till"], "path2": ["GetAlerts::"]},
}
CACHE = {
    "collection_timestamp": "2026-01-01T00:00:00",
    'GetResources:{"resource_type":"pods","name":"","namespace":"shop"}': "till-1 OOMKilled",
    'GetResources:{"resource_type":"pods","name":"","namespace":"shop","output_wide":true}': "till-1 worker-01",
    'GetResources:{"resource_type":"nodes","name":""}': "worker-01 Ready",
    'DescribeResource:{"resource_type":"pods","name":"till-1","namespace":"shop"}': "Exit Code: 137",
    'CheckServiceConnectivity:{"namespace":"shop","service_name":"till","port":80}': "open",
    'GetErrorLogs:{"namespace":"shop","service_name":"till"}': "",
    "GetAlerts:{}": {"till": "memory"},
}


def write_case(root):
    folder = root / "benchmark" / "boutique" / "runtime" / "7"
    (folder / "raw_data").mkdir(parents=True)
    logs = {"till": [f"line {number}" for number in range(60)], "till.previous": ["killed"]}
    for name, content in (("metadata.json", METADATA), ("tool_cache.json", CACHE), ("raw_data/logs.json", logs)):
        (folder / name).write_text(json.dumps(content, indent=1))
    return folder
