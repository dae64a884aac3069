# The operator, and then a run. Replace the URL with your copy of this repository.
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata:
  name: handicate
  namespace: flux-system
spec:
  interval: 5m
  url: https://git.example.com/my-org/handicate.git
  ref: {branch: main}
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: handicate
  namespace: flux-system
spec:
  interval: 10m
  sourceRef: {kind: GitRepository, name: handicate}
  path: manifests/base
  prune: false  # pruning the CRD would delete every run
  wait: true
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata:
  name: handicate-runs
  namespace: flux-system
spec:
  interval: 10m
  dependsOn: [{name: handicate}]
  sourceRef: {kind: GitRepository, name: handicate}
  path: manifests/samples
  targetNamespace: kubeflow
  prune: true
  timeout: 5m
  # Flux reads the Reconciling and Stalled conditions by itself. A run is healthy once its round is under way.
  healthChecks:
    - {apiVersion: handicate.io/v1alpha1, kind: RefinementRun, name: smoke, namespace: kubeflow}
