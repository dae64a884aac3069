# The least that `handicate incidents respond` needs. Apply it in the namespace that the agent is on call for.
# Only the reader is bound. docs/live.md shows how to bind the changer too, for --allow-changes.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: handicate-responder
automountServiceAccountToken: false
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: handicate-reader
rules:
  - {apiGroups: [""], resources: [pods, services, events], verbs: [list]}
  - {apiGroups: [""], resources: [pods/log], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments, replicasets], verbs: [list]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [list]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: handicate-changer
rules:
  - {apiGroups: [apps], resources: [deployments], verbs: [patch]}
  - {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [delete]}
  - {apiGroups: [""], resources: [persistentvolumeclaims], verbs: [list, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: handicate-reader
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: handicate-reader}
subjects:
  - {kind: ServiceAccount, name: handicate-responder}
