# The other samples need a bucket, a volume or a GPU of yours.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - smoke.yaml
