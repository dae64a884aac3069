"""Kubeflow components. Kubeflow copies each function's source into a pod, so each only calls the package."""

from functools import partial

from kfp import dsl

from handicate.kubeflow.contract import Placement

on_gpu = partial(dsl.component, base_image=Placement().image, install_kfp_package=False)
on_cpu = partial(dsl.component, base_image=Placement().cpu_image, install_kfp_package=False)
