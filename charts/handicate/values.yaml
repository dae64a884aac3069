# docs/operator.md explains each value.

crd:
  # A cluster has one CRD. Set this to false in every release but the first.
  install: true
  # Let holders of the edit and view roles, Kubeflow's included, do the same with RefinementRuns.
  userRoles: true

kubeflow:
  # False: install into Kubeflow's own namespace, where it starts every pod. True: into a profile's.
  multiUser: false
  # The default is the ml-pipeline Service: in this namespace, or with multiUser in `kubeflow`.
  url: ""

# The namespaces whose RefinementRuns this operator serves. The default is the release's.
namespaces: []

operator:
  image:
    # No images are published, and this host does not exist. Name your own here and in steps.placement.
    repository: name-your-registry.invalid/handicate-operator
    tag: ""  # the default is the chart's appVersion
    digest: ""
    pullPolicy: IfNotPresent
  imagePullSecrets: []
  pollSeconds: 15
  retrySeconds: 60
  resources:
    requests: {cpu: 50m, memory: 160Mi}
    limits: {memory: 320Mi}
  podSecurityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
  podLabels: {}
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}

metrics:
  serviceMonitor:
    enabled: false
    labels: {}
  # A PrometheusRule with the rules in files/alerts.yaml.
  alerts:
    enabled: false
    labels: {}

steps:
  # An existing account for the steps' pods. The default is Kubeflow's: pipeline-runner, or with multiUser default-editor.
  serviceAccount: ""
  # Defaults for every run's spec.placement: image, cpuImage, gpuType, gpus, cpus, memory, nodeSelector, tolerations.
  placement: {}
  # ConfigMaps that pipelines which you submit yourself may report to. The operator's runs need none here.
  summaries: []

pipelines:
  # Pipeline and PipelineVersion objects, for the Kubeflow UI. They need Kubeflow's Kubernetes pipeline store.
  # The operator does not use them.
  install: false

# RefinementRuns, as name: spec. Helm can create them only once the CRD exists, so add them in an upgrade.
runs: {}
