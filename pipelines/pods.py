"""A task's Kubernetes settings."""

from kfp import kubernetes

from handicate.kubeflow.contract import DATA, FILES, LIGHT, SECRETS, STEP_LABEL


def light(task, given):
    """A task that loads no model."""
    task.set_container_image(given.cpu_image)
    task.set_cpu_request(LIGHT["cpus"]).set_memory_request(LIGHT["memory"])
    if hasattr(given, "volume"):  # the first pod to mount a claim may bind it to its own zone or node
        _place(task, given)
    return _common(task, given)


def heavy(task, given, place):
    """A task that may load a model."""
    task.set_container_image(place.image)
    task.set_cpu_request(place.cpus).set_memory_request(place.memory)
    task.set_accelerator_type(given.gpu_type).set_accelerator_limit(place.gpus)
    # The SDK does not pass a resource's parameter into a dsl.If by itself, and kfp.local hides the omission.
    task.register_pipeline_channels([place.cpus, place.memory, given.gpu_type, place.gpus])
    _place(task, place)
    kubernetes.empty_dir_mount(task, "handicate-shm", "/dev/shm", medium="Memory")  # NCCL needs more than 64 MB
    return _common(task, given)


def retried(task):
    # The waits add up to more than a dead attempt's lease lasts. The deadline counts from the first try's start,
    # and its default of an hour would end retries in the middle of training.
    return task.set_retry(3, backoff_duration="120s", backoff_factor=2, backoff_max_duration="30d")


def _place(task, place):
    kubernetes.add_node_selector_json(task, place.node_selector)
    kubernetes.add_toleration_json(task, place.tolerations)


def _common(task, given):
    kubernetes.add_pod_label(task, STEP_LABEL, task.component_spec.name)
    kubernetes.set_security_context(task, run_as_non_root=True)  # Kubeflow sets the rest of the `restricted` level
    task.set_caching_options(False)  # the cache's key knows nothing of the store
    if hasattr(given, "volume"):
        kubernetes.mount_pvc(task, given.volume, DATA)
    # The driver refuses an empty name, and a null does not pass into a nested graph. An absent object is harmless.
    kubernetes.use_config_map_as_volume(task, given.files, FILES, optional=True)
    kubernetes.use_secret_as_volume(task, given.secret, SECRETS, optional=True)
    return task
