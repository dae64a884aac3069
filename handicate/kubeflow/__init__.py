"""The package's side of the Kubeflow pipelines."""
