# Written by scripts/generate-manifests. Do not edit.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: handicate-operator
  namespace: kubeflow
  labels:
    app.kubernetes.io/name: handicate
    app.kubernetes.io/instance: handicate
    app.kubernetes.io/version: 0.1.0
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: handicate-edit
  labels:
    app.kubernetes.io/name: handicate
    app.kubernetes.io/instance: handicate
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-edit: 'true'
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-edit: 'true'
rules:
- apiGroups:
  - handicate.io
  resources:
  - refinementruns
  verbs:
  - get
  - list
  - watch
  - create
  - update
  - patch
  - delete
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: handicate-view
  labels:
    app.kubernetes.io/name: handicate
    app.kubernetes.io/instance: handicate
    app.kubernetes.io/version: 0.1.0
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
    rbac.authorization.kubeflow.org/aggregate-to-kubeflow-view: 'true'
rules:
- apiGroups:
  - handicate.io
  resources:
  - refinementruns
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: handicate-operator
  namespace: kubeflow
  labels:
    app.kubernetes.io/name: handicate
    app.kubernetes.io/instance: handicate
    app.kubernetes.io/version: 0.1.0
rules:
- apiGroups:
  - handicate.io
  resources:
  - refinementruns
  verbs:
  - get
  - list
  - watch
  - patch
- apiGroups:
  - handicate.io
  resources:
  - refinementruns/status
  verbs:
  - update
- apiGroups:
  - ''
  resources:
  - configmaps
  verbs:
  - get
  - create
  - patch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - list
- apiGroups:
  - rbac.authorization.k8s.io
  resources:
  - roles
  - rolebindings
  verbs:
  - create
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: handicate-steps
  namespace: kubeflow
  labels:
    app.kubernetes.io/name: handicate
    app.kubernetes.io/instance: handicate
    app.kubernetes.io/version: 0.1.0
rules:
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  verbs:
  - list
  - create
  - deletecollection
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: handicate-operator
  namespace: kubeflow
  labels:
    app.kubernetes.io/name: handicate
    app.kubernetes.io/instance: handicate
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: handicate-operator
subjects:
- kind: ServiceAccount
  name: handicate-operator
  namespace: kubeflow
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: handicate-steps
  namespace: kubeflow
  labels:
    app.kubernetes.io/name: handicate
    app.kubernetes.io/instance: handicate
    app.kubernetes.io/version: 0.1.0
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: handicate-steps
subjects:
- kind: ServiceAccount
  name: pipeline-runner
  namespace: kubeflow
---
apiVersion: v1
kind: Service
metadata:
  name: handicate-metrics
  namespace: kubeflow
  labels:
    app.kubernetes.io/name: handicate
    app.kubernetes.io/instance: handicate
    app.kubernetes.io/component: operator
spec:
  selector:
    app.kubernetes.io/name: handicate
    app.kubernetes.io/instance: handicate
    app.kubernetes.io/component: operator
  ports:
  - name: http
    port: 8080
    targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: handicate-operator
  namespace: kubeflow
  labels:
    app.kubernetes.io/name: handicate
    app.kubernetes.io/instance: handicate
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: handicate
      app.kubernetes.io/instance: handicate
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: operator
        app.kubernetes.io/instance: handicate
        app.kubernetes.io/name: handicate
    spec:
      serviceAccountName: handicate-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: operator
        image: name-your-registry.invalid/handicate-operator:0.1.0
        imagePullPolicy: IfNotPresent
        command:
        - handicate
        - operator
        args:
        - --namespace=kubeflow
        - --kubeflow-url=http://ml-pipeline.kubeflow.svc:8888
        - --report-account=pipeline-runner
        - --poll-seconds=15
        - --retry-seconds=60
        - --host=
        - --port=8080
        ports:
        - name: http
          containerPort: 8080
        startupProbe:
          httpGet:
            path: /healthz
            port: http
          periodSeconds: 2
          timeoutSeconds: 5
          failureThreshold: 60
        livenessProbe:
          httpGet:
            path: /healthz
            port: http
          timeoutSeconds: 5
          failureThreshold: 6
        resources:
          limits:
            memory: 320Mi
          requests:
            cpu: 50m
            memory: 160Mi
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - name: tmp
          mountPath: /tmp
      volumes:
      - name: tmp
        emptyDir:
          sizeLimit: 16Mi
