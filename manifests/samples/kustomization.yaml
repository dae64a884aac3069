# The other samples need a bucket or a GPU of yours.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - volume.yaml
  - smoke.yaml
