# The chart with its default values: single-user Kubeflow, in the namespace `kubeflow`.
# The namespace is also in the operator's arguments. For another one, or multi-user Kubeflow, use the chart.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../crd
  - operator.yaml
