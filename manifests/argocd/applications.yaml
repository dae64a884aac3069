# The operator and a run, as two applications. Replace repoURL with your copy of this repository.
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: handicate
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/my-org/handicate.git
    targetRevision: main
    path: charts/handicate
    helm:
      valuesObject:
        kubeflow: {multiUser: false}
  destination: {server: "https://kubernetes.default.svc", namespace: kubeflow}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: handicate-runs
  namespace: argocd
spec:
  project: default
  source:
    repoURL: https://git.example.com/my-org/handicate.git
    targetRevision: main
    path: manifests/samples
    directory: {include: "{volume,smoke}.yaml"}
  destination: {server: "https://kubernetes.default.svc", namespace: kubeflow}
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # The first sync can come before the CRD.
    syncOptions: [SkipDryRunOnMissingResource=true]
    retry: {limit: 10}
