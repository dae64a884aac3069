"""Let tasks share one definition of a component.

The SDK writes a copy for every use. Unrolled rounds would then pass the 256 KiB that `kubectl apply` can record.
"""

import json

from google.protobuf.json_format import MessageToDict


def share_components(spec, platform_spec):
    executors = spec.deployment_spec["executors"]
    settings = platform_spec.platforms["kubernetes"].deployment_spec.executors
    copies = _copies({name: [MessageToDict(one), MessageToDict(settings[name])] for name, one in executors.items()})
    for name in copies:
        del executors[name], settings[name]
    for component in spec.components.values():
        if component.executor_label in copies:
            component.executor_label = copies[component.executor_label]

    # Graphs become equal once the components that they refer to are shared.
    while copies := _copies({name: MessageToDict(one) for name, one in spec.components.items()}):
        for name in copies:
            del spec.components[name]
        for component in (spec.root, *spec.components.values()):
            for task in component.dag.tasks.values():
                task.component_ref.name = copies.get(task.component_ref.name, task.component_ref.name)


def _copies(definitions):
    """Each name whose definition repeats another's, with that other's name."""
    first = {}
    originals = {
        name: first.setdefault(json.dumps(definitions[name], sort_keys=True), name)
        for name in sorted(definitions, key=lambda name: (len(name), name))
    }
    return {name: original for name, original in originals.items() if name != original}
