"""The Kubernetes operator: a pure decision, and thin edges to kopf, the cluster and Kubeflow."""
